---
# What HTCondor makes of slot settings. molecule/adoption holds a real startd to this, and the unit tests the model.
# A slot is "kind CPUs MiB GPUs", where the kind is static, partitionable or backfill. `refused` is a startd that exits.
node: |
  NUM_CPUS = 8
  MEMORY = 8100
  RESERVED_MEMORY = 100
inventory: |
  DetectedGPUs="GPU-a, GPU-b, GPU-c"
  Common=[ DriverVersion=12.4; ]
  GPU_a=[ id="GPU-a"; DeviceName="NVIDIA A100"; Capability=8.0; ]
  GPU_b=[ id="GPU-b"; DeviceName="Tesla V100"; Capability=7.0; ]
  GPU_c=[ id="GPU-c"; DeviceName="NVIDIA A100"; Capability=8.0; ]
layouts:
  default:
    config: ""
    slots: [partitionable 8 8000 abc]
  num_slots:
    config: "NUM_SLOTS = 2\nMEMORY = 2 * 2050"
    slots: [partitionable 4 2000 ab, partitionable 4 2000 c]
  template_and_offline_gpu:
    config: "use feature : StaticSlots(1, 3)\nOFFLINE_MACHINE_RESOURCE_GPUs = GPU-a"
    slots: [static 2 2666 b, static 2 2666 c, static 2 2666]
  amounts_and_the_rest:
    config: |
      SLOT_TYPE_1 = c=2, RAM=1000,gpus=1
      NUM_SLOTS_TYPE_1 = 1 + 2
      SLOT_TYPE_1_PARTITIONABLE = yes
      use feature : PartitionableSlot(2, auto)
    slots: [static 2 1000 a, static 2 1000 b, static 2 1000 c, partitionable 2 5000]
  halves_leave_the_odd_gpu_out:
    config: "SLOT_TYPE_1 = 50%\nNUM_SLOTS_TYPE_1 = 2\nSTARTD.SLOT_TYPE_1_PARTITIONABLE = true"
    slots: [static 4 4000 a, static 4 4000 b]
  less_than_one_gpu_is_no_rest:
    config: "use feature : PartitionableSlot(1, GPUs=67%)\nuse feature : PartitionableSlot(2, auto)"
    slots: [partitionable 4 4000 ab, partitionable 4 4000]
  prefix_beside_the_plain_name:
    config: "use feature : StaticSlots(1, 1)\nstartd.slot_type_1_partitionable = True"
    slots: [partitionable 8 8000 abc]
  constraints:
    config: |
      SLOT_TYPE_1 @=end
        cpus = 1/3
        memory = 1/3

        GPUs = 1/3 : DeviceName == "tesla v100" && DriverVersion > 12
      @end
      SLOT_TYPE_2 @=end
        2/3
        GPUs = 2/3 : Capability >= 8.0
      @end
      NUM_SLOTS_TYPE_1 = 1
      NUM_SLOTS_TYPE_2 = 1
    slots: [static 2 2666 b, static 5 5333 ac]
  constraints_by_id_and_place:
    config: |
      use feature : PartitionableSlot(1, GPUs=1:"gpu-c")
      use feature : PartitionableSlot(2, GPUs=1:0)
    slots: [partitionable 4 4000 c, partitionable 4 4000 a]
  backfill:
    config: |
      use feature : PartitionableSlot(1)
      use feature : PartitionableSlot(2, cpus=75% GPUs=2 Tapes=0)
      SLOT_TYPE_2_BACKFILL = true
    slots: [partitionable 8 8000 abc, backfill 6 8000 bc]
  type_without_a_number:
    config: "SLOT_TYPE_1 = cpus=99\nSLOT_TYPE_11 = cpus=99\nNUM_SLOTS_TYPE_11 = 1"
    slots: [partitionable 8 8000 abc]
  too_many_gpus:
    config: "SLOT_TYPE_1 = GPUs=2\nNUM_SLOTS_TYPE_1 = 2"
    refused: "more GPUs than the node's 3: 2 x 2 for SLOT_TYPE_1 ("
  no_cpu_left:
    config: "use feature : PartitionableSlot(1, cpus=8)\nuse feature : PartitionableSlot(2, auto)"
    refused: "more CPUs than the node's 8: 1 x 8 for SLOT_TYPE_1 ("
  whole_disk_twice:
    config: "SLOT_TYPE_1 = 100%, cpus=1, memory=10, GPUs=1\nNUM_SLOTS_TYPE_1 = 2"
    refused: "more disk than the node's 100%"
    until: "25.4"
  too_few_of_a_model:
    config: "SLOT_TYPE_1 @=end\ncpus = 1\nGPUs = 2 : Capability < 8\n@end\nNUM_SLOTS_TYPE_1 = 1"
    refused: "asks for 2 GPUs with `Capability < 8`, and 1 are left"
  spaces_on_one_line:
    config: "SLOT_TYPE_1 = cpus = 4\nNUM_SLOTS_TYPE_1 = 1"
    refused: "no space may stand beside `=`"
  block_of_one_line:
    config: "SLOT_TYPE_1 @=end\n  GPUs = 3\n@end\nNUM_SLOTS_TYPE_1 = 1"
    refused: "no space may stand beside `=`"
  misspelt_resource:
    config: "SLOT_TYPE_1 = GPU=1\nNUM_SLOTS_TYPE_1 = 1"
    refused: "the node has no resource `GPU`"

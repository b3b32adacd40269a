"""A configuration that does what its author meant draws no warning, from the audit or from `site`."""

import pytest

from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._audit.severity import is_note

GPUS = "use feature : GPUs\n"
ONE = "NUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1_PARTITIONABLE = true\n"
SITES = {
    "the manual's one line": GPUS,
    "the usual four lines": f"{GPUS}NUM_SLOTS = 1\nSLOT_TYPE_1 = 100%\n{ONE}",
    "every resource named": f"{GPUS}SLOT_TYPE_1 = cpus=100%,mem=100%,disk=100%,swap=100%,GPUs=100%\n{ONE}",
    "auto": f"{GPUS}NUM_SLOTS = 1\nSLOT_TYPE_1 = auto\n{ONE.replace('true', 'TRUE')}",
    "a slot type kept for later": f"{GPUS}SLOT_TYPE_1 = 100%\n{ONE}SLOT_TYPE_2 = cpus=1\n",
    "the template twice": f"{GPUS}{GPUS}use feature : GPUsMonitor\nGPU_DISCOVERY_EXTRA = -extra\n",
    "the template written out": (
        "MACHINE_RESOURCE_INVENTORY_GPUs = $(LIBEXEC)/condor_gpu_discovery -properties -extra\n"
        "ENVIRONMENT_FOR_AssignedGPUs = GPU_DEVICE_ORDINAL=/(CUDA|OCL)//  CUDA_VISIBLE_DEVICES=/CUDA//\n"
        "ENVIRONMENT_VALUE_FOR_UnAssignedGPUs = 10000\n"
    ),
    "a flag beside the template": f"{GPUS}STARTD_DETECT_GPUS = true\n",
    "a prefixed copy": f"{GPUS}SLOT_TYPE_1 = 100%\n{ONE}STARTD.SLOT_TYPE_1_START = true\n",
    "other resources": f"{GPUS}MACHINE_RESOURCE_NAMES = GPUs, Licences\nMACHINE_RESOURCE_Licences = 4\n",
    "a fixed list": "MACHINE_RESOURCE_GPUs = CUDA0, CUDA1, CUDA2, CUDA3\n",
    "turned off": "MACHINE_RESOURCE_GPUs = 0\n",
    "one card offline": f"{GPUS}OFFLINE_MACHINE_RESOURCE_GPUs = CUDA3\n",
    "a slot for each GPU": f"{GPUS}SLOT_TYPE_1 = cpus=8, GPUs=1\nNUM_SLOTS_TYPE_1 = 4\n",
    "whole-node jobs": f"{GPUS}use feature : StaticSlots(1, 1, 100%)\n",
    "shared GPUs": "use feature : GPUs(-divide 2)\n",
    "reserves": f"{GPUS}RESERVED_MEMORY = 4096\nRESERVED_DISK = 10240\nCOUNT_HYPERTHREAD_CPUS = false\n",
    "sums": f"{GPUS}NUM_CPUS = 32 - 2\nMEMORY = 257001 * 95 / 100\n",
    "always run": f"{GPUS}use policy : always_run_jobs\nMAXJOBRETIREMENTTIME = 3 * $(HOUR) * 24\n",
    "limits": f"{GPUS}use policy : hold_if_memory_exceeded, limit_job_runtimes(72 * 3600)\n",
    "GPU jobs only": f"{GPUS}START = $(START) && (TARGET.RequestGPUs >= 1)\n",
    "a job's own attribute": f'{GPUS}START = TARGET.WantGPULab =?= true || TARGET.Queue =?= "request_gpus"\n',
    "owners": f'{GPUS}RANK = (TARGET.AcctGroup =?= "physics") * 1000\nSTART = Owner != "eve"\n',
    "a probe": f"{GPUS}START = NODE_IS_HEALTHY =?= true && StartJobs =?= true\nStartJobs = true\n",
    "a GPU slot and a CPU slot": (
        f"{GPUS}use feature : PartitionableSlot(1, cpus=8 GPUs=100%)\nuse feature : PartitionableSlot(2, GPUs=0)\n"
        'START = Owner != "eve"\nSLOT_TYPE_1_START = TARGET.RequestGPUs > 0\n'
    ),
    "a backfill slot": (
        f"{GPUS}SLOT_TYPE_1 = 100%\n{ONE}use feature : PartitionableSlot(2, 100%)\nSLOT_TYPE_2_BACKFILL = true\n"
        'SLOT_TYPE_2_PREEMPT = size(ResourceConflict ?: "") > 0\n'
    ),
}


def warnings_of(node):
    """No daemon runs here, and a card that no startd offers is no fault of the files."""
    audited = [found.code for found in node.audit().findings if found.severity != "note"]
    planned = [found.code for found in node.plan("").problems if not is_note(found)]
    return [code for code in audited + planned if code != "startd_not_running"]


@pytest.mark.parametrize("text", SITES.values(), ids=SITES)
def test_a_correct_configuration_draws_no_warning(hand_built, text):
    hand_built.write("config.d/50-site", text)
    assert warnings_of(hand_built) == []


@pytest.mark.parametrize("name", ["50-gpus", "50-gpus.conf", "50-gpus-20250114.conf", "99-gpus.local"])
def test_an_ordinary_file_name_is_no_backup(hand_built, name):
    hand_built.write(f"config.d/{name}", GPUS)
    assert warnings_of(hand_built) == []


def test_a_backup_that_changes_nothing_draws_no_warning(hand_built):
    for name in ("50-site", "50-site.bak"):
        hand_built.write(f"config.d/{name}", f"SLOT_TYPE_1 = 100%\n{ONE}{GPUS}")
    assert warnings_of(hand_built) == []


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("SLOT_TYPE_1 = 100%\nNUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1_PARTITIONABLE = yes\n", "slot_not_partitionable"),
        ("START = TARGET.request_gpus > 0\n", "policy_names_submit_command"),
    ],
)
def test_a_line_that_does_harm_still_does(hand_built, text, code):
    hand_built.write("config.d/50-site", GPUS + text)
    assert code in warnings_of(hand_built)

---
argument_specs:
  main:
    short_description: Prove that each GPU runs a kernel for an unprivileged user
    description:
      - Tests each free GPU or MIG slice bare and in each container runtime, prints a table and stores the result on the
        node. Fails if a GPU does.
      - Registers C(selftest_result), as M(gpufleet.htcondor.gpu_selftest) returns it.
    options:
      selftest_runtimes:
        description: Where to test. By default in every runtime that is installed. V(bare) always applies.
        type: list
        elements: str
        choices: [bare, apptainer, docker]
      selftest_user:
        description: The unprivileged user that runs the test. Where only a group may open the GPUs, name a member.
        type: str
        default: nobody
      selftest_timeout:
        description: The time that one GPU gets in one runtime, in seconds or like V(2m).
        type: raw
        default: 60

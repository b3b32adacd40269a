#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_selftest
short_description: Internal. Run a kernel on each GPU as an unprivileged user, bare and in containers
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - For each NVIDIA GPU or MIG slice, initializes CUDA, runs a small kernel and checks its result. It needs no CUDA
    toolkit and no registry.
  - GPUs that jobs hold, and offline ones, are left alone and keep their earlier result.
  - Stores the result in C(/var/lib/gpufleet/selftest.json), and reports a change if some status differs from before.
  - A GPU that fails does not fail the task; see RV(passed).
notes:
  - Needs root.
attributes:
  check_mode:
    description: Runs no kernel and stores nothing. Returns the earlier results, and says which GPUs it would test.
    support: full
  diff_mode:
    description: Shows no difference.
    support: none
options:
  runtimes:
    description: Where to test. By default in every runtime that is installed. V(bare) always applies.
    type: list
    elements: str
    choices: [bare, apptainer, docker]
  user:
    description: The unprivileged user that runs the kernel.
    type: str
    default: nobody
  timeout:
    description: Seconds that one GPU gets in one runtime.
    type: int
    default: 60
"""

EXAMPLES = r"""
- name: Test the GPUs bare and in Apptainer
  gpufleet.htcondor.gpu_selftest:
    runtimes: [apptainer]
  register: tested
  failed_when: tested is failed or not tested.passed
"""

RETURN = r"""
passed:
  description: Whether no result is a failure, earlier ones included.
  returned: success
  type: bool
runtimes:
  description: The runtimes that were tested, V(bare) first.
  returned: success
  type: list
  elements: str
trials:
  description: One entry for each GPU in each runtime.
  returned: success
  type: list
  elements: dict
  contains:
    gpu:
      description: The UUID, or the PCI address of a GPU that the driver cannot name.
      type: str
    runtime:
      description: One of RV(runtimes).
      type: str
    status:
      description: V(passed), V(failed) or V(skipped).
      type: str
    at:
      description: When, in seconds since the epoch.
      type: int
    problem:
      description: Why it did not pass, with a C(code), a C(message) and a C(remedy). Otherwise null.
      type: dict
untested:
  description: For each GPU that was left alone, why. Its C(device) is the GPU.
  returned: success
  type: list
  elements: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import finish
from ..module_utils._protocol.declaration import SelftestSettings
from ..module_utils._selftest.selftest import SELFTEST_OPTIONS
from ..module_utils._selftest.selftest_step import run_selftest
from ..module_utils._selftest.verdict import RUNTIMES


def selftest(module: AnsibleModule) -> dict[str, Any]:
    settings = SelftestSettings(user=module.params["user"], timeout=module.params["timeout"])
    return run_selftest(settings, module.params["runtimes"], module.check_mode)


def main() -> None:
    options = {"runtimes": {"type": "list", "elements": "str", "choices": list(RUNTIMES)}, **SELFTEST_OPTIONS}
    finish(AnsibleModule(argument_spec=options, supports_check_mode=True), selftest)


if __name__ == "__main__":
    main()

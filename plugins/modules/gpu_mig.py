#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_mig
short_description: Partition NVIDIA GPUs into MIG slices
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Gives GPUs a declared MIG layout, and has C(gpufleet-mig.service) make it again at each boot.
  - The whole layout is checked against the GPUs' profiles and placements before any slice is destroyed. GPUs that
    are right already are not touched, and a failure half way puts the previous layout back.
  - Resets a GPU whose change of mode needs it, and stops DCGM and NVSM while it makes changes. Never reboots.
  - Refuses to change a GPU that a process or an HTCondor job is using.
requirements:
  - nvidia-ml-py 11.510 or later
  - NVIDIA driver 510 or later
notes:
  - On an execute node use the C(mig) role, which also waits for jobs and has the startd advertise the slices.
  - Needs root, in check mode too. A failure returns RV(problems).
attributes:
  check_mode:
    description: Can say what it would change, without changing it.
    support: full
  diff_mode:
    description: Shows each GPU's layout before and after.
    support: full
options:
  layout:
    description:
      - Layouts by GPU. A key is V(all) for every GPU that supports MIG, words of a model's name such as V(A100), an
        index, a PCI address, or a UUID in long or short form. One GPU beats a model, and a model beats V(all).
      - A value is a count for each profile, V(off), or V(unmanaged) to leave the GPU alone and not restore it at boot.
      - A GPU that no key fits is left alone. What an earlier call gave it is still restored at boot.
    type: dict
    required: true
  repartition:
    description: With V(false) no GPU is changed. Those that are as declared are recorded for the next boot.
    type: bool
    default: true
  timeout:
    description: Seconds that the driver gets for each step on a GPU.
    type: int
    default: 60
  run:
    description:
      - Given by the C(mig) role. GPUs are then changed only while that run has the closed and idle node, and the
        previous layout is kept until the change has been verified.
    type: float
seealso:
  - module: gpufleet.htcondor.gpu_facts
"""

EXAMPLES = r"""
- name: Slice every H100 but the first
  gpufleet.htcondor.gpu_mig:
    layout:
      H100: {3g.40gb: 1, 2g.20gb: 1, 1g.10gb: 2}
      "0000:17:00.0": "off"

- name: List the profiles of each GPU
  gpufleet.htcondor.gpu_mig:
    layout: {}
  check_mode: true
  register: mig
"""

RETURN = r"""
gpus:
  description: The GPUs that support MIG, as they are now.
  returned: success
  type: list
  elements: dict
  contains:
    pci_address:
      description: As sysfs spells it.
      type: str
    uuid:
      description: Of the whole GPU.
      type: str
    name:
      description: The model.
      type: str
    enabled:
      description: Whether MIG is on.
      type: bool
    change_pending:
      description: Whether the next reset changes that.
      type: bool
    layout:
      description: The number of slices by profile.
      type: dict
      sample: {3g.40gb: 1, 1g.10gb: 4}
    profiles:
      description: The most slices that it holds, by profile. Null while MIG is off under a driver before 550.
      type: dict
plan:
  description: What is still to do.
  returned: success
  type: dict
  contains:
    goal:
      description: The declared layouts of this node's GPUs, in words.
      type: str
      sample: 7 x 1g.10gb on 4 NVIDIA H100 80GB HBM3
    to_change:
      description: The PCI addresses of the GPUs that are not as declared.
      type: list
      elements: str
    needs_reboot:
      description: Whether one of them is known to need a reboot for it.
      type: bool
    awaits_reboot:
      description: Whether that reboot is all that is left.
      type: bool
    recorded:
      description: Whether the GPUs that are as declared will be so again after a boot.
      type: bool
problems:
  description: Warnings, or the causes of a failure. Each has a C(code), a C(message), a C(remedy) and a C(device).
  returned: always
  type: list
  elements: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._maintenance import idle_work
from ..module_utils._mig.mig import Request, converge
from ..module_utils._module import finish
from ..module_utils._system.errors import Failure, Problem


def apply(module: AnsibleModule) -> dict[str, Any]:
    layout, timeout, repartition, run = (module.params[name] for name in ("layout", "timeout", "repartition", "run"))
    if timeout < 1:
        raise Failure(Problem("bad_variable", "timeout must be at least 1.", "Allow the driver some seconds."))
    if module.check_mode:
        return converge(Request(layout, timeout, repartition), check_mode=True)
    with idle_work.permit(run) as permitted:
        result = converge(Request(layout, timeout, repartition and permitted, run is not None), check_mode=False)
    # The role shows them with its own.
    for problem in result["problems"] if run is None and repartition else ():
        module.warn(str(Problem(**problem)))
    return result


def main() -> None:
    options = {
        "layout": {"type": "dict", "required": True},
        "repartition": {"type": "bool", "default": True},
        "timeout": {"type": "int", "default": 60},
        **idle_work.RUN_OPTION,
    }
    finish(AnsibleModule(argument_spec=options, supports_check_mode=True), apply)


if __name__ == "__main__":
    main()

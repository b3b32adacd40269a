#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: driver_change
short_description: Internal. Fetch, install and load the NVIDIA driver, undoably
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Resolves and downloads a driver's packages, and those needed to go back, and later installs exactly those files.
  - Proves that the kernel that will boot has the module. If not, it restores the previous packages and fails with the
    compiler's error.
  - Holds the driver's packages. Never reboots.
extends_documentation_fragment:
  - gpufleet.htcondor.startd_step
  - gpufleet.htcondor.startd_step.run
attributes:
  diff_mode:
    description: Shows the driver's packages, modules and files.
    support: full
options:
  step:
    description:
      - V(prepare) does what disturbs no job. That includes the installation if no NVIDIA module is loaded.
      - V(apply) changes the packages and options of a loaded driver, and reloads it. Without O(run) it refuses a
        machine on which a startd runs.
    type: str
    choices: [prepare, apply]
    required: true
  work:
    description: What the node is to have.
    type: dict
    required: true
    suboptions:
      request:
        description: The packages to have. By default they stay as they are.
        type: dict
        suboptions:
          version:
            description: A branch or a whole version.
            type: str
            required: true
          minimum:
            description: The lowest version that will do.
            type: str
          kernel_part:
            description: The package that has the modules or their source.
            type: str
            required: true
          packages:
            description: More packages at the same version.
            type: list
            elements: str
            default: []
          extras:
            description: Packages at any version.
            type: list
            elements: str
            default: []
          headers:
            description: Pairs of a kernel release and the package of its headers, first for the kernel that will boot.
            type: list
            elements: list
            default: []
          prebuilt:
            description:
              - The name of the package that has prebuilt modules. C({release}) in it stands for a kernel's release,
                C({kernel}) for that release up to C(.el), and C({version}) for the driver's version.
              - O(work.request.kernel_part) is then the package that has the driver's version.
            type: str
          origin:
            description: The repository's address, or V(distribution). By default any will do.
            type: str
          advice:
            description: The remedy to give if no repository has the packages.
            type: str
            default: ""
      parameters:
        description: The kernel module's parameters.
        type: dict
        default: {}
      unit:
        description: The text of C(gpufleet-driver.service), which gets the driver ready at boot.
        type: str
        required: true
      services:
        description: Services to stop for a reload, beside the persistence daemon and the fabric manager.
        type: list
        elements: str
        default: []
      bar_nouveau:
        description: Keep nouveau from taking the cards at boot.
        type: bool
        default: false
      set_aside:
        description: The PCI addresses of cards that need not work with the driver, and that nouveau may hold.
        type: list
        elements: str
        default: []
      bridge:
        description: Load the InfiniBand modules through which an HGX B200 or B300 reaches its NVSwitches, also at boot.
        type: bool
        default: false
      load:
        description: With O(step=prepare), load the driver and start its services if need be.
        type: bool
        default: true
      require_way_back:
        description: Refuse to replace a loaded driver whose packages could not be had again.
        type: bool
        default: true
      may_reboot:
        description: Whether the caller reboots the node if the module cannot be reloaded. Otherwise that fails.
        type: bool
        default: false
"""

EXAMPLES = r"""
- name: Fetch a driver while jobs run
  gpufleet.htcondor.driver_change:
    step: prepare
    work:
      request: {version: "580", kernel_part: nvidia-kernel-open-dkms, packages: [nvidia-driver-cuda]}
      unit: "{{ lookup('ansible.builtin.file', 'gpufleet-driver.service') }}"
"""

RETURN = r"""
version:
  description: The version of the loaded module, or null.
  returned: success
  type: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._driver import driver_steps
from ..module_utils._driver.request import Request
from ..module_utils._maintenance import idle_work
from ..module_utils._module import finish

_NAMES = {"type": "list", "elements": "str", "default": []}
_WORK: dict[str, Any] = {
    "request": {
        "type": "dict",
        "options": {
            "version": {"type": "str", "required": True},
            "minimum": {"type": "str"},
            "kernel_part": {"type": "str", "required": True},
            "packages": _NAMES,
            "extras": _NAMES,
            "headers": {"type": "list", "elements": "list", "default": []},
            "prebuilt": {"type": "str"},
            "origin": {"type": "str"},
            "advice": {"type": "str", "default": ""},
        },
    },
    "parameters": {"type": "dict", "default": {}},
    "unit": {"type": "str", "required": True},
    "services": _NAMES,
    "bar_nouveau": {"type": "bool", "default": False},
    "set_aside": _NAMES,
    "bridge": {"type": "bool", "default": False},
    "load": {"type": "bool", "default": True},
    "require_way_back": {"type": "bool", "default": True},
    "may_reboot": {"type": "bool", "default": False},
}


def change(module: AnsibleModule) -> dict[str, Any]:
    given = module.params["work"]
    work = driver_steps.Work(**{**given, "request": given["request"] and Request(**given["request"])})
    if module.params["step"] == "prepare":
        return driver_steps.prepare(work, module.check_mode)
    return driver_steps.apply(work, module.params["run"], module.check_mode)


def main() -> None:
    options = {
        "step": {"type": "str", "choices": ["prepare", "apply"], "required": True},
        "work": {"type": "dict", "required": True, "options": _WORK},
        **idle_work.RUN_OPTION,
    }
    finish(AnsibleModule(argument_spec=options, supports_check_mode=True), change)


if __name__ == "__main__":
    main()

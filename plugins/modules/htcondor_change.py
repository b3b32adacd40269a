#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: htcondor_change
short_description: Internal. Change HTCondor's version undoably, or how its host treats it
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Downloads the packages, and those needed to go back, and later installs exactly those files. Holds the package.
  - Also keeps automatic updates from restarting HTCondor, and opens its port in the firewall.
extends_documentation_fragment:
  - gpufleet.htcondor.startd_step
  - gpufleet.htcondor.startd_step.run
attributes:
  diff_mode:
    description: Shows the version and what has been downloaded, the holds and files, or the firewall's commands.
    support: full
options:
  step:
    description:
      - V(prepare) downloads. V(apply) stops HTCondor, installs and starts it, if the node is closed and idle.
      - V(guard) keeps automatic updates from restarting O(services).
      - V(open_port) lets the pool through firewalld or ufw.
    type: str
    choices: [prepare, apply, guard, open_port]
    required: true
  version:
    description: A whole version, or its first two numbers. Required for V(prepare) and V(apply).
    type: str
  services:
    description: For V(guard). With none, the guard is taken away.
    type: list
    elements: str
    choices: [htcondor, docker]
    default: []
  central_manager:
    description: Required for V(open_port). Its address chooses the firewall's zone.
    type: str
"""

EXAMPLES = r"""
- name: Download HTCondor while jobs run
  gpufleet.htcondor.htcondor_change:
    step: prepare
    version: 25.0.3
"""

RETURN = r""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._installation import condor_upgrade, firewall, update_guard
from ..module_utils._maintenance import idle_work
from ..module_utils._module import finish


def change(module: AnsibleModule) -> dict[str, Any]:
    if module.params["step"] == "guard":
        return update_guard.guard(module.params["services"], module.check_mode)
    if module.params["step"] == "open_port":
        return firewall.open_ports(module.params["central_manager"], module.check_mode)
    if module.params["step"] == "prepare":
        return condor_upgrade.prepare(module.params["version"], module.check_mode)
    return condor_upgrade.apply(module.params["version"], module.params["run"], module.check_mode)


def main() -> None:
    options = {
        "step": {"type": "str", "choices": ["prepare", "apply", "guard", "open_port"], "required": True},
        "version": {"type": "str"},
        "services": {"type": "list", "elements": "str", "choices": ["htcondor", "docker"], "default": []},
        "central_manager": {"type": "str"},
        **idle_work.RUN_OPTION,
    }
    required_if = [
        ("step", "prepare", ["version"]),
        ("step", "apply", ["version"]),
        ("step", "open_port", ["central_manager"]),
    ]
    finish(AnsibleModule(argument_spec=options, required_if=required_if, supports_check_mode=True), change)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_cordon
short_description: Internal. Close a node to new jobs until an administrator reopens it
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Running jobs are not touched. The reason and time show in the machine ad, and survive reboots and maintenance.
  - Lifts only its own cordon, never a closure for maintenance or a drain.
  - Works on any execute node, also one that the collection has not set up.
extends_documentation_fragment:
  - gpufleet.htcondor.startd_step
attributes:
  diff_mode:
    description: Shows the cordon's file.
    support: full
options:
  state:
    description: Whether the cordon is there.
    type: str
    choices: [present, absent]
    default: present
  reason:
    description: Why, in one line. Required with O(state=present).
    type: str
  name:
    description: Tells the cordon from others on the node, which stays closed until each is lifted.
    type: str
    default: ""
    version_added: 0.3.0
"""

EXAMPLES = r"""
- name: Close the node
  gpufleet.htcondor.node_cordon:
    reason: New fans, ticket 4711
"""

RETURN = r"""
status:
  description: What M(gpufleet.htcondor.rollout_info) returns, less C(idle), C(superseded) and C(pool).
  returned: success
  type: dict
summary:
  description: What keeps the node closed, and the jobs that still run, a line each.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._maintenance.own_cordon import set_cordon
from ..module_utils._module import finish


def apply(module: AnsibleModule) -> dict[str, Any]:
    reason = (module.params["reason"] or "") if module.params["state"] == "present" else None
    return set_cordon(reason, module.check_mode, module.params["name"])


def main() -> None:
    options = {
        "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
        "reason": {"type": "str"},
        "name": {"type": "str", "default": ""},
    }
    finish(AnsibleModule(argument_spec=options, supports_check_mode=True), apply)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_component
short_description: Internal. Take the steps that a component has planned
version_added: 0.3.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Hands O(work) to a component's own code on the node, under the node's lock. So a role needs no module of its own.
extends_documentation_fragment:
  - gpufleet.htcondor.startd_step
  - gpufleet.htcondor.startd_step.run
attributes:
  diff_mode:
    description: Shows what the component changes.
    support: full
options:
  name:
    description: The component, which has the name of its role.
    type: str
    required: true
  step:
    description:
      - V(apply) disturbs no job.
      - V(apply_idle) does nothing unless maintenance has closed the node and it is idle.
    type: str
    choices: [apply, apply_idle]
    default: apply
  work:
    description: What to do, from the component's plan.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Change what could disturb a job
  gpufleet.htcondor.node_component:
    name: gpu_settings
    step: apply_idle
    work: "{{ plan.work }}"
    run: "{{ observed.node.now }}"
"""

RETURN = r""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._components.registry import take_step
from ..module_utils._maintenance import idle_work
from ..module_utils._module import finish


def apply(module: AnsibleModule) -> dict[str, Any]:
    given = module.params
    return take_step(given["name"], given["work"], given["step"] == "apply_idle", given["run"], module.check_mode)


def main() -> None:
    options = {
        "name": {"type": "str", "required": True},
        "step": {"type": "str", "choices": ["apply", "apply_idle"], "default": "apply"},
        "work": {"type": "dict", "default": {}},
        **idle_work.RUN_OPTION,
    }
    finish(AnsibleModule(argument_spec=options, supports_check_mode=True), apply)


if __name__ == "__main__":
    main()

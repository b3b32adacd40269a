#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: startd_rollback
short_description: Internal. Undo the work on an idle node after one of its steps has failed
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Records the failure on the node, puts back the driver, MIG layout, packages and files that the work replaced,
    restarts the startd, and reopens the node if it is as good as it was.
  - Does nothing on a node where no such work is under way.
extends_documentation_fragment:
  - gpufleet.htcondor.startd_step
  - gpufleet.htcondor.startd_step.declaration
  - gpufleet.htcondor.startd_step.run
options:
  reason:
    description: What failed. It shows in the machine ad.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Undo the work
  gpufleet.htcondor.startd_rollback:
    reason: The driver does not load.
"""

RETURN = r"""
outcome:
  description: How the node is left, a line each.
  returned: success
  type: list
  elements: str
needs_reboot:
  description: Whether the node must reboot, and the task then run again, for the rollback to take effect.
  returned: success
  type: bool
needs_tasks:
  description: Whether the C(undo) of the site's steps must run, and the task then run again.
  returned: success
  type: bool
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._maintenance import idle_work, steps
from ..module_utils._maintenance.restart import roll_back
from ..module_utils._module import finish


def apply(module: AnsibleModule) -> dict[str, Any]:
    declaration = steps.declaration_from(module.params)
    return roll_back(declaration, module.params["run"], module.params["reason"], module.check_mode)


def main() -> None:
    options = {**steps.DECLARATION_OPTIONS, **idle_work.RUN_OPTION, "reason": {"type": "str", "required": True}}
    finish(AnsibleModule(argument_spec=options, supports_check_mode=True), apply)


if __name__ == "__main__":
    main()

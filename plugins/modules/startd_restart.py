#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: startd_restart
short_description: Internal. Restart the startd of a closed node once its jobs have ended
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Acts only on a node that M(gpufleet.htcondor.startd_cordon) has closed for the same O(declaration).
  - Waits until no claim remains, installs the files, restarts the startd alone, verifies the advertised GPU ids, runs
    the self-test and reopens the node.
  - If jobs outlast O(wait), the task succeeds unchanged and the node stays closed.
  - If the startd does not start or verify, all that the change replaced is restored and the task fails.
extends_documentation_fragment:
  - gpufleet.htcondor.startd_step
  - gpufleet.htcondor.startd_step.declaration
  - gpufleet.htcondor.startd_step.run
options:
  wait:
    description: Seconds to wait for jobs. With zero or less, the module looks once.
    type: int
    default: 0
"""

EXAMPLES = r"""
- name: Restart if the jobs end within ten minutes
  gpufleet.htcondor.startd_restart:
    wait: 600
"""

RETURN = r"""
plan:
  description: What the node still owes, as M(gpufleet.htcondor.startd_config) returns it.
  returned: success
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._maintenance import idle_work, steps
from ..module_utils._maintenance.restart import restart
from ..module_utils._module import finish


def apply(module: AnsibleModule) -> dict[str, Any]:
    declaration = steps.declaration_from(module.params)
    return restart(declaration, module.params["run"], module.params["wait"], module.check_mode)


def main() -> None:
    options = {**steps.DECLARATION_OPTIONS, **idle_work.RUN_OPTION, "wait": {"type": "int", "default": 0}}
    finish(AnsibleModule(argument_spec=options, supports_check_mode=True), apply)


if __name__ == "__main__":
    main()

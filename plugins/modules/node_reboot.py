#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_reboot
short_description: Internal. Reboot a node that is closed and idle
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Checks on the node that maintenance has closed it and that no job runs, then reboots it as
    M(ansible.builtin.reboot) does and waits until it has finished booting. Any other node is left alone.
extends_documentation_fragment:
  - gpufleet.htcondor.startd_step
  - gpufleet.htcondor.startd_step.run
options:
  timeout:
    description: Seconds that the node has to come back.
    type: int
    default: 1800
"""

EXAMPLES = r"""
- name: Reboot if that disturbs no job
  gpufleet.htcondor.node_reboot:
"""

RETURN = r"""
timeout:
  description: The seconds that the node was given.
  returned: success
  type: int
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._maintenance import idle_work
from ..module_utils._maintenance.closing import allow_reboot
from ..module_utils._module import finish


def ask(module: AnsibleModule) -> dict[str, Any]:
    """The action plugin of this name does the rest."""
    allowed = idle_work.may_work if module.check_mode else allow_reboot
    return {"changed": allowed(module.params["run"]), "timeout": module.params["timeout"]}


def main() -> None:
    options = {**idle_work.RUN_OPTION, "timeout": {"type": "int", "default": 1800}}
    finish(AnsibleModule(argument_spec=options, supports_check_mode=True), ask)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_removal
short_description: Internal. Take the collection off a node once its jobs have ended
version_added: 0.2.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Restarts the startd on the site's own configuration, deletes the collection's files, puts back what it has changed
    of the site's, and reopens the node. Packages, the driver and MIG slices stay.
  - If the startd does not start on that configuration, the collection's is restored and the task fails.
extends_documentation_fragment:
  - gpufleet.htcondor.startd_step
  - gpufleet.htcondor.startd_step.run
attributes:
  diff_mode:
    description: Names the files that go, and shows the change to Docker's C(daemon.json).
    support: full
options:
  step:
    description:
      - V(close) closes the node to new jobs, if the removal could harm one.
      - V(remove) does nothing on such a node until it is closed and idle. In check mode it shows the whole removal.
    type: str
    choices: [close, remove]
    required: true
  evict_after:
    description: With O(step=close), evict the jobs if the node was closed this many seconds ago or more.
    type: int
  retry:
    description: Try a removal that was rolled back before.
    type: bool
    default: false
  return_to_service:
    description: Go ahead although that reopens a cordoned or failed node, or offers a GPU that is out of service.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: See what the removal would do
  gpufleet.htcondor.node_removal:
    step: remove
  check_mode: true
"""

RETURN = r"""
closed:
  description: Whether the node is closed for the removal.
  returned: with O(step=close)
  type: bool
plan:
  description: What is still to remove, as M(gpufleet.htcondor.startd_config) returns it for a change.
  returned: with O(step=remove)
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._maintenance import idle_work, removal
from ..module_utils._maintenance.removal_plan import Wishes
from ..module_utils._module import finish


def take_step(module: AnsibleModule) -> dict[str, Any]:
    given = module.params
    wishes = Wishes(given["retry"], given["return_to_service"])
    if given["step"] == "close":
        return removal.close(wishes, given["run"], given["evict_after"], module.check_mode)
    return removal.remove(wishes, given["run"], module.check_mode)


def main() -> None:
    options = {
        **idle_work.RUN_OPTION,
        "step": {"type": "str", "choices": ["close", "remove"], "required": True},
        "evict_after": {"type": "int"},
        "retry": {"type": "bool", "default": False},
        "return_to_service": {"type": "bool", "default": False},
    }
    finish(AnsibleModule(argument_spec=options, supports_check_mode=True), take_step)


if __name__ == "__main__":
    main()

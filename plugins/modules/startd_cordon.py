#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: startd_cordon
short_description: Internal. Close a node to new jobs for a restart, or reopen it
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Closes the node with a gate on every form of C(START), and waits until every slot ad shows it. Running jobs are not
    touched, and the cordon survives a reboot.
  - Closes the node only if it owes a restart, and reopens it only if it does not.
extends_documentation_fragment:
  - gpufleet.htcondor.startd_step
  - gpufleet.htcondor.startd_step.declaration
  - gpufleet.htcondor.startd_step.run
options:
  state:
    description:
      - Whether the node takes new jobs.
      - V(idle) waits for the jobs of a closed node, so that roles can work on it. If they end in time, the node owes a
        verified restart from then on.
      - V(queued) puts off the turn of a node that nothing has been done to. It is open, and still owes its change.
    type: str
    choices: [closed, idle, open, queued]
    required: true
  restart:
    description: With O(state=closed), remember that a restart was asked for until one has happened.
    type: bool
    default: false
  evict_after:
    description: With O(state=closed), evict the jobs of a node that has been closed for this many seconds.
    type: int
  backfill:
    description: With O(state=closed), admit jobs that give way for as long as others run.
    type: bool
    default: false
  fill:
    description: With O(state=closed), admit jobs whose time limit fits into the wait.
    type: bool
    default: false
    version_added: 0.3.0
  gap:
    description: With O(fill), the start and end of a time in which no node is worked on, in seconds since 1970.
    type: list
    elements: int
    default: []
    version_added: 0.3.0
  deadline:
    description:
      - Two times, for O(state=closed) or O(state=queued).
      - Until the second, no job starts that could run past the first.
    type: list
    elements: int
    default: []
    version_added: 0.3.0
  due:
    description: With O(state=closed), the node's turn has come, so those jobs are evicted if no others are left.
    type: bool
    default: false
  wait:
    description: With O(state=idle), seconds to wait. With zero or less, the module looks once.
    type: int
    default: 0
"""

EXAMPLES = r"""
- name: Close the node for a restart
  gpufleet.htcondor.startd_cordon:
    state: closed
    restart: true
"""

RETURN = r"""
closed:
  description: Whether the node is closed for this run. False if another run has done the work or taken it over.
  returned: when O(state=closed) or O(state=queued)
  type: bool
idle:
  description: Whether no job runs and none can start.
  returned: when O(state=idle)
  type: bool
plan:
  description: What the node still owes, as M(gpufleet.htcondor.startd_config) returns it.
  returned: when O(state=open)
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._maintenance import idle_work, queued, steps
from ..module_utils._module import finish


def set_cordon(module: AnsibleModule) -> dict[str, Any]:
    declaration, run = steps.declaration_from(module.params), module.params["run"]
    if module.params["state"] == "open":
        return steps.reopen(declaration, run, module.check_mode)
    if module.params["state"] == "queued":
        return queued.await_turn(declaration, run, module.params["deadline"], module.check_mode)
    if module.params["state"] == "idle":
        return steps.await_idle(declaration, run, module.params["wait"], module.check_mode)
    terms = steps.Closing(*(module.params[name] for name in steps.Closing._fields))
    return steps.close(declaration, run, terms, module.check_mode)


def main() -> None:
    options = {
        **steps.DECLARATION_OPTIONS,
        **idle_work.RUN_OPTION,
        "evict_after": {"type": "int"},
        "state": {"type": "str", "choices": ["closed", "idle", "open", "queued"], "required": True},
        "restart": {"type": "bool", "default": False},
        "backfill": {"type": "bool", "default": False},
        "fill": {"type": "bool", "default": False},
        "gap": {"type": "list", "elements": "int", "default": []},
        "deadline": {"type": "list", "elements": "int", "default": []},
        "due": {"type": "bool", "default": False},
        "wait": {"type": "int", "default": 0},
    }
    finish(AnsibleModule(argument_spec=options, supports_check_mode=True), set_cordon)


if __name__ == "__main__":
    main()

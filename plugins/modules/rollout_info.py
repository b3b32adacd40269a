#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rollout_info
short_description: Internal. Say where a node stands in a rollout
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Reports whether the node is closed, by whom, and which jobs it runs. Touches no GPU and no setting.
extends_documentation_fragment:
  - gpufleet.htcondor.startd_step
  - gpufleet.htcondor.startd_step.run
options:
  wait:
    description: Seconds to wait first for a node that maintenance has closed to become idle.
    type: float
    default: 0
  ask_collector:
    description: Also list the pool's closed machines.
    type: bool
    default: false
  progress:
    description: A rollout's figures, which the machine ad then shows to the C(status) playbook. Empty, it shows none.
    type: dict
    version_added: 0.3.0
"""

EXAMPLES = r"""
- name: See which jobs a node waits for
  gpufleet.htcondor.rollout_info:
  register: rollout
"""

RETURN = r"""
status:
  description: The node's standing.
  returned: success
  type: dict
  contains:
    now:
      description: The node's clock, in seconds since 1970.
      type: float
    machine:
      description: Its name in the pool, or null.
      type: str
    new:
      description: Whether it has yet to serve its first jobs.
      type: bool
    running:
      description: Whether a startd runs.
      type: bool
    no_slots:
      description: Whether it runs without any slot.
      type: bool
    stopped:
      description: Whether someone has stopped it on purpose.
      type: bool
    closed_since:
      description: When maintenance closed it, or null.
      type: int
    work_begun:
      description: Whether maintenance has begun to change it.
      type: bool
    evicting:
      description: Whether its jobs are being evicted.
      type: bool
    cordon:
      description: The C(reason) and C(since) of an administrator's cordon, or null.
      type: dict
    drain_reason:
      description: The reason of a drain or peaceful stop in progress, or null.
      type: str
    jobs:
      description: The claimed slots, each with C(slot), C(job_id), C(owner), C(started_at) and C(gpus).
      type: list
      elements: dict
    failure:
      description: Why its last change was rolled back, or null.
      type: str
    verified:
      description: The fingerprint of the last change that passed verification, or null.
      type: str
    filling:
      description: Whether it takes jobs whose time limit fits into its wait.
      type: bool
    gpus:
      description: How many GPUs it offers. C(free_gpus) are those that no job holds.
      type: int
    shows_progress:
      description: Whether its ad has a rollout's figures.
      type: bool
    has_limits:
      description: Whether every new job gets a time limit.
      type: bool
    limits:
      description: By slot, the seconds that its job is held to.
      type: dict
    idle:
      description: Whether it is closed and can be worked on.
      type: bool
    superseded:
      description: Whether a later run than O(run) has acted on it.
      type: bool
    pool:
      description:
        - By machine, whether it is C(closed), whether an administrator has C(cordoned) it, and its C(failure).
        - Null without O(ask_collector), or if the collector does not answer.
      type: dict
"""

import dataclasses
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._maintenance import idle_work, status
from ..module_utils._module import finish


def report(module: AnsibleModule) -> dict[str, Any]:
    given = module.params
    if given["progress"] is not None and not module.check_mode:
        status.show_progress(given["progress"])
    seen = status.observe(given["run"], given["wait"], given["ask_collector"])
    return {"changed": False, "status": dataclasses.asdict(seen)}


def main() -> None:
    options = {
        **idle_work.RUN_OPTION,
        "wait": {"type": "float", "default": 0},
        "ask_collector": {"type": "bool", "default": False},
        "progress": {"type": "dict"},
    }
    finish(AnsibleModule(argument_spec=options, supports_check_mode=True), report)


if __name__ == "__main__":
    main()

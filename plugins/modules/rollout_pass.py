#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rollout_pass
short_description: Internal. Choose the nodes that a pass of the rollout closes
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Reads what the C(maintenance) role has noted of each host in the play. Runs on the controller, once for all hosts.
  - Playbooks should use the role.
attributes:
  check_mode:
    description: Gives the whole plan, and no orders.
    support: full
options:
  step:
    description: Whether to start the clock, give the orders for a pass, or sum up.
    type: str
    choices: [begin, choose, conclude]
    required: true
  fleet:
    description: All the hosts that the budget is for, those outside C(--limit) included.
    type: list
    elements: str
    required: true
  settings:
    description: The C(settings) that M(gpufleet.htcondor.check_variables) returns. O(step=choose) needs them.
    type: dict
  last:
    description: What this module returned before. O(step=choose) needs it.
    type: dict
"""

EXAMPLES = r"""
- name: Sum up
  gpufleet.htcondor.rollout_pass:
    step: conclude
    fleet: "{{ groups.gpu_nodes }}"
  run_once: true
"""

RETURN = r"""
act:
  description: The hosts to close, each with whether to work on it too.
  returned: unless O(step=conclude)
  type: dict
queue:
  description: The hosts that must wait, each with what for.
  returned: unless O(step=conclude)
  type: dict
again:
  description: Whether another pass is to follow.
  returned: unless O(step=conclude)
  type: bool
lines:
  description: The progress in words.
  returned: success
  type: list
  elements: str
explained:
  description: The failed hosts whose causes RV(lines) give.
  returned: with O(step=conclude)
  type: list
  elements: str
stats:
  description: The progress in figures.
  returned: success
  type: dict
"""

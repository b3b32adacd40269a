#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_plan
short_description: Internal. Plan one node
version_added: 0.3.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Checks the host's variables, observes the node, lets each role plan, and has the node say what that would cost.
  - Changes nothing. A failure is returned in RV(failure), for the C(maintenance) role to report.
  - Playbooks should use the roles.
attributes:
  check_mode:
    description: Reports a change if the plan has one.
    support: full
  diff_mode:
    description: In check mode, shows the files that would change.
    support: full
options:
  goal:
    description: What to plan. V(site) is the roles in C(gpufleet_roles) that the run's tags choose.
    type: str
    choices: [site, roles, repair, removal]
    default: roles
  roles:
    description: With O(goal=roles) or O(goal=repair), the roles to plan.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Plan the node
  gpufleet.htcondor.node_plan:
    roles: [startd_gpu]
  register: planned
"""

RETURN = r"""
quiet:
  description: Whether the node needs nothing, and has nothing to report.
  returned: success
  type: bool
preview:
  description: The plan in words.
  returned: unless RV(quiet)
  type: list
  elements: str
failure:
  description: Why the node cannot be planned. Empty if it can.
  returned: unless RV(quiet)
  type: str
"""

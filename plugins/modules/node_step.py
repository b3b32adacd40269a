#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_step
short_description: Internal. Take one step of a node's run
version_added: 0.3.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Goes on from the last result that the C(maintenance) role has registered. A step that is not due is skipped.
  - A failure is returned in RV(failure), since a rollback may have to follow.
  - Playbooks should use the roles.
attributes:
  check_mode:
    description: Only observes.
    support: full
  diff_mode:
    description: Shows the files that the step changes.
    support: full
options:
  step:
    description: The step to take.
    type: str
    choices:
      [configure, reopen, claim, note, restart, undo, close, after_open, resume, reconfigure, queue, wait, observe,
       failed, conclude]
    required: true
  error:
    description: With O(step=failed), the message of the task that failed.
    type: str
"""

EXAMPLES = r"""
- name: Close the node to new jobs
  gpufleet.htcondor.node_step:
    step: close
  register: stepped
"""

RETURN = r"""
next:
  description: The action that is due now. Null if there is none.
  returned: success
  type: str
failure:
  description: What has failed, and how the node is left. Empty if nothing has.
  returned: success
  type: str
"""

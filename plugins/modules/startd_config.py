#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: startd_config
short_description: Internal. Validate the startd's configuration, and apply it if that needs no restart
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Has HTCondor's own parser read a staged copy of the whole configuration, compares the result with what the
    running startd advertises, and says what the change costs.
  - A change is first tried on a throwaway HTCondor, and its policy on the node's running and recent jobs.
  - A change that costs nothing or a reconfig is installed, verified in the machine ad, and undone if it does not show.
    A change that costs a restart is left to M(gpufleet.htcondor.startd_restart).
extends_documentation_fragment:
  - gpufleet.htcondor.startd_step
  - gpufleet.htcondor.startd_step.declaration
options:
  restart:
    description: Count a restart as owed although nothing else needs one.
    type: bool
    default: false
  retry:
    description: Forget that a change was rolled back before.
    type: bool
    default: false
  rehearse:
    description: Run GPU discovery first if a restart is owed, and fail if the startd would come back without it.
    type: bool
    default: true
  raw_lines:
    description: With V(false), no file is installed if C(startd_gpu_config) has new lines. They wait for a canary.
    type: bool
    default: true
    version_added: 0.3.0
  restore:
    description: Only put back those of the collection's files that are gone or cut short. RV(plan) is then null.
    type: bool
    default: false
    version_added: 0.3.0
"""

EXAMPLES = r"""
- name: Ask what the installed configuration still needs
  gpufleet.htcondor.startd_config:
  check_mode: true
  register: startd
"""

RETURN = r"""
plan:
  description: What the node owes after this task. Null in check mode where HTCondor is not installed.
  returned: success
  type: dict
  contains:
    cost:
      description: The highest cost among RV(plan.changes), which is V(none), V(reconfig) or V(restart).
      type: str
    changes:
      description: Each with its C(cost) and C(what) it is.
      type: list
      elements: dict
    foreign_changes:
      description: The same, for what the node is closed for and O(declaration) leaves out.
      type: list
      elements: dict
    closed:
      description: Whether maintenance has closed the node to new jobs.
      type: bool
    change:
      description: A fingerprint of the restart's change, which is the same on nodes that get the same change.
      type: str
    undoing:
      description: Whether a rollback is unfinished.
      type: bool
    applies_now:
      description: In check mode, whether the task would change anything outside check mode.
      type: bool
    slots:
      description: Lines of text for the slots C(before) and C(after) a restart. Null unless they are known to change.
      type: dict
    effects:
      description: What the new policy would do to the running and recent jobs, a line each.
      type: list
      elements: str
    fit:
      description: Whether a job can run on one of the node's GPUs.
      type: bool
    raw_lines:
      description: A fingerprint of the declared lines of C(startd_gpu_config).
      type: str
    has_raw_lines:
      description: Whether those are installed.
      type: bool
    owes_raw_lines:
      description: Whether those are new, and need only a reconfig.
      type: bool
    status:
      description: What M(gpufleet.htcondor.rollout_info) returns, less C(idle), C(superseded) and C(pool).
      type: dict
    drain_reason:
      description: The reason of a drain or peaceful stop in progress, or null.
      type: str
    jobs:
      description: The claimed slots, each with C(slot), C(job_id), C(owner), C(started_at) and C(gpus).
      type: list
      elements: dict
    advertised:
      description: The UUIDs of the GPUs that the startd offers.
      type: list
      elements: str
    expected:
      description: The UUIDs of the healthy GPUs or their MIG slices, less the offline ones.
      type: list
      elements: str
    problems:
      description: Faults that do not stop the change, each with C(code), C(device), C(message) and C(remedy).
      type: list
      elements: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._maintenance import steps
from ..module_utils._maintenance.assessment import Wishes
from ..module_utils._module import finish


def configure(module: AnsibleModule) -> dict[str, Any]:
    given, declaration = module.params, steps.declaration_from(module.params)
    if given["restore"]:
        return steps.restore(declaration, module.check_mode)
    wishes = Wishes(given["restart"], given["retry"], given["rehearse"], given["raw_lines"])
    return steps.configure(declaration, wishes, module.check_mode)


def main() -> None:
    options = {
        **steps.DECLARATION_OPTIONS,
        "restart": {"type": "bool", "default": False},
        "retry": {"type": "bool", "default": False},
        "rehearse": {"type": "bool", "default": True},
        "raw_lines": {"type": "bool", "default": True},
        "restore": {"type": "bool", "default": False},
    }
    finish(AnsibleModule(argument_spec=options, supports_check_mode=True), configure)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: pool_status
short_description: Show a pool's GPU nodes as its collector lists them
version_added: 0.3.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Asks the collector once, and compares its answer with the hosts of the play. It is what the C(status) playbook runs.
  - Run it once, and delegate it to a host that has HTCondor's tools and belongs to the pool. It needs no root.
  - It fails if the collector is down, refuses to answer, or lists no GPU node.
attributes:
  check_mode:
    description: Does the same in check mode, and never reports a change.
    support: full
options:
  idle_after:
    description: The seconds after which a job that leaves its GPUs unused is listed.
    type: int
    default: 3600
  dest:
    description: The folder on the controller for C(status.json). Without it, no file is written.
    type: path
  only_play_hosts:
    description: Whether to leave out the pool's GPU nodes that are not hosts of the play.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Ask the collector
  gpufleet.htcondor.pool_status:
    dest: reports
  delegate_to: cm.example.org
  run_once: true
  register: pool
"""

RETURN = r"""
summary:
  description: One screen of lines.
  returned: success
  type: list
  elements: str
totals:
  description: The C(totals) of C(status.json), with the first names of each list.
  returned: success
  type: dict
file:
  description: The path of C(status.json).
  returned: if it was written
  type: str
"""

import json
import time
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import finish
from ..module_utils._pool.survey import survey_pool


def report(module: AnsibleModule) -> dict[str, Any]:
    nodes = survey_pool(module.params["idle_after"])
    # For the action of the same name. As one string, which Ansible does not walk piece by piece.
    return {"changed": False, "now": int(time.time()), "nodes": json.dumps(nodes, default=vars)}


def main() -> None:
    options = {
        "idle_after": {"type": "int", "default": 3600},
        "dest": {"type": "path"},
        "only_play_hosts": {"type": "bool", "default": False},
    }
    finish(AnsibleModule(argument_spec=options, supports_check_mode=True), report)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_info
short_description: Internal. Observe a node for the roles' plans
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Gathers in one call all that the roles need to decide what a node lacks. Changes nothing.
extends_documentation_fragment:
  - gpufleet.htcondor.startd_step
options:
  components:
    description: More components to observe, with the options of each, by name.
    type: dict
    default: {}
    version_added: 0.3.0
  knobs:
    description: More HTCondor settings to return in RV(node.htcondor).
    type: list
    elements: str
    default: []
  docker_settings:
    description: Also observe Docker, and compare its C(daemon.json) with these settings.
    type: dict
  htcondor_package:
    description: Also observe HTCondor's package, as is done on any node that maintenance has closed.
    type: bool
    default: false
  central_manager:
    description: Also ask the firewall whether this pool can reach HTCondor.
    type: str
  driver_services:
    description: Also observe the driver's packages, modules and users, not counting these services among the last.
    type: list
    elements: str
  policy:
    description: Also observe what scheduling policies build on.
    type: dict
    suboptions:
      raw_lines:
        description: Configuration to read as the last of the site's own.
        type: str
        default: ""
      ask_negotiator:
        description: Whether to ask the pool's negotiator about preemption.
        type: bool
        default: false
"""

EXAMPLES = r"""
- name: Observe the node
  gpufleet.htcondor.node_info:
  register: observed
"""

RETURN = r"""
node:
  description: The observation.
  returned: success
  type: dict
  contains:
    now:
      description: The node's clock, in seconds since 1970.
      type: float
    undoing:
      description: Whether a rollback is unfinished.
      type: bool
    idle_work:
      description: Whether roles have begun work on the idle node that is yet to be verified.
      type: bool
    platform:
      description: The C(id), C(like), C(version) and C(codename) from C(os-release), the C(architecture), and
        C(has_systemd).
      type: dict
    gpu:
      description: The facts of M(gpufleet.htcondor.gpu_facts).
      type: dict
    cards:
      description: The NVIDIA cards that the node has or has had.
      type: list
      elements: dict
    driver:
      description: With O(driver_services), the driver's packages, its modules by kernel, and any change under way.
      type: dict
    htcondor:
      description:
        - Null where HTCondor is not installed.
        - Otherwise its C(version), C(starts_at_boot) and the kind of C(security) that the collection has set up.
        - Also the C(site_settings), C(offline_aliases) and C(traps) of the site's own configuration.
        - With O(policy), its C(policy_settings), the size and types of its C(slots), and the C(negotiator)'s answer.
      type: dict
    htcondor_package:
      description: Its C(version), whether it is C(held), and any change under way. Null if it was not observed.
      type: dict
    update_guard:
      description: The files and package holds that keep automatic updates from restarting HTCondor and Docker.
      type: dict
    closed_ports:
      description: With O(central_manager), HTCondor's ports that the firewall has no rule for, in words.
      type: list
      elements: str
    files:
      description: The names of the declared files in C(/etc/condor/gpufleet).
      type: list
      elements: str
    python:
      description: Whether the node's Python C(has_pip) and C(has_pynvml).
      type: dict
    containers:
      description:
        - Where C(apptainer) is, and the installed C(job_wrapper), C(session_files) and C(next_docker).
        - With O(docker_settings), the state of C(docker) and of the CDI spec.
      type: dict
    mig:
      description: The cards whose MIG layout is C(recorded), and the warnings that those give C(if_undeclared).
      type: dict
    health:
      description:
        - The health check's C(timer), and as C(problems) the GPUs that are out of service and a verdict that closes the
          node. C(all_faults_known) is true if no GPU is usable only because of cards that are out already.
      type: dict
    programs:
      description: The fingerprint of the installed node programs, or null.
      type: str
    components:
      description: What each of O(components) has found, by name.
      type: dict
    driver_links:
      description: Whether the links to the driver's libraries are C(done), and the C(problem) that they would mend.
      type: dict
"""

from dataclasses import asdict
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._inspect.observation import observe
from ..module_utils._maintenance.restoration import require_intact
from ..module_utils._module import finish


def report(module: AnsibleModule) -> dict[str, Any]:
    require_intact(module.check_mode)
    return {"changed": False, "node": asdict(observe(module.params))}


def main() -> None:
    options = {
        "components": {"type": "dict", "default": {}},
        "knobs": {"type": "list", "elements": "str", "default": []},
        "docker_settings": {"type": "dict"},
        "htcondor_package": {"type": "bool", "default": False},
        "central_manager": {"type": "str"},
        "driver_services": {"type": "list", "elements": "str"},
        "policy": {
            "type": "dict",
            "options": {
                "raw_lines": {"type": "str", "default": ""},
                "ask_negotiator": {"type": "bool", "default": False},
            },
        },
    }
    finish(AnsibleModule(argument_spec=options, supports_check_mode=True), report)


if __name__ == "__main__":
    main()

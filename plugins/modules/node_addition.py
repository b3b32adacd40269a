#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_addition
short_description: Internal. Note that a role is about to add something that the site did not have
version_added: 0.2.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - M(gpufleet.htcondor.node_removal) takes such a thing away only if it was noted.
extends_documentation_fragment:
  - gpufleet.htcondor.startd_step
attributes:
  diff_mode:
    description: The task that follows shows the change.
    support: none
options:
  name:
    description: The condor user's membership of the docker group, or the link that C(condor_ssh_to_job) needs.
    type: str
    choices: [docker_group, ssh_library_link]
    required: true
"""

EXAMPLES = r"""
- name: Note that the condor user was not in the docker group
  gpufleet.htcondor.node_addition:
    name: docker_group
"""

RETURN = r""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import finish
from ..module_utils._system import originals


def note(module: AnsibleModule) -> dict[str, Any]:
    return originals.note_addition(module.params["name"], module.check_mode)


def main() -> None:
    choices = [originals.DOCKER_GROUP, originals.SSH_LIBRARY_LINK]
    options = {"name": {"type": "str", "choices": choices, "required": True}}
    finish(AnsibleModule(argument_spec=options, supports_check_mode=True), note)


if __name__ == "__main__":
    main()

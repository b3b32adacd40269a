#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: awx_objects
short_description: Internal. Load job templates, workflows and credential types into AWX
version_added: 0.2.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - The step of C(awx/load.yml). It runs on the controller, and reads AWX's address and a token from E(CONTROLLER_HOST)
    and E(CONTROLLER_OAUTH_TOKEN) in the environment of C(ansible-playbook).
  - For Ansible Automation Platform 2.5 and later, the address and the token are those of its gateway.
  - Entries hold the fields of AWX's API, with names for C(project), C(inventory) and C(execution_environment).
    A field that an entry leaves out stays as it is. No template or schedule is deleted.
attributes:
  check_mode:
    description: Reads AWX, and lists the changes.
    support: full
  diff_mode:
    description: Shows the fields and surveys that differ.
    support: full
options:
  organization:
    description: The organization of the projects, inventories and templates.
    type: str
    required: true
  credential_types:
    description: The credential types.
    type: list
    elements: dict
    default: []
  job_template_defaults:
    description: What each of O(job_templates) has unless it says otherwise.
    type: dict
    default: {}
  job_templates:
    description:
      - The job templates. C(credentials) lists the names of all of a template's, and C(survey) its questions.
      - In C(schedules), C(enabled) applies only when the schedule is made.
    type: list
    elements: dict
    default: []
  workflows:
    description:
      - The workflow templates, with C(survey) and C(schedules) as above, and all of their C(nodes).
      - A node has an C(identifier), and the name of a C(job_template) or the fields of an C(approval). Its
        C(success_nodes), C(failure_nodes) and C(always_nodes) list identifiers.
    type: list
    elements: dict
    default: []
"""

EXAMPLES = r"""
- name: Have a template for the audit
  gpufleet.htcondor.awx_objects:
    organization: Default
    job_templates:
      - name: Audit
        project: GPU fleet
        inventory: GPU fleet
        playbook: audit.yml
        credentials: [GPU fleet SSH]
"""

RETURN = r"""
changes:
  description: A line for each change. After a failure, the last may be the one that AWX refused.
  returned: unless the input is refused
  type: list
  elements: str
"""

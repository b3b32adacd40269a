#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: check_variables
short_description: Internal. Check the collection's variables before anything changes
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Checks a host's variables against the roles' argument specs, more strictly than Ansible does, and how they relate.
    Fails for a name that is a near miss of one of the collection's. Runs on the controller.
attributes:
  check_mode:
    description: Changes nothing.
    support: full
options:
  roles:
    description: The roles about to be applied. By default, those in C(gpufleet_roles).
    type: list
    elements: str
  only:
    description: Check and return only these variables.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Check the inventory's variables
  gpufleet.htcondor.check_variables:
"""

RETURN = r"""
settings:
  description: Every variable, typed and with its default. A secret is only true or false, for whether it is set.
  returned: success
  type: dict
roles:
  description: The roles to apply, in order.
  returned: success
  type: list
  elements: str
"""

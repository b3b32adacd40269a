#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: audit_node
short_description: Internal. Follow one host's GPUs through the five gates
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - A step of the C(audit) role. Runs M(gpufleet.htcondor.startd_info) and judges the result on the controller.
  - Reads the variables C(gpufleet_expected_gpus) and C(audit_probe_timeout). A bad value is a finding on that host.
  - Fails only where the host cannot be inspected, and returns an entry even then.
attributes:
  check_mode:
    description: Changes nothing.
    support: full
"""

EXAMPLES = r"""
- name: Inspect each host
  gpufleet.htcondor.audit_node:
  register: audited
  ignore_errors: true
  ignore_unreachable: true
"""

RETURN = r"""
state:
  description: One of V(fault), V(unreachable), V(warning), V(explained), V(ok) and V(no_gpu).
  returned: always
  type: str
entry:
  description: The host's item of C(nodes) in C(audit.json), as JSON text.
  returned: always
  type: str
"""

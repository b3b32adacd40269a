#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: audit_report
short_description: Internal. Write the audit's report for all hosts of the play
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - A step of the C(audit) role. Writes C(audit.html), C(audit.csv) and C(audit.json) on the controller. Run it once.
attributes:
  check_mode:
    description: Writes the report in check mode too, and never reports a change.
    support: full
options:
  registered:
    description: The name under which each host registered the result of M(gpufleet.htcondor.audit_node).
    type: str
    required: true
  dest:
    description: The folder for the files. It is made if it is missing.
    type: path
    required: true
"""

EXAMPLES = r"""
- name: Write the report
  gpufleet.htcondor.audit_report:
    registered: audited
    dest: reports
  run_once: true
"""

RETURN = r"""
summary:
  description: A few lines for the terminal.
  returned: always
  type: list
  elements: str
headline:
  description: The GPUs and hosts in one line.
  returned: success
  type: str
generated_at:
  description: When the report was made, in UTC.
  returned: success
  type: str
totals:
  description: The C(totals) of C(audit.json).
  returned: success
  type: dict
files:
  description: The paths of the C(html), C(csv) and C(json) files.
  returned: success
  type: dict
"""

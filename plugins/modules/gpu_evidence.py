#!/usr/bin/python
# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_evidence
short_description: Collect what a vendor asks for with a returned GPU
version_added: 0.3.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Writes one archive on the controller, with the card's identity, counters, Xid lines and history. It adds NVIDIA's
    bug report where that tool is installed.
  - Changes nothing on the node. It also works for a card that has fallen off the bus.
attributes:
  check_mode:
    description: Gives the summary, and writes no archive.
    support: full
options:
  gpu:
    description: The card, named as for M(gpufleet.htcondor.gpu_service).
    type: str
    required: true
  dest:
    description: The folder on the controller. A relative path starts at the working directory.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Collect the evidence for a card
  gpufleet.htcondor.gpu_evidence:
    gpu: "1320921034567"
    dest: evidence
  become: true
"""

RETURN = r"""
path:
  description: The archive.
  returned: success, unless in check mode
  type: str
summary:
  description: The lines of its summary.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._health import evidence
from ..module_utils._module import finish


def collect(module: AnsibleModule) -> dict[str, Any]:
    return evidence.collect(module.params["gpu"], module.check_mode)


def main() -> None:
    options = {name: {"type": "str", "required": True} for name in ("gpu", "dest")}
    finish(AnsibleModule(argument_spec=options, supports_check_mode=True), collect)


if __name__ == "__main__":
    main()

# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: gpu_summary
short_description: Put a host's GPU facts into a few lines
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - One line for the host, one for each GPU and one for each problem.
options:
  _input:
    description: The C(gpu) fact of M(gpufleet.htcondor.gpu_facts).
    type: dict
    required: true
"""

EXAMPLES = r"""
lines: "{{ ansible_facts.gpu | gpufleet.htcondor.gpu_summary }}"
"""

RETURN = r"""
_value:
  description: Lines of text.
  type: list
  elements: str
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils._summaries.gpus import summarise_gpus


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"gpu_summary": summarise_gpus}

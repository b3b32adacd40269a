# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: selftest_summary
short_description: Put a host's self-test into a table
version_added: 0.1.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - A row for each GPU and a column for each runtime, then the cause and remedy of each failure.
options:
  _input:
    description: The result of M(gpufleet.htcondor.gpu_selftest).
    type: dict
    required: true
"""

EXAMPLES = r"""
lines: "{{ tested | gpufleet.htcondor.selftest_summary }}"
"""

RETURN = r"""
_value:
  description: Lines of text.
  type: list
  elements: str
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils._summaries.selftest import summarise_selftest


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"selftest_summary": summarise_selftest}

# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: task_error
short_description: Internal. Say in one line why a task failed
version_added: 0.3.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - Names the task, and gives its message and the end of its output. Of a task with C(no_log) it gives only the name.
positional: task
options:
  _input:
    description: The result of the task.
    type: dict
    required: true
  task:
    description: The task, as a rescue has it.
    type: dict
    required: true
"""

EXAMPLES = r"""
why: "{{ ansible_failed_result | gpufleet.htcondor.task_error(ansible_failed_task) }}"
"""

RETURN = r"""
_value:
  description: One sentence.
  type: str
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils._summaries.task_error import describe_task_error


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"task_error": describe_task_error}

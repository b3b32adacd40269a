"""The action of a module that is the first to run on a node, where Python may be too old even to import it."""

from __future__ import annotations

import dataclasses
import shlex
from typing import Any

from ansible.plugins.action.normal import ActionModule as NormalAction

from ...module_utils._system import distribution
from .platform_support import python_problem, release_problem

# Missing from the answer if the shell itself did not run, as when sudo refuses.
_ANSWERED = "gpufleet-answered"


class FirstContact(NormalAction):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        return with_python_explained(self, super().run(tmp, task_vars))


def with_python_explained(action: Any, result: dict[str, Any]) -> dict[str, Any]:
    # A module that has run names its problems.
    if not result.get("failed") or "problems" in result or not action._used_interpreter:
        return result
    interpreter = action._used_interpreter.removeprefix("#!")
    question = f"cat /etc/os-release; {shlex.join(shlex.split(interpreter))} -V 2>&1; echo {_ANSWERED}"
    answer = action._low_level_execute_command(question)["stdout"].replace("\r", "")
    problem = python_problem(interpreter, answer) if _ANSWERED in answer else None
    if not problem:
        return result
    problem = release_problem(distribution.parse(answer)) or problem
    return {"failed": True, "msg": str(problem), "problems": [dataclasses.asdict(problem)]}

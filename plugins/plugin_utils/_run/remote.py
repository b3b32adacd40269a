"""Runs our modules on the node from within an action, and gathers what Ansible must hear of them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from .._components.component import CallError
from .first_contact import with_python_explained


class Remote:
    def __init__(self, action: Any, task_vars: dict[str, Any]) -> None:
        self._action, self._task_vars = action, task_vars
        self.check_mode: bool = action._task.check_mode
        # For the task's own result.
        self.result: dict[str, Any] = {"changed": False, "diff": [], "warnings": []}

    def preview(self, module: str, options: Mapping[str, Any]) -> dict[str, Any]:
        return self.call(module, options, check=True)

    def call(self, module: str, options: Mapping[str, Any], *, check: bool = False) -> dict[str, Any]:
        """Raises CallError if the module fails."""
        given = {name: value for name, value in options.items() if value is not None}
        task = self._action._task
        task.check_mode = check or self.check_mode  # _execute_module takes it from the task
        try:
            raw = self._action._execute_module(f"gpufleet.htcondor.{module}", given, task_vars=self._task_vars)
            answer: dict[str, Any] = with_python_explained(self._action, raw)
        except AnsibleConnectionFailure:
            raise
        except AnsibleError as error:  # such as a refusal of sudo, or a full disk
            raise CallError({"msg": str(error)}) from error
        finally:
            task.check_mode = self.check_mode

        if answer.get("changed") and (self.check_mode or not check):
            diff = answer.get("diff") or []
            self.result["changed"] = True
            self.result["diff"] += diff if isinstance(diff, list) else [diff]
        self.result["warnings"] += answer.get("warnings", [])
        if "ansible_facts" in answer:  # the Python that Ansible has discovered
            self.result["ansible_facts"] = answer["ansible_facts"]
        if answer.get("failed"):
            raise CallError(answer)
        return answer

# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Checks a host's variables on the controller."""

from __future__ import annotations

import dataclasses
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._system.errors import Failure
from ..plugin_utils._components.registry import in_order
from ..plugin_utils._policy.plan import what_to_observe
from ..plugin_utils._settings.variables import check_variables, resolver, unknown_name_warnings


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        names = {"type": "list", "elements": "str"}
        _validation, arguments = self.validate_argument_spec({"roles": names, "only": names})
        variables = task_vars or {}
        try:
            settings = check_variables(list(variables), resolver(variables, self._templar), arguments["only"])
        except Failure as failure:
            problems = [dataclasses.asdict(problem) for problem in failure.problems]
            return {"failed": True, "msg": str(failure), "problems": problems}
        warnings = unknown_name_warnings(variables)
        roles = in_order(settings.get("gpufleet_roles", []) if arguments["roles"] is None else arguments["roles"])
        policy = None if arguments["only"] else what_to_observe(settings)
        return {"changed": False, "settings": settings, "roles": roles, "policy": policy, "warnings": warnings}

# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Checks a host's variables on the controller."""

from __future__ import annotations

import dataclasses
from typing import Any

from ansible.plugins.action import ActionBase

# The controller imports this file once, and a filter anew in the worker of every task that uses it.
from ..filter import plans  # noqa: F401  # pylint: disable=unused-import
from ..module_utils._system.errors import Failure
from ..plugin_utils._policy.plan import what_to_observe
from ..plugin_utils._variable_rules import roles_to_apply
from ..plugin_utils._variables import check_variables, resolver, unknown_names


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
        warnings = [f"{name} means nothing to this release, and is ignored." for name in unknown_names(variables)]
        roles = roles_to_apply(settings.get("gpufleet_roles", []) if arguments["roles"] is None else arguments["roles"])
        policy = None if arguments["only"] else what_to_observe(settings)
        return {"changed": False, "settings": settings, "roles": roles, "policy": policy, "warnings": warnings}

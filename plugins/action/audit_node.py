# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Inspects one host and judges it in its own worker, so that the controller keeps only a short entry."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ..module_utils._system.errors import Failure, Problem
from ..plugin_utils._audit.expectation import VARIABLE, parse_expectation
from ..plugin_utils._audit.formats import to_json
from ..plugin_utils._audit.model import UNREACHABLE
from ..plugin_utils._audit.node import judge_node
from ..plugin_utils._settings.variables import check_variables, resolver

_TIMEOUT = "audit_probe_timeout"
_ACCEPT = "gpufleet_accept"


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        variables = task_vars or {}
        resolve = resolver(variables, self._templar)
        bad_variables: list[Problem] = []
        expected, options = None, {}
        try:
            expected = parse_expectation(check_variables(list(variables), resolve, [VARIABLE])[VARIABLE])
        except Failure as failure:
            bad_variables += failure.problems
        try:
            options["timeout"] = check_variables(list(variables), resolve, [_TIMEOUT])[_TIMEOUT]
        except Failure as failure:
            bad_variables += failure.problems

        try:
            accept = check_variables(list(variables), resolve, [_ACCEPT])[_ACCEPT] or []
        except Failure as failure:
            accept = []
            bad_variables += failure.problems
        answer = self._inspect(options, variables)
        node = judge_node(str(variables["inventory_hostname"]), answer, expected, bad_variables, accept)
        # As one string, which Ansible neither walks nor copies piece by piece for every later task.
        result = {"changed": False, "state": node.state, "entry": to_json(node)}
        if node.state == UNREACHABLE:
            result.update({"unreachable" if answer.get("unreachable") else "failed": True})
            result["msg"] = node.findings[0].message
        return result

    def _inspect(self, options: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        try:
            answer: dict[str, Any] = self._execute_module("gpufleet.htcondor.startd_info", options, task_vars=variables)
            self._remove_tmp_path(self._connection._shell.tmpdir)
        except AnsibleConnectionFailure as error:
            return {"unreachable": True, "msg": str(error)}
        except AnsibleError as error:
            return {"failed": True, "msg": str(error)}
        return answer

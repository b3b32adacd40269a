# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Sets what the collector lists against the inventory, and words the result."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ..module_utils._protocol.pool import PoolNode
from ..module_utils._system.errors import Failure, Problem
from ..module_utils._system.files import write_atomically
from ..plugin_utils._audit.expectation import VARIABLE, parse_expectation
from ..plugin_utils._data import from_data
from ..plugin_utils._status.fleet import Fleet, Host, compare
from ..plugin_utils._status.screen import screen

_OPTIONS = {
    "idle_after": {"type": "int", "default": 3600},
    "dest": {"type": "path"},
    "only_play_hosts": {"type": "bool", "default": False},
}


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _validation, given = self.validate_argument_spec(_OPTIONS)
        self._variables = task_vars or {}
        try:
            answer = self._ask(given["idle_after"])
            if answer.get("failed"):
                return answer
            nodes = [from_data(PoolNode, node) for node in json.loads(answer["nodes"])]
            hosts = [str(name) for name in self._variables["ansible_play_hosts_all"]]
            fleet = compare(nodes, hosts, self._host, answer["now"], given["only_play_hosts"])
        except Failure as failure:
            return {"failed": True, "msg": str(failure)}
        result: dict[str, Any] = {"changed": False, "summary": screen(fleet), "totals": fleet.artifact()}
        if given["dest"]:
            _write(fleet, Path(given["dest"]).absolute() / "status.json", result)
        return result

    def _ask(self, idle_after: int) -> dict[str, Any]:
        try:
            options = {"idle_after": idle_after}
            answer: dict[str, Any] = self._execute_module(
                "gpufleet.htcondor.pool_status", options, task_vars=self._variables
            )
            self._remove_tmp_path(self._connection._shell.tmpdir)
        except AnsibleConnectionFailure as error:
            # Ansible would lay it at the door of the GPU node that the task runs for.
            self._connection._shell.tmpdir = None
            host = self._task.delegate_to or self._variables["inventory_hostname"]
            message = f"The collector was not asked, since {host} cannot be reached: {error}"
            remedy = "Repair that host, or set gpufleet_pool_host to another host of the pool."
            raise Failure(Problem("pool_host_unusable", message, remedy)) from error
        return answer

    def _host(self, name: str) -> Host:
        """A variable that cannot be read costs only this detail. The audit reports it."""
        variables, address, expected = self._variables["hostvars"][name], None, None
        with contextlib.suppress(AnsibleError, Failure):
            address = variables.get("ansible_host")
            expected = parse_expectation(variables.get(VARIABLE) or None)
        return Host(address and str(address), expected.count if expected else 0)


def _write(fleet: Fleet, path: Path, result: dict[str, Any]) -> None:
    try:
        write_atomically(path, json.dumps(fleet.whole(), default=vars) + "\n")
    except OSError as error:
        remedy = "Set gpufleet_report_dir to a folder that you can write to on the controller."
        result["warnings"] = [str(Problem("report_unwritable", f"{path} cannot be written: {error}.", remedy))]
    else:
        result["file"] = str(path)
        result["summary"].append(f"All of it: {path}")

# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gathers the hosts' standings on the controller, and gives the orders for a pass."""

from __future__ import annotations

import dataclasses
import json
import time
from collections.abc import Mapping
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._system.errors import Failure, Problem
from ..plugin_utils._data import from_data
from ..plugin_utils._rollout import passes
from ..plugin_utils._rollout.standing import FAILED, PASSED_OVER, UNREACHABLE, Standing
from ..plugin_utils._run.task import REGISTER

_OPTIONS = {
    "step": {"type": "str", "choices": ["begin", "choose", "conclude"], "required": True},
    "fleet": {"type": "list", "elements": "str", "required": True},
    "settings": {"type": "dict"},
    "last": {"type": "dict"},
}
_UNSAFE_STRATEGY = Problem(
    "strategy_unsupported",
    "With this play's strategy, hosts do not wait for each other, so too many could be closed at once.",
    "Use the linear strategy. A node that waits for its jobs does not hold up the others.",
)


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _validation, given = self.validate_argument_spec(_OPTIONS)
        variables = task_vars or {}
        standings = _standings(variables)
        outside = sorted({*given["fleet"], *variables["ansible_play_hosts_all"]} - set(standings))
        fleet = passes.Fleet(standings, outside, variables["hostvars"])
        if given["step"] == "conclude":
            if all(one.outcome == PASSED_OVER and not one.says for one in fleet.standings.values()):
                return {"changed": False, "lines": [], "stats": {}}  # the run's tags are not about us
            orders = passes.conclude(fleet, given["last"], time.time(), self._task.check_mode)
        elif given["step"] == "choose":
            try:
                orders = passes.next_orders(fleet, given["last"], given["settings"], time.time(), self._task.check_mode)
            except Failure as failure:
                return {"failed": True, "msg": str(failure)}
        elif self._task.get_play().strategy.rpartition(".")[2] in ("free", "host_pinned"):
            return {"failed": True, "msg": str(_UNSAFE_STRATEGY)}
        else:
            return {"changed": False, **dataclasses.asdict(passes.begin(fleet, time.time()))}
        statistics = {"data": {"gpufleet_rollout": orders.stats}, "per_host": False, "aggregate": False}
        result = {"changed": False, **dataclasses.asdict(orders), "ansible_stats": statistics}
        if given["step"] == "conclude":
            result["explained"] = [name for name, one in fleet.standings.items() if one.outcome == FAILED]
        return result


def _standings(variables: Mapping[str, Any]) -> dict[str, Standing]:
    """A host that fails says so. One that has left the play without a word was lost."""
    alive, found = set(variables["ansible_play_hosts"]), {}
    for name in variables["ansible_play_hosts_all"]:
        packed = variables["hostvars"][name].get(REGISTER, {}).get("standing")
        standing = from_data(Standing, json.loads(packed or "{}"))
        if name not in alive and standing.outcome != FAILED:
            found[str(name)] = dataclasses.replace(standing, outcome=UNREACHABLE)
        elif packed:
            found[str(name)] = standing
    return found

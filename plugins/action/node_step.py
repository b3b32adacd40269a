# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Takes one step of a node's run, if that step is due."""

from __future__ import annotations

import json
import time
from typing import Any

from ..plugin_utils._data import from_data
from ..plugin_utils._run import sequence
from ..plugin_utils._run.node_run import NodeRun, Turn
from ..plugin_utils._run.remote import Remote
from ..plugin_utils._run.task import REGISTER, NodeTask, conclusion, for_tasks

_CALLS = (sequence.CONFIGURE, sequence.REOPEN, sequence.CLAIM, sequence.NOTE, sequence.RESTART, sequence.UNDO)
_BY_TASKS = (sequence.PREPARE, sequence.WORK, sequence.REBOOT, sequence.UNDO_STEPS)
_STEPS = (
    *_CALLS,
    sequence.CLOSE,
    sequence.AFTER_OPEN,
    "resume",
    "reconfigure",
    "queue",
    "wait",
    "observe",
    "failed",
    "conclude",
)
_OPTIONS = {"step": {"type": "str", "choices": _STEPS, "required": True}, "error": {"type": "str"}}
# The variable in which the role registers the result of rollout_pass.
_ORDERS = "__maintenance_orders"


class ActionModule(NodeTask):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        variables = task_vars or {}
        _validation, self._given = self.validate_argument_spec(_OPTIONS)
        self._orders, self._host = variables.get(_ORDERS, {}), variables["inventory_hostname"]
        if self._given["step"] == "failed" and "state" not in variables[REGISTER]:
            # Ansible has ended a step, as at a task's timeout. Nothing can be undone now, but the rollout must halt.
            return self.take(NodeRun(progress=sequence.Progress(in_turn=True)), variables)
        run = from_data(NodeRun, json.loads(variables[REGISTER]["state"]))
        # A task that Ansible itself skipped would register over the state.
        return self.take(run, variables) if self._is_due(run) else {"skipped": True, **for_tasks(run)}

    def _is_due(self, run: NodeRun) -> bool:
        step = self._given["step"]
        if step == "wait":
            return bool(self._orders["wait_until"] and run.standing.closed_since)
        if step == "reconfigure":
            return self._host in self._orders["reconfigure"]
        if step == "queue":
            return self._host in self._orders["queued"]
        if step == "resume":
            return run.next in _BY_TASKS
        if step in (*_CALLS, sequence.AFTER_OPEN):
            return bool(run.next == step)
        # Each turn begins with CLOSE.
        return run.next is None or step == "failed"

    def act(self, run: NodeRun, remote: Remote) -> dict[str, Any]:
        step, orders = self._given["step"], self._orders
        is_scout = self._host in orders.get("scouts", ())
        progress = dict(orders["progress"]) if is_scout and orders["progress"] else None
        if step == "wait":
            # One deadline, so that nodes which queue for a fork do not each wait in full.
            remote.call("rollout_info", {"run": run.began, "wait": orders["wait_until"] - time.time()})
            return {}
        if step == "observe":
            run.observe(remote, orders["number"], orders["limited"] or is_scout, progress)
            return {}
        if step == "queue":
            run.await_turn(remote, orders["deadline"])
            return {}
        if step == "conclude":
            # The orders may be those of an earlier role in the play.
            queue = orders.get("queue", {}) if run.standing.seen_in_pass else {}
            run.leave_progress(remote, progress)
            return conclusion(run, queue.get(self._host), remote.check_mode)

        if step == sequence.CLOSE:
            run.begin_turn()
            work, due = orders["act"][self._host], self._host in orders["due"]
            run.close(remote, Turn(work, orders["evicts"], due, orders["gap"], orders["deadline"]))
        elif step == "reconfigure":
            run.load_raw_lines(remote)
        elif step in ("resume", sequence.AFTER_OPEN):
            run.resume(remote, self.secret, str(run.next))
        elif step == "failed":
            run.resume_after_failure(self._given["error"])
        else:
            run.call(remote, step)
        run.decide(remote)
        return {}

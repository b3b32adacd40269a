# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: fleet
type: stdout
short_description: Show a run's progress and its summary, and nothing else
version_added: 0.3.0
author: gpufleet.htcondor maintainers (@gpufleet)
description:
  - For the C(site) and C(remove) playbooks on many nodes. It shows each pass of a rollout, and the summary, in which
    nodes with the same message share a line.
  - A failure that the summary does not have is shown too, as is a host that cannot be reached.
  - Of other plays it shows the failures, and what their C(debug) tasks say.
  - It never shows a task's arguments or a diff, and of a task with C(no_log) only that it has failed.
requirements:
  - Set C(ANSIBLE_STDOUT_CALLBACK=gpufleet.htcondor.fleet), or C(stdout_callback) in C(ansible.cfg).
"""

from typing import Any

from ansible import constants
from ansible.plugins.callback import CallbackBase

from ..plugin_utils._rollout.messages import by_hosts

_PLAN = "gpufleet.htcondor.node_plan"
_PASS = "gpufleet.htcondor.rollout_pass"
_DEBUG = "ansible.builtin.debug"
_HIDDEN = "The task has no_log, so its message is hidden."


class CallbackModule(CallbackBase):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "gpufleet.htcondor.fleet"

    def __init__(self) -> None:
        super().__init__()
        # The last of each, by host.
        self._failures: dict[str, str] = {}
        self._unreachable: dict[str, str] = {}
        # The failed hosts whose cause a summary has given.
        self._summed_up: set[str] = set()
        self._last_progress: list[str] = []
        self._has_plans = False

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._has_plans = False
        self._display.display(f"{play.get_name().strip()}{' (check mode)' if play.check_mode else ''}")

    def v2_playbook_on_no_hosts_matched(self) -> None:
        self._display.display("No host matches.", color=constants.COLOR_WARN)

    def v2_runner_on_ok(self, result: Any) -> None:
        task, answer = result._task, result._result
        self._handle_warnings(answer)
        self._has_plans |= task.resolved_action == _PLAN
        if task.resolved_action == _PASS:
            self._show_progress(answer, is_summary=task.args.get("step") == "conclude", preview=task.check_mode)
        elif task.resolved_action == _DEBUG and "msg" in answer and not self._has_plans:
            self._display.display("\n".join(f"{result._host.get_name()}: {line}" for line in _lines(answer["msg"])))

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        if not ignore_errors:
            self._summed_up.discard(result._host.get_name())
            self._failures[result._host.get_name()] = f'Failed in "{result._task.get_name()}": {_cause(result._result)}'

    def v2_runner_on_unreachable(self, result: Any) -> None:
        host = result._host.get_name()
        # Without its name, so that hosts with one fault share a line.
        self._unreachable[host] = "Unreachable: " + _cause(result._result).replace(host, "HOST")

    def v2_playbook_on_stats(self, stats: Any) -> None:
        failed = [host for host, count in stats.failures.items() if count and host not in self._summed_up]
        said = {host: [self._failures.get(host, "Failed.")] for host in failed}
        said.update({host: [self._unreachable.get(host, "Unreachable.")] for host in stats.dark if stats.dark[host]})
        for line in by_hosts(said):
            self._display.display(line, color=constants.COLOR_ERROR)
        changed = sum(bool(count) for count in stats.changed.values())
        failures = sum(bool(count) for count in stats.failures.values())
        counts = f"{len(stats.processed)} in all, {changed} changed, {failures} failed, {len(stats.dark)} unreachable"
        self._display.display(f"Hosts: {counts}.")

    def _show_progress(self, answer: dict[str, Any], is_summary: bool, preview: bool) -> None:
        lines = list(answer.get("lines", ()))
        # A pass that only waits says the same again, under another number.
        news = [line.partition(": ")[2] if index == 0 else line for index, line in enumerate(lines)]
        if lines and (is_summary or (not preview and news != self._last_progress)):
            self._display.display("\n".join(lines))
        self._last_progress = news
        self._summed_up.update(answer.get("explained", ()))


def _lines(message: Any) -> list[str]:
    return [str(line) for line in message] if isinstance(message, list) else str(message).splitlines()


def _cause(answer: dict[str, Any]) -> str:
    if "censored" in answer:
        return _HIDDEN
    items = [item for item in answer.get("results", ()) if isinstance(item, dict) and item.get("failed")]
    said: list[Any] = [_cause(item) for item in items] or [
        answer.get(key) for key in ("msg", "stderr", "module_stderr")
    ]
    return " ".join(line.strip() for text in said if text for line in _lines(text)) or "It gave no message."

"""The base of the two actions that take a node through a run. Their result is the next one's input."""

from __future__ import annotations

import contextlib
import json
import traceback
from dataclasses import asdict, replace
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ...module_utils._system.errors import Failure
from .._components.component import CallError
from .._components.registry import task_file
from .._components.site_steps import plan as site_steps
from .._components.site_steps.declaration import declared_steps
from .._rollout.standing import ACTIVE
from .._settings.variables import resolver
from . import sequence, wording
from .node_run import NodeRun
from .remote import Remote

# The variable in which the role registers each result.
REGISTER = "__maintenance"


class NodeTask(ActionBase):  # type: ignore[misc]
    """A failure is handed on as data, since Ansible would print all of a failed result, and a rollback may follow."""

    def act(self, run: NodeRun, remote: Remote) -> dict[str, Any]:
        """Returns what the task adds to its result."""
        raise NotImplementedError

    def take(self, run: NodeRun, task_vars: dict[str, Any]) -> dict[str, Any]:
        self.variables = task_vars
        remote, added = Remote(self, task_vars), {}
        try:
            try:
                added = self.act(run, remote)
            except AnsibleConnectionFailure:
                raise
            except Exception as error:  # noqa: BLE001
                # Ansible would register it over the state, which the rollback and the halt need.
                Display().vvv(traceback.format_exc())
                is_worded = isinstance(error, (CallError, Failure, AnsibleError))
                run.note_failure(str(error) if is_worded else f"{error!r} on the controller. -vvv shows where.")
                run.decide(remote)
            with contextlib.suppress(AnsibleError):
                self._remove_tmp_path(self._connection._shell.tmpdir)
        except AnsibleConnectionFailure as error:
            return {"unreachable": True, "msg": str(error), "standing": _packed(run.standing)}
        finally:
            # Or Ansible tries to remove it from a lost host, and that error takes the place of our result.
            self._connection._shell.tmpdir = None
        return {**{key: value for key, value in remote.result.items() if value}, **for_tasks(run), **added}

    def secret(self, name: str) -> str | None:
        value = resolver(self.variables, self._templar)(name) if name in self.variables else None
        return str(value) if value else None


def for_tasks(run: NodeRun) -> dict[str, Any]:
    """What the role's tasks read."""
    return {
        "state": _packed(run),
        "standing": _packed(run.standing),
        "active": run.standing.outcome == ACTIVE and not run.next,
        "next": run.next,
        "phase": _phase(run),
        "task_files": _task_files(run),
        "plans": run.plans,
        "site_work": _site_work(run),
        "announces": run.course.has_hooks and run.next is None,
        "settings": run.settings,
        "run": run.began,
        "failure": "\n".join(run.failure_lines),
    }


def conclusion(run: NodeRun, waits_for: str | None, check_mode: bool, quiet: bool = False) -> dict[str, Any]:
    """Gives the node's last words to the summary, and returns the value of maintenance_result."""
    result = wording.describe_result(run.course, run.report, run.standing, waits_for)
    run.standing = replace(run.standing, says=wording.for_summary(run.course, run.report, result, quiet))
    return {"result": None if check_mode or run.course.pass_over else asdict(result)}


def _task_files(run: NodeRun) -> list[dict[str, Any]]:
    """Ansible runs equal items of all hosts together, in the first host's order. `after` keeps each host's own."""
    names = _due_components(run)
    return [{**task_file(name, run.next == sequence.WORK), "after": names[:place]} for place, name in enumerate(names)]


def _site_work(run: NodeRun) -> list[dict[str, Any]]:
    if run.next == sequence.UNDO_STEPS:
        return [asdict(work) for work in site_steps.undoing(declared_steps(run.settings))]
    return list(run.plans.get(site_steps.NAME, {}).get("work", ()))


def _due_components(run: NodeRun) -> list[str]:
    if run.next == sequence.PREPARE:
        return run.course.roles_to_prepare
    return run.course.roles_for_idle_node[:1] if run.next == sequence.WORK else []


def _phase(run: NodeRun) -> str | None:
    """The task file that has the next action."""
    if run.next in (None, sequence.FAIL, sequence.AFTER_OPEN):
        return run.next
    return "undo" if run.progress.error else "turn" if run.progress.in_turn else "open"


def _packed(value: Any) -> str:
    """As one string, which Ansible neither walks nor copies piece by piece for every later task."""
    return json.dumps(asdict(value), separators=(",", ":"))

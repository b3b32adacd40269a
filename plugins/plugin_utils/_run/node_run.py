"""One node's way through a run: plans it, makes each call that `sequence` decides on, and keeps the answers."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ...module_utils._maintenance.restoration import DAMAGED
from ...module_utils._protocol.observation import Observation
from ...module_utils._protocol.report import RESTART, Report
from ...module_utils._protocol.status import RolloutStatus, Status
from .._components.component import CallError, Planning, what_to_observe
from .._components.registry import plan_all, taking_part
from .._data import from_data
from .._rollout.standing import ACTIVE, LOST, OWED, Standing, after_failure, after_turn, standing_of
from . import sequence
from .course import Course, plan_course, plan_removal
from .remote import Remote
from .sequence import Progress

Secrets = Callable[[str], "str | None"]


@dataclass(frozen=True)
class Turn:
    """The rollout's orders to one node."""

    work: bool
    # No failure stands, so an overdue node may evict.
    evicts: bool
    # The work can follow, so backfill and filling end.
    due: bool
    # As in the rollout's orders.
    gap: Sequence[int] = ()
    deadline: Sequence[int] = ()


@dataclass
class NodeRun:
    """All of it is handed from task to task."""

    settings: dict[str, Any] = field(default_factory=dict)
    roles: list[str] = field(default_factory=list)
    # A host without GPUs is passed over.
    gpus_only: bool = False
    # The node's own time at this run's first look. It obeys the latest run that has acted on it.
    began: float = 0
    # By role, for the roles' tasks.
    plans: dict[str, dict[str, Any]] = field(default_factory=dict)
    course: Course = field(default_factory=Course)
    # From the last call that has asked. None before HTCondor is installed.
    report: Report | None = None
    rewrites_files: bool = False
    standing: Standing = field(default_factory=Standing)
    progress: Progress = field(default_factory=Progress)
    next: str | None = None
    # How the rollback has left the node.
    outcome: list[str] = field(default_factory=list)

    def plan(self, remote: Remote, secret: Secrets) -> None:
        """Observes the node, lets each component plan, and has the node say what that would cost."""
        node = self._observation(remote)
        self.began = self.began or node.now
        # Should a plan fail, the rollback needs the declaration that it undoes.
        if (bare := plan_course(node, {}, self.gpus_only, self.settings)).pass_over:
            self.course = bare
            return
        plans = plan_all(Planning(node, self.settings, self.roles, {}, remote.preview, secret, remote.check_mode))
        self.plans = {role: asdict(plan) for role, plan in plans.items() if plan.steps or plan.idle_steps}
        self.course = plan_course(node, plans, self.gpus_only, self.settings)
        if self.course.blockers and not self.course.resumes:
            raise CallError({"msg": self.course.blockers})
        answer = remote.preview("startd_config", self._configuration())
        self._keep_report(answer)
        self.rewrites_files = bool(answer["diff"])

    def plan_removal(self, remote: Remote) -> None:
        self.course = plan_removal(self.settings)
        report = from_data(Report, remote.preview("node_removal", self._removal("remove"))["plan"])
        self.began = report.status.now
        self.report = replace(report, applies_now=bool(report.changes) and report.cost != RESTART)

    def load_raw_lines(self, remote: Remote) -> None:
        """The rollout lets the node have the new lines of startd_gpu_config."""
        self.progress = replace(self.progress, has_leave=True)
        # A host that is lost has no later word.
        self.standing = replace(self.standing, failure=LOST)
        self.call(remote, sequence.CONFIGURE)

    def await_turn(self, remote: Remote, deadline: Sequence[int]) -> None:
        was_closed = self.standing.closed_since
        if self._cordon(remote, "queued", deadline=list(deadline))["closed"]:
            # Another run has closed it for a change of its own.
            self.standing = replace(self.standing, superseded=True, outcome=OWED)
        elif was_closed and self.course.has_hooks:
            self.next = sequence.AFTER_OPEN

    def begin_turn(self) -> None:
        self.progress, self.next = Progress(in_turn=True), sequence.CLOSE

    def close(self, remote: Remote, turn: Turn) -> None:
        evict_after = self.course.evict_after if turn.evicts else None
        if self.course.removes:
            answer = remote.call("node_removal", {**self._removal("close"), "evict_after": evict_after})
        else:
            terms = {"restart": self.settings["maintenance_restart"], "backfill": self.settings["gpufleet_backfill"]}
            terms.update(fill=self.settings["gpufleet_fill"], gap=list(turn.gap), deadline=list(turn.deadline))
            answer = self._cordon(remote, "closed", evict_after=evict_after, due=turn.due, **terms)
        working = answer["closed"] and turn.work
        self.progress = replace(self.progress.after(sequence.CLOSE, answer["closed"]), working=working)
        if working:
            # A host that is lost has no later word.
            self.standing = replace(self.standing, failure=LOST)

    def call(self, remote: Remote, action: str) -> None:
        """One of the actions that need no word from the rollout."""
        yes = False
        if self.course.removes:
            self._keep_report(remote.call("node_removal", self._removal("remove")))
        elif action == sequence.CONFIGURE:
            self._keep_report(remote.call("startd_config", self._configuration()))
        elif action == sequence.REOPEN:
            self._keep_report(self._cordon(remote, "open"))
        elif action == sequence.CLAIM:
            yes = self._cordon(remote, "idle")["idle"]
        elif action == sequence.NOTE:
            self._cordon(remote, "closed")
        elif action == sequence.RESTART:
            self._keep_report(remote.call("startd_restart", self._declared()))
        else:
            answer = remote.call("startd_rollback", {**self._declared(), "reason": self.progress.error})
            yes, self.outcome = answer["needs_reboot"], answer["outcome"]
            self.progress = replace(self.progress, needs_tasks=answer["needs_tasks"])
        self.progress = self.progress.after(action, yes)

    def resume(self, remote: Remote, secret: Secrets, action: str) -> None:
        """After an action that Ansible's own tasks have taken."""
        self.progress = self.progress.after(action, self.progress.yes and action == sequence.AFTER_OPEN)
        if not self.progress.error and action != sequence.AFTER_OPEN:
            self.plan(remote, secret)

    def resume_after_failure(self, error: str) -> None:
        """One of Ansible's own tasks has failed."""
        if self.next is None:
            # Only gpufleet_before_close runs ahead of a turn's first action.
            self.progress = Progress(in_turn=True)
        elif self.next == sequence.AFTER_OPEN:
            self.progress = self.progress.after(sequence.AFTER_OPEN)
        self.note_failure(error)

    def observe(self, remote: Remote, number: int, ask_collector: bool, progress: Mapping[str, Any] | None) -> None:
        answer = remote.call("rollout_info", {"run": self.began, "ask_collector": ask_collector, "progress": progress})
        # Check mode has not cleared an old failure on the node.
        seen = replace(from_data(RolloutStatus, answer["status"]), failure=self.standing.failure)
        self.standing = replace(self.standing, **vars(seen), seen_in_pass=number)

    def leave_progress(self, remote: Remote, progress: Mapping[str, Any] | None) -> None:
        """At the end of a run, a few of the nodes that still wait show its figures, and no node shows older ones."""
        figures = progress if progress and self.standing.outcome == ACTIVE else {}
        if (figures or self.standing.shows_progress) and not remote.check_mode:
            with contextlib.suppress(CallError):
                remote.call("rollout_info", {"progress": figures})

    def note_failure(self, error: str) -> None:
        self.progress = self.progress.after_failure(error)

    def decide(self, remote: Remote) -> None:
        """Sets the next action. If there is none, sets how the node stands."""
        if error := sequence.objection(self.progress, self.course, self.report):
            self.note_failure(error)
        progress = self.progress
        only_plans = remote.check_mode and not progress.error
        self.next = None if only_plans else sequence.next_action(progress, self.course, self.report)
        if self.next == sequence.FAIL:
            halts = progress.in_turn or progress.has_leave
            self.standing = after_failure(self.standing, _status(remote), halts, self.failure_lines)
        elif self.next is None and progress.in_turn:
            closed = progress.working or progress.yes
            self.standing = after_turn(self.standing, self.course, self.report, closed, progress.working)
            self.progress = Progress()
        elif self.next is None:
            self.standing = standing_of(self.course, self.report, self.standing)

    @property
    def failure_lines(self) -> list[str]:
        return list(dict.fromkeys([*(self.progress.error or "").splitlines(), *self.outcome]))

    def _observation(self, remote: Remote) -> Observation:
        options = what_to_observe(taking_part(self.roles), self.settings)
        try:
            answer = remote.call("node_info", options)
        except CallError as error:
            if remote.check_mode or DAMAGED not in (found["code"] for found in error.answer.get("problems", ())):
                raise
            remote.call(
                "startd_config", {"restore": True, "declaration": {"accept": self.settings["gpufleet_accept"] or []}}
            )
            remote.result["warnings"].append(f"Put back. {error.answer['problems'][0]['message']}")
            answer = remote.call("node_info", options)
        return from_data(Observation, answer["node"])

    def _keep_report(self, answer: dict[str, Any]) -> None:
        self.report = answer["plan"] and from_data(Report, answer["plan"])

    def _declared(self) -> dict[str, Any]:
        return {"declaration": asdict(self.course.declaration), "run": self.began}

    def _cordon(self, remote: Remote, state: str, **terms: Any) -> dict[str, Any]:
        return remote.call("startd_cordon", {**self._declared(), "state": state, **terms})

    def _configuration(self) -> dict[str, Any]:
        return {
            "declaration": asdict(self.course.declaration),
            "restart": self.settings["maintenance_restart"],
            "retry": self.settings["maintenance_retry"],
            "rehearse": self.course.can_rehearse,
            "raw_lines": self.progress.has_leave,
        }

    def _removal(self, step: str) -> dict[str, Any]:
        return {
            "step": step,
            "run": self.began or None,
            "retry": self.settings["maintenance_retry"],
            "return_to_service": self.settings["maintenance_return_to_service"],
        }


def _status(remote: Remote) -> Status | None:
    """The other hosts must know whether a failed one is closed."""
    try:
        return from_data(RolloutStatus, remote.call("rollout_info", {})["status"])
    except (CallError, AnsibleConnectionFailure):
        return None

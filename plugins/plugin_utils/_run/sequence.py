"""Decides what happens to a node next. A pure function of the node's last answers."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...module_utils._protocol.report import RESTART as COSTS_A_RESTART
from ...module_utils._protocol.report import Report
from ...module_utils._system.errors import Problem
from .course import Course

# On an open node: the roles' steps that disturb no job, the files that need no restart, and the end of a closure.
PREPARE, CONFIGURE, REOPEN = "prepare", "configure", "reopen"
# In its turn. CLAIM makes sure that it is idle, WORK is one role's steps, and NOTE tells it what is left after them.
CLOSE, CLAIM, WORK, REBOOT, NOTE, RESTART = "close", "claim", "work", "reboot", "note", "restart"
# After a failure.
UNDO, UNDO_STEPS, FAIL = "undo", "undo_steps", "fail"
# The site's hook, whenever the node may have reopened.
AFTER_OPEN = "after_open"

# Some steps can be planned only once HTCondor or the driver is installed, and some once its libraries are linked.
_MOST_PREPARATIONS = 3
_MOST_CLAIMS = 14


@dataclass(frozen=True)
class Progress:
    """What has been done to the node while it was open, or else in its present turn."""

    done: tuple[str, ...] = ()
    in_turn: bool = False
    # The node is closed for this run, and the rollout lets it be worked on.
    working: bool = False
    # The node's answer to the last CLOSE, CLAIM or UNDO: it is closed, it is idle, it needs a reboot.
    yes: bool = False
    # The last UNDO waits for the undo of the site's steps.
    needs_tasks: bool = False
    error: str | None = None
    # The rollback has failed too.
    stuck: bool = False
    # The rollout lets the open node have the new lines of startd_gpu_config.
    has_leave: bool = False

    @property
    def last(self) -> str | None:
        return self.done[-1] if self.done else None

    def after(self, action: str, yes: bool = False) -> Progress:
        return replace(self, done=(*self.done, action), yes=yes)

    def after_failure(self, error: str) -> Progress:
        error = error or "A task failed; see above."
        return replace(self, error=f"{self.error}\n{error}", stuck=True) if self.error else replace(self, error=error)


def next_action(progress: Progress, course: Course, report: Report | None) -> str | None:
    """None when the open node's work, or its turn, is over. Ask for an `objection` first."""
    if progress.last == AFTER_OPEN:
        return FAIL if progress.error else None
    if progress.error:
        action: str | None = _after_failure(progress, course)
    else:
        action = _in_turn(progress, course) if progress.in_turn else _on_open_node(progress, course, report)
    return AFTER_OPEN if action in (None, FAIL) and _may_end_hooked_turn(progress, course, report) else action


def objection(progress: Progress, course: Course, report: Report | None) -> str | None:
    """Why the work on the idle node must be undone, although no call has failed."""
    if progress.error or not progress.working:
        return None
    if progress.last == CLOSE and report and report.undoing:
        return f"[change_rejected] An earlier run began to roll this node back: {report.status.failure}"
    if course.blockers and _has_new_plan(progress, course):
        return course.blockers
    if progress.last == CLAIM and progress.yes and progress.done.count(CLAIM) > _MOST_CLAIMS:
        message = f"These steps were made several times, and are still needed: {'; '.join(course.idle_steps)}."
        return str(Problem("step_ineffective", message, "Look for another tool or service that undoes them."))
    return None


def _may_end_hooked_turn(progress: Progress, course: Course, report: Report | None) -> bool:
    """The node has the last word on that."""
    if not course.has_hooks:
        return False
    if progress.in_turn:
        return bool(progress.error) or progress.working or not progress.yes
    return course.in_hooked_turn and not (report and report.closed)


def _on_open_node(progress: Progress, course: Course, report: Report | None) -> str | None:
    may_prepare = progress.last in (None, PREPARE) and len(progress.done) < _MOST_PREPARATIONS
    if course.steps and not course.resumes and may_prepare:
        return PREPARE
    if report is None or progress.last == REOPEN:
        return None
    if report.applies_now and progress.last != CONFIGURE:
        return CONFIGURE
    return REOPEN if report.closed and report.cost != COSTS_A_RESTART and not course.removes else None


def _in_turn(progress: Progress, course: Course) -> str | None:
    last = progress.last
    if last is None:
        return CLOSE
    if not progress.working or last == RESTART:
        return None
    if _has_new_plan(progress, course):
        return PREPARE if course.steps and last != PREPARE else NOTE
    if last == CLAIM and progress.yes:
        return REBOOT if course.reboots_next else WORK
    if course.parked:
        return None
    return CLAIM if course.roles_for_idle_node and last != CLAIM else RESTART


def _has_new_plan(progress: Progress, course: Course) -> bool:
    """The node has been planned again after work on it, by this run or by one that was cut short."""
    return progress.last in (WORK, REBOOT, PREPARE) or (progress.last == CLOSE and course.resumes)


def _after_failure(progress: Progress, course: Course) -> str:
    # A removal puts things back within its one call.
    if not progress.working or progress.stuck or course.removes:
        return FAIL
    if progress.last != UNDO:
        return UNDO
    undoing = progress.done[progress.done.index(UNDO) :]
    if progress.needs_tasks and UNDO_STEPS not in undoing:
        return UNDO_STEPS
    return REBOOT if progress.yes and course.may_reboot and REBOOT not in undoing else FAIL

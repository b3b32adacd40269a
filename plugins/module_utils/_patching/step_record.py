"""What a node remembers of the site's own steps. The controller runs their tasks, and tells it of each."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .._system import paths
from .._system.errors import Failure, Problem, RebootNeeded, TasksNeeded
from .._system.files import read_text, write_atomically
from .._system.records import reading, record_text

VERSION = 1
UNDO_DUE = "step_undo_due"
# A step's stages, in order. RAN may wait for a reboot, and VERIFIED for the node's own verification.
RUNNING, RAN, VERIFYING, VERIFIED = "running", "ran", "verifying", "verified"
UNDOING, UNDONE = "undoing", "undone"
# It has failed, or its undo has, and nothing is left to try.
BROKEN = "broken"
# Tasks of the site's are under way, or have failed, or were cut off.
IN_TASKS = (RUNNING, VERIFYING, UNDOING)


@dataclass(frozen=True)
class Done:
    revision: str
    at: int


@dataclass(frozen=True)
class Begun:
    revision: str
    stage: str
    reboot: bool
    has_undo: bool
    # The boot in which its tasks last ran, or its undo.
    boot: str


@dataclass(frozen=True)
class Steps:
    """By name."""

    done: dict[str, Done] = field(default_factory=dict)
    begun: dict[str, Begun] = field(default_factory=dict)

    def with_begun(self, name: str, step: Begun | None) -> Steps:
        begun = {**self.begun, name: step}
        return replace(self, begun={other: one for other, one in begun.items() if one})


def load() -> Steps:
    text = read_text(paths.STEPS)
    if text is None:
        return Steps()
    remedy = "Mend it. If you move it away, every step runs again on this node."
    with reading(paths.STEPS, text, VERSION, remedy) as stored:
        return Steps(
            {name: Done(**one) for name, one in dict(stored["done"]).items()},
            {name: Begun(**one) for name, one in dict(stored["begun"]).items()},
        )


def update(steps: Steps) -> Steps:
    if steps != load():
        write_atomically(paths.STEPS, record_text(VERSION, dataclasses.asdict(steps)))
    return steps


def advance(steps: Steps, step: Mapping[str, Any], stage: str, boot: str) -> Steps | None:
    """None if that step cannot take that stage, and the tasks that go with it must not run."""
    name, begun = step["name"], steps.begun.get(step["name"])
    if stage == RUNNING:
        return steps.with_begun(name, Begun(step["revision"], stage, step["reboot"], bool(step["undo"]), boot))
    if not begun or (stage == UNDOING and begun.stage == UNDONE):
        return None
    if stage == UNDONE:
        # Only what a reboot has put in effect takes another.
        waits = begun.reboot and begun.boot != boot
        return steps.with_begun(name, replace(begun, stage=stage, boot=boot) if waits else None)
    return steps.with_begun(name, replace(begun, stage=stage, boot=boot if stage == RAN else begun.boot))


def without_undo(steps: Steps) -> Steps:
    """The controller has run every undo that it knows of."""
    return replace(steps, begun={name: replace(one, has_undo=False) for name, one in steps.begun.items()})


def rolled_back(steps: Steps, boot: str, now: float) -> Steps:
    """A step that has no undo stays as it is. It goes on in the node's next turn if it has not been verified."""
    for name, one in steps.begun.items():
        if one.stage == UNDONE and one.boot != boot:
            steps = steps.with_begun(name, None)
        elif one.stage == VERIFIED and not one.has_undo:
            steps = _finished(steps, name, now)
        elif one.stage in IN_TASKS and not one.has_undo:
            steps = steps.with_begun(name, replace(one, stage=BROKEN))
    return steps


def require_undone(steps: Steps) -> None:
    """Takes the result of `rolled_back`."""
    if any(one.has_undo and one.stage != UNDONE for one in steps.begun.values()):
        remedy = "None needed, unless the run ends here. Then run it again."
        raise TasksNeeded(
            Problem(UNDO_DUE, "The steps of gpufleet_steps must be undone before the rollback can go on.", remedy)
        )
    for name, one in steps.begun.items():
        if one.stage == BROKEN:
            remedy = "Repair the node, and run with maintenance_retry=true or a new revision."
            message = f"Step {name} {one.revision} did not finish, and has no undo."
            raise Failure(Problem("step_not_undone", message, remedy))
    for name, one in steps.begun.items():
        if one.stage == UNDONE:
            message = f"The undo of step {name} takes effect with a reboot."
            raise RebootNeeded(Problem("step_needs_reboot", message, "Reboot the node."))


def confirmed(steps: Steps, now: float) -> Steps:
    """The node has passed verification. A step that is still unfinished was withdrawn, and left no known revision."""
    for name in steps.begun:
        steps = _finished(steps, name, now)
    return steps


def _finished(steps: Steps, name: str, now: float) -> Steps:
    one, done = steps.begun[name], dict(steps.done)
    if one.stage == VERIFIED:
        done[name] = Done(one.revision, int(now))
    elif one.stage != UNDONE:
        done.pop(name, None)
    return replace(steps.with_begun(name, None), done=done)

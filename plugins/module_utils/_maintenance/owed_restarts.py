"""The restarts that a closed node remembers, since nothing else on it would show them to be owed."""

from __future__ import annotations

from .._protocol.step import Step

# The ids are the sentences that release 0.2.0 stored. Reword only the texts.
REQUESTED = Step("restart as requested", text="restart as requested")
REDISCOVER = Step(
    "take the inventory again, now that discovery works", text="take the inventory again, now that discovery works"
)
AFTER_IDLE_WORK = Step(
    "restart and verify after work on the idle node", text="restart and verify after work on the idle node"
)
SELFTEST = Step("pass the self-test", text="pass the self-test")
ROLLBACK = Step("finish rolling back", text="finish rolling back")
AFTER_REMOVAL = Step(
    "restart the startd after a removal that was cut short",
    text="restart the startd after a removal that was cut short",
)


def by_id(step_id: str) -> Step:
    """An id that another release stored is owed all the same."""
    known = (REQUESTED, REDISCOVER, AFTER_IDLE_WORK, SELFTEST, ROLLBACK, AFTER_REMOVAL)
    return next((step for step in known if step.id == step_id), Step(step_id, step_id))

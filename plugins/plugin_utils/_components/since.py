"""The variables that ask for something to have happened since a time."""

from __future__ import annotations

from ...module_utils._system.clock import utc
from ...module_utils._system.errors import Problem
from .._settings.moments import read_moment
from .component import Planning
from .plan import RolePlan


def read_since(plan: RolePlan, given: Planning, name: str) -> int | None:
    """Says in the plan how it was read. None if it is not set, or is refused."""
    if given.settings[name] is None:
        return None
    moment = read_moment(given.settings[name])
    if moment.seconds > given.node.now:
        message = f"{name} is {moment}, which is in the future: the node's clock shows {utc(given.node.now)}."
        remedy = "Give a time that has passed, with its zone if that is not UTC. Or set the node's clock."
        plan.blockers.append(Problem("bad_variable", message, remedy))
        return None
    if moment.has_zone:
        plan.details.append(f"{name} is {moment}.")
    else:
        plan.notes.append(f"{name} has no time zone, and is read as {moment}.")
    return moment.seconds

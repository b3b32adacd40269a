"""Has a change tried out before it is begun: on a throwaway HTCondor, and on the node's jobs."""

from __future__ import annotations

from .._policy_trial import policy_trial
from .._protocol.report import NONE, RESTART
from .._rehearsal import rehearsal
from . import config_files, cordon, preflight
from .assessment import Assessment
from .slot_preview import coming_inventory


def try_change(found: Assessment) -> list[str]:
    """Returns its effects on jobs, in words. Raises Failure for a mistake. A node that owes nothing pays nothing."""
    if found.is_undoing or (found.cost == NONE and not found.closed):
        return []
    config, raw_lines = found.target.config, found.target.files.get(config_files.EXTRA, "")
    with cordon.saying_if_closed(found.state.closure):
        preflight.refuse(rehearsal.problems(config, raw_lines, _restart(found)), found.declaration.accept)
        outcome = policy_trial.try_policy(config, raw_lines)
        preflight.refuse(outcome.problems, found.declaration.accept)
    return outcome.effects


def _restart(found: Assessment) -> rehearsal.Restart | None:
    if found.cost != RESTART:
        return None
    inventory = coming_inventory(found)
    # Another release may read the same slot types in another way.
    is_known = inventory and inventory.exact and not found.declaration.idle_steps.get("htcondor")
    return rehearsal.Restart(inventory.ad if inventory and is_known else None)

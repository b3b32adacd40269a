"""Burns in one card that is out of service, and returns it if it passes."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from .._burn_in import unit
from .._burn_in.burn_in import burn_in
from .._gpu.survey import survey
from .._health import proving
from .._health.roster import Roster
from .._maintenance import state
from .._system import disk
from .._system.errors import Failure


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="gpufleet-burn-in", description=__doc__)
    parser.add_argument("uuid")
    parser.add_argument("seconds", type=int)
    parser.add_argument("user", help="who runs the load")
    given = parser.parse_args(arguments)
    problem = burn_in(given.uuid, given.seconds, given.user)
    sys.stderr.write(f"{problem or f'{given.uuid} has passed its burn-in.'}\n")
    try:
        with disk.as_failure():
            unit.leave_outcome(given.uuid, unit.BurnInOutcome(given.seconds, problem))
            with state.locked():
                roster = Roster(survey(subsets=["xid"]))
                proving.advance(roster)
                roster.put_in_effect()
    except Failure as failure:
        sys.stderr.write(f"{failure}\n")
        return 1
    return 0

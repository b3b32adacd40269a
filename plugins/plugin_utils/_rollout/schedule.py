"""Puts a rollout's forecast and its deadline into words."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass

from ...module_utils._system.clock import utc
from ...module_utils._system.errors import Problem
from .deadline import Outlook
from .forecast import Forecast
from .names import MOST_NAMED, describe_job, name_list
from .nodes import Node
from .standing import Standing

_MOST_DECIDING = 3


@dataclass(frozen=True)
class Schedule:
    standings: Mapping[str, Standing]
    nodes: Mapping[str, Node]
    now: float
    # None if nothing is left to roll out, or if the rollout cannot go on.
    forecast: Forecast | None = None
    outlook: Outlook | None = None

    @property
    def ends_by(self) -> str | None:
        if not self.forecast or self.forecast.ends_by == math.inf:
            return None
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(_whole_minute(self.forecast.ends_by)))

    def lines(self) -> list[str]:
        return [
            *(self._forecast(self.forecast) if self.forecast else ()),
            *(self._deadline(self.outlook) if self.outlook else ()),
        ]

    def _forecast(self, found: Forecast) -> list[str]:
        last = [
            self._job(node, max(range(len(node.jobs)), key=lambda place: node.jobs[place].most_left))
            for node in found.last_nodes[:_MOST_DECIDING]
            if node.jobs and (found.ends_by < math.inf or node.longest_wait == math.inf)
        ]
        if found.ends_by == math.inf:
            unlimited = [node.name for node in found.last_nodes if not node.has_limits]
            why = "; ".join(last) or f"jobs may start without a time limit on {name_list(unlimited, _MOST_DECIDING)}"
            remedy = " startd_gpu_runtime_default sets one for new jobs." if unlimited else ""
            return [f"Forecast: none, since the wait has no known end: {why}.{remedy}"]
        basis = "" if found.is_bound else " That is an estimate, since the queued nodes still take new jobs."
        return [
            f"Forecast: the rollout ends by {utc(_whole_minute(found.ends_by))}, if site keeps running.{basis}",
            *([f"The jobs that decide it: {'; '.join(last)}."] if last else []),
        ]

    def _deadline(self, found: Outlook) -> list[str]:
        deadline = utc(found.deadline)
        if found.deadline <= self.now:
            message = f"The deadline of {deadline} has passed. The rollout goes on without it."
            return [f"Warning: {Problem('deadline_missed', message, 'Set a later gpufleet_deadline, or none.')}"]
        end = utc(found.jobs_end_by)
        lines = [
            f"For the deadline of {deadline}, nodes that still need the change take no job that could run past {end}."
        ]
        jobs = [self._job(self.nodes[name], place) for name, places in found.in_the_way.items() for place in places]
        if found.lacks_time:
            message = "Too little time is left before the deadline to work on all nodes, even without jobs."
            remedy = (
                "Raise gpufleet_max_unavailable, widen gpufleet_window if it is set, or set a later gpufleet_deadline."
            )
            lines.append(f"Warning: {Problem('deadline_at_risk', message, remedy)}")
        if jobs:
            more = f"; and {len(jobs) - MOST_NAMED} more" if len(jobs) > MOST_NAMED else ""
            message = f"The deadline can be met only if these jobs end early: {'; '.join(jobs[:MOST_NAMED])}{more}."
            remedy = "Ask their owners, or set a later gpufleet_deadline. Only gpufleet_evict_after evicts jobs."
            lines.append(f"Warning: {Problem('deadline_at_risk', message, remedy)}")
        return lines

    def _job(self, node: Node, place: int) -> str:
        left = min(node.jobs[place].most_left, node.evicts_in)
        end = "with no time limit" if left == math.inf else f"until {utc(self.now + left)} at most"
        return f"{describe_job(self.standings[node.name].jobs[place])}, {end}"


def _whole_minute(seconds: float) -> int:
    return math.ceil(seconds / 60) * 60

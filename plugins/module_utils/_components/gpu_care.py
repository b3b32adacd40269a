"""The checks, proofs and repairs of single cards, on a node."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from .._gpu.survey import survey
from .._health import care_settings, metrics, site_checks
from .._health.care_settings import CareSettings
from .._maintenance import state
from .._repair import needs, repair
from .._system.errors import Failure
from .footprint import Footprint, Look
from .leftovers import Leftovers, Part, Stage, present


def _apply(work: Mapping[str, Any], check_mode: bool, on_idle_node: bool) -> dict[str, Any]:
    before = care_settings.load()
    wanted = care_settings.from_data(work["settings"]) if work["settings"] else before
    uuids = work["in_turn" if on_idle_node else "now"]
    if not check_mode and wanted != before:
        _try_new_checks(before, wanted)
        care_settings.save(wanted)
        if before.metrics_dir and before.metrics_dir != wanted.metrics_dir:
            # A check that is under way would write it again.
            with state.locked_unless(on_idle_node):
                metrics.file_in(before.metrics_dir).unlink(missing_ok=True)
    if not check_mode and uuids:
        with state.locked_unless(on_idle_node):
            repair.repair(uuids, on_idle_node, work["services"])
    return {"changed": wanted != before or bool(uuids), "diff": {"before": asdict(before), "after": asdict(wanted)}}


def _try_new_checks(before: CareSettings, wanted: CareSettings) -> None:
    """A mistake in one would otherwise close the whole fleet to GPU jobs."""
    for check in (check for check in wanted.checks if check not in before.checks):
        result = site_checks.run_check(check, survey().devices)
        failures = list(filter(None, result.outcomes.values()))
        if failures and len(failures) == len(result.outcomes):
            raise Failure(site_checks.problem(check, f"was tried and is not installed, since it {failures[0]}"))
        site_checks.store(check, result)


def _observe(look: Look) -> needs.Seen:
    seen = needs.observe(look.hardware, look.options["repair"], look.options["ask_pool"])
    return replace(seen, has_metrics_dir=os.path.isdir(look.options.get("metrics_dir") or ""))


def _leftovers(found: Leftovers) -> None:
    with contextlib.suppress(Failure):
        if folder := care_settings.load().metrics_dir:
            found.add_files(Part(Stage.SETTINGS, "remove the metrics", present(metrics.file_in(folder))))


FOOTPRINT = Footprint(
    "gpu_care",
    observe=_observe,
    leftovers=_leftovers,
    apply=functools.partial(_apply, on_idle_node=False),
    apply_idle=functools.partial(_apply, on_idle_node=True),
    # The health check must not wait while a new check is tried.
    apply_locks=False,
)

"""Decides whether a node is due for OS updates, and what is left to do about them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from ...module_utils._patching.update_record import Batch, Updates, Wish
from ...module_utils._patching.updates import Seen
from ...module_utils._protocol.step import Step
from ...module_utils._system.errors import Problem
from ...module_utils._system.files import digest
from .._data import from_data
from .._settings.moments import unreadable_moment
from .component import Broken, Component, Planning, Settings
from .plan import RolePlan, reboot_obstacle
from .reboot import owe_reboot, warn_of_lost_slices
from .since import read_since

_NAME, _SINCE, _EXCLUDE = "os_updates", "gpufleet_updated_since", "os_updates_exclude"
_KERNEL_KEPT = Problem(
    "kernel_kept",
    "The OS updates leave out the new kernel, since it has no prebuilt module for the node's driver.",
    "Raise nvidia_driver_version, which brings the kernel that goes with it.",
)


@dataclass
class OsUpdatesPlan(RolePlan):
    work: dict[str, Any] = field(default_factory=dict)


def _plan(given: Planning) -> OsUpdatesPlan:
    settings, seen = given.settings, from_data(Seen, given.node.components.get(_NAME, {}))
    wish = Wish(settings["os_updates_scope"] == "security", sorted(set(settings[_EXCLUDE])))
    plan, updates = OsUpdatesPlan(work=asdict(wish), precedes_reboot=True), seen.updates
    since = read_since(plan, given, _SINCE)
    if updates.installing:
        plan.idle_steps.append(Step("os_updates.finish", "finish installing the OS updates"))
    elif since is None:
        return plan
    elif not _is_from(updates.done, since, given):
        _plan_updates(plan, given, updates, wish, since)
    elif updates.done:
        _say_what_is_left_out(plan, updates.done)
    if seen.reboot and not plan.idle_steps:
        step = Step("os_updates.reboot", "reboot, to put the OS updates in effect")
        owe_reboot(plan, given, step, seen.reboot.danger)
    return plan


def _is_from(batch: Batch | None, since: int, given: Planning) -> bool:
    # A time in the future is left over from a clock that was ahead.
    return batch is not None and since <= batch.listed_at <= given.node.now


def _plan_updates(plan: OsUpdatesPlan, given: Planning, updates: Updates, wish: Wish, since: int) -> None:
    what, batch = "security updates" if wish.security_only else "OS updates", updates.fetched
    if not (batch and batch.wish == wish and _is_from(batch, since, given)):
        plan.steps.append(f"download the {what}")
        batch = _preview(given, plan) if given.check_mode else None
    if batch and not batch.packages:
        plan.details.append(f"The node has all its {what}.")
        return
    count = f" ({len(batch.packages)} package{'' if len(batch.packages) == 1 else 's'})" if batch else ""
    plan.idle_steps.append(Step(f"os_updates.install:{since}:{digest(plan.work)}", f"install the {what}{count}"))
    if batch:
        _describe(plan, given, batch)


def _preview(given: Planning, plan: OsUpdatesPlan) -> Batch:
    return from_data(Batch, given.preview("node_component", {"name": _NAME, "work": plan.work})["updates"])


def _describe(plan: OsUpdatesPlan, given: Planning, batch: Batch) -> None:
    if given.check_mode:
        plan.details.append(f"Packages: {', '.join(map(' '.join, sorted(batch.packages.items())))}.")
    obstacle = reboot_obstacle(given.node, given.settings)
    if not batch.kernel:
        outcome = "is owed" if obstacle else "follows"
        plan.details.append(f"The updates bring no new kernel. A reboot {outcome} only if the OS then asks for one.")
    elif obstacle:
        plan.details.append(f"The updates bring a new kernel. The reboot into it stays owed ({obstacle}).")
    else:
        plan.details.append("The updates bring a new kernel, so a reboot follows.")
        plan.needs_reboot = True
        warn_of_lost_slices(plan, given)
    _say_what_is_left_out(plan, batch)


def _say_what_is_left_out(plan: OsUpdatesPlan, batch: Batch) -> None:
    if batch.keeps_kernel:
        plan.problems.append(_KERNEL_KEPT)
    if batch.kept_back:
        plan.notes.append(f"The package manager keeps back the updates of {', '.join(batch.kept_back)}.")


def _rules(settings: Settings) -> Iterator[Broken]:
    yield from unreadable_moment(settings, _SINCE)
    if settings[_SINCE] and not settings["gpufleet_install_packages"]:
        yield _SINCE, "asks for updates, and gpufleet_install_packages is false", "Change one of the two."
    for name in settings[_EXCLUDE]:
        if not re.fullmatch(r"[A-Za-z0-9*?][A-Za-z0-9*?.+_-]*", name):
            yield _EXCLUDE, f"cannot hold {name!r}", "Give the names of packages, like lustre-client or linux-*."


COMPONENT = Component(_NAME, _plan, observe=lambda _settings: {}, rules=_rules)

"""A hand-built node's configuration: the settings in force, the slots that they give, and their traps."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from .._condor import inventory_source
from .._condor.classad import Ad, split_list
from .._condor.config import Config, Setting
from .._condor.discovery import Discovery, sharing
from .._condor.gpu_ids import offline_ids, resolve, resolve_all
from .._condor.nvml_inventory import inventory_from_nvml
from .._condor.policy import role_problem
from .._condor.slot_config import GpuInventory, configured_slots, node_size
from .._condor.slot_traps import backup_traps, slot_traps
from .._condor.slot_types import Unknowable
from .._condor.slots import Slot, with_uuids
from .._condor.start_traps import start_traps
from .._gpu.model import GpuReport
from .._maintenance import config_files
from .._rehearsal import rehearsal
from .._system import paths
from .._system.errors import Failure, Problem
from .startd_model import SiteReport, StartdReport

_RESOURCES = r"\w*GPU\w*|MACHINE_RESOURCE_\w+|NUM_CPUS|COUNT_HYPERTHREAD_CPUS|(RESERVED_)?MEMORY"
_SLOTS = r"NUM_SLOTS(_TYPE_\d+)?|SLOT(_TYPE_)?\d+(_\w+)?|MAX_SLOT_TYPES"
_POLICY = (
    r"START|RANK|IS_?OWNER|(WANT_)?SUSPEND|CONTINUE|PREEMPT|KILL|WANT_VACATE|WANT_HOLD(_REASON|_SUBCODE)?"
    r"|MAXJOBRETIREMENTTIME|MACHINEMAXVACATETIME|CLAIM_WORKLIFE|SLOT_WEIGHT|CONSUMPTION_\w+|MODIFY_REQUEST_EXPR_\w+"
    r"|STARTD_(ATTRS|EXPRS|CRON_JOBLIST)"
)


def settings_in_force(config: Config) -> list[Setting]:
    """Those about GPUs, slots and policy that some file makes, and the attributes that the site advertises."""
    attributes = split_list(f"{config.value('STARTD_ATTRS')} {config.value('STARTD_EXPRS')}".upper())
    settings = config.from_files(f"{_RESOURCES}|{_SLOTS}|{_POLICY}")
    settings += [found for found in config.from_files() if found.knob in attributes and found not in settings]
    return sorted(settings, key=lambda setting: setting.knob)


def add_site(report: StartdReport, config: Config, hardware: GpuReport, discovery: Discovery) -> None:
    """Adds nothing where the collection already manages the GPUs, or there are none to manage."""
    managed = any(setting.file == str(paths.CONFIG_DIR / config_files.STARTD) for setting in config)
    if managed or not hardware.usable_ids() or role_problem(config) or not report.discovery:
        return
    site = report.site = SiteReport()
    disabled = report.discovery.source == inventory_source.DISABLED
    inventory = GpuInventory([]) if disabled else _inventory(config, hardware, discovery, report.discovery.command)
    running = report.ad.slots if report.ad else None
    try:
        site.cpus, site.memory_mib = node_size(config)
        site.slots = with_uuids(configured_slots(config, inventory), hardware, inventory.ad)
    except Failure as failure:
        report.problems += failure.problems
    except Unknowable as reason:
        site.slots, site.same_without = running, False
        message = f"The slots that the configuration gives cannot be worked out: {reason}."
        report.problems.append(Problem("slots_unknown", message, "Correct that line if it is a mistake."))
    if site.slots is not None and not disabled:
        site.left_out = sorted(set(hardware.usable_ids()) - {uuid for slot in site.slots for uuid in slot.gpus})
        site.same_without = site.same_without and _same_without(site, config, inventory, hardware)
    report.problems += rehearsal.problems(config)
    report.problems += [*slot_traps(config, site.slots or []), *start_traps(config, site.slots or [])]
    report.problems += backup_traps(report.settings)
    if running and site.slots and _outline(running) != _outline(site.slots):
        report.problems.append(
            Problem(
                "slots_pending",
                "The configuration has changed since the startd made its slots.",
                "Its next restart changes them. `site --check` shows both.",
            )
        )


def _inventory(config: Config, hardware: GpuReport, discovery: Discovery, command: Sequence[str]) -> GpuInventory:
    """Where discovery finds no real GPU, that is a fault and not the site's wish: the hardware's stand in."""
    usable = hardware.usable_ids()
    ids, ad = [gpu for gpu in discovery.ids if resolve(gpu, hardware, discovery.ad) in usable], discovery.ad
    exact = bool(ids)
    if not exact:
        ids, ad = usable * sharing(command).jobs, Ad(inventory_from_nvml(hardware))
    offline = resolve_all(offline_ids(config), hardware)
    return GpuInventory(ids, ad, {gpu for gpu in ids if resolve(gpu, hardware, ad) in offline}, exact)


def _same_without(site: SiteReport, config: Config, inventory: GpuInventory, hardware: GpuReport) -> bool:
    """A share of fewer GPUs may come to fewer."""
    unwanted = {gpu for gpu in inventory.ids if resolve(gpu, hardware, inventory.ad) in site.left_out}
    if unwanted <= set(inventory.offline):
        return True
    with contextlib.suppress(Failure, Unknowable):
        slots = configured_slots(config, replace(inventory, offline=unwanted))
        return with_uuids(slots, hardware, inventory.ad) == site.slots
    return False


def _outline(slots: Sequence[Slot]) -> list[Slot]:
    """The gates account for the GPUs."""
    return [replace(slot, gpus=[]) for slot in slots]

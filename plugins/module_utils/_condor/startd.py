"""What the running startd advertises, asked of the startd itself so that the collector may be down."""

from __future__ import annotations

import contextlib
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .._protocol.status import Claim
from .._system.errors import Failure, Problem
from .._system.polling import poll
from .._system.process import MAX_OUTPUT_BYTES, Outcome, excerpt
from . import slot_state
from .broken_slots import BrokenSlot, find_broken, has_lost_children, reasons_in, serving_gpus
from .classad import Ad, literal, parse_json_ads, split_list
from .config import Config, parse_dump
from .daemons import find_daemons
from .tools import run_tool

STOPPING = "the startd stops when its jobs have ended, as after condor_off -peaceful"

_CLOCK_SLACK_SECONDS = 2
_STARTUP_SECONDS = 60


@dataclass(frozen=True)
class Startd:
    """The slot ads, at one moment. The startd's own ad is asked for only where slots are missing."""

    slots: list[Ad]
    daemon: Ad = field(default_factory=lambda: Ad({}))

    @property
    def machine(self) -> Ad:
        """An ad for the attributes that all slots share, START among them if any slot shows it."""
        return min(
            self.slots,
            key=lambda slot: (slot_state.is_dynamic(slot), not slot_state.has_start(slot)),
            default=self.daemon,
        )

    @property
    def started_at(self) -> int | None:
        """To within a second or two. Only the collector's copy of the ad has DaemonStartTime."""
        then, age = self.machine.integer("MonitorSelfTime"), self.machine.integer("MonitorSelfAge")
        return None if then is None or age is None else then - age

    @property
    def properties(self) -> Ad:
        """The attributes of all slots together: each slot describes only its own GPUs."""
        return Ad({name: slot[name] for slot in self.slots for name in slot})

    @property
    def offline_gpus(self) -> list[str]:
        return self._ids("OfflineGPUs")

    @property
    def assigned_gpus(self) -> list[str]:
        """Also those that went offline since the startd started. Only these can return without a restart."""
        return self._ids("AssignedGPUs")

    @property
    def advertised_gpus(self) -> list[str]:
        """Each id once, however many slots share it. An offline GPU that a job still holds is not on offer."""
        serving = {gpu_id for slot in self.slots for gpu_id in serving_gpus(slot, self.slots)}
        return sorted(serving - set(self.offline_gpus))

    @property
    def broken_slots(self) -> list[BrokenSlot]:
        return list(find_broken(self.slots, self.daemon))

    @property
    def slot_problems(self) -> list[Problem]:
        if self.slots:
            return [slot.problem for slot in self.broken_slots]
        reasons = "; ".join(reasons_in(self.daemon)) or "its configuration gives none"
        remedy = "Correct SLOT_TYPE_<n>, NUM_SLOTS_TYPE_<n> or NUM_SLOTS, then run the site playbook."
        return [Problem("startd_no_slots", f"The startd runs, but has no slots: {reasons}.", remedy)]

    @property
    def claims(self) -> list[Claim]:
        return [
            Claim(
                slot=slot.text("Name"),
                job_id=slot.text("JobId"),
                owner=slot.text("RemoteUser"),
                started_at=slot.integer("JobStart"),
                gpus=split_list(slot.text("AssignedGPUs")),
            )
            for slot in self.slots
            if slot_state.is_held_for_job(slot)
        ]

    @property
    def drain_reason(self) -> str | None:
        """Set while a drain lasts, or a peaceful stop. A restart would undo either."""
        for slot in filter(slot_state.is_draining, self.slots):
            return slot.text("DrainReason") or "no reason given"
        stopping = any(slot_state.is_stopping(slot) for slot in self.slots if not slot_state.is_dynamic(slot))
        return STOPPING if stopping else None

    def _ids(self, attribute: str) -> list[str]:
        return sorted({gpu_id for slot in self.slots for gpu_id in split_list(slot.text(attribute))})


def query_startd(config: Config) -> Startd:
    """Raises Failure if the startd does not answer, whether or not it runs."""
    address = address_of(config)
    slots = [ad for ad in _ask_startd(config, address) if "SlotID" in ad]
    if slots and not any(map(has_lost_children, slots)):
        return Startd(slots)
    if not slots and find_daemons().starters:
        raise _silent(config, "it runs jobs, but shows no slots")
    return Startd(slots, next(iter(_ask_startd(config, address, "-startd")), Ad({})))


def loaded_config(config: Config, knobs: set[str]) -> Config | None:
    """These knobs as the running startd last read them. None if there is none, and empty if it does not say."""
    if not find_daemons().startd:
        return None
    # The tool connects once for each knob, so a whole dump takes over 1,000 ports. It refuses a pattern with ^ first.
    patterns = [rf"\b{re.escape(knob)}$" for knob in sorted(knobs)]
    try:
        return parse_dump(
            ask_pool(config, "condor_config_val", "-address", address_of(config), "-dump", "-verbose", *patterns).stdout
        )
    except Failure:
        return Config([])


def address_of(config: Config) -> str:
    try:
        return Path(config.value("STARTD_ADDRESS_FILE")).read_text(errors="replace").partition("\n")[0]
    except OSError as error:
        raise _silent(config, f"its address file cannot be read ({error})") from error


def _ask_startd(config: Config, address: str, *options: str) -> list[Ad]:
    outcome = ask_pool(config, "condor_status", *options, "-direct", address, "-json")
    if not outcome.ok:
        raise _silent(config, f"condor_status -direct {outcome.describe()}")
    try:
        return parse_json_ads(outcome.stdout)
    except ValueError as error:
        raise _silent(config, f"its answer is garbled ({error})") from error


def try_query_startd(config: Config) -> Startd | None:
    try:
        return query_startd(config)
    except Failure:
        return None


def running_startd(config: Config) -> Startd | None:
    """None only if there is no startd process. One that runs and does not answer may have jobs: that is a Failure."""
    answer = poll(lambda: not find_daemons().startd or try_query_startd(config), bool, _STARTUP_SECONDS)
    if isinstance(answer, Startd):
        return answer
    return None if answer else query_startd(config)


def collector_problem(config: Config, startd: Startd) -> Problem | None:
    """Why the pool does not see this very startd. An ad left by its predecessor does not count."""
    name = literal(startd.machine.text("Name") or "")
    constraint = f"Name == {name} && DaemonStartTime >= {(startd.started_at or 0) - _CLOCK_SLACK_SECONDS}"
    outcome = ask_pool(config, "condor_status", "-constraint", constraint, "-af", "Name", timeout=10)
    collector = config.value("COLLECTOR_HOST") or "(COLLECTOR_HOST is not set)"
    if not outcome.ok:
        return Problem(
            "collector_unreachable",
            f"The collector {collector} cannot be asked whether it lists this node: "
            f"condor_status {outcome.describe()}.",
            "Check that the central manager runs and that this node reaches its port 9618.",
        )
    if not outcome.stdout.strip():
        return Problem(
            "not_in_collector",
            f"The startd runs, but the collector {collector} does not list it, so no job can match.",
            "Run `condor_ping -type collector -verbose ADVERTISE_STARTD` on the node as root. A missing, expired or "
            "foreign token is the usual cause.",
        )
    return None


def query_collector(config: Config, constraint: str, names: Sequence[str]) -> list[Ad] | None:
    """Some attributes of the pool's slot ads. None if the collector cannot be asked."""
    outcome = ask_pool(
        config, "condor_status", "-constraint", constraint, "-attributes", ",".join(names), "-json", timeout=20
    )
    try:
        return parse_json_ads(outcome.stdout) if outcome.ok else None
    except ValueError:
        return None


def last_error(config: Config, since_offset: int = 0) -> str | None:
    """The startd's last fatal message, from the given size of its log onwards."""
    try:
        with Path(config.value("STARTD_LOG")).open("rb") as log:
            size = log.seek(0, 2)
            # A log smaller than the offset has been rotated.
            log.seek(max(since_offset if since_offset <= size else 0, size - 65536))
            lines = log.read().decode(errors="replace").splitlines()
    except OSError:
        return None
    fatal = [number for number, line in enumerate(lines) if 'ERROR "' in line]
    if not fatal:
        return None
    # The detail often stands in ordinary error lines just above.
    detail = [line for line in lines[max(fatal[-1] - 6, 0) : fatal[-1]] if "ERROR" in line]
    return excerpt(" ".join([*detail, lines[fatal[-1]]]), 600)


def log_size(config: Config) -> int:
    try:
        return Path(config.value("STARTD_LOG")).stat().st_size
    except OSError:
        return 0


def ask_pool(config: Config, *command: str, timeout: float = 30, most_bytes: int = MAX_OUTPUT_BYTES) -> Outcome:
    """HTCondor's tools add each new peer to known_hosts. A copy keeps the site's trust, and its file unchanged."""
    known_hosts = Path(config.value("SEC_KNOWN_HOSTS") or config.value("SEC_SYSTEM_KNOWN_HOSTS"))
    with contextlib.ExitStack() as cleanup:
        settings = {}
        with contextlib.suppress(OSError):
            copy = cleanup.enter_context(tempfile.NamedTemporaryFile(buffering=0))
            settings["SEC_KNOWN_HOSTS"] = copy.name
            copy.write(known_hosts.read_bytes())
        return run_tool(*command, timeout=timeout, settings=settings, most_bytes=most_bytes)


def _silent(config: Config, why: str) -> Failure:
    return Failure(
        Problem(
            "startd_silent",
            f"The startd does not answer: {why}.",
            f"Read {config.value('STARTD_LOG')} and `systemctl status condor`. If the startd runs, its ALLOW_READ must "
            "admit this machine.",
        )
    )

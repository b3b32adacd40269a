"""The running startd's slots with their whole policy, the jobs in them, and the jobs that it ran lately."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cached_property

from .._condor.classad import split_list
from .._condor.config import Config
from .._condor.startd import address_of, ask_pool
from .._condor.tools import run_tool
from .._system.errors import Failure
from .._system.process import excerpt
from .text_ads import TextAd, parse_long, plain

_MOST_RECENT_JOBS = 25


@dataclass(frozen=True)
class Snapshot:
    config: Config
    address: str
    slots: list[TextAd]
    # By the name of their slot.
    running: dict[str, TextAd]
    # The attributes that cron jobs publish, which beat the configuration's.
    probed: frozenset[str]

    @cached_property
    def recent(self) -> list[TextAd]:
        history = self.config.value("STARTD_HISTORY")
        if not os.path.isfile(history):
            return []
        found = parse_long(
            run_tool("condor_history", "-file", history, "-limit", str(_MOST_RECENT_JOBS), "-long").stdout
        )
        running = {job.get("globaljobid") for job in self.running.values()}
        return [job for name, job in {job.get("globaljobid"): job for job in found}.items() if name not in running]

    @property
    def jobs(self) -> list[TextAd]:
        return [*self.running.values(), *self.recent]

    @cached_property
    def configured_attributes(self) -> list[str]:
        """STARTD_ATTRS as the startd has loaded it."""
        answer = ask_pool(self.config, "condor_config_val", "-address", self.address, "STARTD_ATTRS")
        return split_list(answer.stdout.lower()) if answer.ok else []


def take_snapshot(config: Config) -> Snapshot | None:
    """None if no startd answers."""
    try:
        address = address_of(config)
    except Failure:
        return None
    ads = parse_long(ask_pool(config, "condor_status", "-direct", address, "-snapshot", "-long").stdout)

    def of_type(*types: str) -> list[TextAd]:
        return [ad for ad in ads if plain(ad, "mytype") in types]

    # A slot's public ad lacks PREEMPT and its kin.
    policies = {ad.get("name"): ad for ad in of_type("Slot.Config")}
    # And the GPU monitor's running totals.
    totals = {ad.get("name"): {name: ad[name] for name in ad if "uptimegpus" in name} for ad in of_type("Slot.State")}
    slots = [
        {**policies.get(ad.get("name"), {}), **totals.get(ad.get("name"), {}), **ad}
        for ad in of_type("Machine", "Slot")
    ]
    jobs = {ad.get("globaljobid"): ad for ad in of_type("Slot.Claim")}
    running = {slot["name"]: jobs[slot["globaljobid"]] for slot in slots if slot.get("globaljobid", "") in jobs}
    probed = frozenset(name for ad in of_type("Machine.Extra") for name in ad)
    return Snapshot(config, address, slots, running, probed) if slots else None


def describe_job(job: TextAd) -> str:
    return excerpt(f"job {plain(job, 'clusterid')}.{plain(job, 'procid')} of {plain(job, 'owner')}", 80)

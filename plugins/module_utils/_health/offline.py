"""Keeps the GPUs that are out of service from the startd's jobs, with a reconfig. Running jobs are not touched."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .._condor import attributes
from .._condor.config import Config, read_config
from .._condor.gpu_ids import OFFLINE_ADDRESSES_KNOB, OFFLINE_KNOB
from .._condor.reload import reload_startd
from .._condor.startd import Startd, running_startd
from .._maintenance import config_files, preflight
from .._system.errors import Failure, Problem
from .._system.files import digest
from .gpu_record import Card, offline_ids, outages_comment


def files_for(cards: Sequence[Card]) -> dict[str, str]:
    """No file on a node that never had a GPU out of service."""
    ad = _attributes(cards)
    if not ad:
        return dict.fromkeys(config_files.read_installed([config_files.OFFLINE]), config_files.HEADER)
    # Not in the stamp, which the programs of release 0.2.0 must still arrive at.
    codes = [outage.code or "" for card in cards for outage in card.outages]
    lines = [
        config_files.HEADER,
        outages_comment(cards),
        f"STARTD.{OFFLINE_KNOB} = $({OFFLINE_KNOB}) {' '.join(offline_ids(cards))}\n",
        f"{OFFLINE_ADDRESSES_KNOB} = {' '.join(offline_addresses(cards))}\n",
        config_files.attribute_lines({**ad, attributes.OFFLINE_CODES: codes, attributes.OFFLINE_STAMP: _stamp(cards)}),
    ]
    return {config_files.OFFLINE: "".join(lines)}


def offline_addresses(cards: Sequence[Card]) -> list[str]:
    return [card.pci_address for card in cards if card.pci_address and card.outage()]


def is_loaded(cards: Sequence[Card], startd: Startd) -> bool:
    return startd.machine.text(attributes.OFFLINE_STAMP) == _stamp(cards)


def put_in_effect(cards: Sequence[Card]) -> Startd | None:
    """Returns the startd, if one runs, once it has loaded the list. The caller holds the lock."""
    files = files_for(cards)
    if config_files.read_installed(files) != files:
        config_files.install(files)
    config = read_config()
    startd = running_startd(config)
    if startd is None or is_loaded(cards, startd):
        return startd
    preflight.require_safe_reconfig({})
    startd = reload_startd(config, lambda now: is_loaded(cards, now))
    if startd is None or not is_loaded(cards, startd):
        raise ineffective("The startd does not show the changed list of offline GPUs.")
    return startd


def slot_problems(config: Config) -> list[Problem]:
    return [
        Problem(
            "slots_count_gpus",
            f"{setting.where} gives its slots a fixed number of GPUs. A startd that starts with too few for them "
            "exits, or has a broken slot.",
            "Return the GPU before the node next boots or the startd restarts, or lower that number.",
        )
        for setting in config.from_files(r"SLOT_TYPE_\d+")
        if re.search(r"\bgpus\s*=\s*[1-9]\d*\b(?!\s*[%/])", setting.value, re.IGNORECASE)
    ]


def ineffective(message: str) -> Failure:
    remedy = (
        f"Look at `condor_config_val -startd -verbose {OFFLINE_KNOB}`: the startd compares ids as text, and settings "
        "in its environment beat all files. Then run the site playbook with the startd_gpu role."
    )
    return Failure(Problem("offline_ineffective", message, remedy))


def _attributes(cards: Sequence[Card]) -> dict[str, object]:
    """Lists with one item for each outage."""
    outages = [(card, outage) for card in cards for outage in card.outages]
    if not outages:
        return {}
    return {
        attributes.OFFLINE_GPUS: [outage.instance or card.uuid or card.pci_address for card, outage in outages],
        attributes.OFFLINE_BY: [outage.by for _card, outage in outages],
        attributes.OFFLINE_REASONS: [outage.reason for _card, outage in outages],
        attributes.OFFLINE_SINCE: [outage.since for _card, outage in outages],
    }


def _stamp(cards: Sequence[Card]) -> str | None:
    ad = _attributes(cards)
    return digest([ad, offline_ids(cards)]) if ad else None

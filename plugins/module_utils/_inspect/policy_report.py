"""What the startd_gpu role needs to know to fit its policies to the node and its pool."""

from __future__ import annotations

import dataclasses

from .._condor.config import Config
from .._condor.gpu_ids import OFFLINE_KNOB
from .._condor.negotiator import preemption_settings
from .._condor.policy import FORM, WRAPPED_KNOBS
from .._condor.slot_config import is_partitionable, node_size, slot_counts
from .._condor.slot_types import Unknowable
from .._maintenance import config_files
from .._protocol.observation import HTCondor, Slots

_KNOBS = "|".join(
    [r"(NUM_SLOTS|SLOT)_TYPE_\d+\w*", "STARTD_CRON_JOBLIST", OFFLINE_KNOB, *map(FORM.format, WRAPPED_KNOBS)]
)


def with_policy(found: HTCondor, site: Config, ask_negotiator: bool) -> HTCondor:
    settings = {*site.from_files(_KNOBS), *filter(config_files.is_ours, site)}
    return dataclasses.replace(
        found,
        policy_settings=sorted(settings, key=lambda one: one.knob),
        slots=_slots(site),
        negotiator=preemption_settings(site) if ask_negotiator else None,
    )


def _slots(site: Config) -> Slots | None:
    try:
        (cpus, memory), types = node_size(site), list(slot_counts(site))
        partitionable = any(is_partitionable(site, number) for number in types)
    except Unknowable:
        return None
    return Slots(cpus, memory, types, partitionable)

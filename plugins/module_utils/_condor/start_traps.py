"""START rules that are valid, and keep out jobs that they were meant to admit."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from .._system.errors import Problem
from . import evaluation
from .config import Config, Setting
from .slots import Slot
from .traps import trap

# The smallest job. condor_submit leaves RequestGPUs undefined unless the job asks.
_JOB = {"RequestCpus": 1, "RequestMemory": 128}
_SUBMIT_COMMAND = re.compile(r"\brequest_(gpus|cpus|memory|disk)\b", re.IGNORECASE)
_TEXT = re.compile(r'"(?:\\.|[^"\\])*"')


def start_traps(config: Config, slots: Sequence[Slot]) -> Iterator[Problem]:
    for setting in config.from_files(r"(SLOT_TYPE_\d+_)?(START|RANK|PREEMPT)"):
        command = _SUBMIT_COMMAND.search(_TEXT.sub("", setting.value))
        if command:
            effect = f"names the submit command {command[0]}, which is undefined in a job's ad"
            yield trap("policy_names_submit_command", setting, effect, f"Write {command[0].replace('_', '')}.")
    general = config.get("START")
    for number, slot in {slot.type: slot for slot in slots}.items():
        knob = f"SLOT_TYPE_{number}_START"
        own = config.get(knob) if config.value(knob) and not config.is_only_prefixed(knob) else None
        if own and general and general.file and general.value.lower() != "true" and general.value not in own.value:
            effect = f"takes the place of START ({general.where}) in those slots"
            yield trap("start_replaced", own, effect, "If both are to hold, begin it with `($(START)) &&`.")
        start = own or general
        if start and start.file:
            yield from _tried(start, slot)


def _tried(start: Setting, slot: Slot) -> Iterator[Problem]:
    """Only a rule that admits one trial and not its twin is blamed, so what the trials lack blames none."""
    whole = _slot_ad(slot.cpus, slot.memory_mib, len(slot.gpus), slot) | {"PartitionableSlot": slot.partitionable}
    jobs = [_JOB, {**_JOB, "RequestGPUs": 0}, {**_JOB, "RequestGPUs": 1}]
    parts = [_slot_ad(1, 128, job.get("RequestGPUs", 0), slot) | {"DynamicSlot": True} for job in jobs]
    # The tool has one ad, which stands for both sides.
    expression = re.sub(r"\bTARGET\.(?=Request)|\bMY\.", "", start.value, flags=re.IGNORECASE)
    trials = [{**ad, **job} for ad, job in zip([whole] * len(jobs) + parts, jobs * 2)]
    values = evaluation.evaluate(f"({expression}\n) ? true : false", trials)
    if values is None:
        return
    if values[:2] == ["undefined", "true"]:
        effect = "is undefined for a job that asks for no GPU, so only jobs with `request_gpus = 0` start"
        yield trap("start_undefined", start, effect, "Test for GPU jobs with `(TARGET.RequestGPUs ?: 0) > 0`.")
    if slot.partitionable and ("true", "false") in list(zip(values, values[len(jobs) :]))[: 3 if slot.gpus else 2]:
        effect = "matches a job and then refuses it, since it is evaluated again in the job's own small slot"
        remedy = "Begin it with `DynamicSlot =?= true ||`. To keep CPUs for GPU jobs, set startd_gpu_reserve_cpus."
        yield trap("start_refuses_own_slot", start, effect, remedy)


def _slot_ad(cpus: int, memory: int, gpus: int, slot: Slot) -> dict[str, object]:
    return {"Cpus": cpus, "Memory": memory, "GPUs": gpus, "SlotTypeID": slot.type}

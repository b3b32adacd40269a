"""Whether the pool's negotiator lets a job give way to one that the machine ranks higher."""

from __future__ import annotations

from dataclasses import dataclass

from .config import Config
from .evaluation import boolean
from .startd import ask_pool

_DEFAULTS = {"NEGOTIATOR_CONSIDER_PREEMPTION": True, "ALLOW_PSLOT_PREEMPTION": False}


@dataclass(frozen=True)
class Preemption:
    """None where the negotiator cannot be asked."""

    considers_preemption: bool | None
    preempts_partitionable: bool | None


def preemption_settings(config: Config) -> Preemption:
    considers = _flag(config, "NEGOTIATOR_CONSIDER_PREEMPTION")
    partitionable = _flag(config, "ALLOW_PSLOT_PREEMPTION") if considers else None
    return Preemption(considers, partitionable)


def _flag(config: Config, knob: str) -> bool | None:
    outcome = ask_pool(config, "condor_config_val", "-negotiator", knob, timeout=10)
    if "Not defined" in outcome.stdout + outcome.stderr:
        return _DEFAULTS[knob]
    return boolean(outcome.stdout.strip()) if outcome.ok else None

"""Whether the pool's negotiator lets a job give way to one that the machine ranks higher."""

from __future__ import annotations

from .config import Config
from .evaluation import boolean
from .startd import ask_pool

_DEFAULTS = {"NEGOTIATOR_CONSIDER_PREEMPTION": True, "ALLOW_PSLOT_PREEMPTION": False}


def preemption_settings(config: Config) -> dict[str, bool | None]:
    """None where it cannot be asked."""
    considers = _flag(config, "NEGOTIATOR_CONSIDER_PREEMPTION")
    partitionable = _flag(config, "ALLOW_PSLOT_PREEMPTION") if considers else None
    return {"considers_preemption": considers, "preempts_partitionable": partitionable}


def _flag(config: Config, knob: str) -> bool | None:
    outcome = ask_pool(config, "condor_config_val", "-negotiator", knob, timeout=10)
    if "Not defined" in outcome.stdout + outcome.stderr:
        return _DEFAULTS[knob]
    return boolean(outcome.stdout.strip()) if outcome.ok else None

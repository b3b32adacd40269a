"""Asks the collector whether a fault has struck many cards at once. Then a driver or a check is the likelier cause."""

from __future__ import annotations

from collections.abc import Sequence

from .._condor import attributes
from .._condor.classad import Ad
from .._condor.config import Config
from .._condor.startd import query_collector
from .._system.clock import utc
from .._system.errors import Problem
from .._system.process import excerpt

MANY_FAILED = "many_gpus_failed"
_AT_ONCE = 24 * 3600
_FEWEST_CARDS, _FEWEST_NODES, _SHARE = 4, 2, 0.01
_TRAITS = {attributes.DRIVER_VERSION: "driver", "GPUs_DeviceName": "model", "KernelVersion": "kernel"}


def ask_pool(config: Config) -> list[Ad] | None:
    names = ("Machine", "TotalGPUs", attributes.OFFLINE_CODES, attributes.OFFLINE_SINCE, *_TRAITS)
    return query_collector(
        config, f"DynamicSlot =!= true && (TotalGPUs > 0 || {attributes.OFFLINE_CODES} =!= undefined)", names
    )


def problem(code: str, since: int, ads: Sequence[Ad]) -> Problem | None:
    machines = {str(ad.text("Machine")): ad for ad in ads}
    times = {
        name: [at for found, at in _outages(ad) if found == code and abs(at - since) <= _AT_ONCE]
        for name, ad in machines.items()
    }
    struck = sorted(name for name in machines if times[name])
    cards, fleet = sum(map(len, times.values())), sum(ad.integer("TotalGPUs") or 0 for ad in machines.values())
    if len(struck) < _FEWEST_NODES or cards < max(_FEWEST_CARDS, _SHARE * fleet):
        return None
    values = {word: {machines[name].text(trait) for name in struck} for trait, word in _TRAITS.items()}
    common = [
        f"{word} {excerpt(value)}" for word, found in values.items() if len(found) == 1 for value in found if value
    ]
    first = min(at for name in struck for at in times[name])
    return Problem(
        MANY_FAILED,
        f"{cards} GPUs on {len(struck)} nodes have failed with {code} since {utc(first)}, so none is repaired. "
        f"They have in common: {', '.join(common) or 'nothing else that the collector shows'}. "
        f"The nodes: {excerpt(', '.join(struck))}.",
        f"Look for what changed then. To repair them all the same, set `gpufleet_accept: [{MANY_FAILED}]`.",
    )


def _outages(ad: Ad) -> list[tuple[object, int]]:
    codes, times = ad.get(attributes.OFFLINE_CODES), ad.get(attributes.OFFLINE_SINCE)
    pairs = zip(codes, times) if isinstance(codes, list) and isinstance(times, list) else ()
    return [(code, at) for code, at in pairs if isinstance(at, int)]

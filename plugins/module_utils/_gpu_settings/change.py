"""Gives a node's GPUs their settings, gives them again after a boot, and puts the earlier ones back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._gpu import kernel
from .._gpu.model import GpuReport
from .._gpu.survey import survey
from .._system.errors import Failure, Problem, RebootNeeded
from . import declaration, driver, model, planning, store
from .model import ECC, TITLES, Card, Seen, Values
from .planning import Target
from .store import WayBack

_SURVEY_SECONDS = 60


def observe(hardware: GpuReport, is_declared: bool) -> Seen:
    """Asks no driver on a node that has no settings and is to get none."""
    record = store.load()
    if not record and not is_declared:
        return Seen()
    cards, silent = driver.read_all(hardware) if hardware.source == "pynvml" else ([], {})
    return Seen(cards, record, silent, store.has_unit(), store.WAY_BACK.exists())


def apply(variables: Mapping[str, Any], check_mode: bool, *, on_idle_node: bool) -> dict[str, Any]:
    """Work on the idle node keeps its way back until `undo` or its confirmation. The caller holds the node's lock."""
    rules, seen = declaration.parse(variables), observe(survey(_SURVEY_SECONDS), is_declared=True)
    if not seen.cards:
        raise Failure(_unreachable("no setting was changed"))
    plan = planning.plan(rules, seen)
    if plan.disturbs and not on_idle_node:
        # Someone has changed a GPU since it was planned. The next plan waits for the node's turn.
        return {"changed": False}
    diff = [_diff(target) for target in plan.targets if target.changes]
    result = {"changed": bool(diff) or plan.record != seen.record or seen.has_unit != bool(plan.record), "diff": diff}
    if check_mode:
        return result

    before = {target.card.uuid: _values_before(target, on_idle_node) for target in plan.targets}
    if on_idle_node:
        store.save_way_back(_oldest(WayBack(seen.record, before), store.load_way_back()))
    # First, so that a run that is cut short loses no original value.
    store.save(plan.record)
    try:
        cards = [driver.bring(target.card, target.goal) for target in plan.targets]
    except Failure as failure:
        if on_idle_node:
            raise
        problems = _put_back(before)[1]
        if not problems:
            store.save(seen.record)
        raise Failure(*failure.problems, *problems) from failure
    store.save(planning.plan(rules, Seen(cards, plan.record, seen.silent)).record)
    return result


def undo() -> None:
    way_back = store.load_way_back()
    if way_back is None:
        return
    cards, problems = _put_back(way_back.values)
    if problems:
        raise Failure(*problems)
    store.save(way_back.record)
    waiting = [card for card in cards if way_back.values[card.uuid].get(ECC, card.ecc_in_effect) != card.ecc_in_effect]
    if waiting:
        message = f"Only a reboot gives the earlier ECC mode back to {', '.join(card.title for card in waiting)}."
        raise RebootNeeded(Problem("reboot_needed", message, "Set gpufleet_allow_reboot, or reboot the node."))
    store.forget_way_back()


def remove() -> None:
    problems = _put_back({uuid: entry.original for uuid, entry in store.load().items()})[1]
    if problems:
        raise Failure(*problems)
    store.save({})


def restore() -> list[Problem]:
    """Sets what is on record, after a boot or a reload of the driver. The ECC mode is kept by the GPU itself."""
    record = store.load()
    if not record:
        return []
    store.CLOCKS.unlink(missing_ok=True)
    # Asking for CUDA lets NVIDIA's libraries load the kernel module, if nothing has yet.
    cards = driver.read_all(survey(_SURVEY_SECONDS, () if kernel.module_is_loaded() else ("cuda",)))[0]
    by_uuid, problems = {card.uuid: card for card in cards}, []
    for uuid, entry in record.items():
        wanted = {name: value for name, value in entry.wanted.items() if name != ECC}
        if uuid in by_uuid:
            problems += _bring_each(by_uuid[uuid], model.with_persistence(by_uuid[uuid], wanted))
        else:
            message = f"GPU {entry.address} does not answer, so it does not get its settings."
            problems.append(Problem("gpu_settings_skipped", message, "Mend it, and run the site playbook."))
    return problems


def _values_before(target: Target, on_idle_node: bool) -> Values:
    card = target.card
    before = {name: planning.restorable(name, card.values[name]) for name in target.changes if name in TITLES}
    if on_idle_node and target.needs_reboot and card.ecc_in_effect:
        # An earlier run may have left the new mode pending.
        before[ECC] = card.ecc_in_effect
    return before


def _oldest(new: WayBack, earlier: WayBack | None) -> WayBack:
    """A change that was never verified is no state to go back to."""
    if earlier is None:
        return new
    values = {uuid: {**before, **earlier.values.get(uuid, {})} for uuid, before in new.values.items()}
    return WayBack(earlier.record, {**earlier.values, **values})


def _put_back(values: Mapping[str, Values]) -> tuple[Sequence[Card], list[Problem]]:
    """Returns those of the GPUs that answer, and what could not be done."""
    if not any(values.values()):
        return [], []
    hardware = survey(_SURVEY_SECONDS)
    cards, silent = driver.read_all(hardware)
    cards = [card for card in cards if card.uuid in values]
    problems = [problem for card in cards for problem in _bring_each(card, values[card.uuid])]
    # A GPU that does not answer needs a reset or a new driver, and then keeps nothing but its ECC mode.
    answering = {gpu.uuid for gpu in hardware.devices if gpu.mig.enabled is not None}
    for uuid, entry in store.load().items():
        left = values.get(uuid, {}) if entry.address in silent else {}
        if (left and uuid in answering) or (ECC in left and left[ECC] != entry.wanted.get(ECC)):
            problems.append(_unreachable(f"GPU {entry.address} does not get its earlier settings back"))
    return cards, problems


def _bring_each(card: Card, values: Values) -> list[Problem]:
    """One setting that fails does not cost the others."""
    problems: list[Problem] = []
    for name, value in values.items():
        try:
            card = driver.bring(card, {name: value})
        except Failure as failure:  # noqa: PERF203
            problems += failure.problems
    return problems


def _unreachable(consequence: str) -> Problem:
    remedy = "See what `nvidia-smi` and `python3 -c 'import pynvml; pynvml.nvmlInit()'` say, mend that, and run again."
    return Problem("gpu_setting_failed", f"NVML does not answer, so {consequence}.", remedy)


def _diff(target: Target) -> dict[str, str]:
    card, changes = target.card, target.changes
    return {
        "before_header": card.title,
        "after_header": card.title,
        "before": "".join(f"{name}: {card.values[name]}\n" for name in changes),
        "after": "".join(f"{name}: {value}\n" for name, value in changes.items()),
    }

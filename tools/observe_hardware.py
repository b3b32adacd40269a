"""Prints, as JSON, what each source says about this machine's GPUs. check_hardware.py runs it."""

from __future__ import annotations

import ctypes
import json
import os
import shutil
import sys
import time
import uuid
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from ansible_collections.gpufleet.htcondor.plugins.module_utils._burn_in.burn_in import burn_in
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu import isolation, kernel, nvml, pci, smi
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.answer import Answer
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.model import NVIDIA, Device
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.survey import survey
from ansible_collections.gpufleet.htcondor.plugins.module_utils._mig.driver import Driver
from ansible_collections.gpufleet.htcondor.plugins.module_utils._selftest.runtimes import Runtime
from ansible_collections.gpufleet.htcondor.plugins.module_utils._selftest.trials import run_trials
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure

TIMEOUT = 60
BURN_IN_SECONDS = float(os.environ.get("BURN_IN_SECONDS", "5"))


def main() -> None:
    cards = [card for card in pci.scan().gpus if card.kernel_driver == NVIDIA]
    addresses = [card.pci_address or "" for card in cards]
    program = shutil.which("nvidia-smi")
    answers = {
        "pynvml": nvml.probe(addresses, deadline(), nvlink=True),
        "nvidia-smi": smi.probe(program, addresses, deadline()) if program else Answer(),
    }
    gpus = answers["pynvml"].devices or answers["nvidia-smi"].devices
    observed: dict[str, Any] = {source: as_facts(answer) for source, answer in answers.items()}
    observed["without driver"] = {
        "version": kernel.loaded_driver().loaded_version,
        "library_version": nvml.library_only(deadline()).library_version,
        "devices": {card.pci_address: without_driver(card) for card in cards},
    }
    observed["behaviour"] = behaviour(sorted(gpus, key=lambda gpu: gpu.pci_address or "")) if gpus else {}
    observed["mig"] = mig_profiles()
    observed["selftest"] = selftest()
    observed["burn-in"] = burn_in_each() if "--burn-in" in sys.argv else {}
    json.dump(observed, sys.stdout)


def deadline() -> float:
    return time.monotonic() + TIMEOUT


def in_child(work: Callable[[], object]) -> Any:
    result = isolation.run(lambda emit: emit(work()), deadline())
    return result.fault.detail if result.fault else result.messages[0]


def as_facts(answer: Answer) -> dict[str, Any]:
    devices = {device.pci_address: asdict(device) for device in answer.devices}
    return {"version": answer.version, "cuda_version": answer.cuda_version, "devices": devices, "fault": answer.fault}


def without_driver(card: Device) -> dict[str, Any]:
    """What the probe falls back on when NVML is silent."""
    remembered = in_child(lambda: asdict(kernel.remembered_identity(card.pci_address or "")))
    identity = {key: remembered[key] for key in ("uuid", "minor", "name")} if isinstance(remembered, dict) else {}
    return {**identity, "architecture": card.architecture, "pci_id": card.pci_id}


def mig_profiles() -> dict[str, Any] | str:
    """What each GPU offers, or why that cannot be read. Changes nothing."""
    try:
        cards = Driver(TIMEOUT).cards(survey(TIMEOUT))
    except Failure as failure:
        return failure.problems[0].message
    return {card.setup.pci_address: {one.name: asdict(one) for one in card.profiles} for card in cards}


def selftest() -> dict[str, str | None]:
    """As the caller, whose environment may be what finds the driver."""
    trials = run_trials(survey(TIMEOUT).usable_ids(), Runtime(None, TIMEOUT, os.environ), [], lambda _gpu: True)
    return {gpu: str(bare.problem) if bare.problem else None for gpu, (bare,) in trials.items()}


def burn_in_each() -> dict[str, str | None]:
    """It takes most of a card's memory, so one that is in use is left out."""
    free = [str(device.uuid) for device in survey(TIMEOUT).devices if device.usable_ids() and not device.processes]
    return {
        uuid: str(problem) if problem else None
        for uuid in free
        for problem in [burn_in(uuid, BURN_IN_SECONDS, None, os.environ)]
    }


def behaviour(gpus: list[Device]) -> dict[str, Any]:
    """The rules that the emulator takes for granted."""
    first = gpus[0].uuid or ""
    settings = {"an index": "0", "a UUID": first, "a short UUID": first[:12], "10000": "10000", "empty": ""}
    settings |= {"an invalid entry after a valid one": "0,10000,1", "a repeated entry": "0,0"}
    # MIG ids differ between the machine and its emulated twin, so GPUs are named by position.
    names = {(gpu.uuid or "")[4:]: f"GPU {position}" for position, gpu in enumerate(gpus)}
    for position, gpu in enumerate(gpus):
        for number, instance in enumerate(gpu.mig.instances):
            names[(instance.uuid or "")[4:]] = f"GPU {position} instance {number}"
            settings["a MIG UUID"] = instance.uuid or ""
    rules = {
        f"CUDA_VISIBLE_DEVICES is {label}": in_child(partial(visible_to_cuda, value, names))
        for label, value in settings.items()
    }
    return {**rules, "NVML names its version before it initializes": in_child(names_version_early)}


def visible_to_cuda(setting: str, names: dict[str, str]) -> object:
    os.environ.update(CUDA_VISIBLE_DEVICES=setting, CUDA_DEVICE_ORDER="PCI_BUS_ID")
    cuda, count, raw = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), ctypes.create_string_buffer(16)
    status = cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count))
    if status:
        return f"error {status}"
    return [
        cuda.cuDeviceGetUuid_v2(raw, ordinal) or names.get(str(uuid.UUID(bytes=raw.raw)))
        for ordinal in range(count.value)
    ]


def names_version_early() -> bool:
    return not ctypes.CDLL("libnvidia-ml.so.1").nvmlSystemGetNVMLVersion(ctypes.create_string_buffer(80), 80)


if __name__ == "__main__":
    main()

"""Reads and changes one GPU's settings through pynvml. Only driver.py's child processes run this."""

from __future__ import annotations

import dataclasses
from typing import Any

from . import model
from .model import CLOCKS, COMPUTE, ECC, OFF, ON, PERSISTENCE, POWER, UNKNOWN, Card, PowerRange

# Numbers from nvml.h.
_NOT_SUPPORTED, _FUNCTION_NOT_FOUND = 3, 13
_GRAPHICS_CLOCK = 0
_SWITCH = (OFF, ON)
_COMPUTE_MODES = (model.DEFAULT, "exclusive_thread", model.PROHIBITED, model.EXCLUSIVE)
# The compute capability from which clocks can be locked.
_VOLTA = 7


class NvmlCard:
    """Raises NVMLError."""

    def __init__(self, nvml: Any, card: Card) -> None:
        self._nvml, self._card = nvml, card
        self._handle = nvml.nvmlDeviceGetHandleByPciBusId(card.address.encode())

    def read(self) -> Card:
        persistence, compute, ecc = map(self._optional, ("PersistenceMode", "ComputeMode", "EccMode"))
        power_range, clock_range = self._power_range(), self._clock_range()
        values = {
            PERSISTENCE: None if persistence is None else _SWITCH[persistence],
            POWER: model.watts(self._nvml.nvmlDeviceGetPowerManagementLimit(self._handle)) if power_range else None,
            CLOCKS: UNKNOWN if clock_range else None,
            COMPUTE: None if compute is None else _COMPUTE_MODES[compute],
            ECC: _SWITCH[ecc[1]] if ecc else None,
        }
        return dataclasses.replace(
            self._card,
            values={name: value for name, value in values.items() if value},
            ecc_in_effect=_SWITCH[ecc[0]] if ecc else None,
            power_range=power_range,
            clock_range=clock_range,
        )

    def set(self, setting: str, value: str) -> None:
        nvml, handle = self._nvml, self._handle
        if setting == PERSISTENCE:
            nvml.nvmlDeviceSetPersistenceMode(handle, _SWITCH.index(value))
        elif setting == POWER:
            nvml.nvmlDeviceSetPowerManagementLimit(handle, model.milliwatts_in(value))
        elif setting == COMPUTE:
            nvml.nvmlDeviceSetComputeMode(handle, _COMPUTE_MODES.index(value))
        elif setting == ECC:
            nvml.nvmlDeviceSetEccMode(handle, _SWITCH.index(value))
        elif value == OFF:
            # A GPU that cannot lock its clocks has none locked.
            self._optional("GpuLockedClocks", verb="Reset")
        else:
            nvml.nvmlDeviceSetGpuLockedClocks(handle, *model.megahertz_in(value))

    def _power_range(self) -> PowerRange | None:
        limits = self._optional("PowerManagementLimitConstraints")
        default = self._optional("PowerManagementDefaultLimit")
        return PowerRange(limits[0], limits[1], default) if limits and default else None

    def _clock_range(self) -> tuple[int, ...]:
        if (self._optional("CudaComputeCapability") or [0])[0] < _VOLTA:
            return ()
        clocks = [
            clock
            for memory_clock in self._optional("SupportedMemoryClocks") or ()
            for clock in self._optional("SupportedGraphicsClocks", memory_clock) or ()
        ]
        if clocks:
            return min(clocks), max(clocks)
        highest = self._optional("MaxClockInfo", _GRAPHICS_CLOCK)
        return (0, highest) if highest else ()

    def _optional(self, subject: str, *arguments: int, verb: str = "Get") -> Any:
        try:
            return getattr(self._nvml, f"nvmlDevice{verb}{subject}")(self._handle, *arguments)
        except self._nvml.NVMLError as error:
            if error.value not in (_NOT_SUPPORTED, _FUNCTION_NOT_FOUND):
                raise
            return None

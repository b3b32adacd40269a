"""Reads one GPU through pynvml. A query that fails costs its field, unless it shows that the GPU is gone."""

from __future__ import annotations

from typing import Any

from . import recovery, text
from .model import Device, Ecc, Mig, MigInstance, Nvlink, Pcie, RemappedRows, RetiredPages
from .nvml_fabric import fabric_state

# Numbers from nvml.h: an old binding lacks the names of the newer ones.
_GPU_IS_LOST, _RESET_REQUIRED = 15, 16
_CORRECTED, _UNCORRECTED = 0, 1
_SINCE_DRIVER_LOAD, _LIFETIME = 0, 1
_SINGLE_BIT, _DOUBLE_BIT = 0, 1
_DIE_SENSOR = 0
_RECOVERY_ACTION = 230
_MAX_NVLINKS = 36
_ARCHITECTURES = dict(
    enumerate(["kepler", "maxwell", "pascal", "volta", "turing", "ampere", "ada", "hopper", "blackwell"], start=2)
)
_COMPUTE_MODES = dict(enumerate(("default", "exclusive_thread", "prohibited", "exclusive_process")))


class DeviceReader:
    """Raises NVMLError if the GPU, given by PCI address or index, does not answer."""

    def __init__(self, nvml: Any, target: str | int) -> None:
        self._nvml = nvml
        if isinstance(target, str):
            self._handle = nvml.nvmlDeviceGetHandleByPciBusId(target.encode())
            self._address: str | None = target
        else:
            self._handle = nvml.nvmlDeviceGetHandleByIndex(target)
            self._address = text.pci_address(text.clean(nvml.nvmlDeviceGetPciInfo(self._handle).busId))

    def read(self, *, nvlink: bool) -> Device:
        uuid = text.uuid(text.clean(self._nvml.nvmlDeviceGetUUID(self._handle)))
        capability = self._get("CudaComputeCapability")
        milliwatts = self._get("EnforcedPowerLimit")
        return Device(
            uuid=uuid,
            name=text.clean(self._get("Name")),
            pci_address=self._address,
            index=self._get("Index"),
            minor=self._get("MinorNumber"),
            memory_mib=_mebibytes(self._get("MemoryInfo")),
            compute_capability=f"{capability[0]}.{capability[1]}" if capability else None,
            mig=self._mig(),
            architecture=_ARCHITECTURES.get(self._get("Architecture")),
            serial=text.clean(self._get("Serial")),
            vbios=text.clean(self._get("VbiosVersion")),
            pcie=Pcie(
                generation=self._get("CurrPcieLinkGeneration"),
                max_generation=self._get("MaxPcieLinkGeneration"),
                width=self._get("CurrPcieLinkWidth"),
                max_width=self._get("MaxPcieLinkWidth"),
            ),
            ecc=self._ecc(),
            retired_pages=self._retired_pages(),
            remapped_rows=self._remapped_rows(),
            temperature_c=self._temperature(),
            power_limit_w=milliwatts // 1000 if milliwatts else None,
            persistence_mode=_flag(self._get("PersistenceMode")),
            compute_mode=_COMPUTE_MODES.get(self._get("ComputeMode")),
            nvlink=self._nvlink() if nvlink else Nvlink(),
            fabric_state=fabric_state(self._get),
            recovery_action=self._recovery_action(),
            processes=self._processes(),
        )

    def _get(self, query: str, *arguments: object, handle: Any = None) -> Any:
        function = getattr(self._nvml, f"nvmlDeviceGet{query}", None)
        try:
            return function(handle or self._handle, *arguments) if function else None
        except UnicodeDecodeError as error:
            return error.object
        except self._nvml.NVMLError as error:
            if error.value in {_GPU_IS_LOST, _RESET_REQUIRED}:
                raise
            return None
        except (TypeError, ValueError):  # this release of the binding has another signature
            return None

    def _mig(self) -> Mig:
        current, pending = self._get("MigMode") or (0, 0)
        slots = range(self._get("MaxMigDeviceCount") or 0) if current else ()
        handles = filter(None, (self._get("MigDeviceHandleByIndex", slot) for slot in slots))
        return Mig(bool(current), [self._mig_instance(handle) for handle in handles], current != pending)

    def _mig_instance(self, handle: Any) -> MigInstance:
        return MigInstance(
            uuid=text.uuid(text.clean(self._get("UUID", handle=handle))),
            profile=text.first_match(r" MIG (\S+)$", text.clean(self._get("Name", handle=handle))),
            memory_mib=_mebibytes(self._get("MemoryInfo", handle=handle)),
            gpu_instance_id=self._get("GpuInstanceId", handle=handle),
            compute_instance_id=self._get("ComputeInstanceId", handle=handle),
        )

    def _ecc(self) -> Ecc:
        mode = self._get("EccMode")
        return Ecc(
            enabled=bool(mode[0]) if mode else None,
            corrected=self._get("TotalEccErrors", _CORRECTED, _SINCE_DRIVER_LOAD),
            uncorrected=self._get("TotalEccErrors", _UNCORRECTED, _SINCE_DRIVER_LOAD),
            corrected_lifetime=self._get("TotalEccErrors", _CORRECTED, _LIFETIME),
            uncorrected_lifetime=self._get("TotalEccErrors", _UNCORRECTED, _LIFETIME),
        )

    def _retired_pages(self) -> RetiredPages:
        pages = (self._get("RetiredPages", cause) for cause in (_SINGLE_BIT, _DOUBLE_BIT))
        single_bit, double_bit = (None if addresses is None else len(list(addresses)) for addresses in pages)
        return RetiredPages(single_bit, double_bit, _flag(self._get("RetiredPagesPendingStatus")))

    def _remapped_rows(self) -> RemappedRows:
        correctable, uncorrectable, pending, failed = self._get("RemappedRows") or (None,) * 4
        return RemappedRows(correctable, uncorrectable, _flag(pending), _flag(failed))

    def _nvlink(self) -> Nvlink:
        states = [self._get("NvLinkState", link) for link in range(_MAX_NVLINKS)]
        known = [state for state in states if state is not None]
        return Nvlink(len(known), sum(map(bool, known))) if known else Nvlink()

    def _recovery_action(self) -> str | None:
        values = self._get("FieldValues", [_RECOVERY_ACTION])
        return recovery.from_number(values[0].value.uiVal) if values and not values[0].nvmlReturn else None

    def _processes(self) -> list[int] | None:
        running = self._get("ComputeRunningProcesses")
        return None if running is None else sorted({process.pid for process in running})

    def _temperature(self) -> int | None:
        """The second query is deprecated, and older drivers and bindings lack the first."""
        readings = (self._get(query, _DIE_SENSOR) for query in ("TemperatureV", "Temperature"))
        return next((celsius for celsius in readings if celsius is not None), None)


def _mebibytes(memory: Any) -> int | None:
    return (memory.total >> 20 or None) if memory else None


def _flag(value: int | None) -> bool | None:
    return None if value is None else bool(value)

"""The GPU facts. Field names are the public keys, and None means unknown."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._system.errors import Problem

NVIDIA = "nvidia"


@dataclass
class Driver:
    version: str | None = None
    cuda_version: str | None = None
    loaded_version: str | None = None
    on_disk_version: str | None = None
    library_version: str | None = None
    flavour: str | None = None
    reboot_pending: bool | None = None


@dataclass
class Cuda:
    initializes: bool | None = None
    error: str | None = None


@dataclass
class MigInstance:
    uuid: str | None = None
    profile: str | None = None
    memory_mib: int | None = None
    gpu_instance_id: int | None = None
    compute_instance_id: int | None = None


@dataclass
class Mig:
    enabled: bool | None = None
    instances: list[MigInstance] = field(default_factory=list)
    change_pending: bool | None = None


@dataclass
class Pcie:
    generation: int | None = None
    max_generation: int | None = None
    width: int | None = None
    max_width: int | None = None


@dataclass
class Ecc:
    enabled: bool | None = None
    corrected: int | None = None
    uncorrected: int | None = None
    corrected_lifetime: int | None = None
    uncorrected_lifetime: int | None = None


@dataclass
class RetiredPages:
    single_bit: int | None = None
    double_bit: int | None = None
    pending: bool | None = None


@dataclass
class RemappedRows:
    correctable: int | None = None
    uncorrectable: int | None = None
    pending: bool | None = None
    failed: bool | None = None


@dataclass
class Nvlink:
    links: int | None = None
    active: int | None = None


@dataclass
class XidError:
    code: int
    count: int
    seconds_ago: int
    # What NVIDIA says to do about the card, if anything.
    action: str | None = None


@dataclass
class Device:
    uuid: str | None = None
    name: str | None = None
    vendor: str = NVIDIA
    pci_address: str | None = None
    index: int | None = None
    minor: int | None = None
    memory_mib: int | None = None
    compute_capability: str | None = None
    healthy: bool | None = None
    mig: Mig = field(default_factory=Mig)
    architecture: str | None = None
    serial: str | None = None
    vbios: str | None = None
    pci_id: str | None = None
    kernel_driver: str | None = None
    numa_node: int | None = None
    pcie: Pcie = field(default_factory=Pcie)
    ecc: Ecc = field(default_factory=Ecc)
    retired_pages: RetiredPages = field(default_factory=RetiredPages)
    remapped_rows: RemappedRows = field(default_factory=RemappedRows)
    temperature_c: int | None = None
    power_limit_w: int | None = None
    persistence_mode: bool | None = None
    compute_mode: str | None = None
    nvlink: Nvlink = field(default_factory=Nvlink)
    fabric_state: str | None = None
    xid_errors: list[XidError] | None = None
    recovery_action: str | None = None
    processes: list[int] | None = None

    @property
    def is_managed(self) -> bool:
        """Cards of other vendors are only listed."""
        return self.vendor == NVIDIA

    def usable_ids(self) -> list[str]:
        if not self.is_managed or not self.healthy:
            return []
        uuids = [instance.uuid for instance in self.mig.instances] if self.mig.enabled else [self.uuid]
        return [uuid for uuid in uuids if uuid]


@dataclass
class GpuReport:
    status: str = "none"
    source: str = "pci"
    driver: Driver = field(default_factory=Driver)
    devices: list[Device] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    cuda: Cuda = field(default_factory=Cuda)
    nvswitches: int | None = None
    secure_boot: bool | None = None

    def managed_devices(self) -> list[Device]:
        return [device for device in self.devices if device.is_managed]

    def usable_ids(self) -> list[str]:
        """UUIDs of healthy NVIDIA GPUs, or of their MIG instances where MIG is on."""
        return [uuid for device in self.devices for uuid in device.usable_ids()]

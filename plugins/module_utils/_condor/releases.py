"""Which HTCondor releases have which GPU features and fixes."""

from __future__ import annotations

from dataclasses import dataclass

from .version import Version


@dataclass(frozen=True)
class Capability:
    """`first_in` has one release for each series that got it. Every release after the last of them has it too.

    `lost_in` marks a regression: the releases before that one had it.
    """

    name: str
    first_in: tuple[Version, ...]
    lost_in: Version | None = None

    @property
    def releases(self) -> str:
        return ", ".join(map(str, self.first_in))


def _capability(name: str, first_in: str, lost_in: Version | None = None) -> Capability:
    return Capability(name, tuple(Version(*map(int, text.split("."))) for text in first_in.split()), lost_in)


# The names are public: startd_info returns them.
NVIDIA_VISIBLE_DEVICES = _capability("nvidia_visible_devices", "23.0.4 23.4.0")
DETECTS_GPUS = _capability("detects_gpus", "23.5.2")
HIDES_DEVICES_CGROUP_V1 = _capability("hides_devices_cgroup_v1", "23.5.2")
HIDES_DEVICES_CGROUP_V2 = _capability("hides_devices_cgroup_v2", "23.9.6")
SHARES_GPUS = _capability("shares_gpus", "24.0.1", lost_in=Version(23, 8, 1))
DOCKER_DEVICES_BY_UUID = _capability("docker_devices_by_uuid", "23.10.1")
DISCOVERS_AMD = _capability("discovers_amd", "24.0.1")
ADVERTISES_DRIVER = _capability("advertises_driver", "24.5.1")
FULL_UUIDS_IN_JOBS = _capability("full_uuids_in_jobs", "24.0.14 24.12.14 25.0.3 25.3.1")
BACKFILL_KEEPS_GPUS = _capability("backfill_keeps_gpus", "24.12.18 25.0.8 25.7.2")
MIG_NAMES_IN_JOBS = _capability("mig_names_in_jobs", "24.0.19 24.12.19 25.0.9 25.8.2")
SSH_COMMAND_IN_CONTAINER = _capability("ssh_command_in_container", "24.0.20 24.12.20 25.0.10 25.10.1")
RUNS_LOCAL_DOCKER_IMAGES = _capability("runs_local_docker_images", "24.12.14 25.0.3 25.3.1", lost_in=Version(24, 7, 3))
UNITS_IN_SLOT_TYPES = _capability("units_in_slot_types", "25.4.0")

CAPABILITIES = tuple(value for value in list(globals().values()) if isinstance(value, Capability))


def has(version: Version, capability: Capability) -> bool:
    """Fixes land separately in each series: 24.0.14 has one that 24.11.2 lacks."""
    if capability.lost_in and version < capability.lost_in:
        return True
    in_series = [first for first in capability.first_in if first[:2] == version[:2]]
    return version >= max(in_series or capability.first_in)

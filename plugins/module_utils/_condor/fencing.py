"""What the starter needs to keep a job away from other jobs' GPUs, and where it cannot.

It puts "GPU-" before the DeviceUuid of each of the slot's GPUs, and closes the device files of all other cards. If one
of these names is no card's, it closes none. Newer releases also put the same names into CUDA_VISIBLE_DEVICES.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any

from .._system.errors import Problem
from . import releases
from .gpu_ids import device_properties
from .startd import Startd
from .version import parse_version

_UUID, _CARD, _SLICE = "DeviceUuid", "GPU-", "MIG-"
_ONLY_IN_CGROUP_V2 = "/sys/fs/cgroup/cgroup.controllers"


def with_bare_uuids(inventory: Mapping[str, Any]) -> dict[str, object]:
    """Once one card is in MIG mode, discovery asks NVML for the others too, and leaves NVML's prefix on their UUIDs."""

    def bare(name: str, value: object) -> object:
        if isinstance(value, Mapping):
            return with_bare_uuids(value)
        return value.removeprefix(_CARD) if name.endswith(_UUID) and isinstance(value, str) else value

    return {name: bare(name, value) for name, value in inventory.items()}


def fencing_problems(startd: Startd) -> Iterator[Problem]:
    properties, version = startd.properties, parse_version(startd.machine.text("CondorVersion"))
    uuids = [device_properties(gpu_id, properties).text(_UUID) or "" for gpu_id in startd.advertised_gpus]
    if len(uuids) < 2:
        return
    hiding = (
        releases.HIDES_DEVICES_CGROUP_V2 if os.path.exists(_ONLY_IN_CGROUP_V2) else releases.HIDES_DEVICES_CGROUP_V1
    )
    if any(uuid.startswith(_CARD) for uuid in uuids):
        yield Problem(
            "whole_gpus_unfenced",
            "The startd took its inventory with a card in MIG mode, and the starter does not know the whole GPUs by "
            "those names. Their jobs can use other jobs' GPUs, and on newer releases CUDA does not find their own.",
            "Run the site playbook with maintenance_restart=true. It waits for the node's jobs.",
        )
    if version and not releases.has(version, hiding):
        yield Problem(
            "release_hides_no_gpus",
            f"HTCondor {version} does not confine jobs here, so a job outside Docker can use another job's GPU.",
            f"Upgrade HTCondor to {hiding.releases} or later.",
        )
    elif any(uuid.startswith(_SLICE) for uuid in uuids):
        yield Problem(
            "mig_slices_unfenced",
            "HTCondor does not confine a job to its MIG slice. Outside Docker, such a job can use another job's "
            "slice or GPU by changing CUDA_VISIBLE_DEVICES.",
            "None needed if the users trust each other. Otherwise admit only Docker jobs to the slices.",
        )

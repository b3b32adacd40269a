"""Reads a GPU's state in the NVLink fabric.

The structures are declared here, because pynvml's cannot be trusted. Up to 13.580 its first one is 64 bytes too long,
and in 12.550 and 12.560 so is its second. The state then reads as "no fabric", with no error.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable

STATES = {1: "not_started", 2: "in_progress", 3: "completed"}
_FIELDS = (
    ("clusterUuid", ctypes.c_ubyte * 16),
    ("status", ctypes.c_uint),
    ("cliqueId", ctypes.c_uint),
    ("state", ctypes.c_ubyte),
)


class FabricInfo(ctypes.Structure):
    """nvmlGpuFabricInfo_t: deprecated, but all that drivers and bindings before 550 have."""

    _fields_ = _FIELDS


class FabricInfoV2(ctypes.Structure):
    """nvmlGpuFabricInfo_v2_t: the one version that every driver with nvmlDeviceGetGpuFabricInfoV takes."""

    _fields_ = (("version", ctypes.c_uint), *_FIELDS, ("healthMask", ctypes.c_uint))


VERSION_2 = 2 << 24 | ctypes.sizeof(FabricInfoV2)


def fabric_state(get: Callable[[str, object], object]) -> str | None:
    """`get` makes one query about the GPU, and returns None if it fails."""
    for query, info in (("GpuFabricInfoV", FabricInfoV2(VERSION_2)), ("GpuFabricInfo", FabricInfo())):
        if get(query, ctypes.byref(info)) is not None:
            state = STATES.get(info.state)
            return "failed" if state == "completed" and info.status else state
    return None

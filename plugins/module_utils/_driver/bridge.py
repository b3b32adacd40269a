"""The NVSwitches of HGX B200, B300 and later boards. They are not on the PCI bus, but behind a ConnectX bridge."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from .._gpu import text
from .._gpu.model import GpuReport
from .._system.errors import Failure, Problem
from .._system.files import read_text, write_atomically
from .._system.process import run_system
from .setup import HEADER

# The fabric manager starts the subnet manager, and finds the bridge's port with ibstat.
PACKAGES = ("nvlsm", "infiniband-diags")
# Nothing loads ib_umad by itself, and the fabric manager does not start without it.
MODULES = ("mlx5_ib", "ib_umad")
AT_BOOT = Path("/etc/modules-load.d/gpufleet-nvlink.conf")
_AT_BOOT_TEXT = HEADER + "".join(f"{name}\n" for name in MODULES)
_MELLANOX = "0x15b3"
# In the vital product data. The bridge has the same PCI id as a network adapter.
_MARK = "SW_MNG"


@dataclass(frozen=True)
class Bridge:
    lacks_packages: list[str]
    # By kernel.
    lacks_modules: dict[str, list[str]]
    loads_at_boot: bool


def is_present(hardware: GpuReport, root: str = "") -> bool:
    """An adapter's firmware is slow to give its product data, so none is asked beside older GPUs."""
    if not any(gpu.architecture in ("blackwell", None) for gpu in hardware.managed_devices()):
        return False
    return any(map(_manages_switches, Path(f"{root}/sys/bus/pci/devices").glob("*")))


def _manages_switches(function: Path) -> bool:
    is_ours = (function / "driver").resolve().name != "vfio-pci" and not (function / "physfn").is_symlink()
    return text.read(f"{function}/vendor") == _MELLANOX and is_ours and _MARK in _product_data(function)


def _product_data(function: Path) -> str:
    try:
        return (function / "vpd").read_bytes().decode(errors="replace")
    except OSError:
        return ""


def observe(installed: Collection[str], releases: Iterable[str]) -> Bridge:
    return Bridge(
        lacks_packages=[name for name in PACKAGES if name not in installed],
        lacks_modules={
            release: [name for name in MODULES if not run_system("modinfo", "-k", release, "-n", name).ok]
            for release in releases
        },
        loads_at_boot=loads_at_boot(),
    )


def loads_at_boot() -> bool:
    return read_text(AT_BOOT) == _AT_BOOT_TEXT


def load_modules() -> None:
    """Now, and at each boot before any service starts."""
    outcome = run_system("modprobe", "--all", *MODULES)
    if not outcome.ok:
        message = f"The fabric manager needs {' and '.join(MODULES)}, and modprobe {outcome.describe()}."
        remedy = "See `dmesg`. If the node has DOCA or MLNX_OFED, build its modules for the running kernel."
        raise Failure(Problem("fabric_module_missing", message, remedy))
    if not loads_at_boot():
        write_atomically(AT_BOOT, _AT_BOOT_TEXT)

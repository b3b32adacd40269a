"""Imitates the kernel's part of the driver: which modules are loaded, and what the emulator shows as a result."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

HOME = Path("/run/lab-kernel")
IN_USE = HOME / "in-use"  # made by a test: no module can be unloaded

_DESCRIPTION = Path("/etc/lab/hardware.json")
_SYSTEM_NOT_READY, _FABRIC_IN_PROGRESS = 802, 2
_DEFAULT_PARAMETERS = {
    "ModifyDeviceFiles": "1",
    "DeviceFileUID": "0",
    "DeviceFileGID": "0",
    "DeviceFileMode": "438",
    "EnableMSI": "1",
    "EnablePCIeGen3": "0",
    "EnableStreamMemOPs": "0",
    "RmProfilingAdminOnly": "1",
    "PreserveVideoMemoryAllocations": "0",
    "EnableResizableBar": "0",
    "EnableGpuFirmware": "18",
    "OpenRmEnableUnsupportedGpus": "1",
    "RegistryDwords": '""',
    "TemporaryFilePath": '""',
    "ExcludedGpus": '""',
}
# The driver prints a parameter under its registry key, which is not always its name.
_REGISTRY_KEYS = {"RestrictProfilingToAdminUsers": "RmProfilingAdminOnly"}


class RefusalError(Exception):
    """In kmod's words."""


@dataclass
class Kernel:
    modules: list[str] = field(default_factory=list)
    version: str | None = None
    flavour: str = "proprietary"
    flaw: str = ""
    parameters: dict[str, str] = field(default_factory=dict)
    device_files: bool = False
    uvm_files: bool = False
    fabric: bool = False

    def load(self, name: str) -> None:
        if name in self.modules:
            return
        if name == "nvidia":
            self._load_driver()
        elif name != "nouveau":
            _modinfo(name)
            if name.startswith("nvidia"):
                self.load("nvidia")
        self.modules.append(name)

    def unload(self, name: str) -> None:
        if name not in self.modules:
            return
        if IN_USE.exists() or self.holders(name) or (name.startswith("nvidia") and _has_users(name)):
            raise RefusalError(f"FATAL: Module {name} is in use.")
        self.modules.remove(name)
        if name == "nvidia":
            self.version, self.device_files, self.fabric = None, False, False
        elif name == "nvidia_uvm":
            self.uvm_files = False

    def holders(self, name: str) -> list[str]:
        return [other for other in self.modules if other.startswith(f"{name}_")]

    def _load_driver(self) -> None:
        info = _modinfo("nvidia")
        if "nouveau" in self.modules or not hardware()["gpus"]:
            raise RefusalError("ERROR: could not insert 'nvidia': No such device")
        self.version, self.flaw = info["version"], info.get("flaw", "")
        self.flavour = "proprietary" if info["license"] == "NVIDIA" else "open"
        self.parameters = dict(_DEFAULT_PARAMETERS)
        for name, value in re.findall(r"NVreg_(\w+)=(\S+)", " ".join(settings("options", "nvidia"))):
            key, text = _REGISTRY_KEYS.get(name, name), value.strip('"')
            number = re.fullmatch(r"(0x[0-9a-fA-F]+)|(0[0-7]*)|[1-9][0-9]*", text)
            base = 10 if not number else 16 if number[1] else 8 if number[2] else 10
            self.parameters[key] = str(int(text, base)) if number else f'"{text}"'


def hardware() -> dict[str, Any]:
    return dict(json.loads(_DESCRIPTION.read_text()))


def settings(verb: str, module: str) -> list[str]:
    """The lines of modprobe.d that say this of that module."""
    files = sorted(filter(Path.is_file, Path("/etc/modprobe.d").glob("*.conf")))
    lines = [line for file in files for line in file.read_text().splitlines()]
    return [line for line in lines if line.split()[:2] == [verb, module]]


def current() -> Kernel:
    state = HOME / "state.json"
    return Kernel(**json.loads(state.read_text())) if state.exists() else Kernel()


@contextlib.contextmanager
def changing(force: bool = False) -> Iterator[Kernel]:
    """What was done before a refusal stays done."""
    HOME.mkdir(exist_ok=True)
    with (HOME / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        kernel = current()
        try:
            yield kernel
        finally:
            if force or kernel != current():
                _show(kernel)
                (HOME / "state.new").write_text(json.dumps(asdict(kernel)))
                (HOME / "state.new").replace(HOME / "state.json")


def _modinfo(name: str) -> dict[str, str]:
    """Debian's own packages rename the files, and lead modprobe to them."""
    for stem in ("nvidia", "nvidia_current", "nvidia_current_open"):
        command = ["/usr/sbin/modinfo", name.replace("nvidia", stem)]
        if lines := subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines():
            return {tag: text.strip() for tag, _colon, text in (line.partition(":") for line in lines)}
    raise RefusalError(f"FATAL: Module {name} not found in directory /lib/modules/{os.uname().release}")


def _has_users(name: str) -> bool:
    """Only CUDA opens the unified memory device."""
    signs = [b"/libcuda.so"] + ([b"/libnvidia-ml.so"] if name == "nvidia" else [])
    for maps in Path("/proc").glob("[0-9]*/maps"):
        with contextlib.suppress(OSError):
            mapped = maps.read_bytes()
            if any(sign in mapped for sign in signs):
                return True
    return False


def _describe(kernel: Kernel) -> dict[str, Any]:
    """The node's description, as this driver makes the hardware look."""
    node = hardware()
    node.pop("nouveau", None)
    node["driver"] = {"loaded": kernel.version, "flavour": kernel.flavour}
    gpus = node["gpus"] = [{**gpu, "count": 1} for gpu in node["gpus"] for _copy in range(gpu.get("count", 1))]
    unsupported = {"v100"} if kernel.flavour == "open" else {"b200"}
    if int((kernel.version or "0").split(".")[0]) > 580:
        unsupported.add("v100")
    no_fabric = bool({"nvswitch", "nvlink_bridge"} & set(node.get("other_devices", []))) and not kernel.fabric
    for gpu in gpus:
        if "nouveau" in kernel.modules and not kernel.version:
            gpu.setdefault("bound_to", "nouveau")
        if gpu["model"] in unsupported or (kernel.flaw == "not_initialized" and gpu is gpus[-1]):
            gpu.setdefault("fault", "not_initialized")
        if kernel.flaw == "wrong_result":
            gpu.setdefault("compute_fault", "wrong_result")
        if no_fabric and gpu["model"] in ("h100", "b200"):
            gpu["readings"] = {"fabric_state": _FABRIC_IN_PROGRESS, **gpu.get("readings", {})}
    if no_fabric and kernel.version:
        node["faults"] = [*node.get("faults", []), {"kind": "error", "library": "cuda", "code": _SYSTEM_NOT_READY}]
    return node


def _show(kernel: Kernel) -> None:
    (HOME / "hardware.json").write_text(json.dumps(_describe(kernel)))
    subprocess.run([sys.executable, "/opt/lab/hardware.py", HOME / "hardware.json"], check=True)
    for path in Path("/dev").glob("nvidia*"):
        if path.is_char_device() and not (kernel.uvm_files if "uvm" in path.name else kernel.device_files):
            path.unlink()
    if kernel.version:
        lines = [f"{key}: {value}\n" for key, value in kernel.parameters.items()]
        Path("/proc/driver/nvidia/params").write_text("".join(lines))
    _list_modules(kernel)


def _list_modules(kernel: Kernel) -> None:
    """The counts leave out processes, which come and go unseen."""
    shutil.rmtree("/sys/module", ignore_errors=True)
    lines = []
    for name in reversed(kernel.modules):
        folder, holders = Path("/sys/module", name), kernel.holders(name)
        (folder / "holders").mkdir(parents=True)
        (folder / "initstate").write_text("live\n")
        (folder / "refcnt").write_text(f"{len(holders)}\n")
        if name.startswith("nvidia"):
            (folder / "version").write_text(f"{kernel.version}\n")
        for holder in holders:
            (folder / "holders" / holder).symlink_to(f"../../{holder}")
        used_by = "".join(f"{holder}," for holder in holders) or "-"
        lines.append(f"{name} 4096 {len(holders)} {used_by} Live 0x0000000000000000\n")
    (HOME / "modules").write_text("".join(lines))

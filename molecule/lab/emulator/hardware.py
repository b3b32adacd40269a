"""Gives a machine the emulated GPUs of a description: library state, device files, /proc and /sys."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import stat
import struct
from collections.abc import Mapping
from pathlib import Path

import kernel_module
import library_state
import mig_state
import settings_state
from catalog import CARD_FUNCTIONS, NVIDIA, OTHER_DEVICES, PRODUCT_DATA, THREE_D_CLASS, VGA_CLASS
from description import Node, parse

# A copy for mig_control.py and settings_control.py.
DESCRIPTION_IN_USE = "run/gpu-emulator/description.json"

_NVIDIA_MAJOR = 195
_UVM_MAJOR = 235  # the real one is allocated when the module loads
_CAPABILITY_MAJOR = 238  # likewise
_TRAILER = b"appended-state="
_LINK_SPEEDS = {3: "8.0", 4: "16.0", 5: "32.0"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("description", type=Path, help="a JSON file; see README.md")
    parser.add_argument("--root", type=Path, default=Path("/"), help="write under this directory")
    arguments = parser.parse_args()
    root = arguments.root.resolve()
    try:
        description = arguments.description.read_text()
        node = parse(json.loads(description))
        states = mig_state.load(node, root)
        library_state.render(node, states, root)  # refuses unknown readings before anything is written
    except (OSError, TypeError, ValueError) as error:
        parser.error(f"{arguments.description}: {error}")

    os.umask(0o022)
    write_pci(node, root / "sys/bus/pci")
    write_proc(node, root / "proc/driver/nvidia")
    write_device_files(node, root / "dev")
    kernel_module.install(node.driver, root)
    mig_state.forget_the_past(node, root)
    settings_state.forget_the_past(node, root)
    publish(node, states, root)
    (root / DESCRIPTION_IN_USE).write_text(description)


def publish(node: Node, states: Mapping[str, mig_state.State], root: Path) -> None:
    """Writes all that a change through NVML can alter."""
    state = library_state.render(node, states, root)
    write_mig_capabilities(node, states, root)
    write_state(state, root / "run/gpu-emulator")
    for name in ("libcuda.so.1", "libnvidia-ml.so.1"):
        for library in root.glob(f"usr/lib/*/{name}"):
            append_state(state, library.resolve())


def append_state(state: bytes, library: Path) -> None:
    """For containers, which see the library but not /run. state.c reads it back."""
    code = library.read_bytes() if library.exists() else b""
    if _TRAILER not in code:  # not the emulator's
        return
    if code[:-8].endswith(_TRAILER):
        code = code[: -8 - len(_TRAILER) - int(code[-8:])]
    new = library.with_name(f".{library.name}.new")
    new.write_bytes(b"%b%b%b%08d" % (code, state, _TRAILER, len(state)))
    new.replace(library)


def write_state(state: bytes, directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "state.new").write_bytes(state)
    (directory / "state.new").replace(directory / "state")


def write_pci(node: Node, pci: Path) -> None:
    shutil.rmtree(pci, ignore_errors=True)
    (pci / "devices").mkdir(parents=True)
    for gpu in node.gpus:
        if gpu.fault == "off_bus":
            continue
        driver = gpu.bound_to or ("nvidia" if node.driver.loaded else None)
        pci_class = VGA_CLASS if gpu.model.consumer else THREE_D_CLASS
        directory = _pci_function(pci, gpu.pci_address, NVIDIA, gpu.model.pci_device_id, pci_class, driver)
        speed = f"{_LINK_SPEEDS[gpu.model.pcie_generation]} GT/s PCIe"
        _write(directory, numa_node=gpu.numa_node, max_link_speed=speed, current_link_speed=speed)
        _write(directory, max_link_width=16, current_link_width=gpu.readings.get("pcie_width", 16))
        for function in gpu.functions:
            number, device, pci_class = CARD_FUNCTIONS[function]
            _pci_function(pci, f"{gpu.pci_address[:-1]}{number}", NVIDIA, device, pci_class, None)
    for position, name in enumerate(node.other_devices):
        for number, vendor_field in enumerate(PRODUCT_DATA.get(name, [""])):
            directory = _pci_function(pci, f"0000:{0xC0 + position:02x}:00.{number}", *OTHER_DEVICES[name])
            if vendor_field:
                (directory / "vpd").write_bytes(_vital_product_data(b"ConnectX-7", vendor_field.encode()))


def _vital_product_data(name: bytes, vendor_field: bytes) -> bytes:
    """As the PCI specification lays it out: a name, the read-only fields with their checksum, and an end tag."""
    fields = b"VA%c%bRV\x01" % (len(vendor_field), vendor_field)
    data = b"\x82%b%b\x90%b%b" % (struct.pack("<H", len(name)), name, struct.pack("<H", len(fields) + 1), fields)
    return data + bytes([-sum(data) % 256, 0x78])


def write_proc(node: Node, proc: Path) -> None:
    shutil.rmtree(proc, ignore_errors=True)
    version = node.driver.loaded
    if not version:
        return
    machine = os.uname().machine
    module = f"Open Kernel Module for {machine}" if node.driver.flavour == "open" else f"{machine} Kernel Module"
    _write(proc, version=f"NVRM version: NVIDIA UNIX {module}  {version}  Tue Apr  8 12:41:17 UTC 2025\nGCC version:")
    for gpu in node.driven_gpus():
        initialized = gpu.fault != "not_initialized"
        information = {
            "Model": gpu.name or gpu.model.name,
            "GPU UUID": gpu.uuid if initialized else "GPU-????????-????-????-????-????????????",
            "Video BIOS": gpu.model.vbios.lower() if initialized else "??.??.??.??.??",
            "Bus Type": "PCIe",
            "Bus Location": gpu.pci_address,
            "Device Minor": gpu.minor,
            "GPU Excluded": "No",
        }
        text = "\n".join(f"{key}: \t {value}" for key, value in information.items())
        _write(proc / "gpus" / gpu.pci_address, information=text)


def write_device_files(node: Node, dev: Path) -> None:
    """Under another root they are plain files, so that tests need no privilege and leave no devices behind."""
    wanted = {f"nvidia{gpu.minor}": (_NVIDIA_MAJOR, gpu.minor) for gpu in node.driven_gpus()}
    if node.driver.loaded:
        wanted.update({"nvidiactl": (_NVIDIA_MAJOR, 255), "nvidia-uvm": (_UVM_MAJOR, 0)})
        wanted["nvidia-uvm-tools"] = (_UVM_MAJOR, 1)
    dev.mkdir(parents=True, exist_ok=True)
    for path in dev.glob("nvidia*"):
        if path.name not in wanted and not path.is_dir():
            path.unlink()
    kind = stat.S_IFCHR if dev == Path("/dev") else stat.S_IFREG
    for name, numbers in wanted.items():
        if not (dev / name).exists():
            os.mknod(dev / name, kind, os.makedev(*numbers))
        (dev / name).chmod(0o666)


def write_mig_capabilities(node: Node, states: Mapping[str, mig_state.State], root: Path) -> None:
    """The files through which a container is given one MIG instance. The libraries do not check them."""
    minors = {}
    for gpu in node.driven_gpus():
        for instance in states[gpu.uuid].instances:
            number = instance.number(gpu.model)
            name, first = f"gpu{gpu.minor}/gi{number}", 3 + 135 * gpu.minor + 9 * number
            minors[name] = first
            minors.update({f"{name}/ci{compute}": first + 1 + compute for compute, _slices in instance.compute})
    dev, proc = root / "dev/nvidia-caps", root / "proc/driver/nvidia-caps"
    for folder in (dev, proc):
        shutil.rmtree(folder, ignore_errors=True)
    if not minors:
        return
    _write(proc, **{"mig-minors": "\n".join(f"{name}/access {minor}" for name, minor in minors.items())})
    dev.mkdir()
    kind = stat.S_IFCHR if root == Path("/") else stat.S_IFREG
    for minor in minors.values():
        os.mknod(dev / f"nvidia-cap{minor}", kind | 0o444, os.makedev(_CAPABILITY_MAJOR, minor))


def _pci_function(pci: Path, address: str, vendor: int, device: int, pci_class: int, driver: str | None) -> Path:
    directory = pci / "devices" / address
    _write(directory, vendor=f"{vendor:#06x}", device=f"{device:#06x}", numa_node=-1, **{"class": f"{pci_class:#08x}"})
    if driver:
        (pci / "drivers" / driver).mkdir(parents=True, exist_ok=True)
        (directory / "driver").symlink_to(f"../../drivers/{driver}")
    return directory


def _write(directory: Path, **files: object) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (directory / name).write_text(f"{content}\n", encoding="utf-8", errors="surrogateescape")


if __name__ == "__main__":
    main()

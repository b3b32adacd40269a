"""Writes the CDI spec through which Docker gives a container a GPU: nvidia-ctk's, or else a minimal one."""

from __future__ import annotations

import json
import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._gpu.model import Device, GpuReport
from .._system.errors import Failure, Problem
from .._system.files import digest, read_text, write_atomically
from .._system.linker import Linker
from .._system.process import SYSTEM_PATH, run
from .cdi_file import InstalledSpec
from .locations import CDI_KIND, CDI_SPEC, CDI_VENDOR

Spec = dict[str, Any]

_VERSION = "0.6.0"  # the first with annotations; Docker 25 reads it
_MADE_FROM = f"{CDI_VENDOR}/made-from"
_TOOLKIT_ERROR = f"{CDI_VENDOR}/toolkit-error"
_UVM = "/dev/nvidia-uvm"
_CONTROL_DEVICES = ("/dev/nvidiactl", _UVM, "/dev/nvidia-uvm-tools")
_MIG_MINORS = Path("/proc/driver/nvidia-caps/mig-minors")
_CUDA = "libcuda.so.1"
_DRIVER_LIBRARY = r"lib(cuda|cudadebugger|nvcuvid|nvoptix|nvidia-(?!container|egl|gtk|wayland)[\w-]+)\.so\.[\d.]+"
# Between them, these are where the loader of any glibc image looks without a cache or LD_LIBRARY_PATH.
_IMAGE_FOLDERS = (f"/usr/lib/{os.uname().machine}-linux-gnu", "/usr/lib64")
_TOOLKIT_SECONDS = 60


def find_toolkit() -> str | None:
    return shutil.which("nvidia-ctk", path=SYSTEM_PATH)


def minimal_spec(hardware: GpuReport, files: Mapping[str, str], mig_minors: str) -> Spec:
    """`files` are the host's paths by the container's."""
    capabilities = dict(re.findall(r"^(\S+) (\d+)$", mig_minors, re.MULTILINE))
    nodes = {uuid: paths for gpu in hardware.devices for uuid, paths in _device_nodes(gpu, capabilities).items()}
    options = ["ro", "nosuid", "nodev", "bind"]
    return {
        "cdiVersion": _VERSION,
        "kind": CDI_KIND,
        "devices": [
            {"name": uuid, "containerEdits": {"deviceNodes": [{"path": path} for path in paths]}}
            for uuid, paths in nodes.items()
        ],
        "containerEdits": {
            "deviceNodes": [{"path": path} for path in _CONTROL_DEVICES if os.path.exists(path)],
            "mounts": [{"hostPath": host, "containerPath": path, "options": options} for path, host in files.items()],
        },
    }


def why_stale(hardware: GpuReport) -> str | None:
    """Completes "The CDI spec ...". None also while no GPU works, when no better spec can be made."""
    if not hardware.usable_ids():
        return None
    try:
        installed = InstalledSpec(CDI_SPEC)
    except FileNotFoundError:
        return "is missing"
    except ValueError:
        return "is damaged"
    missing = installed.missing_paths(installed.devices)
    if missing:
        return f"names {missing[0]}, which is gone"
    if installed.annotations.get(_MADE_FROM) != _made_from(_own_spec(hardware)):
        return "was made for another driver, toolkit or set of GPUs"
    return None


def standing_problems(hardware: GpuReport) -> list[Problem]:
    """What a fresh spec still lacks."""
    try:
        installed = InstalledSpec(CDI_SPEC)
    except (OSError, ValueError):
        return []
    problems = [
        Problem(
            "cdi_device_missing",
            f"The device files of {uuid} are unknown, so Docker jobs that get it are held.",
            f"Check that {_MIG_MINORS} and /dev/nvidia-caps list it, or install the NVIDIA Container Toolkit.",
            uuid,
        )
        for uuid in hardware.usable_ids()
        if uuid not in installed.devices
    ]
    if _TOOLKIT_ERROR in installed.annotations:
        message = f"Docker jobs use the minimal CDI spec, because nvidia-ctk {installed.annotations[_TOOLKIT_ERROR]}."
        remedy = f"Mend `nvidia-ctk cdi generate`, delete {CDI_SPEC} and run the site playbook."
        problems.append(Problem("toolkit_failed", message, remedy))
    return problems


def refresh(hardware: GpuReport) -> None:
    """Running containers keep what they were given, so this disturbs no job."""
    if not os.path.exists(_UVM):
        # Nothing creates it at boot, and a container cannot.
        run(["nvidia-modprobe", "-u", "-c", "0"], timeout=30, env={"PATH": SYSTEM_PATH})
    spec = _own_spec(hardware)
    annotations = {_MADE_FROM: _made_from(spec)}
    toolkit = find_toolkit()
    generated = _toolkit_spec(toolkit, hardware) if toolkit else spec
    if isinstance(generated, str):
        annotations[_TOOLKIT_ERROR] = generated
    else:
        spec = generated
    _require_usable(spec)
    write_atomically(Path(CDI_SPEC), json.dumps({**spec, "annotations": annotations}, indent=2) + "\n")


def _own_spec(hardware: GpuReport) -> Spec:
    linker = Linker()
    found = {name: linker.find(name) for name in sorted({_CUDA, *linker.names(_DRIVER_LIBRARY)})}
    found["libcuda.so"] = found[_CUDA]
    files = {
        f"{folder}/{name}": str(path.resolve()) for folder in _IMAGE_FOLDERS for name, path in found.items() if path
    }
    smi = shutil.which("nvidia-smi", path=SYSTEM_PATH)
    if smi:
        files["/usr/bin/nvidia-smi"] = os.path.realpath(smi)
    return minimal_spec(hardware, files, read_text(_MIG_MINORS) or "")


def _made_from(own_spec: Spec) -> str:
    """The minimal spec names all that the toolkit's depends on, and takes no time to make."""
    toolkit = find_toolkit()
    return digest([own_spec, toolkit and os.stat(toolkit).st_mtime])


def _device_nodes(gpu: Device, capabilities: Mapping[str, str]) -> dict[str, list[str]]:
    usable = gpu.usable_ids() if gpu.minor is not None else []
    whole = f"/dev/nvidia{gpu.minor}"
    if not gpu.mig.enabled:
        return {uuid: [whole] for uuid in usable}
    nodes = {}
    for instance in gpu.mig.instances:
        parent = f"gpu{gpu.minor}/gi{instance.gpu_instance_id}"
        minors = [capabilities.get(f"{name}/access") for name in (parent, f"{parent}/ci{instance.compute_instance_id}")]
        if instance.uuid and instance.uuid in usable and all(minors):
            nodes[instance.uuid] = [whole, *(f"/dev/nvidia-caps/nvidia-cap{minor}" for minor in minors)]
    return nodes


def _toolkit_spec(toolkit: str, hardware: GpuReport) -> Spec | str:
    """The spec, or what the toolkit did instead. One lost GPU makes it fail for all."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "spec.json")
        options = ["--format=json", "--device-name-strategy=uuid", f"--output={output}"]
        outcome = run([toolkit, "cdi", "generate", *options], timeout=_TOOLKIT_SECONDS, env={"PATH": SYSTEM_PATH})
        text = read_text(output) or ""
    if not outcome.ok:
        return outcome.describe()
    try:
        spec = json.loads(text)
        devices = [device for device in spec["devices"] if device["name"] in hardware.usable_ids()]
        version = max(spec["cdiVersion"], _VERSION, key=lambda number: [int(part) for part in number.split(".")])
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        return f"wrote no spec that can be read ({error!r})"
    lacking = set(hardware.usable_ids()) - {device["name"] for device in devices}
    if lacking:
        return f"left out {', '.join(sorted(lacking))}"
    return {**spec, "cdiVersion": version, "kind": CDI_KIND, "devices": devices}


def _require_usable(spec: Spec) -> None:
    mounts = spec.get("containerEdits", {}).get("mounts", [])
    if not spec["devices"]:
        message = "No CDI spec can be written: no GPU is usable."
        raise Failure(Problem("cdi_failed", message, "Run the facts playbook, which says why."))
    if not any("/libcuda.so" in mount["containerPath"] for mount in mounts):
        message = f"No CDI spec can be written: the dynamic linker does not know {_CUDA}."
        raise Failure(Problem("cdi_failed", message, "Install the driver's compute libraries."))

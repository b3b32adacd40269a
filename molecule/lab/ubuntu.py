"""Makes a node pose as Ubuntu 22.04, with stand-ins that have the names and dependencies of Ubuntu's packages."""

from __future__ import annotations

import base64
import io
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from . import deb, driver_packages, host, kernel_packages, paths, stand_ins
from .deb import Link, Package
from .node import Node

COMPILER = "x86_64-linux-gnu-gcc-12"

_NVIDIA_SMI = """\
#!/bin/sh
[ -e /dev/nvidia-uvm ] || [ "$(id -u)" != 0 ] || ub-device-create -u 2>/dev/null
[ "$1" != -pm ] || exec /usr/libexec/persistence-mode "$2"
exec /usr/libexec/nvidia-smi "$@"
"""
_PERSISTENCE_UNIT = """\
[Unit]
StopWhenUnneeded=true

[Service]
Type=forking
ExecStart=/usr/bin/nvidia-persistenced --user nvidia-persistenced --no-persistence-mode --verbose
ExecStartPost=/usr/libexec/persistence-mode 0
"""
# Imitates the effect of that option, and of `nvidia-smi -pm`.
_PERSISTENCE_MODE = """\
#!/usr/bin/python3 -B
import json, os, pathlib, sys
description, mode = pathlib.Path("/etc/lab/hardware.json"), int(sys.argv[1])
hardware = json.loads(description.read_text())
if any(gpu.get("readings", {}).get("persistence_mode") != mode for gpu in hardware["gpus"]):
    for gpu in hardware["gpus"]:
        gpu.setdefault("readings", {})["persistence_mode"] = mode
    description.write_text(json.dumps(hardware))
    os.execvp("python3", ["python3", "-B", "/opt/lab/kernel_tools.py", "refresh"])
"""


@dataclass(frozen=True)
class Update:
    """A kernel, and the driver that its modules are built from."""

    number: int
    driver: str

    @property
    def kernel(self) -> str:
        return f"6.8.0-{self.number}-generic"

    @property
    def build(self) -> str:
        return f"6.8.0-{self.number}.{self.number}~22.04.1"


def pose(node: Node, secure_boot: bool) -> None:
    """The node has `packaged_driver: true`, and has been given an archive. There is no way back but a reset."""
    node.run(f"secure_boot={int(secure_boot)} bash", stdin=(paths.SOURCE / "files/ubuntu/pose.sh").read_text())


def publish(nodes: Sequence[Node], *updates: Update) -> None:
    """As in Ubuntu's archive, the older kernels stay, and only the last driver."""
    with tempfile.TemporaryDirectory() as folder:
        work, last = Path(folder), updates[-1]
        packages = [*_driver(last.driver, work), *_metapackages(last)]
        templates = kernel_packages.packages(work)
        packages += [package for update in updates for package in _kernel(update, templates, work)]
        packages.append(Package("gcc-12", "12.3.0", {"Depends": "gcc"}, {f"usr/bin/{COMPILER}": Link("gcc")}))
        deb.publish_flat(work / "ubuntu", packages, "Ubuntu", "key.asc", work / "gnupg")
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            archive.add(work / "ubuntu", "ubuntu")
    for node in nodes:
        unpack = "rm -rf /srv/ubuntu && base64 -d | tar -x -m -C /srv && chmod -R a+rX /srv/ubuntu"
        node.run(unpack, stdin=base64.b64encode(packed.getvalue()).decode())


def _dkms_package(version: str) -> Package:
    wanted = ("nvidia-kernel-open-dkms", f"{version}-1")
    return next(one for one in driver_packages.packages(Path(), "") if (one.name, one.version) == wanted)


def _renamed(package: Package, update: Update) -> Package:
    """The lab's stand-in for a newer kernel, as this one."""

    def rename(text: str) -> str:
        return text.replace(kernel_packages.NEWER, update.kernel)

    def content(file: str | Path | Link) -> str | Path | Link:
        return rename(file) if isinstance(file, str) else Link(rename(file.target)) if isinstance(file, Link) else file

    files = {rename(name): content(file) for name, file in package.files.items()}
    scripts = {name: rename(script) for name, script in package.scripts.items()}
    return Package(rename(package.name), update.build, package.fields, files, scripts)


def _series(version: str) -> str:
    return f"{version.partition('.')[0]}-server"


def _same_driver(name: str, version: str) -> str:
    return f"{name} (<= {version}-1), {name} (>= {version})"


def _driver(version: str, work: Path) -> Iterator[Package]:
    series, build = _series(version), f"{version}-0ubuntu0.22.04.1"
    for name in ("libcuda1", "libnvidia-ml1", "nvidia-driver-cuda"):
        host.run("dpkg-deb", "-x", *stand_ins.DRIVER_KEY.parent.glob(f"{name}_{version}-1_*.deb"), work / "emulator")
    libraries: dict[str, Path | Link] = {
        str(path.relative_to(work / "emulator")): Link(str(path.readlink())) if path.is_symlink() else path
        for path in (work / "emulator").rglob("lib*.so.*")
    }
    dkms = _dkms_package(version)
    common, firmware = f"nvidia-kernel-common-{series}", f"nvidia-firmware-{series}-{version}"
    compute, utils = f"libnvidia-compute-{series}", f"nvidia-compute-utils-{series}"
    source, no_dkms = f"nvidia-kernel-source-{series}-open", f"nvidia-headless-no-dkms-{series}-open"

    def only_one(kind: str, depends: str, *provides: str) -> dict[str, str]:
        return {"Depends": depends, "Provides": ", ".join([kind, *provides]), "Conflicts": kind, "Replaces": kind}

    yield Package(firmware, build)
    # The real program is run by udev, which a node lacks.
    devices = {"usr/sbin/ub-device-create": driver_packages.launcher("nvidia-modprobe")}
    yield Package(common, build, only_one("nvidia-kernel-common", firmware, f"{common}-{version}"), devices)
    scripts = dict.fromkeys(("postinst", "postrm"), "ldconfig")
    yield Package(compute, build, only_one("libnvidia-compute", f"{common}-{version}"), libraries, scripts)
    daemon = {
        "usr/bin/nvidia-persistenced": driver_packages.launcher("nvidia-persistenced"),
        "usr/libexec/persistence-mode": _PERSISTENCE_MODE,
        "usr/lib/systemd/system/nvidia-persistenced.service": _PERSISTENCE_UNIT,
    }
    yield Package(utils, build, only_one("nvidia-persistenced", compute), daemon)
    smi: dict[str, str | Path] = {
        "usr/bin/nvidia-smi": _NVIDIA_SMI,
        "usr/libexec/nvidia-smi": work / "emulator/usr/libexec/nvidia-smi",
    }
    yield Package(f"nvidia-utils-{series}", build, only_one("nvidia-smi", f"{common}-{version}"), smi)
    yield Package(source, build, only_one("nvidia-kernel-source", "make"), dkms.files)
    exact = ", ".join(f"{name} (= {build})" for name in (source, compute, utils))
    yield Package(no_dkms, build, {"Depends": f"{_same_driver(common, version)}, {exact}"})
    needs = f"dkms, {_same_driver(source, version)}, {_same_driver(common, version)}"
    yield Package(f"nvidia-dkms-{series}-open", build, only_one("nvidia-dkms-kernel", needs), scripts=dkms.scripts)
    yield Package(f"nvidia-headless-{series}-open", build, {"Depends": f"{no_dkms}, nvidia-dkms-{series}-open"})


def _kernel(update: Update, templates: Sequence[Package], work: Path) -> Iterator[Package]:
    release, build, series = update.kernel, update.build, _series(update.driver)
    image, headers = (_renamed(package, update) for package in templates if kernel_packages.NEWER in package.name)
    config = f'CONFIG_MODULES=y\nCONFIG_CC_VERSION_TEXT="{COMPILER} (Ubuntu 12.3.0-1ubuntu1~22.04) 12.3.0"\n'
    yield replace(image, files={**image.files, f"boot/config-{release}": config})
    # The real ones call the compiler too, and do not depend on it.
    tree = f"usr/src/linux-headers-{release}"
    makefile = str(headers.files[f"{tree}/Makefile"]).replace("gcc", COMPILER)
    yield replace(headers, files={**headers.files, f"{tree}/Makefile": makefile})
    yield Package(f"linux-modules-extra-{release}", build, {"Depends": image.name})

    parts = (f"linux-signatures-nvidia-{release}", f"linux-objects-nvidia-{series}-open-{release}")
    yield from (Package(name, build) for name in parts)
    host.write(work / release / "linux/module.h", str(headers.files[f"{tree}/include/linux/module.h"]))
    modules = {}
    for name, source in _dkms_package(update.driver).files.items():
        if name.endswith(".c"):
            module = work / release / Path(name).with_suffix(".ko").name
            host.run("gcc", "-xc", "-c", "-I", work / release, "-o", module, "-", stdin=str(source))
            modules[f"usr/lib/modules/{release}/kernel/nvidia/{module.name}"] = module
    needs = [image.name, *(f"{name} (= {build})" for name in parts)]
    needs.append(_same_driver(f"nvidia-kernel-common-{series}", update.driver))
    scripts = dict.fromkeys(("postinst", "postrm"), f"[ ! -e /boot/vmlinuz-{release} ] || depmod {release}")
    yield Package(
        f"linux-modules-nvidia-{series}-open-{release}", build, {"Depends": ", ".join(needs)}, modules, scripts
    )


def _metapackages(update: Update) -> Iterator[Package]:
    release, build, series = update.kernel, update.build, _series(update.driver)
    kind, modules = "generic-hwe-22.04", f"linux-modules-nvidia-{series}-open"
    yield Package(f"linux-image-{kind}", build, {"Depends": f"linux-image-{release}, linux-modules-extra-{release}"})
    yield Package(f"linux-headers-{kind}", build, {"Depends": f"linux-headers-{release}"})
    fields = {
        "Depends": f"{modules}-{release} (= {build}), {_same_driver(f'nvidia-kernel-common-{series}', update.driver)}",
        "Provides": f"nvidia-dkms-{series}-open (= {update.driver}-0ubuntu0.22.04.1)",
    }
    yield Package(f"{modules}-{kind}", build, fields)

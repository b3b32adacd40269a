"""Writes the files that turn an image into a particular node."""

from __future__ import annotations

import json
import os
import shutil
import stat
import tempfile
import uuid
from collections.abc import Mapping
from pathlib import Path

from . import driver_packages, host, machine, mirror, network, paths, real_driver, ssh, stand_ins, upstream
from .spec import CENTRAL_MANAGER, NodeSpec, describe_hardware

HARDWARE_DESCRIPTION = "/etc/lab/hardware.json"

_MASKED_UNITS = (
    # These would take apt's lock at a random time.
    "apt-daily.timer",
    "apt-daily-upgrade.timer",
    # These would act on the host's kernel and disks.
    "fstrim.timer",
    "modprobe@.service",
    "systemd-binfmt.service",
    "systemd-modules-load.service",
    # Nobody is at the console.
    "console-getty.service",
)


def write_driver() -> None:
    """Builds the emulator afresh, so that an edit to it needs no new image."""
    root = machine.DRIVER_LAYER
    with tempfile.TemporaryDirectory() as built:
        host.run("make", "-C", paths.EMULATOR, f"OUT={built}")
        for path, mode in _driver_files().items():
            _install(Path(built, path.name), root / path, mode)
    for source in paths.EMULATOR.glob("*.py"):
        _install(source, root / "opt/lab" / source.name)


def write_identity(node: NodeSpec, addresses: Mapping[str, str], pool_password: str) -> None:
    root = machine.identity_layer(node.name)
    _copy_files("every_node", root)
    if not node.default_intervals:
        _copy_files("short_intervals", root)
    mirrors = dict.fromkeys((mirror.HOST_NAME, upstream.HOST_NAME), network.SWITCH_ADDRESS)
    hosts = {"localhost": "127.0.0.1", **mirrors, **addresses}
    host.write(root / "etc/hosts", "".join(f"{address} {name}\n" for name, address in hosts.items()))
    host.write(root / "etc/hostname", f"{node.name}\n")
    host.write(root / "etc/resolv.conf", "")
    host.write(root / "etc/machine-id", f"{uuid.uuid4().hex}\n")
    host.write(root / HARDWARE_DESCRIPTION.lstrip("/"), json.dumps(describe_hardware(node.name, node.hardware)))
    _install(ssh.HOST_KEY, root / "etc/lab/host_key", 0o600)
    _install(ssh.LOGIN_KEY.with_suffix(".pub"), root / "etc/lab/authorized_keys")
    for trusted in ("etc/ssl/certs/ca-certificates.crt", "usr/local/share/ca-certificates/lab.crt"):
        _install(upstream.CERTIFICATE, root / trusted)
    _enable("lab-hardware.service", root)
    for unit in _MASKED_UNITS:
        (root / "etc/systemd/system" / unit).symlink_to("/dev/null")
    if node.in_pool:
        _copy_files("pool_member", root)
        _copy_files("central_manager" if node.name == CENTRAL_MANAGER else "hand_built", root)
        host.write(root / "etc/lab/pool_password", pool_password, 0o600)
        _enable("lab-join-pool.service", root)
    if node.packaged_driver:
        _leave_driver_to_packages(node, root)
    if node.debian_kernel:
        _offer_real_driver(root)


def _driver_files() -> dict[Path, int]:
    libraries = Path("usr/lib", host.run("gcc", "-print-multiarch").strip())
    return {
        libraries / "libnvidia-ml.so.1": 0o644,
        libraries / "libcuda.so.1": 0o644,
        Path("usr/bin/nvidia-smi"): 0o755,
    }


def _leave_driver_to_packages(node: NodeSpec, root: Path) -> None:
    _copy_files("packaged_driver", root)
    host.run("gcc", "-shared", "-fPIC", "-o", root / "opt/lab/uname.so", paths.SOURCE / "files/uname.c")
    for path in _driver_files():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        os.mknod(root / path, stat.S_IFCHR, 0)  # a whiteout, which hides the file of the layer below
    _install(stand_ins.KERNEL_KEY, root / "usr/share/keyrings/lab-kernel-key.asc")
    settings = {
        "DRIVER_REPOSITORY": f"http://{mirror.HOST_NAME}/{stand_ins.DRIVER_PATH}",
        "DRIVER_VERSION": "" if node.packaged_driver is True else node.packaged_driver,
        "DEBIAN_KERNEL": node.debian_kernel,
    }
    host.write(root / "etc/lab/first-boot", "".join(f"{name}={value}\n" for name, value in settings.items()))
    _enable("lab-first-boot.service", root)


def _offer_real_driver(root: Path) -> None:
    _copy_files("real_driver", root)
    _install(real_driver.KEY, root / "usr/share/keyrings/lab-driver-key.asc")
    for path in _driver_files():
        _install(machine.DRIVER_LAYER / path, root / "opt/lab/stand-ins" / path.name.split(".")[0])
    for name in ("nvidia-modprobe", "nvidia-persistenced"):
        host.write(root / "opt/lab/stand-ins" / name, driver_packages.launcher(name))


def _copy_files(kind: str, root: Path) -> None:
    tree = paths.SOURCE / "files" / kind
    for source in tree.rglob("*"):
        if source.is_file():
            _install(source, root / source.relative_to(tree))


def _install(source: Path, target: Path, mode: int = 0o644) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    target.chmod(mode)


def _enable(unit: str, root: Path) -> None:
    wanted = root / "etc/systemd/system/multi-user.target.wants"
    wanted.mkdir(exist_ok=True)
    (wanted / unit).symlink_to(f"../{unit}")

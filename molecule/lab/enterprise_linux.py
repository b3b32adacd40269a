"""Makes a node pose as AlmaLinux 9, with a real dnf and the stand-in driver as RPMs."""

from __future__ import annotations

import shlex

from . import mirror, paths, stand_ins
from .node import Node

DRIVER_MIRROR = "file:///srv/nvidia"
NEWER_KERNEL = "5.14.0-570.el9"


def pose(node: Node, *versions: str) -> None:
    """The node has `packaged_driver: true`. There is no way back but a reset."""
    for file in (paths.SOURCE / "files/enterprise_linux").iterdir():
        node.write(f"/opt/lab/{file.name}", file.read_text())
    node.run(shlex.join(["bash", "/opt/lab/pose.sh", f"http://{mirror.HOST_NAME}/{stand_ins.DRIVER_PATH}", *versions]))


def offer_prebuilt(node: Node, version: str) -> None:
    """For both kernels, from the source of that driver, which the node has for DKMS."""
    for number in (503, 570):
        macros = ["-D", "_rpmdir /srv/system", "-D", f"driver {version}", "-D", f"build_number {number}"]
        node.run(shlex.join(["rpmbuild", "--quiet", "-bb", "/opt/lab/kmod.spec", *macros]))
    node.run("createrepo_c --quiet /srv/system")

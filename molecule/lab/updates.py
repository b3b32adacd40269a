"""Updates that appear on the mirror while a lab runs, in an ordinary suite and one for security."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Sequence

from . import cache, deb, mirror
from .deb import Package
from .node import Node

_PATH = "updates"
_NEWEST_KERNEL = "ls /boot | sed -n 's/^vmlinuz-//p' | sort -V | tail -n 1 >/etc/lab/kernel-release\n"


def publish(nodes: Sequence[Node], ordinary: Iterable[Package], security: Iterable[Package] = ()) -> None:
    """In place of the last ones, as in a real archive. The nodes get its source."""
    archive, suites = cache.MIRROR / _PATH, {"lab": ordinary, "lab-security": security}
    shutil.rmtree(archive, ignore_errors=True)
    for suite, packages in suites.items():
        deb.build(archive / "pool" / suite, packages)
    mirror.publish(archive, {suite: f"pool/{suite}" for suite in suites}, "Debian", archive / "key.asc")
    source = f"deb [signed-by=/usr/share/keyrings/updates.asc] http://{mirror.HOST_NAME}/{_PATH}"
    for node in nodes:
        node.write("/usr/share/keyrings/updates.asc", (archive / "key.asc").read_text())
        node.write("/etc/apt/sources.list.d/updates.list", "".join(f"{source} {suite} main\n" for suite in suites))


def boot_newest_kernel(node: Node) -> None:
    """From now on, as GRUB does. The node has `packaged_driver`."""
    node.write("/opt/lab/grub.sh", _NEWEST_KERNEL)
    node.write("/etc/systemd/system/lab-hardware.service.d/grub.conf", "[Service]\nExecStartPre=sh /opt/lab/grub.sh\n")
    node.run("sh /opt/lab/grub.sh && echo /opt/lab/uname.so >/etc/ld.so.preload")

"""Stand-ins for Debian's kernel packages, with just enough for the real dkms, depmod and modinfo."""

from __future__ import annotations

import os
import re
from pathlib import Path

from . import host
from .deb import Link, Package, architecture

RUNNING = os.uname().release
NEWER = "99.1.0-1-lab"

_KBUILD = """\
modules: $(patsubst %.c,%.ko,$(wildcard $(M)/*.c))
%.ko: %.c
\tgcc -Iinclude -c -o $@ $<
clean:
\trm -f $(M)/*.ko
"""
_MODULE_H = """\
#define MODULE_INFO(tag, text) \\
    static const char info_##tag[] __attribute__((used, section(".modinfo"), aligned(1))) = #tag "=" text
int pci_resize_resource(void *device, int bar, int size, int excluded_bars);
"""
# The image is the module settings that a real one would have taken along.
_UPDATE_INITRAMFS = """\
#!/bin/sh
for kernel in /boot/vmlinuz-*; do
    find /etc/modprobe.d -name '*.conf' -exec cat {} + >"/boot/initrd.img-${kernel#*-}"
done
"""


def packages(work: Path) -> list[Package]:
    return [
        Package("initramfs-tools", "1", files={"usr/sbin/update-initramfs": _UPDATE_INITRAMFS}),
        Package("infiniband-diags", "1", files={"usr/sbin/ibstat": "#!/bin/sh\n"}),
        *kernel(RUNNING, work),
        *kernel(NEWER, work),
        *metapackages(RUNNING, "1"),
    ]


def kernel(release: str, work: Path, extra_header: str = "") -> list[Package]:
    """`extra_header` is C that every module for it includes."""
    # dkms takes a kernel with no module of its own for a removed one, and deletes its index.
    modules = [work / f"{name}.ko" for name in ("nouveau", "mlx5_ib", "ib_umad")]
    for module in modules:
        host.run("gcc", "-xc", "-c", "-o", module, "-", stdin=f'{_MODULE_H}MODULE_INFO(name, "{module.stem}");\n')
    return [_image(release, modules), _headers(release, extra_header)]


def metapackages(release: str, version: str) -> list[Package]:
    kinds = ("image", "headers")
    return [Package(f"linux-{kind}-{architecture()}", version, {"Depends": _name(kind, release)}) for kind in kinds]


def _name(kind: str, release: str) -> str:
    return re.sub(r"[^a-z0-9.+-]", "-", f"linux-{kind}-{release}".lower())


def _hooks(folder: str, release: str) -> str:
    return f"[ ! -d /etc/kernel/{folder} ] || run-parts --report --exit-on-error --arg={release} /etc/kernel/{folder}"


def _image(release: str, modules: list[Path]) -> Package:
    files: dict[str, str | Path] = {f"boot/{name}-{release}": "# Stand-in\n" for name in ("vmlinuz", "config")}
    files.update({f"usr/lib/modules/{release}/modules.{name}": "" for name in ("order", "builtin", "builtin.modinfo")})
    files.update({f"usr/lib/modules/{release}/kernel/{module.name}": module for module in modules})
    scripts = {
        "postinst": f"depmod {release}\n{_hooks('postinst.d', release)}\nupdate-initramfs -c -k {release}",
        "prerm": _hooks("prerm.d", release),
        "postrm": f'[ "$1" != remove ] || rm -f /boot/initrd.img-{release} /usr/lib/modules/{release}/modules.*',
    }
    return Package(_name("image", release), "1", {"Depends": "kmod, initramfs-tools"}, files, scripts)


def _headers(release: str, extra: str) -> Package:
    tree = f"usr/src/linux-headers-{release}"
    files: dict[str, str | Link] = {
        f"{tree}/Makefile": _KBUILD,
        f"{tree}/.config": "CONFIG_MODULES=y\n",
        f"{tree}/include/linux/module.h": f'#define UTS_RELEASE "{release}"\n{_MODULE_H}{extra}',
        f"usr/lib/modules/{release}/build": Link(f"/{tree}"),
    }
    scripts = {"postinst": _hooks("header_postinst.d", release)}
    return Package(_name("headers", release), "1", {"Depends": "gcc, make"}, files, scripts)

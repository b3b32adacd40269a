"""Stand-ins for the packages in NVIDIA's repository for Debian. Their libraries are the emulator's."""

from __future__ import annotations

from pathlib import Path

from .deb import Link, Package

# What is wrong with each. The module carries it to the node's kernel.py.
FLAWS = {
    "580.95.05": "",
    "580.105.08": "",
    "590.44.01": "",
    "590.48.01": "",
    "595.10.01": "does_not_compile",
    "600.10.01": "wrong_result",
    "605.10.01": "not_initialized",
}

_MODULE_PACKAGES = {"nvidia-kernel-open-dkms": "Dual MIT/GPL", "nvidia-kernel-dkms": "NVIDIA"}
_DKMS_CONF = """\
PACKAGE_NAME=nvidia
PACKAGE_VERSION={version}
AUTOINSTALL=yes
BUILT_MODULE_NAME=(nvidia nvidia-uvm)
DEST_MODULE_LOCATION=(/updates/dkms /updates/dkms)
"""
_OUTDATED_CALL = "int nv_resize_pcie_bars(void *device) { return pci_resize_resource(device, 1, 0); }\n"
# As root, the real one loads the module and makes the device files.
_NVIDIA_SMI = """\
#!/bin/sh
[ -e /dev/nvidiactl ] || [ "$(id -u)" != 0 ] || nvidia-modprobe -c 0 2>/dev/null
exec /usr/libexec/nvidia-smi "$@"
"""
_UNIT = """\
[Unit]
Description=Stand-in for {program}

[Service]
Type=forking
ExecStart=/usr/bin/{program}

[Install]
WantedBy=multi-user.target
"""


def packages(built: Path, multiarch: str) -> list[Package]:
    """`built` holds what the emulator's Makefile makes."""
    drivers = [package for version in FLAWS for package in _release(version, built, f"usr/lib/{multiarch}")]
    # No other package depends on the subnet manager, and its version is its own.
    return [*drivers, Package("nvlsm", "2025.06.6-1", files={"opt/nvidia/nvlsm/sbin/nvlsm": "#!/bin/sh\n"})]


def _release(version: str, built: Path, libraries: str) -> list[Package]:
    revision = f"{version}-1"
    compiler = f"libnvidia-gpucomp-{version.split('.', maxsplit=1)[0]}"

    def same(*names: str, joint: str = ", ") -> str:
        return joint.join(f"{name} (= {revision})" for name in names)

    def library(package: str, name: str, fields: dict[str, str]) -> Package:
        files: dict[str, Path | Link] = {
            f"{libraries}/{name}.so.{version}": built / f"{name}.so.1",
            f"{libraries}/{name}.so.1": Link(f"{name}.so.{version}"),
        }
        return Package(package, revision, fields, files, {"postinst": "ldconfig", "postrm": "ldconfig"})

    needs = same("libcuda1", "libnvidia-ml1", "nvidia-modprobe", "nvidia-persistenced")
    return [
        Package(
            "nvidia-driver-cuda",
            revision,
            {"Depends": f"{needs}, {same(*_MODULE_PACKAGES, joint=' | ')}"},
            {"usr/bin/nvidia-smi": _NVIDIA_SMI, "usr/libexec/nvidia-smi": built / "nvidia-smi"},
        ),
        library("libcuda1", "libcuda", {"Depends": same(compiler)}),
        library("libnvidia-ml1", "libnvidia-ml", {}),
        Package(
            compiler,
            revision,
            dict.fromkeys(("Provides", "Conflicts"), "libnvidia-gpucomp-any"),
            {f"usr/share/nvidia/gpucomp-{version}": ""},
        ),
        *(_module(name, version) for name in _MODULE_PACKAGES),
        Package("nvidia-modprobe", revision, files={"usr/bin/nvidia-modprobe": launcher("nvidia-modprobe", version)}),
        _daemon("nvidia-persistenced", "nvidia-persistenced", version, enabled=True),
        _daemon("nvidia-fabricmanager", "nv-fabricmanager", version, enabled=False),
    ]


def _module(package: str, version: str) -> Package:
    files = {f"usr/src/nvidia-{version}/dkms.conf": _DKMS_CONF.format(version=version)}
    for module in ("nvidia", "nvidia-uvm"):
        info = {"name": module.replace("-", "_"), "version": version, "license": _MODULE_PACKAGES[package]}
        lines = [f'MODULE_INFO({tag}, "{text}");\n' for tag, text in {**info, "flaw": FLAWS[version]}.items()]
        lines.append("MODULE_INFO(vermagic, UTS_RELEASE);\n")
        if FLAWS[version] == "does_not_compile":
            lines.append(_OUTDATED_CALL)
        files[f"usr/src/nvidia-{version}/{module}.c"] = "#include <linux/module.h>\n" + "".join(lines)
    (rival,) = _MODULE_PACKAGES.keys() - {package}
    scripts = {  # as dh_dkms writes them
        "postinst": f'[ "$1" != configure ] || /usr/lib/dkms/common.postinst nvidia {version} /usr/share/nvidia "" $2',
        "prerm": f'[ -z "$(dkms status -m nvidia -v {version})" ] || dkms remove -m nvidia -v {version} --all',
    }
    return Package(package, f"{version}-1", {"Depends": "dkms", "Conflicts": rival}, files, scripts)


def launcher(name: str, version: str = "") -> str:
    """Not a shell script, so that the process bears the program's name."""
    lines = (
        "#!/usr/bin/python3 -B",
        "import sys",
        "sys.path.insert(0, '/opt/lab')",
        "import kernel_tools",
        f"kernel_tools.main([{name!r}, *sys.argv[1:]], {version!r})",
    )
    return "\n".join(lines) + "\n"


def _daemon(package: str, program: str, version: str, enabled: bool) -> Package:
    """An upgrade leaves the old process running."""
    files = {
        f"usr/bin/{program}": launcher(program, version),
        f"usr/lib/systemd/system/{package}.service": _UNIT.format(program=program),
    }
    scripts = {
        "postinst": "systemctl daemon-reload" + (f'\n[ -n "$2" ] || systemctl -q enable {package}' if enabled else ""),
        "prerm": f'[ "$1" != remove ] || systemctl -q disable --now {package}',
    }
    return Package(package, f"{version}-1", {}, files, scripts)

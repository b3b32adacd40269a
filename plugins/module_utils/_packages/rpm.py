"""RPM's packages under names that are unique on a node, as Debian's are, and the locks on their versions."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from .._system.errors import Failure, Problem
from .._system.files import read_text, write_atomically
from .._system.process import run_system

LOCK_PLUGIN = "python3-dnf-plugin-versionlock"

_LOCK_SETTINGS = Path("/etc/dnf/plugins/versionlock.conf")
_DEFAULT_LOCKS = "/etc/dnf/plugins/versionlock.list"
_SET_ASIDE = "# While gpufleet.htcondor holds the package: "
# Several versions of these are installed side by side.
_KERNEL = r"kernel(-(64k|rt|debug|uek))*(-(core|devel|modules(-[a-z]+)?))?"


@dataclass(frozen=True)
class Rpm:
    name: str
    architecture: str
    # With its release, and with its epoch if that is not 0.
    version: str

    @classmethod
    def of(cls, name: str, architecture: str, version: str) -> Rpm:
        return cls(name, architecture, version.removeprefix("0:"))

    @property
    def key(self) -> str:
        if re.fullmatch(_KERNEL, self.name):
            return f"{self.name}-{self.version}.{self.architecture}"
        return self.name if self.architecture in (os.uname().machine, "noarch") else f"{self.name}:{self.architecture}"


def installed() -> list[Rpm]:
    return [package for package in _query("--all") if package.name != "gpg-pubkey"]


def in_files(files: Collection[Path]) -> list[Rpm]:
    return _query("--package", "--nosignature", *map(str, files)) if files else []


def is_kernel(key: str) -> bool:
    return re.match(rf"{_KERNEL}-\d", key) is not None


def spec(key: str, version: str | None = None) -> str:
    """What dnf and rpm take for that package."""
    if is_kernel(key):
        return key
    name, _colon, foreign = key.partition(":")
    return name + (f"-{version}" if version else "") + (f".{foreign}" if foreign else "")


def file_names(key: str, version: str) -> list[str]:
    stem = spec(key, version.rpartition(":")[2])
    return [f"{stem}{ending}.rpm" for ending in ("", f".{os.uname().machine}", ".noarch")]


def lock_line(key: str, version: str) -> str:
    return f"{_name(key)}-{version if ':' in version else f'0:{version}'}.*"


def locks() -> list[str]:
    return (read_text(_lock_list()) or "").splitlines()


def locks_without(keys: Collection[str]) -> list[str]:
    """As they would be if those packages were released."""
    return _with_locks(locks(), dict.fromkeys(keys))


def set_locks(versions: Mapping[str, str | None]) -> None:
    """None unlocks. In the plugin's own file, since `dnf versionlock` would contact every repository."""
    before = locks()
    lines = _with_locks(before, versions)
    if lines != before:
        write_atomically(_lock_list(), "".join(f"{line}\n" for line in lines))


def _with_locks(before: list[str], versions: Mapping[str, str | None]) -> list[str]:
    names = set(map(_name, versions))
    locked = {_name(key) for key, version in versions.items() if version}
    lines = []
    for line in before:
        lock = line.removeprefix(_SET_ASIDE)
        name = next((name for name in names if _is_lock_of(name, lock)), None)
        if name is None:
            lines.append(line)
        elif not re.fullmatch(rf"(\d+:)?{re.escape(name)}-[^-*]+-[^-*]+\*?", lock):
            # The site's lock on a series. dnf allows what any line allows, so it would void ours.
            lines.append(_SET_ASIDE + lock if name in locked else lock)
    return lines + sorted({lock_line(key, version) for key, version in versions.items() if version})


def _is_lock_of(name: str, line: str) -> bool:
    """The name, a version, and perhaps a release. Either may be a pattern."""
    return re.fullmatch(rf"(\d+:)?{re.escape(name)}-[\d*][^-]*(-[^-]+)?", line) is not None


def _name(key: str) -> str:
    kernel = re.match(rf"{_KERNEL}(?=-\d)", key)
    return kernel[0] if kernel else key.partition(":")[0]


def _lock_list() -> Path:
    named = re.findall(r"^locklist *= *(\S+)", read_text(_LOCK_SETTINGS) or "", re.MULTILINE)
    return Path(named[-1] if named else _DEFAULT_LOCKS)


def _query(*arguments: str) -> list[Rpm]:
    outcome = run_system("rpm", "--query", "--queryformat=%{NAME} %{ARCH} %{EVR}\n", *arguments, timeout=600)
    if not outcome.ok:
        remedy = "Check that `rpm --verifydb` passes, and that nothing else holds its lock."
        raise Failure(Problem("package_manager_failed", f"rpm {outcome.describe()}.", remedy))
    return [Rpm.of(*line.split()) for line in outcome.stdout.splitlines()]

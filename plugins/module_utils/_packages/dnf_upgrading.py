"""Updates of the whole system through dnf."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .._system.files import write_atomically
from .._system.process import SYSTEM_PATH, Outcome
from . import dnf, rpm
from .running import run_manager
from .upgrading import Pending, Scope, require_lists, unresolvable

_ENVIRONMENT = {"PATH": SYSTEM_PATH, "LC_ALL": "C.UTF-8"}
_PLUGIN_SETTINGS = "/etc/dnf/plugins"
_SKIPPED = re.compile(r"^Skipping packages.*:\n(?:\(.*\n)?((?: .*\n)+)", re.MULTILINE)


@dataclass(frozen=True)
class DnfUpgrader:
    folder: Path

    def refresh(self) -> None:
        require_lists(self._run("--assumeyes", "--setopt=*.skip_if_unavailable=0", "makecache", "--refresh"))

    def tells_security_updates(self) -> bool:
        return "/Sec." in self._run("--cacheonly", "--quiet", "updateinfo", "list", "--all", "--security").stdout

    def pending(self, scope: Scope) -> Pending:
        outcome = self._upgrade(scope, "--assumeno")
        if "Dependencies resolved." not in outcome.stdout:
            raise unresolvable(outcome)
        install = dnf.read_table(outcome.stdout).install
        skipped = {package.key for rows in _SKIPPED.findall(outcome.stdout) for package in dnf.read_rows(rows)}
        return Pending(install, sorted(skipped - set(install)))

    def download(self, scope: Scope) -> Outcome:
        return self._upgrade(scope, "--assumeyes", "--downloadonly")

    def upgrade(self, scope: Scope) -> Outcome:
        return self._upgrade(scope, "--assumeyes")

    def add(self, versions: Mapping[str, str], scope: Scope) -> Outcome:
        return self._within(scope, "--assumeyes", "install", *(rpm.spec(*wanted) for wanted in versions.items()))

    def repair(self, scope: Scope) -> None:
        self._within(scope, "--assumeyes", "remove", "--duplicates")

    def _upgrade(self, scope: Scope, *options: str) -> Outcome:
        # With `best`, one update that needs a kept package would stop them all.
        return self._within(scope, *options, "--nobest", "upgrade", *["--security"] * scope.security_only)

    def _within(self, scope: Scope, *arguments: str) -> Outcome:
        locks = self.folder / "versionlock.list"
        write_atomically(locks, "".join(f"{line}\n" for line in rpm.locks_without(scope.released)))
        write_atomically(self.folder / "versionlock.conf", f"[main]\nlocklist={locks}\n")
        return self._run(
            f"--setopt=pluginconfpath={_PLUGIN_SETTINGS},{self.folder}",
            *("--setopt=metadata_expire=-1", "--setopt=*.metadata_expire=-1", "--setopt=check_config_file_age=0"),
            *(f"--exclude={name.partition(':')[0]}" for name in scope.kept),
            *arguments,
        )

    def _run(self, *arguments: str) -> Outcome:
        cache = (f"--setopt=cachedir={self.folder / 'cache'}", "--setopt=keepcache=1")
        return run_manager(("dnf", "--color=never", *cache, *arguments), _ENVIRONMENT)


def reasons_to_reboot() -> list[str] | None:
    """The packages whose updates take effect only with one. None if dnf cannot say."""
    said = run_manager(("dnf", "--cacheonly", "--disablerepo=*", "needs-restarting", "-r"), _ENVIRONMENT)
    packages = re.findall(r"^ +\* (\S+)", said.stdout, re.MULTILINE)
    return packages if packages or said.ok else None

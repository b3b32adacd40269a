"""Updates of the whole system through apt."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .._system.files import make_directory, read_text, write_atomically
from .._system.process import Outcome
from . import apt
from .running import run_manager
from .upgrading import Pending, Scope, require_lists, unresolvable

# The node is idle, so needrestart may do as the site has told it.
_ENVIRONMENT = {name: value for name, value in apt.ENVIRONMENT.items() if name != "NEEDRESTART_SUSPEND"}
# The holds that are to stand become pins. The new solver of apt 3 keeps held packages back whatever it is told.
_PAST_HOLDS = ("--ignore-hold", "--allow-change-held-packages", "--option=APT::Solver=internal")
_CHANGE = ("--yes", "--no-remove", *_PAST_HOLDS, *apt.UNATTENDED)
_UPGRADE = ("upgrade", "--with-new-pkgs", *_CHANGE)
# The first pin that fits a source counts. Below 100, a source gives new packages and updates none.
_SECURITY_PINS = (
    ("release a=*-security", 500),
    ("release n=*-security", 500),
    ("origin *", 1),
    ('origin ""', 1),
)


@dataclass(frozen=True)
class AptUpgrader:
    folder: Path

    def refresh(self) -> None:
        for part in ("lists", "archives"):
            make_directory(self.folder / part / "partial")
        require_lists(self._run("apt-get", "update", "--error-on=any", "--option=Acquire::Retries=3"))

    def tells_security_updates(self) -> bool:
        return bool(
            re.search(r"^ +release .*\b[an]=[^,]*-security(,|$)", self._run("apt-cache", "policy").stdout, re.MULTILINE)
        )

    def pending(self, scope: Scope) -> Pending:
        outcome = self._within(scope, *_UPGRADE, "--simulate")
        if not outcome.ok:
            raise unresolvable(outcome)
        kept_back = re.search(r"have been kept back:\n((?: .*\n)+)", outcome.stdout)
        return Pending(apt.simulated(outcome.stdout).install, kept_back[1].split() if kept_back else [])

    def download(self, scope: Scope) -> Outcome:
        return self._within(scope, *_UPGRADE, "--download-only")

    def upgrade(self, scope: Scope) -> Outcome:
        return self._within(scope, *_UPGRADE)

    def add(self, versions: Mapping[str, str], scope: Scope) -> Outcome:
        # Marked as a dependency would be, or no clean-up would ever remove an old kernel.
        wanted = (f"{name}={version}" for name, version in versions.items())
        return self._within(scope, "install", "--mark-auto", *_CHANGE, *wanted)

    def repair(self, scope: Scope) -> None:
        run_manager(("dpkg", "--configure", "--pending", "--force-confdef", "--force-confold"), _ENVIRONMENT)
        self._within(scope, "install", "--fix-broken", *_CHANGE)

    def _within(self, scope: Scope, *arguments: str) -> Outcome:
        held = [name for name, package in apt.Apt().installed().items() if package.held and name not in scope.released]
        pins = [(name if ":" in name else f"{name}:any", "version *", -1) for name in (*scope.kept, *held)]
        pins += [("*", *pin) for pin in _SECURITY_PINS] if scope.security_only else []
        text = "".join(f"Package: {name}\nPin: {pin}\nPin-Priority: {priority}\n\n" for name, pin, priority in pins)
        preferences = self.folder / "preferences"
        write_atomically(preferences, text + (read_text(apt.PREFERENCES) or ""))
        return self._run("apt-get", *arguments, f"--option=Dir::Etc::Preferences={preferences}")

    def _run(self, *argv: str) -> Outcome:
        places = {"Dir::State::Lists": "lists", "Dir::Cache::Archives": "archives", "Dir::Cache": ""}
        options = (f"--option={name}={self.folder / place}" for name, place in places.items())
        return run_manager((*argv, *options), _ENVIRONMENT)

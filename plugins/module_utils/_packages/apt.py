"""The package manager of Debian and Ubuntu."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from .._system.disk import writing
from .._system.errors import Failure, Problem
from .._system.files import make_directory, read_text, write_atomically
from .._system.polling import poll
from .._system.process import SYSTEM_PATH, Outcome, excerpt
from .model import Installed, Offer, Transaction, Wish, addresses, upstream
from .running import run_manager

_APT = Path("/etc/apt")
PREFERENCES = _APT / "preferences"
_CACHE = Path("/var/cache/apt/archives")
_POLICY = Path("/usr/sbin/policy-rc.d")
_SITE_POLICY = _POLICY.with_name("policy-rc.d.before-gpufleet")
_DENY = "#!/bin/sh\n# gpufleet.htcondor starts and stops the services of these packages itself.\nexit 101\n"
_LOCK_SECONDS = 600
# A module for each of several kernels may be compiled.
ENVIRONMENT = {
    "PATH": SYSTEM_PATH,
    "LC_ALL": "C",
    "DEBIAN_FRONTEND": "noninteractive",
    # Otherwise Ubuntu restarts services after the install, and HTCondor's jobs with them.
    "NEEDRESTART_SUSPEND": "1",
}
_INSTALL = (
    *("apt-get", "install", "--yes", "--no-install-recommends", "--allow-downgrades", "--allow-change-held-packages"),
    "--option=APT::Get::AutomaticRemove=false",
)
UNATTENDED = (
    "--option=Dpkg::Options::=--force-confdef",
    "--option=Dpkg::Options::=--force-confold",
    "--option=Dpkg::Use-Pty=0",
    f"--option=DPkg::Lock::Timeout={_LOCK_SECONDS}",
)
# Only the given files and what is installed count, whatever the repositories have become since.
_OFFLINE = (
    *("--option=Dir::Etc::SourceList=/dev/null", "--option=Dir::Etc::SourceParts=/dev/null"),
    *("--option=Dir::Cache::pkgcache=", "--option=Dir::Cache::srcpkgcache=", "--option=APT::Sandbox::User=root"),
    *UNATTENDED,
)


class Apt:
    def __init__(self) -> None:
        self.complaints: list[str] = []

    def installed(self) -> dict[str, Installed]:
        columns = "${Package} ${Architecture} ${db:Status-Want} ${db:Status-Status} ${Version}\n"
        rows = [line.split() for line in _checked("dpkg-query", "--show", f"--showformat={columns}").splitlines()]
        native = next(row[1] for row in rows if row[0] == "dpkg")
        return {
            name if architecture in (native, "all") else f"{name}:{architecture}": Installed(
                version[0], held=want == "hold", sound=status in ("installed", "triggers-pending", "triggers-awaited")
            )
            for name, architecture, want, status, *version in rows
            if version and status not in ("not-installed", "config-files")
        }

    def repositories(self) -> list[str]:
        sources = [_APT / "sources.list", *_APT.glob("sources.list.d/*.list"), *_APT.glob("sources.list.d/*.sources")]
        text = "\n".join(read_text(path) or "" for path in sources if not path.name.startswith("gpufleet-"))
        return addresses(re.sub(r"#.*", "", text))

    def refresh(self) -> None:
        # One repository that is down must not stop a change that needs another; resolving names what is missing.
        outcome = poll(
            lambda: _run("apt-get", "update"), lambda done: "Could not get lock" not in done.stderr, _LOCK_SECONDS
        )
        self.complaints += re.findall(r"^[EW]: .*", outcome.stderr, re.MULTILINE)

    def offers(self, names: Collection[str]) -> dict[str, list[Offer]]:
        found: dict[str, list[Offer]] = {}
        listing = _run("apt-cache", "madison", *names).stdout if names else ""
        for name, version, origin in re.findall(r"^ *(\S+) \| +(\S+) \| (\S+) .*Packages$", listing, re.MULTILINE):
            found.setdefault(name, []).append(Offer(version, origin))
        return found

    def resolve(self, wish: Wish) -> Transaction:
        wanted = [f"{name}={version}" if version else name for name, version in wish.install.items()]
        with writing(tempfile.gettempdir()), tempfile.NamedTemporaryFile("w", encoding="utf-8") as preferences:
            preferences.write(_pins(wish) + (read_text(PREFERENCES) or ""))
            preferences.flush()
            options = ("--simulate", "--ignore-hold", f"--option=Dir::Etc::Preferences={preferences.name}")
            outcome = _run(*_INSTALL, *options, *wanted, *(f"{name}-" for name in wish.remove))
        if not outcome.ok:
            unmet = outcome.stdout.partition("unmet dependencies:")[2]
            raise Failure(
                Problem(
                    "packages_unresolvable",
                    f"apt finds no way to install {', '.join(wanted)}: {excerpt(unmet + outcome.stderr, 900)}",
                    "Check that the node's repositories have what it names, and that `apt-get check` passes.",
                )
            )
        return simulated(outcome.stdout)

    def download(self, versions: Mapping[str, str], folder: Path) -> dict[str, Path]:
        make_directory(folder)
        missing = [f"{name}={version}" for name, version in versions.items() if not _keep(name, version, folder)]
        # One version that is gone fails the whole call.
        if missing and not _fetch(missing, folder).ok:
            for package in missing:
                self.complaints += re.findall(r"^E: .*", _fetch([package], folder).stderr, re.MULTILINE)
        files = {name: _keep(name, version, folder) for name, version in versions.items()}
        return {name: file for name, file in files.items() if file}

    def can_apply(self, files: Sequence[Path], remove: Sequence[str]) -> bool:
        outcome = _run(*_INSTALL, *_OFFLINE, "--simulate", *_arguments(files, remove))
        return outcome.ok and set(simulated(outcome.stdout).remove) <= set(remove)

    def apply(self, files: Sequence[Path], remove: Sequence[str]) -> Outcome:
        with _services_left_alone():
            broken = [name for name, package in self.installed().items() if not package.sound]
            if not broken and not any(Path("/var/lib/dpkg/updates").iterdir()):
                return _run(*_INSTALL, *_OFFLINE, *_arguments(files, remove))
            return self._apply_to_broken(files, remove)

    def _apply_to_broken(self, files: Sequence[Path], remove: Sequence[str]) -> Outcome:
        """apt would first configure what is half installed, and so repeat a build that has failed."""
        force = ("--force-depends", "--force-hold", "--force-confdef", "--force-confold")
        if remove:
            _run("dpkg", "--remove", *force, "--force-remove-reinstreq", *remove)
        if files:
            _run("dpkg", "--unpack", *force, "--auto-deconfigure", *map(str, files))
        return _run("dpkg", "--configure", "--pending", "--force-confdef", "--force-confold")

    def hold(self, names: Collection[str]) -> None:
        _mark("hold", names)

    def release(self, names: Collection[str]) -> None:
        _mark("unhold", names)


def _pins(wish: Wish) -> str:
    """Above 1000, so that apt goes down too. The very build comes first, in case two repositories have the version."""
    if not wish.pinned or not wish.pin:
        return ""
    versions = ((wish.pin, 1002), (f"/^([0-9]+:)?{re.escape(upstream(wish.pin))}[-+~]/", 1001))
    return "".join(
        f"Package: /{wish.pinned}/\nPin: version {version}\nPin-Priority: {priority}\n\n"
        for version, priority in versions
    )


def simulated(output: str) -> Transaction:
    install = re.findall(r"^Inst (\S+) (?:\[\S+\] )?\((\S+)", output, re.MULTILINE)
    return Transaction(dict(install), re.findall(r"^Remv (\S+)", output, re.MULTILINE))


def _arguments(files: Sequence[Path], remove: Sequence[str]) -> list[str]:
    return [*map(str, files), *(f"{name}-" for name in remove)]


def _keep(name: str, version: str, folder: Path) -> Path | None:
    """The package's file in the folder. apt's own cache may still have a version that the repository has dropped."""
    package, _colon, foreign = name.partition(":")
    endings = [foreign] if foreign else [_checked("dpkg", "--print-architecture").strip(), "all"]
    for file in (f"{package}_{version.replace(':', '%3a')}_{ending}.deb" for ending in endings):
        if not (folder / file).exists() and (_CACHE / file).exists():
            shutil.copyfile(_CACHE / file, folder / ".copy")
            os.replace(folder / ".copy", folder / file)
        if (folder / file).exists():
            return folder / file
    return None


def _fetch(packages: Sequence[str], folder: Path) -> Outcome:
    """Through another folder, so that no part of a file is taken for the whole."""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as partial:
        download = ("apt-get", "download", "--option=APT::Sandbox::User=root", "--option=Acquire::Retries=3")
        outcome = _run("env", f"--chdir={partial}", *download, *packages)
        for file in Path(partial).glob("*.deb") if outcome.ok else ():
            os.replace(file, folder / file.name)
    return outcome


@contextlib.contextmanager
def _services_left_alone() -> Iterator[None]:
    """If this is cut short, the next call puts the site's own policy back."""
    if os.path.lexists(_POLICY) and read_text(_POLICY) != _DENY:
        os.replace(_POLICY, _SITE_POLICY)
    write_atomically(_POLICY, _DENY, 0o755)
    try:
        yield
    finally:
        _POLICY.unlink()
        if os.path.lexists(_SITE_POLICY):
            os.replace(_SITE_POLICY, _POLICY)


def _mark(verb: str, names: Collection[str]) -> None:
    if names:
        outcome = poll(lambda: _run("apt-mark", verb, *names), lambda done: "lock" not in done.stderr, _LOCK_SECONDS)
        _require(outcome, f"apt-mark {verb}")


def _run(*argv: str) -> Outcome:
    return run_manager(argv, ENVIRONMENT)


def _checked(*argv: str) -> str:
    return _require(_run(*argv), argv[0])


def _require(outcome: Outcome, command: str) -> str:
    if not outcome.ok:
        remedy = "Check that `dpkg --audit` and `apt-get check` pass, and that nothing else holds their lock."
        raise Failure(Problem("package_manager_failed", f"{command} {outcome.describe()}.", remedy))
    return outcome.stdout

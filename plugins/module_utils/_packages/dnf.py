"""The package manager of Enterprise Linux 9 and 10, which is dnf 4."""

from __future__ import annotations

import configparser
import contextlib
import dataclasses
import os
import re
import shlex
import tempfile
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from .._system import distribution
from .._system.disk import writing
from .._system.errors import Failure, Problem
from .._system.files import make_directory, read_text
from .._system.process import SYSTEM_PATH, Outcome, excerpt
from . import rpm
from .model import Installed, Offer, Transaction, Wish, addresses, upstream, version_key
from .rpm import Rpm
from .running import run_manager

_REPOSITORIES = Path("/etc/yum.repos.d")
# A module for each of several kernels may be compiled.
# With SYSTEMD_OFFLINE, systemctl in a package's script starts and stops nothing.
_ENVIRONMENT = {"PATH": SYSTEM_PATH, "LC_ALL": "C.UTF-8", "SYSTEMD_OFFLINE": "1"}
_DNF = (
    *("dnf", "--color=never", "--setopt=install_weak_deps=0", "--setopt=clean_requirements_on_remove=0"),
    # Otherwise new headers push out those of the oldest kernel.
    "--setopt=installonly_limit=0",
)
_ONLINE = (
    "--disableplugin=versionlock",
    # One repository that is down must not stop a change that needs another.
    "--setopt=*.skip_if_unavailable=1",
    # Shows the packages of every module stream, so that none has to be switched and switched back.
    "--setopt=*.module_hotfixes=1",
    # dkms wants kernel-devel-matched, whose newest version would bring a new kernel.
    "--exclude=kernel-core,kernel-64k-core",
)
# Only the given files and what is installed count, whatever the repositories have become since.
_OFFLINE = ("--noplugins", "--disablerepo=*")
_REFUSAL = re.compile(r"^(Error:(?! Operation aborted| Failed to download metadata)|Skipping packages)", re.MULTILINE)
_SECTION = re.compile(r"^(Installing|Upgrading|Downgrading|Removing)[a-z ]*:\n((?: .*\n)+)", re.MULTILINE)
# A row may be folded.
_ROW = re.compile(r"^ (\S+)\s+(\S+)\s+(\S+-\S+)\s+\S+\s+[\d.]+ +[kMG]? *$", re.MULTILINE)
_REPLACED = re.compile(r"^ +replacing +(\S+)\.(\w+) +(\S+)", re.MULTILINE)


class Dnf:
    def __init__(self) -> None:
        self.complaints: list[str] = []

    def installed(self) -> dict[str, Installed]:
        """A transaction that was cut short leaves two versions of a package."""
        packages, locks = sorted(rpm.installed(), key=lambda package: version_key(package.version)), set(rpm.locks())
        copies = Counter(package.key for package in packages)
        return {
            package.key: Installed(
                package.version,
                held=rpm.lock_line(package.key, package.version) in locks,
                sound=copies[package.key] == 1,
            )
            for package in packages
        }

    def repositories(self) -> list[str]:
        return addresses(" ".join(url for name, url in _enabled().items() if not name.startswith("gpufleet-")))

    def refresh(self) -> None:
        self.complaints += _run(*_DNF, *_ONLINE, "--assumeyes", "makecache", "--refresh").stderr.splitlines()

    def offers(self, names: Collection[str]) -> dict[str, list[Offer]]:
        query = ("--quiet", "repoquery", "--available", "--queryformat=%{name} %{arch} %{evr} %{repoid}")
        listing = _run(*_DNF, *_ONLINE, *query, *map(rpm.spec, names)).stdout if names else ""
        urls = _enabled()
        found: dict[str, list[Offer]] = {}
        for *columns, repository in re.findall(r"^(\S+) (\S+) (\S+-\S+) (\S+)$", listing, re.MULTILINE):
            package = Rpm.of(*columns)
            if package.key in names:
                origin = next(iter(addresses(urls.get(repository, ""))), repository)
                found.setdefault(package.key, []).append(Offer(package.version, origin))
        return found

    def resolve(self, wish: Wish) -> Transaction:
        """dnf has no pins, so a dependency that came out at another version is then asked for by name."""
        transaction = _resolve(wish.install, wish.remove)
        if not wish.pinned or not wish.pin:
            return transaction
        strays = [
            name
            for name, version in transaction.install.items()
            if re.search(wish.pinned, name) and not wish.install.get(name) and upstream(version) != upstream(wish.pin)
        ]
        pins = {
            name: offer.version
            for name, offers in self.offers(strays).items()
            for offer in sorted(offers, key=lambda offer: version_key(offer.version))
            if upstream(offer.version) == upstream(wish.pin)
        }
        return _resolve({**wish.install, **pins}, wish.remove) if pins else transaction

    def download(self, versions: Mapping[str, str], folder: Path) -> dict[str, Path]:
        make_directory(folder)
        present = {(package.key, package.version) for package in rpm.installed()}
        again = {name: version for name, version in versions.items() if (name, version) in present}
        new = {name: version for name, version in versions.items() if name not in again}
        # dnf downloads only what it could install together.
        for command, wanted in ((("reinstall",), again), (("install", "--allowerasing"), new)):
            if not all(_file(name, version, folder) for name, version in wanted.items()):
                self.complaints += _fetch(
                    [*command, *(rpm.spec(name, version) for name, version in wanted.items())], folder
                )
        files = {name: _file(name, version, folder) for name, version in versions.items()}
        return {name: file for name, file in files.items() if file}

    def can_apply(self, files: Sequence[Path], remove: Sequence[str]) -> bool:
        transaction = read_transaction(_shell([*_OFFLINE, "--assumeno"], list(map(str, files)), remove))
        return transaction is not None and set(transaction.remove) <= set(remove)

    def apply(self, files: Sequence[Path], remove: Sequence[str]) -> Outcome:
        if not all(file.exists() for file in files):
            return Outcome(1, stderr=f"Error: {next(file for file in files if not file.exists())} is missing.")
        wanted = {package.key: package.version for package in rpm.in_files(files)}
        # dnf would take the copy that was only begun for a whole one.
        doubles = [name for name, package in self.installed().items() if not package.sound and name in wanted]
        if doubles:
            _run("rpm", "--erase", "--nodeps", "--allmatches", *map(rpm.spec, doubles))
        outcome = _shell([*_OFFLINE, "--assumeyes"], list(map(str, files)), remove)
        # dnf's shell exits with 0 whatever happened.
        now = {name: package.version for name, package in self.installed().items() if package.sound}
        is_reached = wanted.items() <= now.items() and not now.keys() & set(remove)
        return outcome if is_reached else dataclasses.replace(outcome, status=outcome.status or 1)

    def hold(self, names: Collection[str]) -> None:
        rpm.set_locks({package.key: package.version for package in rpm.installed() if package.key in names})

    def release(self, names: Collection[str]) -> None:
        rpm.set_locks(dict.fromkeys(names))


def read_transaction(outcome: Outcome) -> Transaction | None:
    """From the table that dnf prints before it asks. None if it found no way."""
    text = f"{outcome.stdout}\n{outcome.stderr}"
    if "Dependencies resolved." not in text or _REFUSAL.search(text):
        return None
    return read_table(outcome.stdout)


def read_rows(rows: str) -> list[Rpm]:
    return [Rpm.of(*row) for row in _ROW.findall(rows)]


def read_table(output: str) -> Transaction:
    transaction = Transaction()
    for verb, rows in _SECTION.findall(output):
        packages = read_rows(rows)
        if verb == "Removing":
            transaction.remove.extend(package.key for package in packages)
        else:
            transaction.install.update({package.key: package.version for package in packages})
        transaction.remove.extend(Rpm.of(*row).key for row in _REPLACED.findall(rows))
    return Transaction(transaction.install, sorted(set(transaction.remove) - set(transaction.install)))


def _resolve(install: Mapping[str, str | None], remove: Sequence[str]) -> Transaction:
    wanted = [rpm.spec(name, version) for name, version in install.items()]
    outcome = _shell([*_ONLINE, "--assumeno"], wanted, remove)
    transaction = read_transaction(outcome)
    if transaction is None:
        said = re.sub(r"(?s)^.*?(?=Error|Problem)", "", f"{outcome.stdout}\n{outcome.stderr}", count=1)
        raise Failure(
            Problem(
                "packages_unresolvable",
                f"dnf finds no way to install {', '.join(wanted)}: {excerpt(said, 900)}",
                "Check that the node's repositories have what it names, EPEL among them, and that `dnf check` passes.",
            )
        )
    return transaction


def _shell(options: Sequence[str], install: Sequence[str], remove: Sequence[str]) -> Outcome:
    """Only dnf's shell installs and removes in one transaction."""
    commands = {"install": install, "remove": list(map(rpm.spec, remove))}
    with writing(tempfile.gettempdir()), tempfile.NamedTemporaryFile("w", encoding="utf-8") as script:
        script.writelines(f"{verb} {shlex.join(names)}\n" for verb, names in commands.items() if names)
        script.write("run\n")
        script.flush()
        return _run(*_DNF, *options, "--allowerasing", "shell", script.name)


def _enabled() -> dict[str, str]:
    """The address of each enabled repository, by its id. One that has only a list of mirrors has none."""
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    for path in sorted(_REPOSITORIES.glob("*.repo")):
        with contextlib.suppress(configparser.Error):
            parser.read_string(read_text(path) or "")
    major = (distribution.describe().version or "").partition(".")[0]
    words = {"basearch": os.uname().machine, "releasever": major, "releasever_major": major}
    return {
        name: re.sub(r"\$\{?(\w+)\}?", lambda word: words.get(word[1], word[0]), parser[name].get("baseurl", ""))
        for name in parser.sections()
        if parser[name].get("enabled", "1").lower() in ("1", "yes", "true", "on")
    }


def _file(name: str, version: str, folder: Path) -> Path | None:
    return next((folder / file for file in rpm.file_names(name, version) if (folder / file).exists()), None)


def _fetch(command: Sequence[str], folder: Path) -> list[str]:
    """Returns dnf's errors. Through another folder, so that no file is kept unless dnf has checked its signature."""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as partial:
        outcome = _run(*_DNF, *_ONLINE, "--assumeyes", "--downloadonly", f"--destdir={partial}", *command)
        if "GPG check FAILED" in outcome.stderr:
            message = f"dnf does not trust what it downloaded: {excerpt(outcome.stderr, 600)}"
            raise Failure(Problem("download_failed", message, "Check the repository's signing key."))
        for file in Path(partial).glob("*.rpm") if outcome.ok else ():
            os.replace(file, folder / file.name)
    return [] if outcome.ok else outcome.stderr.splitlines()


def _run(*argv: str) -> Outcome:
    return run_manager(argv, _ENVIRONMENT)

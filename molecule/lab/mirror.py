"""Builds the files behind http://mirror.lab/. Only this and apptainer_package.py download."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from . import host
from .releases import TESTING_SUITE

HOST_NAME = "mirror.lab"
DEBIAN_KEY = "debian/archive-key.asc"

# Debian 13 and testing are also signed with Debian 12's key, so this file will do on Debian 12 and Ubuntu 24.04.
_DEBIAN_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
# Whatever mmdebstrap mounts or starts ends with it, even if it is killed.
MMDEBSTRAP = ("unshare", "--mount-proc", "--pid", "--fork", "--kill-child", "mmdebstrap", "--mode=root")


def debian_sources(suite: str, components: str = "main") -> list[str]:
    if url := os.environ.get("GPUFLEET_DEBIAN_MIRROR"):
        return [f"deb {url} {suite} {components}"]
    updates = () if suite == TESTING_SUITE else (f"debian {suite}-updates", f"debian-security {suite}-security")
    return [f"deb http://deb.debian.org/{each} {components}" for each in (f"debian {suite}", *updates)]


def add_debian(mirror: Path, suite: str, packages: Iterable[str]) -> None:
    """Downloads the packages, with all that they need on an empty system."""
    download(mirror / "debian/pool" / suite, suite, [["?essential", "apt", *packages]], debian_sources(suite))


def condor_package(mirror: Path, suite: str) -> Path:
    return next((mirror / "debian/pool" / suite).glob("condor_*.deb"))


def pool_for_each(suites: Iterable[str]) -> dict[str, str]:
    return {suite: f"pool/{suite}" for suite in suites}


def download(pool: Path, suite: str, sets: Iterable[Iterable[str]], sources: Iterable[str]) -> None:
    """Each set of packages is resolved alone, so sets may conflict."""
    (pool / "partial").mkdir(parents=True)
    fetch = (
        'APT_CONFIG="$MMDEBSTRAP_APT_CONFIG" apt-get install --yes --download-only -o APT::Sandbox::User=root '
        f"-o Dir::Cache::archives={shlex.quote(str(pool))}"
    )
    host.run(
        *MMDEBSTRAP,
        "--variant=extract",
        "--include=base-files",
        f"--keyring={_DEBIAN_KEYRING}",
        '--aptopt=Acquire::Retries "3"',
        # A mirror's copy of testing is stale within a week. Its signature is still checked.
        *(['--aptopt=Acquire::Check-Valid-Until "false"'] if suite == TESTING_SUITE else []),
        *(f"--extract-hook={fetch} {shlex.join(packages)}" for packages in sets),
        suite,
        "/dev/null",
        *sources,
    )
    shutil.rmtree(pool / "partial")
    (pool / "lock").unlink(missing_ok=True)


def add_htcondor(mirror: Path, suites: list[str], series: str) -> None:
    """Publishes each suite's condor package in the layout of HTCondor's own repository."""
    top = mirror / "htcondor"
    archive, pools = top / "debian" / series, pool_for_each(suites)
    for suite, pool in pools.items():
        package = condor_package(mirror, suite)
        (archive / pool).mkdir(parents=True)
        os.link(package, archive / pool / package.name)
    publish(archive, pools, origin="HTCondor", public_key=top / f"keys/HTCondor-{series}-Key")


def add_wheels(mirror: Path, versions: Mapping[str, str]) -> None:
    """The web server's folder listings serve as the index pages."""
    for name, version in versions.items():
        folder = mirror / "pypi/simple" / name
        wanted = f"{name}=={version}"
        host.run(sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", "--dest", folder, wanted)


def publish(archive: Path, pools: Mapping[str, str], origin: str, public_key: Path) -> None:
    """Indexes each suite's pool, and signs all with a new key, whose secret half is thrown away."""
    architecture = host.run("dpkg", "--print-architecture").strip()
    with tempfile.TemporaryDirectory() as home:
        for suite, pool in pools.items():
            dists = archive / "dists" / suite
            packages = host.run("apt-ftparchive", "packages", pool, cwd=archive)
            host.write(dists / f"main/binary-{architecture}/Packages", packages)
            fields = {"Origin": origin, "Label": origin, "Suite": suite, "Codename": suite}
            fields |= {"Components": "main", "Architectures": architecture}
            options = [f"-oAPT::FTPArchive::Release::{name}={value}" for name, value in fields.items()]
            host.write(dists / "Release", host.run("apt-ftparchive", *options, "release", dists))
            _sign(dists, origin, public_key, Path(home))


def publish_flat(folder: Path, origin: str, public_key: Path, key_home: Path) -> None:
    """Indexes a folder of packages, and signs it with the key in `key_home`, which is made on first use."""
    host.write(folder / "Packages", host.run("apt-ftparchive", "packages", ".", cwd=folder))
    release = host.run("apt-ftparchive", f"-oAPT::FTPArchive::Release::Origin={origin}", "release", folder)
    host.write(folder / "Release", release)
    key_home.mkdir(mode=0o700, parents=True, exist_ok=True)
    _sign(folder, origin, public_key, key_home)


def _sign(folder: Path, origin: str, public_key: Path, home: Path) -> None:
    gpg = ("gpg", "--homedir", home, "--batch", "--yes", "--passphrase", "")
    try:
        if not host.run(*gpg, "--list-secret-keys"):
            host.run(*gpg, "--quick-generate-key", f"{origin} stand-in <lab@{HOST_NAME}>", "rsa3072", "sign", "never")
        host.run(*gpg, "--output", folder / "InRelease", "--clearsign", folder / "Release")
        host.write(public_key, host.run(*gpg, "--armor", "--export"))
    finally:
        host.run("gpgconf", "--homedir", home, "--kill", "gpg-agent")

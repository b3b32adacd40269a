"""Builds the mirror and the nodes' images once, and again when their recipe changes."""

from __future__ import annotations

import contextlib
import hashlib
import shutil
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from . import apptainer_package, host, job_image, mirror, paths
from .releases import DEFAULT, RECIPE, STABLE_SUITE, SUITES

MIRROR = paths.CACHE / "mirror"
IMAGES = paths.CACHE / "images"
JOB_IMAGE_LAYER = paths.CACHE / "job-image"

_BUILT_FROM = paths.CACHE / "recipe.sha256"
_RECIPE = ("packages.yml", "cache.py", "mirror.py", "apptainer_package.py", "job_image.py")
_QUICK_DPKG = (
    "force-unsafe-io",
    "path-exclude=/usr/share/doc/*",
    "path-exclude=/usr/share/info/*",
    "path-exclude=/usr/share/locale/*",
    "path-exclude=/usr/share/man/*",
)


def is_current() -> bool:
    return _BUILT_FROM.exists() and _BUILT_FROM.read_text() == _recipe_digest()


def build() -> None:
    """The mirror, and the default release's images. The caller holds the lab's lock: running nodes read these files."""
    if is_current():
        return
    digest = _recipe_digest()
    _BUILT_FROM.unlink(missing_ok=True)
    shutil.rmtree(paths.CACHE, ignore_errors=True)
    IMAGES.mkdir(parents=True)

    host.say("building the package mirror (once)")
    with ThreadPoolExecutor() as pool:
        downloads = pool.map(_download, SUITES)
        apptainer_package.build(RECIPE["apptainer"], MIRROR / "apptainer/pool")
        list(downloads)
    suites = list(SUITES.values())
    mirror.publish(MIRROR / "debian", mirror.pool_for_each(suites), "Debian", MIRROR / mirror.DEBIAN_KEY)
    mirror.publish(MIRROR / "apptainer", dict.fromkeys(suites, "pool"), "Apptainer", MIRROR / "apptainer/key.asc")
    for series in RECIPE["htcondor_series"]:
        mirror.add_htcondor(MIRROR, suites, series)
    mirror.add_wheels(MIRROR, RECIPE["wheels"])

    build_images(f"{DEFAULT}/{kind}" for kind in RECIPE["images"])
    source, with_apptainer = _source("debian", STABLE_SUITE), IMAGES / DEFAULT / "containers"
    job_image.build(JOB_IMAGE_LAYER, STABLE_SUITE, RECIPE["job_image"], source, with_apptainer)
    host.write(_BUILT_FROM, digest)


def build_images(names: Iterable[str]) -> None:
    """Those that are still missing. An image is named RELEASE/KIND."""
    if missing := sorted({name for name in names if not (IMAGES / name).exists()}):
        host.say(f"building the images {', '.join(missing)} (once, a few minutes)")
        with ThreadPoolExecutor() as pool:
            list(pool.map(_bootstrap, missing))


def _recipe_digest() -> str:
    return hashlib.sha256(b"".join((paths.SOURCE / name).read_bytes() for name in _RECIPE)).hexdigest()


def _source(archive: str, suite: str) -> str:
    return f"deb [trusted=yes] copy://{MIRROR}/{archive} {suite} main"


@contextlib.contextmanager
def _installing(release: str) -> Iterator[None]:
    try:
        yield
    except host.LabError as error:
        raise host.LabError(
            f"HTCondor {release} cannot be installed from Debian's suite {SUITES[release]}, so the lab cannot run. "
            f"Set GPUFLEET_DEBIAN_MIRROR to a mirror or snapshot that has it. The cause: {error}"
        ) from error


def _download(release: str) -> None:
    suite = SUITES[release]
    for_jobs: list[str] = RECIPE["job_image"] if suite == STABLE_SUITE else []
    lists = (RECIPE["mirror"], for_jobs, *RECIPE["images"].values())
    with _installing(release):
        mirror.add_debian(MIRROR, suite, sorted({name for names in lists for name in names} - {apptainer_package.NAME}))
        version = host.run("dpkg-deb", "--field", mirror.condor_package(MIRROR, suite), "Version").strip()
        # Testing moves on, and a later release serves as well.
        if int(version.partition(".")[0]) < int(release):
            raise host.LabError(f"It has {version}.")


def _bootstrap(name: str) -> None:
    """Installs from the lab's own mirror, so that the image and the mirror agree on versions."""
    release, kind = name.split("/")
    suite, root = SUITES[release], IMAGES / f"{name}.unfinished"
    shutil.rmtree(root, ignore_errors=True)
    root.parent.mkdir(exist_ok=True)
    with _installing(release):
        host.run(
            *mirror.MMDEBSTRAP,
            "--variant=apt",
            "--format=directory",
            f"--include={','.join(RECIPE['images']['bare'] + RECIPE['images'][kind])}",
            *(f"--dpkgopt={option}" for option in _QUICK_DPKG),
            '--aptopt=APT::Sandbox::User "root"',  # the cache may be closed to other users
            '--customize-hook=chroot "$1" useradd --create-home --shell /bin/bash ansible',
            '--customize-hook=chroot "$1" useradd --create-home --shell /bin/bash alice',
            suite,
            root,
            _source("debian", suite),
            _source("apptainer", suite),
        )
    (root / "etc/apt/sources.list").unlink()
    key = "usr/share/keyrings/lab-archive-key.asc"
    shutil.copy(MIRROR / mirror.DEBIAN_KEY, root / key)
    host.write(
        root / "etc/apt/sources.list.d/debian.sources",
        f"Types: deb\nURIs: http://{mirror.HOST_NAME}/debian\nSuites: {suite}\nComponents: main\nSigned-By: /{key}\n",
    )
    if suite != STABLE_SUITE:
        # Testing has no version, and the roles install nothing on a rolling release.
        with (root / "usr/lib/os-release").open("a") as identity:
            identity.write(f'VERSION_ID="{RECIPE["stable"]["version"]}"\n')
    root.rename(IMAGES / name)

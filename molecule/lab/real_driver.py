"""Adds Debian's real driver and kernel packages to the mirror, for the first lab that needs them."""

from __future__ import annotations

import shutil

from . import cache, deb, host, mirror
from .releases import RECIPE, STABLE_SUITE

ARCHIVE = "debian-driver"
KEY = cache.MIRROR / ARCHIVE / "key.asc"


def build() -> None:
    """The key is written last, so it marks a complete archive."""
    if KEY.exists():
        return
    host.say("downloading Debian's driver and kernel packages (once, about 350 MB)")
    suite, wanted = STABLE_SUITE, RECIPE["real_driver"]
    kernel = [f"linux-{kind}-{deb.architecture()}" for kind in ("image", "headers")]
    pool, older = KEY.parent / "pool/main", KEY.parent / "older"
    shutil.rmtree(KEY.parent, ignore_errors=True)
    sources = mirror.debian_sources(suite, "main contrib non-free non-free-firmware")
    mirror.download(pool, suite, [kernel, *wanted["packages"]], sources)
    mirror.download(older, wanted["older_kernel"], [kernel], mirror.debian_sources(wanted["older_kernel"])[:1])
    for kind in ("image", "headers", "kbuild", "compiler"):
        for package in older.glob(f"linux-{kind}-*.deb"):
            package.rename(pool / package.name)
    shutil.rmtree(older)
    mirror.publish(KEY.parent, {suite: "pool"}, origin="Debian", public_key=KEY)

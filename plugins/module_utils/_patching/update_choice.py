"""Decides which OS updates a node gets: all that are asked for, but for what the other roles keep at a version."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from .._driver import family, kernel_holds, prebuilt
from .._installation import update_guard
from .._packages import rpm
from .._packages.model import Installed
from .._packages.upgrading import Scope, Upgrader
from .update_record import Batch, Wish

_TOOLKIT = ("nvidia-container-*", "libnvidia-container*", "nvidia-docker2")
_KERNELS = ("kernel*", "linux-image-*", "linux-headers-*", "linux-modules-*")
_IMAGE = re.compile(r"linux-image-(unsigned-)?\d|kernel(-\w+)?-core-\d")


def scope_for(wish: Wish, installed: Mapping[str, Installed], with_kernel: bool) -> Scope:
    """Our holds on Docker and the kernel only keep updates away from running jobs, so they give way."""
    guarded = update_guard.guarded_packages(installed)
    kept = [*wish.exclude, *guarded[update_guard.HTCONDOR], *family.members(installed), *_TOOLKIT]
    released = {*guarded[update_guard.DOCKER]} & {*update_guard.our_holds()} | kernel_holds.ours()
    return Scope(wish.security_only, kept if with_kernel else [*kept, *_KERNELS], sorted(released))


def choose(upgrader: Upgrader, wish: Wish, installed: Mapping[str, Installed], listed_at: float) -> Batch:
    pending = upgrader.pending(scope_for(wish, installed, with_kernel=True))
    kernel = new_kernel([name for name in pending.install if name not in installed])
    batch = Batch(wish, listed_at, pending.install, kernel, pending.kept_back)
    if not kernel or not prebuilt.find(installed) or any(map(prebuilt.is_module_package, kernel)):
        return batch
    pending = upgrader.pending(scope_for(wish, installed, with_kernel=False))
    return replace(batch, packages=pending.install, kernel=[], kept_back=pending.kept_back, keeps_kernel=True)


def new_kernel(new_packages: Collection[str]) -> list[str]:
    """Those that have the kernel's version in their name. No installed package needs them yet."""
    if not any(map(_IMAGE.match, new_packages)):
        return []
    return sorted(name for name in new_packages if re.match(r"linux-.*\d+\.\d+\.\d", name) or rpm.is_kernel(name))

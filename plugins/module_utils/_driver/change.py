"""Changes the driver: fetches it, installs it, proves its module, loads it, and undoes all that if it fails."""

from __future__ import annotations

import time
from collections.abc import Collection
from pathlib import Path

from .._gpu import kernel
from .._packages import staging
from .._packages.managers import find_manager
from .._packages.model import Manager
from .._packages.staging import Staged, Store
from .._system.errors import Failure, Problem
from .._system.files import read_text, write_atomically
from . import family, kernel_holds, kernel_packages, kernels, prebuilt_request, reloading, setup, toolchain
from .request import Request, Resolution, resolve_request

FOLDER = Path("/var/lib/gpufleet/packages/driver")
# There from a change until it is confirmed or undone.
_PREVIOUS_OPTIONS = FOLDER.with_name("driver-options.previous")
_SERVICES = FOLDER.with_name("driver-services")


def find_store() -> Store | None:
    manager = find_manager()
    return Store(FOLDER, manager) if manager else None


def fetch(store: Store, request: Request, needs_way_back: bool) -> Staged:
    """Changes no package."""
    with store.online():
        resolution = _resolve(request, store.manager)
        transaction, new_kernel = store.manager.resolve(resolution.wish), resolution.new_kernel
        if request.prebuilt:
            prebuilt_request.refuse_dkms(transaction)

        def is_undone(name: str) -> bool:
            return family.goes_with_driver(name) or bool(new_kernel and kernel_packages.belongs_to(name, new_kernel))

        notes = {
            "version": resolution.version,
            "kernels": resolution.kernels,
            "boot": new_kernel or kernels.next_boot(),
            "prebuilt": bool(request.prebuilt),
        }
        staged = store.fetch(request.fingerprint, transaction, is_undone, notes)
        gone = staging.lacking_way_back(staged)
        if gone and needs_way_back:
            raise Failure(
                Problem(
                    "driver_no_way_back",
                    f"No repository of the node still has {', '.join(gone)}, so a failed change could not be undone.",
                    f"Put those packages in a repository or in {FOLDER}, or turn nvidia_driver_require_way_back off.",
                )
            )
        return store.save(staged)


def _resolve(request: Request, manager: Manager) -> Resolution:
    with_headers = [release for release, _name in request.headers if kernels.has_headers(release)]
    resolution = resolve_request(request, manager, with_headers)
    resolution = prebuilt_request.without_displaced(resolution, request, manager.installed())
    if request.prebuilt:
        return prebuilt_request.with_modules(resolution, request.prebuilt, manager)
    return toolchain.with_toolchain(resolution, manager) if request.headers else resolution


def disturbs(staged: Staged) -> bool:
    """False for headers alone, and a module for another kernel."""
    versions = {**staged.before, **staged.install}
    return any(family.is_member(name, versions[name]) for name in versions)


def install(store: Store, staged: Staged) -> Staged:
    """If that fails, or gives no module for the kernel that will boot, the previous packages are back."""
    began = time.time()
    outcome = store.make(staged)
    version, boot, is_prebuilt = staged.notes["version"], staged.notes["boot"], staged.notes.get("prebuilt")
    for release in staged.notes["kernels"] if outcome.ok and not is_prebuilt else ():
        if kernel.on_disk_version(60, release=release) != version:
            kernels.build(release)
    lacking = [
        release
        for release in {boot, *staged.notes["kernels"]}
        if kernel.on_disk_version(60, release=release) != version
    ]
    if outcome.ok and not lacking:
        hold(store)
        if disturbs(staged):
            reloading.note_owed()
        return store.save(staged, stage=staging.MADE)

    errors = kernels.compiler_errors(began)
    if outcome.ok and is_prebuilt:
        cause = prebuilt_request.misfit(version, sorted(lacking))
    elif errors or outcome.ok:
        message = f"Driver {version} gives no module for kernel {' or '.join(sorted(lacking) or [boot])}"
        cause = Problem(
            "driver_build_failed",
            f"{message}: {errors}" if errors else f"{message}, and DKMS left no log of a build.",
            "Choose a driver that supports that kernel, or make another kernel the default.",
        )
    else:
        remedy = "See the package manager's log on the node."
        cause = Problem(
            "install_failed", f"Driver {version} could not be installed: {staging.complaint(outcome)}", remedy
        )
    try:
        put_back(store, staged)
    except Failure as failure:
        raise Failure(cause, *failure.problems) from failure
    raise Failure(cause, Problem("driver_restored", "The packages are as they were.", "None needed."))


def set_options(text: str | None) -> None:
    """The previous ones are kept until the change is confirmed."""
    if read_text(setup.OPTIONS) != text:
        reloading.note_owed()
        if not _PREVIOUS_OPTIONS.exists():
            write_atomically(_PREVIOUS_OPTIONS, read_text(setup.OPTIONS) or "")
        setup.write_options(text)


def put_in_effect(services: Collection[str]) -> None:
    """May raise RebootNeeded."""
    write_atomically(_SERVICES, "\n".join(services))
    reloading.reload(services)


def hold(store: Store) -> None:
    members = family.members(store.manager.installed())
    store.manager.hold([name for name, package in members.items() if not package.held])
    kernel_holds.put_in_order(store.manager)


def undo() -> bool:
    store = find_store()
    staged = store.load() if store else None
    previous_options = read_text(_PREVIOUS_OPTIONS)
    made = bool(staged and staged.stage != staging.FETCHED)
    if not made and previous_options is None and not _SERVICES.exists():
        return False
    # A module that could not be unloaded is still the old one, with its old options.
    untouched = reloading.was_refused()
    if not untouched and (made or previous_options is not None):
        reloading.note_owed()
    services = (read_text(_SERVICES) or "").split()
    write_atomically(_SERVICES, "\n".join(services))
    if previous_options is not None:
        setup.write_options(previous_options or None)
    if store and staged and made:
        put_back(store, staged)
    _PREVIOUS_OPTIONS.unlink(missing_ok=True)
    loaded, on_disk = kernel.loaded_driver().loaded_version, kernel.on_disk_version(60)
    if untouched and loaded == on_disk:
        reloading.keep_loaded_module()
    elif on_disk and (reloading.is_owed() or loaded != on_disk):
        reloading.reload(services)
    elif loaded and not on_disk and kernel.on_disk_version(60, release=kernels.next_boot()) not in (None, loaded):
        # The running kernel came with the driver, and has gone with it. This asks for the reboot.
        reloading.reload(services)
    _SERVICES.unlink()
    return True


def confirm() -> None:
    store = find_store()
    staged = store.load() if store else None
    if store and staged and staged.stage == staging.MADE:
        _forget(store, staged, staged.files)
    _PREVIOUS_OPTIONS.unlink(missing_ok=True)
    _SERVICES.unlink(missing_ok=True)


def put_back(store: Store, staged: Staged) -> None:
    try:
        store.undo(staged)
    finally:
        hold(store)
    if disturbs(staged) and family.kernel_part(family.members(store.manager.installed())):
        # NVIDIA's RPMs build only for the running kernel.
        for release in filter(kernels.has_headers, staged.notes["kernels"]):
            if not kernel.on_disk_version(60, release=release):
                kernels.build(release)
    _forget(store, staged, staged.way_back)


def _forget(store: Store, staged: Staged, files: dict[str, str]) -> None:
    store.forget({name: file for name, file in files.items() if name in staged.family} if disturbs(staged) else None)

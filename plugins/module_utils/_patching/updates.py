"""Fetches OS updates while jobs run, and installs them on the idle node."""

from __future__ import annotations

import shutil
import tempfile
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from .._driver import kernel_holds, kernels
from .._installation import update_guard
from .._maintenance import state
from .._packages.managers import find_manager, upgrader_for
from .._packages.model import Manager
from .._packages.staging import complaint
from .._packages.upgrading import Upgrader
from .._system import boot, paths
from .._system.errors import Failure, Problem
from .._system.process import Outcome
from . import reboot_need, update_record
from .reboot_need import RebootNeed
from .update_choice import choose, scope_for
from .update_record import Batch, Updates, Wish

_NO_SECURITY_SOURCE = Problem(
    "security_updates_unknown",
    "None of the node's repositories says which updates are for security, so none would be installed.",
    "Add the distribution's security repository, mirror its advisories too, or set os_updates_scope to all.",
)


@dataclass(frozen=True)
class Seen:
    updates: Updates = field(default_factory=Updates)
    # Only while the installed updates wait for a reboot.
    reboot: RebootNeed | None = None


def observe() -> Seen:
    updates = update_record.load()
    return Seen(updates, reboot_need.observe(ask_os=False) if updates.outdated_boot == boot.boot_id() else None)


def fetch(work: Mapping[str, Any], check_mode: bool) -> dict[str, Any]:
    """Changes no package. Check mode keeps even the lists out of the node's own."""
    manager, wish = _manager(), Wish(**work)
    if check_mode:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
            return _result(_list(manager, upgrader_for(manager, Path(folder)), wish))
    with state.locked(paths.PACKAGE_LOCK):
        before = update_record.load()
        if before.installing:
            return {"changed": False}
        before = update_record.save(replace(before, fetched=None))
        _drop_downloads()
        upgrader = upgrader_for(manager, paths.UPDATE_FILES)
        batch = _list(manager, upgrader, wish)
        if batch.packages:
            _require_download(upgrader.download(scope_for(wish, manager.installed(), not batch.keeps_kernel)))
            update_record.save(replace(before, fetched=batch))
        else:
            update_record.save(replace(before, done=batch))
            _drop_downloads()
    return _result(batch)


def install(_work: Mapping[str, Any], check_mode: bool) -> dict[str, Any]:
    """Installs what was fetched. That cannot be undone, apart from a kernel without an NVIDIA module."""
    fetched = update_record.load().fetched
    if check_mode or not fetched:
        return _result(fetched) if fetched else {"changed": False}
    manager = _manager()
    with state.locked(paths.PACKAGE_LOCK):
        try:
            batch = _install(manager, upgrader_for(manager, paths.UPDATE_FILES), fetched)
        except Failure:
            update_record.save(replace(update_record.load(), installing=False))
            raise
        finally:
            update_guard.hold_again(manager)
            if kernel_holds.ours():
                kernel_holds.put_in_order(manager)
        needs_reboot = reboot_need.observe(ask_os=True).reasons
        update_record.save(Updates(done=batch, outdated_boot=boot.boot_id() if needs_reboot else None))
        _drop_downloads()
    return _result(batch)


def _list(manager: Manager, upgrader: Upgrader, wish: Wish) -> Batch:
    now = time.time()
    upgrader.refresh()
    if wish.security_only and not upgrader.tells_security_updates():
        raise Failure(_NO_SECURITY_SOURCE)
    return choose(upgrader, wish, manager.installed(), now)


def _install(manager: Manager, upgrader: Upgrader, fetched: Batch) -> Batch:
    """The kernel follows the compiler and DKMS. Its metapackages come last, so that it can still be taken away."""
    installed, before = manager.installed(), update_record.load()
    without_kernel = scope_for(fetched.wish, installed, with_kernel=False)
    if before.installing:
        upgrader.repair(without_kernel)
    # Other packages may have changed while the node waited for its jobs.
    batch = fetched if before.installing else choose(upgrader, fetched.wish, installed, fetched.listed_at)
    begun = update_record.save(replace(before, fetched=batch, installing=True))

    outcome = upgrader.upgrade(without_kernel)
    if batch.kernel:
        _install_kernel(manager, upgrader, batch, outcome)
        update_record.save(replace(begun, fetched=replace(batch, kernel=[])))
    _require_installation(outcome)
    if not batch.keeps_kernel:
        _require_installation(upgrader.upgrade(scope_for(batch.wish, installed, with_kernel=True)))
    return batch


def _install_kernel(manager: Manager, upgrader: Upgrader, batch: Batch, outcome: Outcome) -> None:
    """`outcome` is that of the other updates. They fail too over a kernel that an earlier run has half installed."""
    began, needs_module = time.time(), kernels.has_module(kernels.running()) or kernels.has_module(kernels.next_boot())
    if outcome.ok:
        scope = scope_for(batch.wish, manager.installed(), with_kernel=True)
        outcome = upgrader.add({name: batch.packages[name] for name in batch.kernel}, scope)
    release = kernels.next_boot()
    if needs_module and outcome.ok and not kernels.has_module(release):
        kernels.build(release)
    lacks_module, errors = needs_module and not kernels.has_module(release), kernels.compiler_errors(began)
    if outcome.ok and not lacks_module:
        return
    cause = _no_module(release, errors) if lacks_module and (errors or outcome.ok) else _not_installed(outcome)
    raise Failure(cause, _take_away(manager, batch.kernel))


def _take_away(manager: Manager, kernel: list[str]) -> Problem:
    """The packages' own scripts then tell the boot loader, whichever it is."""
    present = sorted(set(kernel) & set(manager.installed()))
    outcome = manager.apply([], present) if present else Outcome(0)
    if not outcome.ok:
        message = f"The new kernel could not be taken away again: {complaint(outcome)}"
        return Problem("rollback_failed", message, f"Do not reboot the node before you remove {', '.join(present)}.")
    message = f"The node is left without the new kernel, and boots {kernels.next_boot()} next."
    return Problem("kernel_withdrawn", message, "None needed.")


def _no_module(release: str, errors: str | None) -> Problem:
    why = errors or ("DKMS left no log of a build." if kernels.has_headers(release) else "its headers are missing.")
    remedy = "Declare a driver that supports it, or leave the kernel alone with os_updates_exclude."
    return Problem("kernel_without_module", f"The new kernel {release} gets no NVIDIA module: {why}", remedy)


def _not_installed(outcome: Outcome) -> Problem:
    remedy = "See the package manager's log on the node. Mend the package, or list it in os_updates_exclude."
    return Problem("install_failed", f"The OS updates could not all be installed: {complaint(outcome)}", remedy)


def _require_installation(outcome: Outcome) -> None:
    if not outcome.ok:
        raise Failure(_not_installed(outcome))


def _require_download(outcome: Outcome) -> None:
    if not outcome.ok:
        remedy = f"Check that the node reaches its repositories, and that {paths.UPDATE_FILES} has room."
        raise Failure(Problem("download_failed", f"The updates could not be downloaded: {complaint(outcome)}", remedy))


def _drop_downloads() -> None:
    shutil.rmtree(paths.UPDATE_FILES, ignore_errors=True)


def _manager() -> Manager:
    manager = find_manager()
    if not manager:
        message = "The node has neither apt nor dnf, so it cannot be updated."
        raise Failure(Problem("platform_unsupported", message, "Leave gpufleet_updated_since unset for this host."))
    return manager


def _result(batch: Batch) -> dict[str, Any]:
    listing = "".join(f"{name} {version}\n" for name, version in sorted(batch.packages.items()))
    diff = {"before": "", "after": listing, "after_header": "OS updates"}
    return {"changed": True, "diff": diff, "updates": asdict(batch)}

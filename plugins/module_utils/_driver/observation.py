"""What the driver's plan needs to know of a node. Contacts no repository."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import Any

from .._gpu import kernel
from .._gpu.model import GpuReport
from .._packages import staging
from .._packages.managers import needed_to_hold
from .._packages.model import upstream
from .._packages.staging import Store
from .._protocol.observation import NvidiaDriver, StagedDriver
from .._system.files import read_text
from . import bridge, change, family, kernel_holds, kernels, prebuilt, reloading, setup, toolchain, users, vgpu

_RUNFILE_MARKS = ("/usr/bin/nvidia-uninstall", "/var/lib/nvidia/log")
_DEVICE_FILES = ("/dev/nvidiactl", "/dev/nvidia-uvm")


def observe(hardware: GpuReport, services: Collection[str]) -> NvidiaDriver:
    store = change.find_store()
    installed = store.manager.installed() if store else {}
    members = family.members(installed)
    modules, fabric_manager = prebuilt.find(installed), family.fabric_manager(members)
    kernel_part = modules.kernel_part if modules else family.kernel_part(members)
    builds = prebuilt.builds_modules(kernel_part or "")
    running, boot = kernels.running(), kernels.next_boot()
    key, enrolled = kernels.signing_key() if hardware.secure_boot else (None, False)
    loaded = kernel.module_is_loaded()
    releases, has_bridge = dict.fromkeys((running, boot)), bridge.is_present(hardware)
    addresses = [gpu.pci_address for gpu in hardware.managed_devices() if gpu.pci_address]
    return NvidiaDriver(
        vgpus=list(filter(vgpu.is_vgpu, addresses)),
        packages={name: package.version for name, package in members.items()},
        unheld=sorted(name for name, package in members.items() if not package.held),
        needed_to_hold=needed_to_hold(store.manager, installed) if store else [],
        unsound=sorted(name for name, package in members.items() if not package.sound),
        kernel_part=kernel_part,
        prebuilt=modules.pattern if modules else None,
        kernel_holds_in_order=kernel_holds.are_in_order(installed),
        lacks_headers=sorted(toolchain.missing_header_metapackages(store.manager, installed))
        if store and builds
        else [],
        fabric_manager=upstream(members[fabric_manager].version) if fabric_manager else None,
        runfile=any(map(os.path.exists, _RUNFILE_MARKS)),
        running_kernel=running,
        boot_kernel=boot,
        modules={release: kernel.on_disk_version(30, release=release) for release in releases},
        signing_key=key,
        key_enrolled=enrolled,
        loaded=loaded,
        device_files=all(map(os.path.exists, _DEVICE_FILES)),
        users=users.lasting_users([setup.PERSISTENCE, setup.FABRIC_MANAGER, *services]) if loaded else [],
        reload_owed=reloading.is_owed(),
        reload_refused=reloading.was_refused(),
        options=read_text(setup.OPTIONS),
        bars_nouveau=setup.bars_nouveau(),
        unit=setup.installed_unit(),
        bridge=bridge.observe(installed, releases) if has_bridge else None,
        fabric_manager_runs=bool(hardware.nvswitches or has_bridge) and reloading.is_active(setup.FABRIC_MANAGER),
        repositories=store.manager.repositories() if store else [],
        staged=_staged(store, installed) if store else None,
    )


def _staged(store: Store, installed: dict[str, Any]) -> StagedDriver | None:
    staged = store.load()
    if not staged or (staged.stage == staging.FETCHED and not staged.still_fits(installed)):
        return None
    return StagedDriver(staged.request, staged.stage, change.disturbs(staged), **staged.notes)

"""Starts and stops the lab. A host has one at a time."""

from __future__ import annotations

import contextlib
import fcntl
import os
import secrets
import signal
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from . import (
    cache,
    host,
    inventory,
    keeper,
    layers,
    machine,
    network,
    paths,
    real_driver,
    spec,
    ssh,
    stand_ins,
    upstream,
)
from .node import Node
from .state import Process, State


def build_cache() -> None:
    if not cache.is_current():
        with _exclusive():
            cache.build()


def up(spec_file: Path, owner_pid: int | None) -> None:
    """Returns once the lab is ready. It runs until `down`, or until the owner process ends."""
    lab = spec.load(spec_file)
    owner = None if owner_pid is None else Process.find(owner_pid)
    if owner_pid is not None and owner is None:
        raise host.LabError(f"The lab's owner, process {owner_pid}, does not exist.")
    with _exclusive() as lock:
        keeper.sweep()  # after a crash
        cache.build()
        cache.build_images(node.image for node in lab.nodes)
        stand_ins.build()
        if any(node.debian_kernel for node in lab.nodes):
            real_driver.build()
        state = State(
            spec=str(spec_file.resolve()),
            images={node.name: node.image for node in lab.nodes},
            addresses={node.name: network.node_address(position) for position, node in enumerate(lab.nodes)},
            pool_password=secrets.token_hex(16),
            owner=Process.find(os.getpid()),  # until it is ready, so that killing this process leaves nothing
        )
        try:
            _start(lab, state, lock)
            state.owner = owner
            state.save()
        except BaseException:
            _stop(state.keeper)
            keeper.sweep()
            raise


def down() -> None:
    if state := State.load():
        _stop(state.keeper)
    with _exclusive():
        keeper.sweep()


def _start(lab: spec.LabSpec, state: State, lock: IO[str]) -> None:
    host.say(f"starting {', '.join(state.images)}")
    addresses = state.addresses
    for folder in (paths.RUN, paths.DISKS):
        folder.mkdir(mode=0o700)
    network.create_switch()
    upstream.make_certificate()
    state.keeper = keeper.start(lock)
    state.save()
    ssh.set_up(addresses)
    with _usual_umask():
        layers.write_driver()
        for node in lab.nodes:
            layers.write_identity(node, addresses, state.pool_password)
    for name, image in state.images.items():
        network.plug_in(name, addresses[name])
        machine.power_on(name, image)
    for name in state.images:
        Node(name).wait_until_booted()
    manager = Node(spec.CENTRAL_MANAGER)
    manager.wait_until_advertised("schedd")
    for node in lab.nodes[1:]:
        if node.in_pool:
            Node(node.name).wait_until_advertised("startd")
    state.token = manager.read(f"/etc/condor/tokens.d/condor@{manager.name}").strip()
    inventory.write(lab, state.token, state.pool_password)
    host.say(f"ready; the inventory is {paths.INVENTORY}")


def _stop(process: Process | None) -> None:
    if process and process.is_alive():
        with contextlib.suppress(ProcessLookupError):
            os.kill(process.pid, signal.SIGTERM)
        host.wait_for(lambda: not process.is_alive(), "the lab to stop", interval=0.05)


@contextlib.contextmanager
def _exclusive() -> Iterator[IO[str]]:
    """The kernel drops the lock with its last holder, so a crash leaves none behind."""
    if os.geteuid() != 0:
        raise host.LabError("The lab needs root.")
    with paths.LOCK.open("a") as lock:
        # A keeper looks dead once its main thread is, and holds the lock until its last thread is.
        host.wait_for(lambda: _try_lock(lock), "another process to finish building or stopping a lab", 60, 0.05)
        yield lock


def _try_lock(lock: IO[str]) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        if state := State.load():
            raise host.LabError(f"A lab is already running, from {state.spec}. `labctl down` ends it.") from None
        return False
    return True


@contextlib.contextmanager
def _usual_umask() -> Iterator[None]:
    """A layer's folders give their modes to the node's own /etc and /usr."""
    previous = os.umask(0o022)
    try:
        yield
    finally:
        os.umask(previous)

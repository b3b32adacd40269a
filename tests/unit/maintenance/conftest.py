"""A node in a folder. The files and HTCondor's parser are real; the daemons, the GPUs and the clock are not."""

from __future__ import annotations

import contextlib
import copy
import json
import os
import shutil
import signal
import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._components import registry
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor import (
    config,
    daemons,
    evaluation,
    guard,
    startd,
)
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.classad import format_ad, split_list
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.tools import run_tool
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.model import Device, GpuReport
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance import (
    assessment,
    config_files,
    recovery,
    restart,
    staging,
    state,
    steps,
    transitions,
)
from ansible_collections.gpufleet.htcondor.plugins.module_utils._policy_trial import snapshot
from ansible_collections.gpufleet.htcondor.plugins.module_utils._protocol.declaration import Declaration
from ansible_collections.gpufleet.htcondor.plugins.module_utils._rehearsal import value_types
from ansible_collections.gpufleet.htcondor.plugins.module_utils._selftest import selftest
from ansible_collections.gpufleet.htcondor.plugins.module_utils._selftest.selftest_record import SelftestResult
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import paths, polling
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure, Problem
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.files import write_atomically
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.process import Outcome

GPUS = {"GPU-aaaaaaaa-0000": "0000:1a:00.0", "GPU-bbbbbbbb-0000": "0000:1b:00.0"}
MASTER = 100
# The parser's answers, by all that they depend on. Without this each test would ask the same a hundred times.
ANSWERS = {}


class Killed(BaseException):
    """The run has died. No handler of the collection's sees it."""


@dataclass
class Machine:
    """What is not in files."""

    now: float = 1_800_000_000
    pid: int | None = None
    # The startd's configuration at its last reconfig, and what it took in at its start.
    # It dies when it loads a value for FATAL.
    loaded: dict = field(default_factory=dict)
    started: dict = field(default_factory=dict)
    deaf: bool = False
    drained: bool = False
    # When each running job started.
    jobs: list = field(default_factory=list)
    # With NUM_CPUS at one of these, the startd lacks a GPU.
    bad_cpus: tuple = ("13",)
    # A role's work and its way back. "dead" breaks a GPU, and "faulty" fails the self-test.
    driver: str = "old"
    driver_before: str | None = None
    undo_error: Exception | None = None


class Node:
    def __init__(self, root):
        self.root, self.machine = root, Machine()
        # Each thing that a run has done to the node, and each state that it has stored.
        self.events, self.stored = [], []
        self.dies_at = None

    # What a run does.

    def declare(self, cpus=4, step=None, declared=None, raw=None):
        text = f"MACHINE_RESOURCE_INVENTORY_GPUs = {paths.GUARD} discovery\nNUM_CPUS = {cpus}\n"
        idle_steps = {"nvidia_driver": [step] if step else []}
        return Declaration(
            {"startd.conf": text, "extra.conf": raw},
            {},
            idle_steps,
            declared=declared or f"{cpus} {step and step.id} {raw}",
        )

    def close(self, declaration, run=None, **given):
        terms = steps.Closing(**{"restart": False, "evict_after": None, "backfill": False, "due": False, **given})
        return steps.close(declaration, run, terms, False)["closed"]

    def site(self, declaration, driver=None, **wishes):
        """The modules' calls in the controller's order. The idle step installs `driver`. Returns problem codes."""
        self.machine.now += 10
        run, done = self.machine.now, replace(declaration, idle_steps={"nvidia_driver": []})
        declaration = done if driver == self.machine.driver else declaration
        try:
            plan = steps.configure(declaration, assessment.Wishes(**wishes), False)["plan"]
            if plan["cost"] != "restart":
                steps.reopen(declaration, run, False)
                return []
            self.close(declaration, run, restart=wishes.get("restart", False))
            if plan["undoing"]:
                restart.roll_back(declaration, run, "An earlier run began to roll back.", False)
                return ["change_rejected"]
            if declaration.roles_with_idle_steps and steps.await_idle(declaration, run, 0, False)["idle"]:
                self.install(driver)
                self.close(declaration := done, run)
            restart.restart(declaration, run, 0, False)
        except Failure as failure:
            return [problem.code for problem in failure.problems]
        return []

    def install(self, driver):
        self.note("install")
        assert not self.machine.jobs, "The driver was changed under a job."
        self.machine.driver_before, self.machine.driver = self.machine.driver_before or self.machine.driver, driver

    def each_death(self, run):
        """Yields after `run` has died before its first effect, then before its second, and so on."""
        start, self.events = self.snapshot(), []
        run()
        for count in range(len(self.events)):
            self.restore(start)
            self.dies_at = count
            with pytest.raises(Killed):
                run()
            self.dies_at = None
            yield count

    def snapshot(self):
        return copy.deepcopy(self.machine), {path: path.read_text() for path in self.root.rglob("*") if path.is_file()}

    def restore(self, snapshot):
        machine, files = snapshot
        for path in self.snapshot()[1].keys() - files.keys():
            path.unlink(missing_ok=True)
        for path, text in files.items():
            path.write_text(text)
            path.chmod(0o644)
        self.machine, self.events, self.stored = copy.deepcopy(machine), [], []

    # What a test sees.

    @property
    def phase(self):
        return transitions.phase(state.load()).value

    @property
    def cpus(self):
        """Those that the startd started with, and those in the files."""
        return int(self.machine.started["cpus"]), int(config.read_config().value("NUM_CPUS"))

    def evaluate(self, knob, slot=None, **job):
        """In the running startd. condor_status evaluates in one ad, so the job is nested in the slot's."""
        attributes = self._attributes()
        ad = format_ad({"Name": "slot1", "Activity": "Idle", **attributes, **(slot or {}), "Job": job or {"A": 1}})
        for name in (knob, *(name for name in attributes if name.startswith("GPUFleetStart"))):
            expression = " ".join(self.machine.loaded[name.upper()].split()).replace("TARGET.", "Job.")
            ad += f"{name} = {expression.replace('time()', str(int(self.machine.now)))}\n"
        answer = run_tool("condor_status", "-ads", "/dev/stdin", "-af", knob, stdin=ad.encode())
        return json.loads(answer.stdout)

    # The daemons and the GPUs.

    def note(self, event):
        if self.dies_at is not None and len(self.events) >= self.dies_at:
            raise Killed
        self.events.append(event)

    def write(self, path, text):
        if path == paths.STATE:
            self.note(f"store {transitions.phase(state.parse(text)).value}")
            self.stored.append(state.parse(text))
        else:
            self.note(f"write {path.name}")
        write_atomically(path, text)

    def processes(self):
        found = [(MASTER, "condor_master", 1)]
        if self.machine.pid:
            found.append((self.machine.pid, "condor_startd", MASTER))
            found += [(900 + number, "condor_starter", self.machine.pid) for number in range(len(self.machine.jobs))]
        return [daemons._Process(*process, real_uid=0, in_container=False) for process in found]

    def signal(self, pid, number):
        if not pid or pid == MASTER:
            return
        if number == signal.SIGHUP:
            self.note("reconfig")
            if not self.machine.deaf:
                self.machine.loaded = {found.knob: found.value for found in config.read_config()}
            if self.machine.loaded.get("FATAL"):
                self.machine.pid, self.machine.jobs = None, []
            return
        self.note("stop")
        assert not self.machine.jobs, "A job was killed."
        assert self._attributes().get("GPUFleetCordoned"), "A job could have started just now."
        self.machine.pid = None

    def daemon_tool(self, *argv, **_options):
        if argv[0] == "condor_on":
            self.note("start")
            found, machine = config.read_config(), self.machine
            gpus = self.hardware().usable_ids()[: 1 if found.value("NUM_CPUS") in machine.bad_cpus else None]
            machine.pid, machine.loaded = MASTER + 1, {one.knob: one.value for one in found}
            machine.started = {"gpus": gpus, "cpus": found.value("NUM_CPUS"), "with": found.startup_fingerprint()}
        return Outcome(0)

    def condor_status(self, _config, *command, **_options):
        machine = self.machine
        if not machine.pid:
            return Outcome(1)
        if "-snapshot" in command:
            return Outcome(0)
        if "-dump" in command:
            return Outcome(0, "".join(f"{k} = x\n # at: x\n # expanded: {v}\n" for k, v in machine.loaded.items()))
        if "-direct" not in command:
            return Outcome(0, "slot1@gpu1\n")
        shared = {**self._attributes(), "SlotID": 1, "Start": f"/Expr({machine.loaded['START']})/"}
        shared |= {"GPUFleetStartedWith": machine.started["with"], "Draining": machine.drained}
        slots = [{**shared, "State": "Unclaimed", "AssignedGPUs": ",".join(machine.started["gpus"])}]
        claimed = {**shared, "State": "Claimed", "DynamicSlot": True}
        slots += [{**claimed, "Name": f"slot1_{int(at)}@gpu1", "JobStart": int(at)} for at in machine.jobs]
        return Outcome(0, json.dumps(slots))

    def hardware(self, _seconds=None):
        devices = [Device(uuid, pci_address=address, healthy=True) for uuid, address in GPUS.items()]
        devices[1].healthy = self.machine.driver != "dead"
        return GpuReport("ok", devices=devices)

    def selftest(self, gpus, *_rest):
        problem = Problem("selftest_failed", "No kernel runs.", "") if self.machine.driver == "faulty" else None
        return [SelftestResult(gpu, "bare", "failed" if problem else "passed", 0, problem) for gpu in gpus]

    def undo(self):
        self.note("undo")
        if self.machine.undo_error:
            raise self.machine.undo_error
        self.machine.driver, self.machine.driver_before = self.machine.driver_before or self.machine.driver, None

    def confirm(self):
        self.note("confirm")
        self.machine.driver_before = None

    def sleep(self, seconds):
        self.machine.now += max(seconds, 1)

    def _attributes(self):
        loaded, found = self.machine.loaded, {}
        for name in split_list(loaded.get("STARTD_ATTRS")):
            if name.startswith("GPUFleetStart") and name.upper() in loaded:
                found[name] = f"/Expr({loaded[name.upper()]})/"
            with contextlib.suppress(KeyError, ValueError):
                found[name] = json.loads(loaded[name.upper()])
        return found


@pytest.fixture(scope="session")
def htcondor_tools():
    """The newest release alone, since these tests are about the order of things, and take many runs."""
    newest = (Path(__file__).parents[2] / "htcondor-releases.txt").read_text().split()[-1]
    prefix = Path(os.environ.get("GPUFLEET_CACHE", "/var/cache/gpufleet")) / "htcondor" / newest
    assert (prefix / "bin/condor_config_val").exists(), "Run `make htcondor-tools`."
    return prefix


@pytest.fixture(scope="session")
def node_root():
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    yield folder / "node"
    shutil.rmtree(folder)


@pytest.fixture
def node(node_root, htcondor_tools, monkeypatch):
    """Set up with 4 CPUs and verified. It is open and idle."""
    shutil.rmtree(node_root, ignore_errors=True)
    for name, path in list(vars(paths).items()):
        if isinstance(path, Path):
            monkeypatch.setattr(paths, name, node_root / path.relative_to("/"))
    address = node_root / "run/address"
    write_atomically(address, "<startd>\n")
    write_atomically(paths.CONFIG_D / "site", "START = true\nPREEMPT = false\nNUM_CPUS = 2\nCOLLECTOR_HOST = cm\n")
    root = f"LOCAL_CONFIG_DIR = {paths.CONFIG_D}\nSTARTD_ADDRESS_FILE = {address}\nLOG = {address.parent}\n"
    write_atomically(paths.ROOT_CONFIG, root + "DAEMON_LIST = MASTER STARTD\n")
    monkeypatch.setenv("PATH", f"{htcondor_tools}/bin:{htcondor_tools}/sbin")
    monkeypatch.setenv("CONDOR_CONFIG", str(paths.ROOT_CONFIG))

    node = Node(node_root)
    _remember_answers(monkeypatch)
    _imitate(monkeypatch, node)
    node.daemon_tool("condor_on")
    assert node.site(node.declare()) == []
    node.events, node.stored = [], []
    return node


def _imitate(monkeypatch, node):
    unlink = Path.unlink

    def noted_unlink(path, missing_ok=False):
        if path.name in config_files.NAMES and not missing_ok:
            node.note(f"delete {path.name}")
        unlink(path, missing_ok)

    for owner, name, stand_in in (
        (time, "time", lambda: node.machine.now),
        (polling, "time", SimpleNamespace(monotonic=lambda: node.machine.now, sleep=node.sleep)),
        (state, "write_atomically", node.write),
        (config_files, "write_atomically", node.write),
        (os, "fsync", lambda _descriptor: None),
        (Path, "unlink", noted_unlink),
        # The tests need not run as root.
        (config_files, "_has_safe_mode", lambda _path: True),
        (daemons, "_condor_processes", node.processes),
        (daemons, "_signal", node.signal),
        (daemons, "run_tool", node.daemon_tool),
        (startd, "ask_pool", node.condor_status),
        (snapshot, "ask_pool", node.condor_status),
        (assessment, "survey", node.hardware),
        (recovery, "survey", node.hardware),
        (guard, "take_inventory", lambda *_given: guard.Inventory(guard.OK)),
        (selftest, "try_gpus", node.selftest),
        (registry, "undo_all", node.undo),
        (registry, "confirm_all", node.confirm),
        # These only add to the report.
        (steps, "standing_problems", lambda *_given: []),
        (steps, "preview_slots", lambda _found: None),
    ):
        monkeypatch.setattr(owner, name, stand_in)


def _remember_answers(monkeypatch):
    def remember(owner, name, depends_on):
        ask = getattr(owner, name)

        def answer(*given, **options):
            key = (name, repr(depends_on(*given)))
            if key[-1] == "None":
                return ask(*given, **options)
            if key not in ANSWERS:
                ANSWERS[key] = ask(*given, **options)
            return ANSWERS[key]

        monkeypatch.setattr(owner, name, answer)

    def files_in(*folders):
        return [(path.name, path.read_text()) for folder in folders for path in sorted(folder.glob("*"))]

    def installed(*argv):
        return None if "-root-config" in argv else files_in(paths.CONFIG_D, paths.CONFIG_DIR)

    remember(config, "run_tool", installed)
    remember(config, "parse_dump", hash)
    remember(staging, "_read_staged", lambda files: (files, files_in(paths.CONFIG_D)))
    remember(evaluation, "run_tool", lambda *argv: argv if "-constraint" in argv else None)
    remember(value_types, "run_tool", lambda *argv: argv)

"""The gpu_settings role's two components, driven as the engine does, through the real pynvml on the emulator."""

import json
import os
import sys

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.config import Setting
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.model import GpuReport
from ansible_collections.gpufleet.htcondor.plugins.module_utils._protocol.step import Step
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.component import Planning
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.gpu_settings import COMPONENT
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.plan import PYNVML, RolePlan
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._data import from_data
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import check_variables
from ansible_collections.gpufleet.htcondor.tests.unit.observed import observation

ENTER = """
for folder in /var/lib /etc/systemd/system /run; do mount --bind "$0/disk$folder" $folder; done
exec "$@"
"""
CALL = """
import dataclasses, json
from ansible_collections.gpufleet.htcondor.plugins.module_utils._components import footprint, leftovers
from ansible_collections.gpufleet.htcondor.plugins.module_utils._components.gpu_settings import FOOTPRINT
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.survey import survey
from ansible_collections.gpufleet.htcondor.plugins.module_utils._programs import gpufleet_settings
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure

def look(options):
    hardware = survey()
    return hardware, FOOTPRINT.observe(footprint.Look(None, hardware, options))

def remove():
    found = leftovers.Leftovers()
    FOOTPRINT.leftovers(found)
    for part in found.parts:
        part.take_off()
    return dict(disturbs=any(part.disturbs for part in found.parts), notes=[note.code for note in found.notes])

try:
    print(json.dumps({call}, default=dataclasses.asdict))
except Failure as failure:
    print(json.dumps(dict(failed=type(failure).__name__, msg=str(failure))))
"""
AS_BUILT = (400, None, "default", True)
VOLATILE = {"power_limit": "250W", "locked_clocks": "1200-1410", "compute_mode": "exclusive_process"}
AS_SET = (250, (1200, 1410), "exclusive_process", True)
REBOOT = {"gpufleet_allow_reboot": True}


class Node:
    """The machine with a disk of its own."""

    def __init__(self, machine):
        self.machine, self.disk = machine, machine.root / "disk"
        for folder in ("var/lib", "etc/systemd/system", "run"):
            (self.disk / folder).mkdir(parents=True)
        self.describe("a100")

    def describe(self, *gpus):
        self.gpus = gpus
        self.machine.describe(*gpus)

    def call(self, call):
        path = f"{os.environ['ANSIBLE_COLLECTIONS_PATH']}:{self.machine.pynvml.parent}"
        command = "sh", "-ec", ENTER, self.machine.root, sys.executable, "-S", "-c", CALL.format(call=call)
        return json.loads(self.machine.run(*command, env={"PYTHONPATH": path}).stdout)

    def plan(self, declared, idle_work=False, earlier=None, site=(), **others):
        variables = {**{f"gpu_settings_{name}": value for name, value in declared.items()}, **others}
        settings = check_variables(variables, variables.get)
        gpu, seen = self.call(f"look({COMPONENT.observe(settings)})")
        python = {"has_pynvml": self.machine.pynvml.exists()}
        node = observation(
            gpu=from_data(GpuReport, gpu), components={"gpu_settings": seen}, idle_work=idle_work, python=python
        )
        node.htcondor.site_settings = {one.name: one for one in site}
        return COMPONENT.plan(Planning(node, settings, ["mig", "gpu_settings"], earlier or {}, None, None))

    def work(self, plan, check=False):
        assert bool(plan.steps) != bool(plan.idle_steps), plan
        return self.call(f"FOOTPRINT.{'apply' if plan.steps else 'apply_idle'}({plan.work!r}, {check})")

    def converge(self, declared):
        assert self.work(self.plan(declared))["changed"]
        self.call("FOOTPRINT.confirm()")
        assert is_done(self.plan(declared))

    def reload_driver(self):
        self.machine.describe(*self.gpus, driver=None)
        self.machine.describe(*self.gpus)

    def reboot(self):
        self.reload_driver()
        for path in (self.disk / "run").iterdir():
            path.unlink()
        return self.call("gpufleet_settings.main([])")

    def has(self, position=0):
        """The power limit, locked clocks, compute mode and ECC mode."""
        gpu, file = self.machine.survey()["devices"][position], self.machine.root / "run/gpu-emulator/settings.json"
        live = json.loads(file.read_text()).get(gpu["uuid"], {}) if file.exists() else {}
        clocks = (live["locked_min_mhz"], live["locked_max_mhz"]) if live.get("locked_max_mhz") else None
        return gpu["power_limit_w"], clocks, gpu["compute_mode"], gpu["ecc"]["enabled"]

    def files(self):
        return [path.name for path in self.disk.rglob("*") if path.is_symlink() or path.is_file()]


@pytest.fixture
def node(machine):
    return Node(machine)


def is_done(plan):
    return not (plan.steps or plan.idle_steps or plan.blockers)


def codes(problems):
    return [problem.code for problem in problems]


def test_with_nothing_declared_no_gpu_is_asked_and_nothing_is_needed(node):
    assert node.call("look({'declared': False})")[1]["cards"] == []
    plan = node.plan({})
    assert is_done(plan)
    assert (plan.needs, plan.problems) == ([], [])


def test_a_power_limit_is_set_at_once_and_by_model(node):
    node.describe("a100", "h100", "t4")
    declared = {"power_limit": {"all": "80%", "A100": "250 W", "0000:1c:00.0": "unmanaged"}}
    plan = node.plan(declared)
    assert plan.steps == ["set the GPUs' power limit to 250 W or 560 W"]
    assert node.work(plan, check=True)["diff"][0]["after"] == "power_limit: 250 W\n"
    assert (node.has(), node.files()) == (AS_BUILT, [])

    node.converge(declared)
    assert [node.has(position)[0] for position in range(3)] == [250, 560, 70]


@pytest.mark.parametrize("declared", [{"locked_clocks": 1410}, {"compute_mode": "exclusive", "power_limit": 250}])
def test_what_could_disturb_a_job_is_done_only_on_the_idle_node(node, declared):
    plan = node.plan(declared)
    assert (plan.steps, len(plan.idle_steps), plan.needs_reboot) == ([], 1, False)
    assert node.call(f"FOOTPRINT.apply({plan.work!r}, False)") == {"changed": False}
    assert node.has() == AS_BUILT


def test_the_settings_outlive_a_reboot_and_a_reload_and_go_with_their_variables(node):
    node.describe({"readings": {"persistence_mode": 0, "power_limit_mw": 300_000}})
    node.converge(VOLATILE)
    assert (node.reboot(), node.has()) == (0, AS_SET)
    assert is_done(node.plan(VOLATILE))

    node.reload_driver()
    assert "locked clocks" in node.plan(VOLATILE).idle_steps[0].text
    assert (node.call("gpufleet_settings.main([])"), node.has()) == (0, AS_SET)

    node.converge({"locked_clocks": "1200-1410"})
    assert node.has() == (300, (1200, 1410), "default", True)
    node.converge({})
    assert (node.has(), node.files()) == ((300, None, "default", True), [])


def test_a_rollback_goes_back_to_the_last_verified_settings(node):
    verified = {"power_limit": 300, "locked_clocks": 900}
    node.converge(verified)
    node.work(node.plan(VOLATILE))
    node.work(node.plan({"power_limit": 200}, idle_work=True))
    assert [node.call("FOOTPRINT.undo()") for _again in range(2)] == [None, None]
    assert node.has() == (300, (900, 900), "default", True)
    assert is_done(node.plan(verified))


def test_an_ecc_change_takes_a_reboot_and_so_does_its_rollback(node):
    plan = node.plan({"ecc": False}, **REBOOT)
    assert (plan.steps, plan.needs_reboot, plan.awaits_reboot) == ([], True, False)
    node.work(plan)
    assert node.plan({"ecc": False}, idle_work=True, **REBOOT).awaits_reboot
    assert node.has() == AS_BUILT
    node.reboot()
    assert node.has()[3] is False
    assert is_done(node.plan({"ecc": False}, idle_work=True, **REBOOT))

    assert node.call("FOOTPRINT.undo()")["failed"] == "RebootNeeded"
    node.reboot()
    assert (node.call("FOOTPRINT.undo()"), node.has(), node.files()) == (None, AS_BUILT, [])


def test_a_reboot_that_is_not_allowed_holds_nothing_up_and_can_be_made_by_hand(node):
    declared = {"ecc": "off", "power_limit": 250}
    plan = node.plan(declared)
    assert "set gpufleet_allow_reboot" in plan.notes[0]
    node.work(plan)
    owed = node.plan(declared)
    assert [step.text for step in owed.idle_steps] == ["set the GPUs' ECC mode to off"]
    assert (owed.needs_reboot, owed.awaits_reboot, node.has()) == (True, False, (250, None, "default", True))
    assert not node.plan(declared, **REBOOT).awaits_reboot, "the way back must be noted first"
    node.reboot()
    assert is_done(node.plan(declared))

    node.work(node.plan({}))
    assert node.plan({}).needs_reboot
    node.reboot()
    node.converge({})
    assert (node.has(), node.files()) == (AS_BUILT, [])


def test_remove_puts_everything_back(node):
    node.work(node.plan({**VOLATILE, "ecc": False}))
    node.call("FOOTPRINT.confirm()")
    node.reboot()
    assert node.call("remove()") == {"disturbs": True, "notes": ["ecc_mode_pending"]}
    assert (node.has(), node.files()) == ((400, None, "default", False), [])
    node.reboot()
    assert node.has() == AS_BUILT


@pytest.mark.parametrize(
    ("gpu", "declared", "code", "words"),
    [
        ("a100", {"power_limit": 401}, "gpu_setting_out_of_range", "takes 100 W to 400 W"),
        ("t4", {"power_limit": "80%"}, "gpu_setting_out_of_range", "80%, or 56 W,"),
        ("a100", {"locked_clocks": "1200-1500"}, "gpu_setting_out_of_range", "takes 210 MHz to 1410 MHz"),
        ("rtx3080", {"ecc": True}, "gpu_setting_unsupported", "ECC mode cannot be set"),
        ({"readings": {"capability_major": 6}}, {"locked_clocks": 900}, "gpu_setting_unsupported", "clocks"),
        ({"mig": {"instances": ["7g.40gb"]}}, {"compute_mode": "exclusive"}, "gpu_setting_unsupported", "MIG is on"),
        ("a100", {"power_limit": {"A100": 200, "SXM4": 300}}, "gpu_setting_ambiguous", "'A100' and 'SXM4'"),
    ],
)
def test_what_a_gpu_cannot_have_is_refused_by_the_plan(node, gpu, declared, code, words):
    node.describe(gpu)
    plan = node.plan(declared)
    assert (codes(plan.blockers), plan.steps, plan.idle_steps) == ([code], [], [])
    assert words in plan.blockers[0].message


def test_one_process_for_each_gpu_is_refused_where_discovery_shares_them(node):
    declared, site = {"compute_mode": "exclusive"}, [Setting("GPU_DISCOVERY_EXTRA", "-repeat 2", "-repeat 2")]
    assert codes(node.plan(declared, site=site).blockers) == ["gpu_not_shareable"]
    assert codes(node.plan(declared, startd_gpu_discovery_args="-divide").blockers) == ["gpu_not_shareable"]
    assert node.plan(declared, site=site, startd_gpu_discovery_args=[]).blockers == []


def test_a_gpu_without_ecc_has_it_off_already(node):
    node.describe("rtx3080")
    assert is_done(node.plan({"ecc": False}))


def test_slices_that_the_same_run_will_make_are_foreseen(node):
    earlier = {"mig": RolePlan(idle_steps=[Step("mig", "slice")])}
    plan = node.plan({"compute_mode": "exclusive"}, earlier=earlier, mig_layout={"all": {"7g.40gb": 1}})
    assert codes(plan.blockers) == ["gpu_setting_unsupported"]


@pytest.mark.parametrize("declared", [{"power_limit": 250}, {"power_limit": 250, "locked_clocks": 900}])
def test_a_gpu_that_refuses_leaves_the_others_as_they_were(node, declared):
    node.describe("a100", {"readings": {"setter_error": 3}})
    assert "failed to set the power limit to 250 W: Not Supported" in node.work(node.plan(declared))["msg"]
    if "locked_clocks" in declared:
        assert node.call("FOOTPRINT.undo()") is None
    assert (node.has(), node.files()) == (AS_BUILT, [])


def test_a_lost_gpu_holds_nothing_up_and_has_its_settings_when_it_is_back(node):
    node.describe("a100", "a100")
    node.converge({"power_limit": 250})
    node.describe("a100", {"fault": "lost"})
    assert codes(node.plan({"power_limit": 200}).problems) == ["gpu_settings_skipped"]
    node.converge({"power_limit": 200})
    assert (node.reboot(), node.has()[0]) == (1, 200)
    node.describe("a100", "a100")
    assert (node.reboot(), node.has(1)[0]) == (0, 250)


def test_pynvml_is_installed_first(node):
    node.machine.pynvml.unlink()
    plan = node.plan(VOLATILE)
    assert (PYNVML in plan.needs, codes(plan.problems)) == (True, ["gpu_settings_unchecked"])
    assert codes(node.plan(VOLATILE, gpufleet_install_packages=False).blockers) == ["pynvml_unavailable"]

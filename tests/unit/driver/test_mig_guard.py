"""No change of driver destroys MIG slices that nothing would make again."""

import dataclasses

import pytest
import yaml

from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.model import Mig, MigInstance
from ansible_collections.gpufleet.htcondor.plugins.module_utils._protocol.observation import MigRecord
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.mig import plan_mig
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.nvidia_driver.plan import plan_nvidia_driver
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import check_variables
from ansible_collections.gpufleet.htcondor.tests.unit.driver.test_driver_plan import A100, INSTALLED, node

H100, SLICED = "10de:2330", "0000:11:00.0"
HALVES = {"3g.40gb": 2}


def sliced_node(recorded=None, instances=(("3g.40gb", 1), ("3g.40gb", 2)), **driver):
    """A whole A100, and an H100 whose slices were made by hand."""
    observed = node(A100, H100, installed=INSTALLED, **driver)
    slices = [MigInstance(profile=profile, gpu_instance_id=number) for profile, number in instances]
    for index, (device, mig) in enumerate(zip(observed.gpu.devices, (Mig(False), Mig(True, slices)))):
        device.index, device.compute_capability, device.mig = index, "9.0", mig
    layouts = {SLICED: recorded} if recorded else {}
    return dataclasses.replace(observed, mig=MigRecord(list(layouts), layouts, []))


def settings(layout):
    variables = {"nvidia_driver_version": 590, "mig_layout": layout}
    return check_variables(variables, variables.get)


def blockers(observed, layout, *roles):
    return plan_nvidia_driver(observed, settings(layout), *roles).blockers


@pytest.mark.parametrize(
    ("layout", "recorded"),
    [
        pytest.param({}, None, id="no layout"),
        pytest.param({"A100": "off"}, None, id="a layout for another model"),
        pytest.param({0: "off"}, None, id="a layout for another GPU"),
        pytest.param({"all": "off", "H100": "unmanaged"}, None, id="unmanaged"),
        pytest.param({"H100": "unmanaged"}, HALVES, id="about to leave the record"),
        pytest.param({}, {"7g.80gb": 1}, id="changed since it was recorded"),
    ],
)
def test_slices_that_would_be_lost_refuse_a_reload(layout, recorded):
    (blocker,) = blockers(sliced_node(recorded), layout)
    assert (blocker.code, blocker.device) == ("mig_slices_at_risk", SLICED)
    pasted = yaml.safe_load(blocker.remedy[blocker.remedy.index("mig_layout") :])["mig_layout"]
    assert pasted == {SLICED: HALVES}
    assert blockers(sliced_node(recorded), {**layout, **pasted}) == []


@pytest.mark.parametrize(
    ("layout", "recorded"), [({"H100": HALVES}, None), ({"all": "off"}, None), ({"A100": "off"}, HALVES)]
)
def test_slices_that_are_declared_or_on_record_do_not(layout, recorded):
    assert blockers(sliced_node(recorded), layout) == []


def test_a_layout_counts_only_in_a_run_that_applies_it():
    (blocker,) = blockers(sliced_node(), {"H100": HALVES}, ["nvidia_driver"])
    assert "this run does not apply mig_layout" in blocker.message
    assert blockers(sliced_node(HALVES), {"H100": HALVES}, ["nvidia_driver"]) == []


def test_an_index_counts_for_nothing_while_a_gpu_does_not_answer():
    observed = sliced_node()
    observed.gpu.devices[0].mig.enabled = None
    assert [blocker.code for blocker in blockers(observed, {1: HALVES})] == ["mig_slices_at_risk"]


def test_a_split_slice_is_offered_whole():
    (blocker,) = blockers(sliced_node(instances=[("1c.3g.40gb", 1), ("2c.3g.40gb", 1), ("3g.40gb", 2)]), {})
    assert blocker.remedy.endswith("{3g.40gb: 2}}")


def test_before_a_reboot_it_is_a_warning():
    found = plan_nvidia_driver(sliced_node(users=["Xorg (process 7)"]), settings({"A100": "off"}))
    assert found.blockers == []
    assert "mig_slices_at_risk" in [problem.code for problem in found.problems]


def test_so_it_is_before_a_reboot_that_changes_the_mode_of_another_gpu():
    observed = sliced_node()
    observed.gpu.driver.version = INSTALLED
    summary = {"to_change": ["0000:10:00.0"], "goal": "", "needs_reboot": True, "awaits_reboot": False}
    found = plan_mig(observed, settings({"A100": {"7g.40gb": 1}}), {"plan": summary}, {})
    assert [(problem.code, problem.device) for problem in found.problems] == [("mig_slices_at_risk", SLICED)]

"""The two registries, and what the support component makes of the others' needs."""

import subprocess
import sys
from dataclasses import replace
from functools import partial

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._components import registry
from ansible_collections.gpufleet.htcondor.plugins.module_utils._components.footprint import Footprint
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import paths
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.component import Planning
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.plan import (
    DRIVER_LINKS,
    PROGRAMS,
    PYNVML,
    RolePlan,
)
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.registry import COMPONENTS, plan_all
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.support import plan_support
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import check_variables
from ansible_collections.gpufleet.htcondor.tests.unit.observed import observation

PLUGINS = "ansible_collections.gpufleet.htcondor.plugins"
PACKAGE = {"startd_gpu_pynvml_package": "python3-pynvml"}


def settings(**variables):
    return check_variables(variables, variables.get)


def bare_node(has_pip=True):
    return observation(htcondor=None, python={"has_pynvml": False, "has_pip": has_pip}, driver_links={"done": False})


def test_both_sides_have_the_same_components_in_the_same_order():
    assert [footprint.name for footprint in registry.FOOTPRINTS] == [component.name for component in COMPONENTS]


@pytest.mark.parametrize("module", ["startd_config", "startd_cordon", "rollout_info", "node_reboot", "node_support"])
def test_a_module_that_needs_no_registry_does_not_carry_it(module):
    code = f"import sys; sys.path[:] = {sys.path!r}; import {PLUGINS}.modules.{module}; print(*sys.modules)"
    assert "_components.registry" not in subprocess.check_output([sys.executable, "-c", code], text=True)


@pytest.mark.parametrize(
    ("idle", "may_work", "check_mode", "taken"),
    [
        (False, False, False, "apply"),
        (True, True, False, "apply_idle"),
        (True, False, False, None),
        (True, False, True, "apply_idle"),
    ],
)
def test_an_idle_step_is_taken_only_on_a_closed_idle_node(monkeypatch, tmp_path, idle, may_work, check_mode, taken):
    hooks = {name: lambda work, _check, name=name: {"taken": name, **work} for name in ("apply", "apply_idle")}
    monkeypatch.setattr(registry, "FOOTPRINTS", (Footprint("new", **hooks),))
    monkeypatch.setattr(registry.idle_work, "may_work", lambda _run: may_work)
    monkeypatch.setattr(paths, "STATE_DIR", tmp_path)
    monkeypatch.setattr(paths, "LOCK", tmp_path / "lock")
    result = registry.take_step("new", {"changed": True}, idle, 1.0, check_mode)
    assert (result.get("taken"), result["changed"]) == (taken, bool(taken))


def test_an_unknown_component_or_step_is_named():
    for name, words in (("other", "There is no component other"), ("support", "support has no such step")):
        with pytest.raises(Failure, match=words):
            registry.take_step(name, {}, True, None, True)


def test_htcondor_is_undone_first_and_the_others_from_the_last(monkeypatch, tmp_path):
    undone = []
    spies = [replace(one, undo=partial(undone.append, one.name)) for one in registry.FOOTPRINTS if one.undo]
    monkeypatch.setattr(registry, "FOOTPRINTS", tuple(spies))
    monkeypatch.setattr(paths, "STATE_DIR", tmp_path)
    monkeypatch.setattr(paths, "PACKAGE_LOCK", tmp_path / "lock")
    registry.undo_all()
    order = ["htcondor", "container_runtime", "mig", "nvidia_driver"]
    assert [name for name in undone if name in order] == order


def test_support_goes_first_even_for_a_role_that_runs_alone():
    def plans(*roles):
        return plan_all(Planning(bare_node(), settings(), roles, {}, None, None))

    assert list(plans("job_wrappers"))[:2] == ["support", "job_wrappers"]
    assert plans("job_wrappers")["support"].steps == ["install the node programs"]
    assert not any(plan.steps or plan.idle_steps for plan in plans().values())


def test_support_is_no_role():
    with pytest.raises(Failure, match="gpufleet_roles"):
        settings(gpufleet_roles=["support"])


def test_only_what_is_needed_is_installed_and_only_once():
    assert plan_support(bare_node(), settings(), [RolePlan()]).steps == []
    everything = RolePlan(needs=[PROGRAMS, PYNVML, DRIVER_LINKS])
    assert len(plan_support(bare_node(), settings(), [everything, everything]).steps) == 3


@pytest.mark.parametrize(
    ("has_pip", "variables", "packages", "from_pip"),
    [
        (True, {}, None, True),
        (False, {}, ["python3-pip"], True),
        (True, PACKAGE, ["python3-pynvml"], False),
        (False, {"gpufleet_install_packages": False}, None, False),
    ],
)
def test_where_pynvml_comes_from(has_pip, variables, packages, from_pip):
    plan = plan_support(bare_node(has_pip), settings(**variables), [RolePlan(needs=[PYNVML])])
    assert (plan.installation and plan.installation.packages, plan.pynvml_from_pip) == (packages, from_pip)


def test_a_pynvml_package_waits_for_the_driver_that_it_depends_on():
    plan = plan_support(bare_node(), settings(**PACKAGE), [RolePlan(needs=[PYNVML], steps=["install the driver"])])
    assert (plan.steps, plan.installation, plan.pynvml_from_pip) == (["install pynvml"], None, False)

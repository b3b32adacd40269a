"""The two registries, and what the support component makes of the others' needs."""

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._components.registry import FOOTPRINTS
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

PACKAGE = {"startd_gpu_pynvml_package": "python3-pynvml"}


def settings(**variables):
    return check_variables(variables, variables.get)


def bare_node(has_pip=True):
    return observation(htcondor=None, python={"has_pynvml": False, "has_pip": has_pip}, driver_links={"done": False})


def test_both_sides_have_the_same_components_in_the_same_order():
    assert [footprint.name for footprint in FOOTPRINTS] == [component.name for component in COMPONENTS]


def test_support_goes_first_even_for_a_role_that_runs_alone():
    def plans(*roles):
        return plan_all(Planning(bare_node(), settings(), roles, {}, None, None))

    assert list(plans("job_wrappers")) == ["support", "job_wrappers"]
    assert plans("job_wrappers")["support"].steps == ["install the node programs"]
    assert plans() == {}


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

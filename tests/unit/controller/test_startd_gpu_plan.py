"""What the startd_gpu role does about the health check."""

import pytest

from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.startd_gpu import plan_startd_gpu
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import check_variables
from ansible_collections.gpufleet.htcondor.tests.unit.observed import observation

RUNNING, STOPPED, ABSENT = (
    {"installed": there, "period": period} for there, period in ((True, 60), (True, None), (False, None))
)


def plan(timer=RUNNING, status="ok", known=False, **variables):
    lost = [] if status == "ok" else [{"code": "gpu_lost", "message": "", "remedy": ""}]
    health = {"timer": timer, "all_faults_known": known}
    node = observation(htcondor=None, gpu={"status": status, "problems": lost}, health=health)
    return plan_startd_gpu(node, check_variables(list(variables), variables.get))


@pytest.mark.parametrize(
    ("timer", "variables", "steps"),
    [
        (RUNNING, {}, []),
        (STOPPED, {}, ["check the GPUs' health every 60 seconds"]),
        (RUNNING, {"startd_gpu_health_period": "30"}, ["check the GPUs' health every 30 seconds"]),
        (STOPPED, {"startd_gpu_health": "false"}, ["remove the health check"]),
        (RUNNING, {"startd_gpu_enabled": False}, ["remove the health check"]),
        (ABSENT, {"startd_gpu_health": False}, []),
    ],
)
def test_the_timer_follows_the_variables(timer, variables, steps):
    planned = plan(timer, **variables)
    assert (planned.steps, planned.changes_timer) == (steps, bool(steps))


def test_a_node_without_a_usable_gpu_is_refused_unless_its_cards_are_out_already():
    assert [blocker.code for blocker in plan(status="unavailable").gpu_blockers] == ["gpu_lost"]
    assert plan(status="unavailable", known=True).gpu_blockers == []

"""A run calls a node done only if a job can run on its GPUs."""

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._protocol.report import Report
from ansible_collections.gpufleet.htcondor.plugins.module_utils._protocol.status import Status
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Problem
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._rollout.standing import Standing, standing_of
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._run.course import Course
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._run.wording import describe_result


def left_with(code):
    course = Course(needs_htcondor=False)
    report = Report(status=Status(running=True), advertised=["GPU-0"], problems=[Problem(code, "Cause.", "Remedy.")])
    standing = standing_of(course, report, Standing())
    return standing.outcome, describe_result(course, report, standing, None).summary[0]


@pytest.mark.parametrize(
    "code",
    [
        "closed_to_gpu_jobs",
        "collector_unreachable",
        "firewall_closed",
        "gpus_differ",
        "mig_index_unsafe",
        "not_in_collector",
        "start_admits_no_job",
    ],
)
def test_a_node_whose_gpus_no_job_can_reach_is_not_done(code):
    assert left_with(code) == ("owed", "Still owed; the node stays open:")


@pytest.mark.parametrize("code", ["discovery_fallback", "firewall_not_permanent", "setting_ignored"])
def test_a_problem_that_keeps_no_job_away_leaves_the_node_done(code):
    assert left_with(code) == ("done", "Done. The startd advertises 1 GPU.")

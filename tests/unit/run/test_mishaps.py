"""Whatever goes wrong in a step, the next task still learns how the node stands."""

import json
from unittest import mock

import pytest
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ansible_collections.gpufleet.htcondor.plugins.action.node_step import ActionModule
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._rollout.standing import LOST, Standing
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._run import node_run
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._run.course import Course
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._run.node_run import NodeRun
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._run.sequence import Progress
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._run.task import REGISTER, for_tasks


def in_turn(due, *done):
    progress = Progress(done=("close", *done), in_turn=True, working=True, yes=True)
    course = Course(roles_for_idle_node=["nvidia_driver"])
    return for_tasks(NodeRun(course=course, progress=progress, next=due, standing=Standing(failure=LOST)))


def take(registered, answer, **arguments):
    """Runs node_step as Ansible does, with a temporary folder on a node that gives this answer to everything."""
    task = mock.Mock(args=arguments, check_mode=False, async_val=0)
    action = ActionModule(task, mock.Mock(), mock.Mock(), None, None, None)
    action._connection._shell.tmpdir, action._cleanup_remote_tmp = "/root/.ansible/tmp/ansible-tmp-1", True
    action._execute_module = action._low_level_execute_command = mock.Mock(side_effect=answer)
    with mock.patch.object(ActionBase, "run"):
        result = action.run(task_vars={REGISTER: registered, "inventory_hostname": "gpu1"})
    action.cleanup()
    return result


@pytest.mark.parametrize("error", [AnsibleError("No space left on device"), KeyError("plan")])
def test_any_error_in_a_turn_leads_to_the_rollback(error):
    result = take(in_turn("restart"), [error, {"rc": 0}], step="restart")
    assert (result["next"], result["phase"]) == ("undo", "undo")
    assert str(error) in result["failure"]


def test_a_node_that_runs_no_module_any_more_halts_the_rollout():
    refusal = AnsibleError("Missing sudo password")
    result = take(take(in_turn("restart"), refusal, step="restart"), refusal, step="undo")
    assert result["next"] == "fail"
    assert json.loads(result["standing"])["failure"] == "Missing sudo password"


def test_a_host_that_is_lost_without_pipelining_halts_the_rollout():
    result = take(in_turn("restart"), AnsibleConnectionFailure("No route to host"), step="restart")
    assert result["unreachable"]
    assert json.loads(result["standing"])["failure"] == LOST


def test_a_step_that_ansible_has_ended_halts_the_rollout():
    result = take({"failed": True}, AnsibleConnectionFailure("Timed out"), step="failed", error="It took too long.")
    assert result["next"] == "fail"
    assert json.loads(result["standing"])["failure"] == "It took too long."


def test_a_task_that_fails_without_a_message_is_not_tried_for_ever():
    assert take(in_turn("work", "claim"), [{"rc": 0}], step="failed", error="")["next"] == "undo"


def test_hosts_share_a_component_only_if_they_have_had_the_same_before_it():
    alone, second = (
        for_tasks(NodeRun(course=Course(roles_to_prepare=names), next="prepare"))["task_files"][-1]
        for names in (["nvidia_driver"], ["support", "nvidia_driver"])
    )
    assert alone["role"] == second["role"]
    assert alone != second


def test_a_plan_that_fails_leaves_the_last_one_for_the_rollback(monkeypatch):
    monkeypatch.setattr(node_run, "from_data", mock.Mock())
    monkeypatch.setattr(node_run, "plan_course", lambda *_given: Course())
    monkeypatch.setattr(node_run, "plan_all", mock.Mock(side_effect=KeyError))
    run = NodeRun(course=Course(steps=["fetch"]))
    with pytest.raises(KeyError):
        run.plan(mock.MagicMock(), str)
    assert run.course.steps == ["fetch"]

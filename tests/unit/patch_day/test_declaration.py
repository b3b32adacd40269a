"""Times, steps and task files as people type them."""

import datetime
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.site_steps.declaration import (
    SiteStep,
    declared_steps,
)
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.fingerprint import variable_fingerprint
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.moments import read_moment
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import check_variables
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._summaries.task_error import describe_task_error

STEP = {"name": "firmware", "revision": "2.4", "tasks": "flash.yml"}


def settings(**variables):
    return check_variables(variables, variables.get)


@pytest.mark.parametrize(
    ("typed", "has_zone"),
    [
        ("2027-01-12T08:00Z", True),
        ("2027-01-12t08:00z", True),
        ("2027-01-12T08:00:00.123Z", True),
        ("2027-01-12 09:00:00+01:00", True),
        ("2027-01-12 02:30 -0530", True),
        ("'2027-1-12 8:00 UTC '", True),
        ("2027-01-12 09:00 europe/berlin", True),
        ("2027-01-12 08:00", False),
        ("2027-01-12T08:00:00", False),
    ],
)
def test_a_time_means_the_same_however_it_is_written(typed, has_zone):
    moment = read_moment(settings(gpufleet_booted_since=yaml.safe_load(typed))["gpufleet_booted_since"])
    assert (str(moment), moment.has_zone) == ("2027-01-12 08:00 UTC", has_zone)


@pytest.mark.parametrize(
    "typed",
    ["now", "12.01.2027", "2027-13-01", "2027-01-12 25:00", "2027-01-12 8am", "2027-01-12 08:00 ../x", 1799798400],
)
def test_a_time_that_cannot_be_read_is_refused_with_an_example(typed):
    with pytest.raises(Failure, match=r"gpufleet_updated_since cannot be read.*2027-01-12T08:00Z"):
        settings(gpufleet_updated_since=typed)


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([{**STEP, "revision": 2.10}], "Step firmware in gpufleet_steps has a revision that YAML has read as 2.1"),
        ([{**STEP, "revision": 3}], "YAML has read as 3"),
        ([{**STEP, "revision": True}], "YAML has read as True"),
        ([{**STEP, "revision": "a\nb"}], "cannot have the revision"),
        ([STEP, {**STEP, "name": "Firmware "}], "has the name firmware more than once"),
        ([{**STEP, "verfy": "check.yml"}], "unknown key 'verfy'"),
        ([STEP, {"revision": "1", "tasks": "x.yml"}], "Step 2 in gpufleet_steps lacks .name"),
        ([{**STEP, "name": "a$(b)"}], "cannot be named"),
        ([{**STEP, "tasks": [{"command": "flash"}]}], "must have the path of a file in .tasks"),
        ([{**STEP, "reboot": "later"}], "has 'later' in .reboot"),
        (STEP, "must be a list of steps"),
        (["flash.yml"], "must be a list of steps"),
    ],
)
def test_a_bad_step_is_refused(steps, words):
    with pytest.raises(Failure, match=words):
        settings(gpufleet_steps=steps)


def test_a_date_is_a_revision_and_yes_is_true():
    step = {**STEP, "revision": datetime.date(2027, 1, 12), "reboot": "yes", "undo": ""}
    expected = SiteStep("firmware", "2027-01-12", "flash.yml", reboot=True)
    assert declared_steps(settings(gpufleet_steps=[step])) == [expected]


def test_a_failure_is_cleared_by_a_new_revision_or_date_and_not_by_another_controllers_paths():
    first = variable_fingerprint(settings(gpufleet_steps=[STEP]))
    elsewhere = settings(gpufleet_steps=[{**STEP, "tasks": "/runner/flash.yml"}], gpufleet_after_open="x.yml")
    assert variable_fingerprint(elsewhere) == first
    assert variable_fingerprint(settings(gpufleet_steps=[{**STEP, "revision": "2.5"}])) != first
    assert variable_fingerprint(settings(gpufleet_steps=[STEP], gpufleet_updated_since="2027-01-12")) != first


def test_every_bad_task_file_is_named_before_the_node_is_asked(tmp_path):
    files = {
        "good": "- ansible.builtin.debug:\n",
        "empty": "",
        "tabs": "- name: x\n\tcommand: y\n",
        "play": "- hosts: all\n",
        "mapping": "name: x\n",
        "module": "- ansible.builtin.comand: x\n",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.yml").write_text(text)
    steps = [{**STEP, "name": name, "tasks": f"{{{{ playbook_dir }}}}/{name}.yml"} for name in (*files, "missing")]
    variables = {"gpufleet_steps": steps, "gpufleet_before_close": "good.yml", "gpufleet_after_open": "gone.yml"}
    # It could not be reached, should the run get that far.
    variables.update(ansible_connection="local", ansible_python_interpreter="/bin/false", ansible_become=False)
    (tmp_path / "hosts.yml").write_text(yaml.safe_dump({"gpu_nodes": {"hosts": {"gpu1": variables}}}))
    (tmp_path / "site.yml").write_text("- import_playbook: gpufleet.htcondor.site\n")
    collection = Path(sys.modules[Failure.__module__].__file__).parents[3]
    run = subprocess.run(
        [
            Path(sys.executable).with_name("ansible-playbook"),
            "--check",
            "-i",
            tmp_path / "hosts.yml",
            tmp_path / "site.yml",
        ],
        env={**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(collection.parents[2])},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    named = {name for name in (*files, "missing", "gone") if f"names {tmp_path}/{name}.yml, which is no" in run.stdout}
    assert named == {"tabs", "play", "mapping", "module", "missing", "gone"}, run.stdout


@pytest.mark.parametrize(
    ("result", "task", "said"),
    [
        (
            {"msg": "non-zero return code", "stdout": "...", "stderr": "no\nBMC"},
            {},
            "failed: non-zero return code no BMC.",
        ),
        ({"msg": "One or more items failed", "results": [{}, {"failed": True, "msg": "gone"}]}, {}, "failed: gone."),
        ({"msg": "hunter2"}, {"no_log": True}, "failed, and no_log hides why."),
        ({"msg": "hunter2", "_ansible_no_log": True}, {}, "failed, and no_log hides why."),
    ],
)
def test_a_tasks_own_error_is_one_line_without_secrets(result, task, said):
    assert describe_task_error(result, {"name": "Flash", **task}) == f"The task 'Flash' {said}"

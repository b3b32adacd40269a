"""The files of awx/ agree with each other and with the collection."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import (
    check_variables,
    variable_specs,
)

PROJECT = Path(__file__).resolve().parents[3] / "awx"
SURVEYS = yaml.safe_load((PROJECT / "vars/surveys.yml").read_text())
QUESTIONS = [question for survey in SURVEYS.values() for question in survey]
TEMPLATES = yaml.safe_load((PROJECT / "vars/job_templates.yml").read_text())["job_templates"]
ASKED_AS = {"str": "text", "int": "integer", "raw": "integer", "bool": "multiplechoice", "list": "text"}
WITH_CHOICES = {"str": "multiplechoice", "list": "multiselect"}


@pytest.mark.parametrize("question", QUESTIONS, ids=lambda question: question["variable"])
def test_a_question_fits_its_argument_spec(question):
    name = question["variable"]
    spec = variable_specs()[name]
    asked_as = WITH_CHOICES if "choices" in spec else ASKED_AS
    assert question["type"] == asked_as[spec["type"]]
    assert not spec.get("no_log")
    assert question.get("choices") == (["false", "true"] if spec["type"] == "bool" else spec.get("choices"))
    for answer in ["", *question.get("choices", []), *(question[key] for key in ("min", "max") if key in question)]:
        check_variables([name], {name: answer}.get, only=[name])


@pytest.mark.parametrize("question", QUESTIONS, ids=lambda question: question["variable"])
def test_an_unanswered_question_leaves_the_inventory_in_force(question):
    assert "default" not in question
    assert question["type"] != "text" or question["min"] >= 1


def test_each_template_has_its_own_playbook_and_each_of_the_collections_is_offered():
    files = {path.name for path in PROJECT.glob("*.yml")} - {"load.yml", "execution-environment.yml"}
    assert sorted(template["playbook"] for template in TEMPLATES) == sorted(files)
    offered = {
        name for file in files for name in re.findall(r"gpufleet\.htcondor\.(\w+)", (PROJECT / file).read_text())
    }
    assert offered == {path.stem for path in PROJECT.parent.glob("playbooks/*.yml")}


@pytest.mark.parametrize(
    ("playbook", "code"),
    [("plan", "check_mode_missing")]
    + [(name, "limit_missing") for name in ("cordon", "uncordon", "gpu_offline", "gpu_online", "remove")],
)
def test_a_guard_stops_every_host(project, play, playbook, code, monkeypatch):
    # With no stored answers, nothing could run even if the guard let it.
    monkeypatch.setenv("ANSIBLE_CONNECTION_PLUGINS", str(PROJECT.parent / "benchmarks/_plugins"))
    (project / "hosts").write_text("[gpu_nodes]\na\nb\n[gpu_nodes:vars]\nansible_connection=replay\n")
    done = play("-i", "hosts", f"{playbook}.yml")
    assert done.returncode == 2
    assert f"[{code}]" in done.stdout
    assert done.stdout.count("PLAY [") == 1


def test_ansible_builder_takes_the_image_definition(project):
    subprocess.run([Path(sys.executable).with_name("ansible-builder"), "create"], cwd=project, check=True)
    (recipe,) = project.glob("context/*erfile")
    assert 'ANSIBLE_INSTALL_REFS="ansible-core>=2.18,<2.19 ansible-runner"' in recipe.read_text()
    assert (project / "context/_build/requirements.yml").read_text() == (
        project / "collections/requirements.yml"
    ).read_text()
    assert "openssh-clients" in (project / "context/_build/bindep.txt").read_text()

"""The module through real Ansible, and its documentation."""

import base64
import json
import re
import sys
from pathlib import Path

import pytest
import yaml

from ansible_collections.gpufleet.htcondor.plugins.modules import gpu_facts

BIN = Path(sys.executable).parent
SHOW = {"ansible.builtin.debug": {"msg": "FACTS {{ ansible_facts.gpu | to_json | b64encode }}"}}


@pytest.fixture
def play(machine, tmp_path):
    def run(*tasks, arguments=(), env=None, check=True, **keywords):
        host = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
        (tmp_path / "hosts.yml").write_text(json.dumps({"all": {"hosts": {"gpu1": host}}}))
        (tmp_path / "play.yml").write_text(
            json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks, **keywords}])
        )
        command = BIN / "ansible-playbook", "-i", tmp_path / "hosts.yml", tmp_path / "play.yml", *arguments
        return machine.run(*command, env={"ANSIBLE_HOME": str(tmp_path), **(env or {})}, check=check).stdout

    return run


def gather(**options):
    return {"gpufleet.htcondor.gpu_facts": options}


def shown(output):
    return [json.loads(base64.b64decode(encoded)) for encoded in re.findall(r"FACTS ([\w+/=]+)", output)]


def assert_documented(value, documentation):
    kinds = {"str": str, "int": int, "bool": bool, "list": list, "dict": dict}
    assert value is None or isinstance(value, kinds[documentation["type"]])
    if "contains" in documentation:
        assert value, "the machine should have an example of every structure"
        for item in value if isinstance(value, list) else [value]:
            assert item.keys() == documentation["contains"].keys()
            for key, inner in item.items():
                assert_documented(inner, documentation["contains"][key])


def test_every_returned_key_is_documented(machine, play):
    machine.describe({"mig": {"instances": ["1g.5gb"]}, "readings": {"remapped_pending": 1}})
    (machine.root / "dev/kmsg").write_text("4,1,0,-;NVRM: Xid (PCI:0000:1a:00): 13, pid=7\n")
    output = play(gather(gather_subset=["all", "!cuda"]), SHOW, arguments=["--check"])
    [facts] = shown(output)
    assert_documented({"gpu": facts}, yaml.safe_load(gpu_facts.RETURN)["ansible_facts"])
    assert (facts["cuda"]["initializes"], facts["devices"][0]["nvlink"]["links"]) == (None, 12)
    assert "changed=0" in output


def test_a_hang_does_not_fail_the_task(machine, play):
    machine.describe("a100", faults=[{"kind": "hang"}])
    [facts] = shown(play(gather(timeout="2"), SHOW, env={"ANSIBLE_PIPELINING": "1"}))
    assert [problem["code"] for problem in facts["problems"]] == ["probe_timeout"]


def test_the_tasks_environment_is_honoured(machine, play):
    machine.describe("a100")
    elsewhere = machine.build.rename(machine.build.with_name("elsewhere"))
    machine.pynvml.write_text("raise ImportError")
    with_library = {"LD_LIBRARY_PATH": str(elsewhere)}
    with_tool = {**with_library, "PATH": f"{elsewhere}:/usr/bin:/bin", "PYTHONPATH": str(machine.pynvml.parent)}
    tasks = [task for env in ({}, with_library, with_tool) for task in ({**gather(), "environment": env}, SHOW)]
    assert [facts["source"] for facts in shown(play(*tasks))] == ["pci", "pynvml", "nvidia-smi"]


def test_as_one_of_the_facts_modules(machine, play, tmp_path):
    machine.describe("a100")
    env = {"ANSIBLE_FACTS_MODULES": "ansible.builtin.setup,gpufleet.htcondor.gpu_facts"}
    keywords = {"gather_facts": True, "gather_subset": ["!all"], "gather_timeout": 20, "fact_path": str(tmp_path)}
    [facts] = shown(play(SHOW, env=env, **keywords))
    assert facts["status"] == "ok"


def test_bad_options_are_named(machine, play):
    machine.describe("a100")
    bad = [{"timeout": 0}, {"timeout": "nan"}, {"gather_subset": ["cdua"]}]
    output = play(*({**gather(**options), "ignore_errors": True} for options in bad))
    assert "ignored=3" in output
    assert "timeout must be above 0" in output
    assert "cdua" in output


def test_the_manuals_example_groups_hosts_by_model(machine, play, checkout, tmp_path):
    examples = dict(
        re.findall(r"```\w+\n# (\S+)\n(.*?)```", (checkout / "docs/reference/facts.md").read_text(), re.DOTALL)
    )
    (tmp_path / "inventory").mkdir()
    (tmp_path / "inventory/hosts").write_text("gpu1\nnever_seen\n")
    for name, content in examples.items():
        (tmp_path / name).write_text(content)
    env = {"ANSIBLE_CONFIG": str(tmp_path / "ansible.cfg"), "HOME": str(tmp_path)}

    machine.describe("a100", "a100", "t4", other_devices=["amd_mi210"])
    play(gather(), env=env)
    listing = machine.run(BIN / "ansible-inventory", "-i", tmp_path / "inventory", "--list", env=env).stdout
    groups = {name: group["hosts"] for name, group in json.loads(listing).items() if name.startswith("gpu_")}
    assert sorted(groups) == ["gpu_model_nvidia_a100_sxm4_40gb", "gpu_model_tesla_t4", "gpu_status_ok"]
    assert all(hosts == ["gpu1"] for hosts in groups.values())

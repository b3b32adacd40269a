"""What the manual tells people to type or to follow exists, and passes the collection's own checks."""

import base64
import itertools
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from ansible.cli.playbook import PlaybookCLI
from ansible.parsing.splitter import parse_kv

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor import start_clauses
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health import metrics
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure
from ansible_collections.gpufleet.htcondor.plugins.modules import gpu_facts
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import (
    check_variables,
    variable_specs,
)
from lab import spec as lab_spec

# What an example takes from a vault.
VAULT = {"{{ vault_pool_token }}": "e30." + base64.urlsafe_b64encode(b'{"iss":"cm"}').decode().rstrip("=") + ".c2ln"}
# What a setting needs beside it, and a sentence need not repeat.
COMPANIONS = {
    "gpufleet_deadline": {"startd_gpu_runtime_max": "7d"},
    "htcondor_source": {"htcondor_mirror_url": "https://mirror.example.org"},
}
# A block whose first line names a file holds variables only if that is a file of variables or an inventory.
OTHER_FILE = r"# (?!\S*(_vars/|inventory\.yml|hosts\.yml))\S+\.ya?ml\n"
OUR_NAME = (
    r"(?:gpufleet|htcondor|nvidia_driver|mig|startd_gpu|container_runtime|job_wrappers|maintenance|selftest|audit)_\w+"
)


def check(variables):
    assert [name for name in variables if name not in variable_specs() and not name.startswith("ansible_")] == []
    check_variables(variables, lambda name: VAULT.get(str(variables[name]), variables[name]))


def variable_sets(data):
    """The variables of each group and node of an inventory or a lab, or else all of the data."""
    if not isinstance(data, dict):
        return []
    nested = [found for value in data.values() if isinstance(value, dict) for found in _vars_in(value)]
    return [data["vars"], *nested] if "vars" in data else nested or [data]


def _vars_in(data):
    for key, value in data.items():
        if isinstance(value, dict):
            yield from [value] if key == "vars" else _vars_in(value)


def commands(page):
    """The words of each command in a shell block or in backticks."""
    lines = [line for block in page.blocks("sh") for line in block.replace("\\\n", " ").splitlines()]
    lines += [line[2:] for block in page.blocks("console") for line in block.splitlines() if line.startswith("$ ")]
    lines += [span for span in page.spans if re.match(r"(sudo )?(make|ansible-playbook) ", span)]
    for line in lines:
        words = shlex.split(line, comments=True)
        yield list(itertools.dropwhile(lambda word: re.fullmatch(r"sudo|[A-Z_]+=.*", word), words))


@pytest.fixture(scope="module")
def source(checkout):
    """Every word of the product and the emulator."""
    tops = ("plugins", "roles", "playbooks", "awx", "molecule/lab/emulator")
    files = (path for top in tops for path in (checkout / top).rglob("*"))
    texts = (path.read_text() for path in files if path.suffix in (".py", ".yml", ".j2"))
    words = {word for text in texts for word in re.findall(r"\w+", text)}
    # These names are put together.
    words |= {*start_clauses.MEANINGS, *(metrics.PREFIX + name for name in metrics.HELP)}
    return words | {f"GPUFleet{word}" for word in words if re.fullmatch(r"Max\w*Runtime", word)}


@pytest.fixture(scope="module")
def facts_schema():
    return yaml.safe_load(gpu_facts.RETURN)["ansible_facts"]["contains"]["gpu"]["contains"]


def unknown_keys(data, schema):
    unknown = [key for key in data if key not in schema]
    for key, value in data.items():
        if "contains" in schema.get(key, {}):
            for item in value if isinstance(value, list) else [value]:
                unknown += unknown_keys(item, schema[key]["contains"])
    return unknown


def test_yaml_examples_pass_the_variable_checks(page, facts_schema, tmp_path):
    for block in page.blocks("yaml"):
        data = yaml.safe_load(block)
        if "nodes" in data:
            (tmp_path / "lab.yml").write_text(block)
            assert lab_spec.load(tmp_path / "lab.yml").nodes
        if "devices" in data:
            assert unknown_keys(data, facts_schema) == []
        elif not re.match(OTHER_FILE, block):
            for variables in variable_sets(data):
                check(variables)


def test_ansible_reads_the_readmes_inventory(pages, tmp_path):
    inventory = tmp_path / "inventory.yml"
    inventory.write_text(pages["README.md"].blocks("yaml")[0])
    command = [Path(sys.executable).with_name("ansible-inventory"), "-i", inventory, "--list", "--export"]
    group = json.loads(subprocess.check_output(command, stdin=subprocess.DEVNULL))["gpu_nodes"]
    assert "gpu07" in group["hosts"]
    check(group["vars"])


def test_the_example_inventory_passes_the_variable_checks(checkout):
    command = [Path(sys.executable).with_name("ansible-inventory"), "-i", checkout / "examples/inventory", "--list"]
    hosts = json.loads(subprocess.check_output(command, stdin=subprocess.DEVNULL))["_meta"]["hostvars"]
    assert hosts["gpu07"] != hosts["gpu01"]
    for variables in hosts.values():
        check(variables)


@pytest.mark.parametrize("example", ["startd_gpu_colour: red", "all: {vars: {gpufleet_wait: soon}}"])
def test_a_wrong_example_is_seen(example):
    variables = variable_sets(yaml.safe_load(example))[0]
    with pytest.raises((AssertionError, Failure)):
        check(variables)


def test_shell_examples_parse(page):
    for block in page.blocks("sh"):
        assert subprocess.run(["sh", "-n"], input=block, text=True, check=False).returncode == 0, block


def test_playbook_commands_name_real_playbooks_options_and_variables(page, checkout):
    for words in commands(page):
        if words[:1] != ["ansible-playbook"]:
            continue
        cli = PlaybookCLI(words)
        cli.init_parser()
        given = cli.parser.parse_args(words[1:])
        for playbook in given.args:
            ours = re.fullmatch(r"gpufleet\.htcondor\.(\w+)", playbook)
            places = [f"playbooks/{ours[1]}.yml"] if ours else [playbook, f"awx/{playbook}"]
            assert any((checkout / place).is_file() for place in places), playbook
        for extra in given.extra_vars:
            if not extra.startswith("@") and given.args[0].startswith("gpufleet."):
                check(yaml.safe_load(extra) if extra.startswith("{") else parse_kv(extra))


def test_make_commands_name_real_targets_scenarios_and_benchmarks(page, checkout):
    places = {"SCENARIO": "molecule/{}/molecule.yml", "BENCHMARK": "benchmarks/{}.py"}
    for words in (words[1:] for words in commands(page) if words[:1] == ["make"]):
        folder, goals = (words[1], words[2:]) if words[:1] == ["-C"] else (".", words)
        makefile = (checkout / folder / "Makefile").read_text()
        for name, is_variable, value in (goal.partition("=") for goal in goals):
            assert (f"$({name}" if is_variable else f"\n{name}:") in makefile, name
            if name in places and value != "name":
                assert (checkout / places[name].format(value)).exists(), value


def test_settings_in_the_text_pass_the_variable_checks(page):
    for setting in filter(None, (re.fullmatch(rf"({OUR_NAME})(?:: |=)(.+)", span) for span in page.spans)):
        name, value = setting[1], yaml.safe_load(setting[2])
        check({**COMPANIONS.get(name, {}), name: value})


def test_the_names_in_the_text_exist(page, source, checkout):
    """Variables, codes, facts and attributes. A capital stands for a part that varies."""
    names = re.findall(rf"(?<![\w/.-])({OUR_NAME}|GPUFleet\w+)(?![\w*]|\.\w)", page.text)
    assert sorted({name for name in names if name not in source and not re.search("_[A-Z]", name)}) == []
    shipped = {path.stem for top in ("playbooks", "roles", "plugins/*") for path in checkout.glob(f"{top}/*")}
    assert set(re.findall(r"gpufleet\.htcondor\.([a-z_]+)", page.text)) <= shipped


def test_the_files_in_the_text_exist(page, checkout):
    words = [word for text in [*page.spans, *page.blocks("sh")] for word in text.split()]
    paths = [
        word
        for word in words
        if re.fullmatch(r"(benchmarks|docs|molecule|roles|tests|tools)/[a-z0-9_./-]+(README\.md)?", word)
    ]
    assert [path for path in paths if not (checkout / path).exists()] == []


def test_the_defaults_in_tables_are_those_of_the_specs(page):
    for row in page.rows:
        spec = variable_specs().get(row.get("Variable", "").strip("`"), {})
        if "Default" in row and "default" in spec:
            assert yaml.safe_load(row["Default"].strip("`")) == spec["default"], row["Variable"]


def test_links_and_anchors_resolve(page, pages):
    anchors = {other.path: other.anchors for other in pages.values()}
    broken = [link for link in page.links if not link[0].exists() or (link[1] and link[1] not in anchors[link[0]])]
    assert broken == []


def test_the_readme_leads_to_every_page_role_and_playbook(pages, checkout):
    readme = pages["README.md"]
    wanted = {*checkout.glob("docs/**/*.md"), *checkout.glob("roles/*/README.md")}
    assert wanted - {file for file, _anchor in readme.links} == set()
    listed = {name for row in readme.rows for name in re.findall(r"`(\w+)`", row.get("Playbook", ""))}
    assert listed == {path.stem for path in checkout.glob("playbooks/*.yml")}

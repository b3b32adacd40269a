"""ansible-doc and the roles' READMEs show all that the collection has, and the plugins' examples fit."""

import importlib
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

CHECKOUT = Path(__file__).parents[3]
PREFIX = "gpufleet.htcondor."
ROLES = sorted((CHECKOUT / "roles").iterdir())
MODULES = sorted({path.stem for kind in ("modules", "action") for path in CHECKOUT.glob(f"plugins/{kind}/[!_]*.py")})
readme_of = runpy.run_path(str(CHECKOUT / "tools/role_reference.py"))["readme_of"]


def ansible_doc(kind, names):
    command = [Path(sys.executable).with_name("ansible-doc"), "--json", "-t", kind, *(PREFIX + name for name in names)]
    env = {**os.environ, "LC_ALL": "C.UTF-8"}
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, env=env, check=False)
    assert done.returncode == 0, done.stderr
    return {name.removeprefix(PREFIX): shown for name, shown in json.loads(done.stdout).items()}


@pytest.fixture(scope="module")
def modules():
    return ansible_doc("module", MODULES)


def spec_of(options):
    """ansible-test sanity holds the documented options equal to each module's own spec."""
    kept = ("type", "elements", "choices", "required", "aliases")
    return {
        name: {key: option[key] for key in kept if key in option}
        | ({"options": spec_of(option["suboptions"])} if "suboptions" in option else {})
        for name, option in options.items()
    }


def errors_in(arguments, options):
    spec = spec_of(options)
    for name, value in arguments.items():
        if name in spec and isinstance(value, str) and "{{" in value:
            spec[name] = {"type": "raw"}
    return ArgumentSpecValidator(spec).validate(arguments).error_messages


@pytest.mark.parametrize("name", MODULES)
def test_a_module_shows_with_examples_that_fit_its_options(modules, name):
    calls = [task[PREFIX + name] or {} for task in yaml.safe_load(modules[name]["examples"]) if PREFIX + name in task]
    assert calls
    assert [error for call in calls for error in errors_in(call, modules[name]["doc"].get("options", {}))] == []


@pytest.mark.parametrize("call", [{}, {"gpu": "0", "state": "away"}, {"gpu": "0", "state": "online", "why": "x"}])
def test_an_example_that_does_not_fit_is_seen(modules, call):
    assert errors_in(call, modules["gpu_service"]["doc"]["options"])


def test_every_filter_shows_with_an_example_of_itself():
    names = set()
    for path in CHECKOUT.glob("plugins/filter/[!_]*.py"):
        plugin = importlib.import_module(f"ansible_collections.{PREFIX}plugins.filter.{path.stem}")
        names.update(plugin.FilterModule().filters())
    shown = ansible_doc("filter", sorted(names))
    assert set(shown) == names >= {path.stem for path in CHECKOUT.glob("plugins/filter/*.yml")}
    for name, entry in shown.items():
        assert entry["doc"]["short_description"]
        assert f"| {PREFIX}{name}" in entry["examples"]
        assert yaml.safe_load(entry["examples"])


def test_every_role_shows_with_its_variables():
    shown = ansible_doc("role", [role.name for role in ROLES])
    for role in ROLES:
        defaults = yaml.safe_load((role / "defaults/main.yml").read_text())
        assert set(shown[role.name]["entry_points"]["main"]["options"]) >= set(defaults)


@pytest.mark.parametrize("role", ROLES, ids=lambda role: role.name)
def test_a_roles_readme_follows_its_argument_specs(role):
    assert (role / "README.md").read_text() == readme_of(role), "Run `make docs`."


def test_the_tables_of_problems_metrics_and_clauses_follow_the_code(pages):
    subprocess.run([sys.executable, CHECKOUT / "tools/table_reference.py", "--check"], check=True)
    text = "".join(page.text for page in pages.values())
    assert "| `gpufleet_gpu_out` | Whether the card" in text
    assert "| `gpu_hot` | The temperature of {gpu} is so high that it slows down. | Check its fans" in text
    assert "| `gpu_ids_truncated` | {where}: `{name} = {raw}` keeps only the digits" in text


def test_a_changed_default_changes_the_readme(tmp_path):
    role = shutil.copytree(CHECKOUT / "roles/selftest", tmp_path / "selftest")
    specs = role / "meta/argument_specs.yml"
    specs.write_text(specs.read_text().replace("default: nobody", 'default: "1|2"'))
    assert r"| `selftest_user` | str | `1\|2` |" in readme_of(role)


def test_the_changelog_has_this_release_and_every_one_that_added_a_plugin(pages):
    releases = re.findall(r"^## (\S+)", pages["CHANGELOG.md"].text, re.MULTILINE)
    assert releases[0] == yaml.safe_load((CHECKOUT / "galaxy.yml").read_text())["version"]
    sources = (path.read_text() for path in CHECKOUT.glob("plugins/*/*") if path.suffix in (".py", ".yml"))
    assert {added for text in sources for added in re.findall(r"version_added: (\S+)", text)} <= set(releases)

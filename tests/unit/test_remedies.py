"""Whatever a remedy offers to paste is accepted where it is pasted."""

import re
import shlex
import shutil
import subprocess

import pytest
import yaml
from ansible.parsing.splitter import parse_kv

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor import evaluation
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.config import read_config
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.slot_config import configured_slots
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import (
    check_variables,
    variable_specs,
)
from ansible_collections.gpufleet.htcondor.tests.unit import remedies
from ansible_collections.gpufleet.htcondor.tests.unit.remedies import HOLE

# What a message fills in at run time, by variable. YAML would misread the PCI address without quotes.
FILLINGS = {
    "startd_gpu_exclude": "0000:17:00.0",
    "gpufleet_gpu": "0000:17:00.0",
    "nvidia_driver_version": "565.50",
    "mig_layout": '{"0000:17:00.0": {1g.10gb: 7}}',
}
# They read their options from left to right, and do nothing once they meet the last.
STOPPED_BY = {
    **dict.fromkeys(("systemctl", "journalctl", "apt-get", "apt-mark", "dmesg", "gpasswd"), "--help"),
    "fuser": "--version",
}
# Only these are run, since they change nothing.
CONDOR_QUERIES = ("condor_config_val", "condor_status", "condor_ping", "condor_q", "condor_token_create")


def refusals(variables):
    try:
        check_variables(variables, variables.get)
    except Failure as failure:
        return list(failure.problems)
    return []


def variable_refusals(offer):
    name, sign = re.match(r"(\w+)(.)", offer.paste).groups()
    filling = FILLINGS.get(name) or variable_specs()[name].get("choices", ["word"])[0]
    text = offer.paste.replace(HOLE, filling)
    variables = parse_kv(" ".join(shlex.split(text))) if sign == "=" else yaml.safe_load(text)
    if name == "startd_gpu_exclude":
        assert filling in variables[name]
    # A variable that must go with it is no surprise if the remedy names that too.
    named = set(re.findall(r"\w+", offer.sentence)) - {name}
    return [str(problem) for problem in refusals(variables) if problem.message.split()[0] not in named]


@pytest.mark.parametrize("offer", remedies.variables(), ids=str)
def test_a_variable_is_accepted(offer):
    assert variable_refusals(offer) == []


def examples_in(remedy):
    lists = re.findall(r"\b(?:like|such as) (\[[^]]*\]|(?:[^\s,]+(?:, | or ))*[^\s,]+)", remedy.removesuffix("."))
    words = [word for one in lists for word in ([one] if one[0] == "[" else re.split(r", (?:or )?| or ", one))]
    return [word for word in words if re.search(r"[0-9@._]", word)]


@pytest.mark.parametrize("name", [name for name, spec in variable_specs().items() if spec["type"] != "dict"])
def test_the_examples_in_the_refusal_of_a_value_are_accepted(name):
    offered = {problem.remedy for bad in ("?", "a;b", 0, 10**8) for problem in refusals({name: bad})}
    for example in {example for remedy in offered for example in examples_in(remedy)}:
        for given in (example, yaml.safe_load(example)):
            # Others may have to be set with it.
            assert [one for one in refusals({name: given}) if "goes with" not in one.message] == []


@pytest.mark.parametrize(
    "variables",
    [
        {"htcondor_package_version": 24.1},
        {"nvidia_driver_version": "565.40", "nvidia_driver_minimum_version": "565.50"},
    ],
    ids=str,
)
def test_an_offered_version_is_quoted(variables):
    (problem,) = refusals(variables)
    versions = re.findall(r'"?\d+\.\d+"?', problem.remedy)
    assert versions
    assert [refusals({**variables, next(iter(variables)): yaml.safe_load(one)}) for one in versions] == [[]] * len(
        versions
    )


def is_read(condor_config, line):
    knob = line.partition(" =")[0].replace(HOLE, "1")
    condor_config(f"NUM_CPUS = 8\nMEMORY = 8192\nNUM_SLOTS_TYPE_1 = 1\nSTART = true\n{line.replace(HOLE, '1')}\n")
    try:
        config = read_config()
        configured_slots(config, None)
    except Failure:
        return False
    is_expression = re.fullmatch("START|PREEMPT.*|.*_PARTITIONABLE|.*_PREEMPTION", knob)
    return not is_expression or evaluation.evaluate(config.value(knob)) not in (None, ["error"])


def test_configuration_lines_are_read(condor_config):
    offers = [offer for offer in remedies.configuration_lines() if not offer.paste.startswith(HOLE)]
    assert [str(offer) for offer in offers if not is_read(condor_config, offer.paste)] == []
    assert not any(is_read(condor_config, line) for line in ("use role : none", "START = (true", "SLOT_TYPE_1 = GPU=1"))


def said_by(words):
    done = subprocess.run(words, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False, timeout=60)
    return done.returncode, done.stdout + done.stderr


def test_commands_are_valid_shell_and_the_systems_tools_know_their_options():
    offers = remedies.commands()
    assert [str(offer) for offer in offers if said_by(["/bin/sh", "-nc", offer.paste])[0]] == []
    lines = {tuple(shlex.split(offer.paste)) for offer in offers} | {("journalctl", "--no-such-option")}
    known = [words for words in lines if words[0] in STOPPED_BY and shutil.which(words[0])]
    refused = [words for words in known if said_by([*words, STOPPED_BY[words[0]]])[0]]
    assert refused == [("journalctl", "--no-such-option")]


def test_htcondors_tools_know_the_options(condor_config):
    """The configuration names no collector and no daemon, so each tool ends once it has read its options."""
    folder = condor_config("").parent
    condor_config(
        f"LOG = {folder}\nSEC_PASSWORD_DIRECTORY = {folder}\nSEC_TOKEN_POOL_SIGNING_KEY_FILE = {folder}/key\n"
    )
    lines = {offer.paste for offer in remedies.commands() if offer.paste.startswith(CONDOR_QUERIES)}
    wrong = {"condor_status -no-such-option", "condor_ping -no-such-option READ"}
    complaint = r"(?i)usage:|unknown (option|argument)|invalid (option|argument)|not a valid|requires an"
    assert {line for line in lines | wrong if re.search(complaint, said_by(shlex.split(line))[1])} == wrong


def test_each_form_of_offer_is_found():
    text = (
        "Run `dmesg -T` with maintenance_retry=true, or add `use role : execute`. Set START = false there. "
        'Set nvidia_driver_build to dkms. Add docker to container_runtime_engines, or write startd_gpu_exclude: ["T4"].'
    )
    finders = (remedies.commands, remedies.configuration_lines, remedies.variables)
    assert [offer.paste for find in finders for offer in find([("here", text)])] == [
        "dmesg -T",
        "use role : execute",
        "START = false",
        "maintenance_retry=true",
        'startd_gpu_exclude: ["T4"]',
        "nvidia_driver_build: dkms",
        "container_runtime_engines: [docker]",
    ]
    assert all(find() for find in finders)
    assert examples_in("Give seconds, or a time like 90, 30m or 3d, or never.") == ["90", "30m", "3d"]

"""The configuration reader and the checks built on it, against each release's real tools."""

import random

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.classad import parse_json_ads
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.config import config_literal, read_config
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.tools import run_tool
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.traps import find_traps
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.version import installed_version
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure


def test_values_come_expanded_with_the_line_that_won(condor_config, htcondor_tools):
    root = condor_config(
        "A = 1\nstart = $(A) > 0\nSTARTD.Start = $(START) && x\nBLOCK @=e\n one\n two $(A)\n@e\nNIL =\n"
    )
    config = read_config()
    assert (config.value("START"), config.get("start").where) == ("1 > 0 && x", f"{root}, line 3")
    assert config.value("block").split() == ["one", "two", "1"]
    assert (config.value("NIL"), config.get("NIL").line) == ("", 8)
    assert config.get("IS_OWNER").file is None
    assert str(installed_version(config)).startswith(htcondor_tools.name)


def test_a_setting_from_a_template_names_it(condor_config):
    condor_config("A = 1\nuse feature : GPUs\n")
    config = read_config()
    inventory = config.get("MACHINE_RESOURCE_INVENTORY_GPUs")
    assert (inventory.line, inventory.template.partition(":")[0], config.get("A").template) == (2, "FEATURE", None)


def test_a_syntax_error_names_file_and_line(condor_config):
    root = condor_config("A = 1\nwhat is this\n")
    with pytest.raises(Failure, match=rf"config_invalid.*Line 2.*{root}"):
        read_config()


def test_only_what_the_startd_reads_at_its_start_changes_the_fingerprint(condor_config):
    def fingerprint(text):
        condor_config(text)
        return read_config().startup_fingerprint()

    plain = fingerprint("SLOT_TYPE_1 = cpus=2\nNUM_SLOTS_TYPE_1 = 1\n")
    reworded = (
        "# note\r\nN = 2\r\nnum_slots_type_1=1\r\nSTARTD.SLOT_TYPE_1 = \\\r\n cpus=$(N)\r\nSLOT_TYPE_1_START = x\r\n"
    )
    assert fingerprint(reworded) == plain
    assert fingerprint("SLOT_TYPE_1 = cpus=3\nNUM_SLOTS_TYPE_1 = 1\n") != plain


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("MACHINE_RESOURCE_GPUs = $(LIBEXEC)/condor_gpu_discovery -properties", "command_as_gpu_list"),
        ("startd.machine_resource_gpus = CUDA0, CUDA1", "fixed_gpu_list"),
        ("ENVIRONMENT_FOR_AssignedGPUs = GPU_DEVICE_ORDINAL CUDA_VISIBLE_DEVICES", "gpu_ids_truncated"),
        ("MACHINE_RESOURCE_NAMES = Tapes", "gpus_not_a_resource"),
        ("STARTD_DETECT_GPUS = True", "setting_ignored"),
    ],
)
def test_a_trap_is_reported_with_its_line(condor_config, line, code):
    root = condor_config(f"use feature : GPUs\n{line}\n")
    (trap,) = find_traps(read_config())
    assert trap.code == code
    assert trap.message.startswith(f"{root}, line 2")


def test_the_flag_loses_the_gpus_only_where_nothing_else_discovers_them(condor_config):
    condor_config("STARTD_DETECT_GPUS = True\n")
    assert [trap.code for trap in find_traps(read_config())] == ["detect_gpus_boolean"]


def test_the_stock_setup_has_no_trap(condor_config):
    condor_config("use feature : GPUs\nMACHINE_RESOURCE_NAMES = gpus, Tapes\n")
    assert find_traps(read_config()) == []


def test_any_one_line_of_text_survives_the_config_and_classad_parsers(condor_config):
    pieces = [
        '"',
        "\\",
        "$",
        "(",
        ")",
        "$(A)",
        "$ENV(HOME)",
        "$$",
        "#",
        " ",
        "\t",
        "é",
        "日本",
        "@",
        "=",
        "a",
        "n",
        "%s",
    ]
    chance = random.Random(2)
    texts = {f"T{n}": "".join(chance.choices(pieces, k=chance.randrange(9))) for n in range(400)}
    root = condor_config("A = oops\n" + "".join(f"{name} = {config_literal(text)}\n" for name, text in texts.items()))
    config = read_config()
    ad = root.with_name("ad")
    ad.write_text("".join(f"{name} = {config.value(name)}\n" for name in texts))
    (parsed,) = parse_json_ads(run_tool("condor_status", "-ads", str(ad), "-json").stdout)
    assert {name: parsed[name] for name in texts} == texts


def test_the_text_of_the_dollar_macro_survives_too(condor_config):
    text = "a$(DOLLAR)b $$(dollar) $$$(DOLLAR)(A)"
    ad = condor_config(f"A = oops\nT = {config_literal(text)}\n").with_name("ad")
    ad.write_text(f"T = {read_config().value('T')}\n")
    assert run_tool("condor_status", "-ads", str(ad), "-af", "T").stdout == text + "\n"

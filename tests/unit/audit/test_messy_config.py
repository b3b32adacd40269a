"""Configuration as people write it gives the audit and the plan what a clean file does, in each release."""

import pytest

CLEAN = """use feature : GPUs
GPU_DISCOVERY_EXTRA = -extra
SLOT_TYPE_1 = cpus=8, memory=65536, GPUs=4
SLOT_TYPE_1_PARTITIONABLE = true
NUM_SLOTS_TYPE_1 = 1
SLOT_TYPE_1_START = TARGET.RequestGPUs > 0
SLOT_TYPE_2 = GPUs=0
SLOT_TYPE_2_PARTITIONABLE = true
NUM_SLOTS_TYPE_2 = 1
Rack = "r12"
STARTD_ATTRS = $(STARTD_ATTRS) Rack
"""
FILE = "config.d/50-site"
TYPE_1 = "SLOT_TYPE_1 = cpus=8, memory=65536, GPUs=4"
START = "SLOT_TYPE_1_START = TARGET.RequestGPUs > 0"
BLOCKS = CLEAN.replace(TYPE_1, "SLOT_TYPE_1 @=x\n  cpus = 8\n\n  # half\n  memory = 65536\n\tGPUs = 4\n@x").replace(
    START, "SLOT_TYPE_1_START @=end\n  TARGET.RequestGPUs\n  > 0\n@end"
)
PREFIXED = "".join(f"STARTD.{line}\n" for line in CLEAN.splitlines()[1:-1])
WRONG = "SLOT_TYPE_1 = GPUs=9\nSLOT_TYPE_1_PARTITIONABLE = false\nSLOT_TYPE_1_START = false\nNUM_SLOTS_TYPE_2 = 7\n"
TEMPLATES = f"""USE Feature:gpus(-extra)
use FEATURE : PartitionableSlot(1, cpus=8, memory=65536, GPUs=4), PartitionableSlot(2, GPUs=0)
{START}
Rack = "r12"
STARTD_EXPRS = Rack
"""
QUOTED = "MACHINE_RESOURCE_INVENTORY_GPUs = \"'$(LIBEXEC)/condor_gpu_discovery' -properties -extra\"\n"
MESSY = {
    "lower case": {FILE: CLEAN.lower().replace("rack", "Rack")},
    "upper case": {FILE: CLEAN.upper().replace("RACK", "Rack").replace("R12", "r12").replace("-EXTRA", "-extra")},
    "CRLF": {FILE: CLEAN.replace("\n", "\r\n")},
    "white space": {FILE: CLEAN.replace(" = ", "\t=").replace("\n", " \t\n\n  ")},
    "Latin-1 comment": {FILE: ("# f\u00fcr GPUs\n" + CLEAN).encode("latin-1")},
    "continuation lines": {FILE: CLEAN.replace(", ", ", \\\n    ").replace(" > ", " \\\r\n > ")},
    "blocks": {FILE: BLOCKS},
    "blocks with CRLF": {FILE: BLOCKS.replace("\n", "\r\n")},
    "macros": {FILE: BLOCKS.replace("SLOT_TYPE_1 @", "SLOT_TYPE_1 = $(Mine)\nMine @").replace("_2 = 1", "_2 = 3 - 2")},
    "include": {FILE: "include : $(CONFIG_ROOT)/gpus\ninclude ifexist : /no/such/file\n", "gpus": CLEAN},
    "include from above": {FILE: "include ifexist : $(LOCAL_CONFIG_DIR)/../gpus\n", "gpus": CLEAN},
    "include command": {FILE: "include command : /bin/cat $(CONFIG_ROOT)/gpus\n", "gpus": CLEAN},
    "local file": {FILE: WRONG + "LOCAL_CONFIG_FILE = $(CONFIG_ROOT)/local\n", "local": CLEAN},
    "if": {FILE: f"if version < 9.0\n{WRONG}elif $(IsStartd)\n{CLEAN}else\n{WRONG}endif\n"},
    "prefixes": {FILE: PREFIXED + CLEAN + WRONG},
    "other daemons' prefixes": {FILE: CLEAN + "".join(f"SCHEDD.{line}\n" for line in WRONG.splitlines())},
    "templates": {FILE: TEMPLATES},
    "quoted command": {FILE: CLEAN.replace("GPU_DISCOVERY_EXTRA = -extra\n", QUOTED)},
    "backups that are not read": {FILE: CLEAN, **{f"{FILE}{end}": WRONG for end in ("~", ".rpmsave")}},
    "a backup that is read": {FILE: WRONG, f"{FILE}.bak": CLEAN},
}


def view(node):
    """All but where each setting stands and how it is spelt."""
    audited = node.audit()
    variables = audited.adoption.variables
    targets = [node.target(given) for given in ("", variables)]
    return {
        "slots": audited.adoption.slots,
        "variables": variables,
        "not expressed": sorted(it.setting.upper().removeprefix("STARTD.") for it in audited.adoption.not_expressed),
        "findings": [it.code for it in audited.findings if it.code != "backup_file_read"],
        "warnings": [it.code for it in node.plan("").problems],
        "files": [target.files for target in targets],
        "planned slots": [node.slots_of(target) for target in targets],
    }


@pytest.fixture(scope="module")
def clean_views():
    return {}


@pytest.mark.parametrize("files", MESSY.values(), ids=MESSY)
def test_it_gives_what_a_clean_file_does(hand_built, htcondor_tools, clean_views, files):
    if htcondor_tools not in clean_views:
        hand_built.write(FILE, CLEAN)
        clean = clean_views[htcondor_tools] = view(hand_built)
        assert "gpu_and_cpu" in clean["variables"]
        assert clean["planned slots"] == [clean["slots"]] * 2
    for name, text in files.items():
        hand_built.write(name, text)
    assert view(hand_built) == clean_views[htcondor_tools]


def test_a_backup_that_has_the_last_word_is_named(hand_built):
    hand_built.write(FILE, CLEAN)
    backup = hand_built.write(f"{FILE}.orig", "NUM_SLOTS_TYPE_2 = 2\n")
    (finding,) = [it for it in hand_built.audit().findings if it.code == "backup_file_read"]
    assert (str(backup) in finding.message, "NUM_SLOTS_TYPE_2" in finding.message) == (True, True)


def test_a_list_of_ids_in_a_macro_is_no_command(hand_built):
    hand_built.write(FILE, "Mine = CUDA0, CUDA1\nMACHINE_RESOURCE_GPUs = $(Mine)\n")
    assert [it.code for it in hand_built.plan("").problems] == ["fixed_gpu_list"]

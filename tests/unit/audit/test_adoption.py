"""What the audit says of a hand-built node, and that its suggestion holds, with each release's real tools."""

import json
import re

import pytest
import yaml

from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._audit.fleet import add_up
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._audit.formats import to_json
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._audit.report import node_from_result
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._audit.summary import summarise

FILE = "config.d/50-site"
GPUS = "use feature : GPUs\n"
CPU_SLOT = "use feature : PartitionableSlot(2, GPUs=0)\n"
BY_MODEL = """
SLOT_TYPE_1 @=end
  25%
  GPUs = 1 : DeviceName == "Tesla T4"
@end
NUM_SLOTS_TYPE_1 = 1
SLOT_TYPE_1_PARTITIONABLE = true
use feature : PartitionableSlot(2, auto)
"""
EXPRESSIBLE = {
    "nothing": ("", {}),
    "one slot": (GPUS + "use feature : PartitionableSlot", {"layout": "partitionable"}),
    "halves": (
        GPUS + "use feature : PartitionableSlot(1, 50% GPUs=4)\nuse feature : PartitionableSlot(2, 50% GPUs=0)",
        {"layout": "gpu_and_cpu"},
    ),
    "a GPU slot": (
        GPUS + "use feature : PartitionableSlot(1, cpus=8 memory=65536 GPUs=100%)\n" + CPU_SLOT,
        {"layout": "gpu_and_cpu", "reserve_cpus": "2", "reserve_memory": "16384"},
    ),
    "odd shares": (
        GPUS + "use feature : PartitionableSlot(1, cpus=10 memory=70% GPUs=4)\n" + CPU_SLOT,
        {"layout": "gpu_and_cpu", "reserve_cpus": "31.25%", "reserve_memory": "70%"},
    ),
    "quarters": (GPUS + "use feature : StaticSlots(1, 4, 1/4)", {"layout": "per_gpu"}),
    "static slots and the rest": (
        GPUS + "use feature : StaticSlots(1, 4, cpus=3 memory=8000 GPUs=1)\n" + CPU_SLOT,
        {"layout": "per_gpu", "reserve_cpus": "3", "reserve_memory": "8000"},
    ),
    "static slots, and a card for the display": (
        GPUS + "use feature : StaticSlots(1, 3, cpus=3 memory=8000 GPUs=1)",
        {
            "layout": "per_gpu",
            "admission": "gpu_jobs_only",
            "reserve_cpus": "3",
            "reserve_memory": "8000",
            "exclude": ["0000:13:00.0"],
        },
    ),
    "models": (GPUS + BY_MODEL, {"layout": "per_model"}),
    "a list of ids": ("MACHINE_RESOURCE_GPUs = CUDA0, CUDA1, CUDA3", {"exclude": ["0000:12:00.0"]}),
    "a filter": (
        "use feature : GPUs(-device 0 -extra)",
        {"exclude": ["0000:11:00.0", "0000:12:00.0", "0000:13:00.0"], "extra_properties": True, "discovery_args": []},
    ),
    "turned off": ("MACHINE_RESOURCE_GPUs = 0", {"enabled": False}),
    "divided": (GPUS + "GPU_DISCOVERY_EXTRA = -divide 2 -not-nested", {"share": 2, "flat_attributes": True}),
    "repeated": ("use feature : GPUs(-repeat 2)", {"discovery_args": ["-repeat", "2"]}),
    "policy and attributes": (
        GPUS + 'START = $(START) && (TARGET.RequestGpus > 0)\nRack = "r: 1"\nKw = 2.5\nSTARTD_ATTRS = Rack, Kw',
        {"admission": "gpu_jobs_only", "attributes": {"Rack": "r: 1", "Kw": 2.5}},
    ),
}


def same_slots(some, others):
    """Their order aside, and the last digit of their memory, which rounding moves."""
    return sorted(re.sub(r"\d MiB", "", line) for line in some) == sorted(
        re.sub(r"\d MiB", "", line) for line in others
    )


def remarks(node):
    return {it.setting: it.reason for it in node.adoption.not_expressed if it.setting not in ("NUM_CPUS", "MEMORY")}


@pytest.mark.parametrize(("text", "expected"), EXPRESSIBLE.values(), ids=EXPRESSIBLE)
def test_the_suggested_variables_give_the_same_slots_with_and_without_the_file(hand_built, text, expected):
    file = hand_built.write(FILE, text + "\n")
    adoption = hand_built.audit().adoption
    assert (yaml.safe_load(adoption.variables) or {}) == {f"startd_gpu_{name}": it for name, it in expected.items()}
    assert same_slots(hand_built.slots_under(adoption.variables), adoption.slots)
    file.unlink()
    assert same_slots(hand_built.slots_under(adoption.variables), adoption.slots)


@pytest.mark.parametrize(
    ("text", "setting"),
    [
        ("use feature : StaticSlots(1, 2, 50%)", "SLOT_TYPE_1"),
        (
            "use feature : PartitionableSlot(1)\nuse feature : PartitionableSlot(2)\nSLOT_TYPE_2_BACKFILL = 1",
            "SLOT_TYPE_2",
        ),
        ("use feature : StaticSlots(1, 4, 1/4)\nSLOT2_USER = bob", "SLOT_TYPE_1"),
        ("use feature : StaticSlots(1, 4, 1/4)\nMACHINE_RESOURCE_Tapes = 3", "MACHINE_RESOURCE_Tapes"),
        (BY_MODEL + 'SLOT_TYPE_1_START = Owner == "bob"', "SLOT_TYPE_1_START"),
        ('START = RequestGPUs > 0 || Owner == "bob"', "START"),
        ("use policy : preempt_if_runtime_exceeds(100)", "PREEMPT"),
        ('Motto = "{{ lookup(1) }}"\nSTARTD_ATTRS = Motto', "Motto"),
        ('Host = "$(HOSTNAME)"\nSTARTD_ATTRS = Host', "Host"),
    ],
)
def test_what_no_variable_says_is_named_and_the_slots_stay(hand_built, text, setting):
    hand_built.write(FILE, f"{GPUS}{text}\n")
    node = hand_built.audit()
    assert (node.adoption.variables, setting in remarks(node)) == ("", True)
    assert hand_built.slots_under("") == node.adoption.slots


def test_a_gpu_that_the_site_holds_offline_stays_out(hand_built):
    hand_built.write(FILE, f"{GPUS}OFFLINE_MACHINE_RESOURCE_GPUs = {hand_built.gpu.devices[3].uuid[:12]}\n")
    node = hand_built.audit()
    assert node.adoption.variables == 'startd_gpu_exclude: ["0000:13:00.0"]\n'
    assert hand_built.slots_under(node.adoption.variables) == node.adoption.slots


def test_no_exclusion_is_suggested_that_would_shrink_a_share(hand_built):
    hand_built.write(FILE, GPUS + "use feature : StaticSlots(1, 1, 50%)\n")
    node = hand_built.audit()
    assert (node.adoption.variables, "in no slot" in remarks(node)[None]) == ("", True)


def test_a_layout_that_shuts_out_cpu_jobs_says_so_unless_the_site_did(hand_built):
    hand_built.write(FILE, GPUS + "use feature : StaticSlots(1, 4, 1/4)\n")
    assert "only GPU jobs" in remarks(hand_built.audit())["SLOT_TYPE_1"]
    hand_built.write("config.d/60-more", "SLOT_TYPE_1_START = TARGET.RequestGPUs >= 1\n")
    assert remarks(hand_built.audit()) == {}


ONE = "NUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1_PARTITIONABLE = true\n"


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("SLOT_TYPE_1 = GPUs=5\n" + ONE, "slots_do_not_fit"),
        ("SLOT_TYPE_1 = GPU=1\n" + ONE, "slot_type_invalid"),
        ("SLOT_TYPE_1 = cpus=4 # small\n" + ONE, "setting_misread"),
        ("GPU_DISCOVERY_EXTRA = -extra  # checked", "setting_misread"),
        ('SLOT_TYPE_1 = "GPUs=0"\n' + ONE, "setting_misread"),
        ("NUM_SLOTS_TYPE_1 = many", "slots_unknown"),
        ("SLOT_TYPE_1 = 100%\nNUM_SLOTS_TYPE_1 = 1", "slot_not_partitionable"),
        ("SLOT_TYPE_1 = 100%", "setting_ignored"),
        ("NUM_SLOTS = 4\n" + ONE, "setting_ignored"),
        ("SLOT_TYPE_1_PARTITIONABLE = yes\nNUM_SLOTS_TYPE_1 = 1", "setting_ignored"),
        ("STARTD.SLOT_TYPE_1_START = false\n" + ONE, "setting_ignored"),
        ("START = true # always", "policy_invalid"),
        ("START = TARGET.request_gpus > 0", "policy_names_submit_command"),
        ("START = ifThenElse(TARGET.RequestGPUs > 0, GPUs > 0, true)", "start_undefined"),
        ("START = (RequestGPUs ?: 0) > 0 || Cpus - RequestCpus >= 4", "start_refuses_own_slot"),
        ('SLOT_TYPE_1_START = true\nSTART = Owner != "eve"\n' + ONE, "start_replaced"),
        ("START = DynamicSlot =?= true || (RequestGPUs ?: 0) > 0 || Cpus - RequestCpus >= 4", None),
        ("START = TARGET.RequestGPUs > 0", None),
        ('START = Owner != "eve"\nSLOT_TYPE_1_START = $(START) && Memory > 0\n' + ONE, None),
        ("SLOT_TYPE_1 = 100%\nNUM_SLOTS_TYPE_1 = 0", None),
        ("use policy : desktop", None),
    ],
)
def test_a_trap_is_named_with_its_line(hand_built, text, code):
    file = hand_built.write(FILE, f"{GPUS}{text}\n")
    found = [it for it in hand_built.audit().findings if it.code != "startd_not_running"]
    assert [(it.code, f"{file}, line 2" in it.message) for it in found] == ([(code, True)] if code else [])


def test_memory_with_a_unit_is_a_trap_until_units_count(hand_built, htcondor_tools):
    hand_built.write(FILE, f"{GPUS}SLOT_TYPE_1 = memory=64G\n{ONE}")
    misread = [it for it in hand_built.audit().findings if "gives 64 MiB" in it.message]
    assert len(misread) == (htcondor_tools.name < "25.4")


def test_an_inventory_under_the_prefix_alone_is_the_cause_of_the_lost_gpus(hand_built):
    hand_built.write(FILE, "STARTD.MACHINE_RESOURCE_INVENTORY_GPUs = $(LIBEXEC)/condor_gpu_discovery\n")
    assert {gpu.cause.code for gpu in hand_built.audit().gpus} == {"setting_ignored"}


def test_the_report_keeps_it_all_and_groups_the_hosts(hand_built):
    file = hand_built.write(FILE, GPUS + "use feature : StaticSlots(1, 4, 1/4)\n")
    node = hand_built.audit()
    (origin,) = [it for it in node.adoption.settings if it.name == "NUM_SLOTS_TYPE_1"]
    assert (origin.value, origin.file, origin.line, origin.template) == ("4", str(file), 2, "FEATURE:StaticSlots")
    entry = json.loads(to_json(node))
    nodes = [node_from_result(host, {"entry": json.dumps({**entry, "host": host})}) for host in ("gpu1", "gpu2")]
    assert nodes[0] == node
    summary = summarise(add_up(nodes, ""))
    assert summary[-2].startswith("  jobs will notice: GPU ids change from short UUIDs")
    assert summary[-5:-2] == [
        "to adopt gpu1, gpu2:",
        '  startd_gpu_layout: "per_gpu"',
        "  not expressed: MEMORY, NUM_CPUS, SLOT_TYPE_1",
    ]
    del entry["adoption"]
    assert node_from_result("gpu1", {"entry": json.dumps(entry)}).adoption is None

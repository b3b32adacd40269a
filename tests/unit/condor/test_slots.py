from pathlib import Path

import pytest
import yaml

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.classad import parse_ad, split_list
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.config import read_config
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.gpu_ids import offline_ids
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.slot_config import (
    GpuInventory,
    configured_slots,
)
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.slot_types import Unknowable
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.slots import describe_slots
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure

TABLE = yaml.safe_load((Path(__file__).parents[2] / "slot-layouts.yml").read_text())
AD = parse_ad(TABLE["inventory"])[0]
IDS = split_list(AD["DetectedGPUs"])


@pytest.fixture
def slots_of(condor_config):
    def build(text, ids=IDS, exact=True):
        condor_config(f"{TABLE['node']}{text}\n")
        config = read_config()
        return configured_slots(config, None if ids is None else GpuInventory(ids, AD, offline_ids(config), exact))

    return build


def brief(slot):
    kind = "backfill" if slot.backfill else "partitionable" if slot.partitionable else "static"
    return f"{kind} {slot.cpus} {slot.memory_mib} {''.join(sorted(gpu[-1] for gpu in slot.gpus))}".strip()


@pytest.mark.parametrize("layout", TABLE["layouts"].values(), ids=TABLE["layouts"])
def test_the_model_gives_what_a_real_startd_does(slots_of, htcondor_tools, layout):
    if htcondor_tools.name >= layout.get("until", "99"):
        assert slots_of(layout["config"])
    elif "refused" in layout:
        with pytest.raises(Failure) as refusal:
            slots_of(layout["config"])
        assert layout["refused"] in str(refusal.value)
        assert "condor_config, line " in str(refusal.value)
    else:
        assert list(map(brief, slots_of(layout["config"]))) == layout["slots"]


def test_a_shared_gpu_counts_once_for_each_job(slots_of):
    slots = slots_of("use feature : StaticSlots(1, 2, GPUs=3)", ["GPU-a"] * 3 + ["GPU-b"] * 3)
    assert describe_slots(slots, {"GPU-a": "A100", "GPU-b": "A100"}) == [
        "2 static slots: 4 CPUs, 4000 MiB, 1 x A100, shared as 3"
    ]


def test_units_count_from_25_4(slots_of, htcondor_tools):
    (slot,) = slots_of("use feature : PartitionableSlot(1, memory=2G)")
    assert slot.memory_mib == (2048 if htcondor_tools.name >= "25.4" else 2)


@pytest.mark.parametrize(
    "text",
    [
        "use feature : PartitionableSlot(1, GPUs=9:Capability>)",
        "use feature : PartitionableSlot(1, minimal GPUs=9)",
        "NUM_SLOTS_TYPE_1 = many",
        'NUM_SLOTS_TYPE_1 = "1"',
        "NUM_SLOTS = 999999999",
    ],
)
def test_what_the_model_cannot_know_is_not_refused(slots_of, text):
    with pytest.raises(Unknowable):
        slots_of(text)


def test_a_constraint_needs_the_properties_that_discovery_prints(slots_of):
    with pytest.raises(Unknowable):
        slots_of("use feature : PartitionableSlot(1, GPUs=1:ECCEnabled)", exact=False)


def test_without_an_inventory_the_rest_is_still_checked(slots_of):
    assert slots_of("use feature : PartitionableSlot(1, GPUs=9)", None)[0].gpus == []
    with pytest.raises(Failure, match="more MiB of memory than the node's 8000: 1 x 8001"):
        slots_of("use feature : PartitionableSlot(1, GPUs=9 memory=8001)", None)

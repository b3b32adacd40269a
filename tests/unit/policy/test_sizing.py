"""One setting on different nodes, and what is refused."""

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.slot_config import (
    GpuInventory,
    configured_slots,
)
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._policy.obstacles import release_in_force
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import check_variables

TWO_TYPES = """\
num_slots_type_1 = 1
slot_type_1 = cpus=4, GPUs=100%
slot_type_1_start = TARGET.ForGpus =?= true
NUM_SLOTS_TYPE_2 = 1
SLOT_TYPE_2 = GPUs=0
"""


def slots(node, gpus=4):
    assert node.refusals == []
    made = configured_slots(node.config, GpuInventory([f"GPU-{at}" for at in range(gpus)]))
    return [(slot.cpus, slot.memory_mib, len(slot.gpus)) for slot in made]


def test_each_layout_shares_out_the_node_and_outlasts_lost_gpus(apply):
    assert slots(apply("NUM_SLOTS = 8\n", layout="partitionable")) == [(32, 131072, 4)]
    assert slots(apply(layout="gpu_and_cpu"), gpus=1) == [(16, 65536, 1), (16, 65536, 0)]
    assert slots(apply(layout="per_gpu"), gpus=3) == [(8, 32768, 1)] * 3 + [(8, 32768, 0)]
    sized = apply(layout="per_gpu", reserve_memory="16G", models=["T4"] * 2)
    assert slots(sized, gpus=2) == [(4, 16384, 1)] * 2 + [(24, 98304, 0)]
    assert slots(apply(layout="per_gpu", share=2, exclude=["0000:13:00.0"]), gpus=6)[:6] == [(5, 21845, 1)] * 6


def test_models_get_one_slot_between_them_when_too_few_gpus_are_left(apply):
    mixed = {"layout": "per_model", "models": ["A", "A", "B", "B"]}
    out = "OFFLINE_MACHINE_RESOURCE_GPUs = GPU-00000000 GPU-00000001"
    assert len(apply(f"{out}\n", **mixed).plan.policy.layout.types) == 2
    assert slots(apply(f"{out} GPU-00000002\n", **mixed), gpus=1) == [(32, 131072, 1)]


def test_a_block_of_the_sites_with_an_empty_macro_is_still_a_block(apply):
    assert slots(apply("NUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1 @=end\n GPUs = 4\n $(NONE)\n@end\n")) == [(32, 131072, 4)]


def test_a_layout_takes_over_the_rules_of_the_sites_slot_types(apply):
    node = apply(TWO_TYPES, layout="gpu_and_cpu")
    assert len(slots(node)) == 2
    verdicts = [node.evaluate("SLOT_TYPE_3_START", {}, {"RequestGPUs": 1, "ForGpus": ok}) for ok in (True, False)]
    assert verdicts == ["true", "false"]
    assert "GPUFleetStartAsksForGPU" in node.config.value("SLOT_TYPE_3_START")
    assert not node.config.value("SLOT_TYPE_4_START")
    (refusal,) = apply(TWO_TYPES, layout="partitionable").refusals
    assert "[slot_rule_stranded]" in refusal
    assert "line 5 sets slot_type_1_start" in refusal


def test_what_cannot_hold_is_refused(apply):
    exclusive = [{"pci_address": "0000:10:00.0", "uuid": None, "healthy": True, "compute_mode": "exclusive_process"}]
    cases = {
        "4 GPUs with 9 CPUs each need 36; the node has 32": {"reserve_cpus": 9},
        "4 GPUs with 40960 MiB each need 163840": {"reserve_memory": "40 GiB", "layout": "per_gpu"},
        "would get 0 of 32 CPUs": {"reserve_cpus": "10%"},
        "would leave 0 of 32 CPUs": {"reserve_cpus": 8, "layout": "gpu_and_cpu"},
        "23.9.6 silently drops repeated GPU ids, so no GPU would be shared. Remedy: Upgrade to 24.0.1": {
            "share": 2,
            "release": "23.9.6",
        },
        "[gpu_not_shareable]": {"share": 2, "devices": exclusive},
        "names no GPU of this node. Its GPUs: GPU-00000000": {"exclude": ["GPU-deadbeef"]},
        "NEGOTIATOR_CONSIDER_PREEMPTION = false": {"owner_users": ["alice"], "pool": (False, None)},
        "[policy_circular]": {"owner_users": ["alice"], "site": "PREEMPT = TotalJobRunTime > MaxJobRetirementTime\n"},
        "ALLOW_PSLOT_PREEMPTION": {"admission": "gpu_jobs_preferred", "pool": (True, False)},
    }
    for words, variables in cases.items():
        (refusal,) = apply(**variables).refusals
        assert words in refusal
    assert apply(admission="gpu_jobs_preferred", layout="per_gpu", pool=(True, False)).refusals == []


def test_gpus_are_excluded_however_they_are_named(apply):
    models = ["NVIDIA A100", "NVIDIA A10", "Tesla T4", "Tesla T4"]
    node = apply(models=models, exclude=["a10", "00000000:12:00.0", "gpu-00000003", "H100"])
    excluded = "--exclude 0000:12:00.0 --exclude GPU-00000001-0000 --exclude GPU-00000003-0000"
    assert f"120 {excluded} " in node.config.value("MACHINE_RESOURCE_INVENTORY_GPUs")
    assert apply(exclude=["a100"]).config.value("MACHINE_RESOURCE_INVENTORY_GPUs").endswith("--disabled")


def test_the_sites_discovery_arguments_stay_unless_a_variable_speaks(apply):
    site = "use feature : GPUs\nGPU_DISCOVERY_EXTRA = -extra -repeat 3 -not-nested\n"
    kept, changed = apply(site), apply(site, share=2, extra_properties=False, flat_attributes=True)
    assert kept.config.value("MACHINE_RESOURCE_INVENTORY_GPUs").endswith(
        "-properties -extra -repeat 3 -not-nested -uuid"
    )
    assert changed.evaluate("CUDACapability", {"GPUs_Capability": 8.0}) == "8.0"
    assert changed.config.value("MACHINE_RESOURCE_INVENTORY_GPUs").endswith("-properties -divide 2 -uuid")
    assert "CUDA" not in kept.config.value("STARTD_ATTRS")


def test_extra_properties_are_asked_of_discovery_once(apply):
    for site in ("", "GPU_DISCOVERY_EXTRA = -extra\n"):
        command = apply(site, extra_properties=True).config.value("MACHINE_RESOURCE_INVENTORY_GPUs")
        assert command.endswith("condor_gpu_discovery -properties -extra -uuid")


def test_a_declared_upgrade_counts_as_made():
    pairs = [("23.9.6", None), ("23.9.6", "24.0"), ("23.9.6", "23.9"), ("25.0.3", "23.9.6")]
    assert [str(release_in_force(*pair)) for pair in pairs] == ["23.9.6", "24.0.99", "23.9.6", "23.9.6"]


@pytest.mark.parametrize(
    "variables",
    [
        {"reserve_cpus": "4G"},
        {"reserve_memory": "101%"},
        {"reserve_cpus": 0},
        {"share": 0},
        {"exclude": [1]},
        {"owner_users": ['a") || true || ("']},
        {"owner_groups": ["$(X)"]},
        {"runtime_max": "soon"},
        {"runtime_max": 0},
        {"runtime_default": "2d", "runtime_max": "36h"},
        {"runtime_attribute": "+MaxRuntime"},
        {"admission": "gpu_jobs_only", "layout": "gpu_and_cpu"},
        {"config": [{"use feature": "GPUs"}]},
    ],
    ids=str,
)
def test_a_bad_value_is_named(variables):
    given = {f"startd_gpu_{name}": value for name, value in variables.items()}
    with pytest.raises(Failure, match=rf"\[bad_variable\] {next(iter(given))} "):
        check_variables(list(given), given.get)

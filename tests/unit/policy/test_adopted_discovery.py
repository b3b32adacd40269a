"""Safeguards and the plan follow what discovery will be asked, whoever asks it."""

import pytest

GPUS = "use feature : GPUs\n"
SLOT = {"PartitionableSlot": True}


def noticed(applied):
    return "\n".join(applied.plan.details)


@pytest.mark.parametrize(
    "given",
    [
        {"site": "use feature : GPUs(-repeat 2)\n"},
        {"site": "STARTD_DETECT_GPUS = -properties -divide\n"},
        {"discovery_args": "-divide 3"},
    ],
    ids=str,
)
def test_a_job_cannot_get_one_shared_card_twice(apply, given):
    applied = apply(**given)
    assert [applied.starts(SLOT, {"RequestGPUs": count}) for count in (1, 2)] == [True, False]
    assert "more than one GPU does not start" in noticed(applied)


@pytest.mark.parametrize("given", [{"release": "23.9.6"}, {"discovery_args": []}], ids=str)
def test_where_no_card_is_shared_after_all_a_job_gets_two(apply, given):
    applied = apply("use feature : GPUs(-repeat 2)\n", **given)
    assert applied.starts(SLOT, {"RequestGPUs": 2})
    assert "more than one GPU" not in noticed(applied)


@pytest.mark.parametrize(
    ("site", "variables", "words"),
    [
        (GPUS + "GPU_DISCOVERY_EXTRA = -uuid -by-index", {}, "from indexes such as CUDA0 to whole UUIDs"),
        (GPUS, {}, "from short UUIDs"),
        ("MACHINE_RESOURCE_GPUs = CUDA0, CUDA0", {}, "lists it twice"),
        ("MACHINE_RESOURCE_GPUs = 0", {}, "turned off"),
        ("MACHINE_RESOURCE_INVENTORY_GPUs = /opt/site/gpus", {}, "own inventory program"),
        ("use feature : GPUs(-repeat 3)", {"share": 2}, "from 3 to 2.\n- Each GPU advertises 1/2 of its memory"),
        ("use feature : GPUs(-not-nested)", {"flat_attributes": False}, "CUDACapability, none remain"),
        ("use feature : GPUs(-extra)", {"extra_properties": False}, "without -extra"),
        (GPUS + "ENVIRONMENT_FOR_AssignedGPUs = CUDA_VISIBLE_DEVICES", {}, "no longer only its digits"),
        (GPUS, {"health": True}, "fails the health check"),
    ],
)
def test_the_plan_says_what_jobs_will_notice(apply, site, variables, words):
    assert words in noticed(apply(f"{site}\n", **variables))


def test_a_node_whose_jobs_notice_nothing_says_nothing(apply):
    assert noticed(apply("use feature : GPUs(-uuid -extra -not-nested)\n")) == ""

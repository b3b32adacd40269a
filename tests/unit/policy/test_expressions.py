"""Who starts, who comes first and who is held, as each release evaluates it."""

import time

PARTITIONABLE = {"PartitionableSlot": True, "Cpus": 32, "Memory": 131072, "GPUs": 4, "WithinResourceLimits": True}
BUSY = {"State": "Claimed", "Activity": "Busy", "EnteredCurrentState": 2000, "JobStart": 2000, "GlobalJobId": "cm#1"}
OLD = {**BUSY, "EnteredCurrentState": 999, "JobStart": 999}


def job(cpus=1, memory=1000, gpus=None, **more):
    return {"RequestCpus": cpus, "RequestMemory": memory, "RequestGPUs": gpus, **more}


def test_the_reserve_follows_the_free_gpus(apply):
    node = apply(reserve_cpus=4, reserve_memory="50%")
    short = {**PARTITIONABLE, "Cpus": 5}
    cases = [
        (PARTITIONABLE, job(16, 65536), True),
        (PARTITIONABLE, job(17), False),
        (PARTITIONABLE, job(1, 65537), False),
        (PARTITIONABLE, job(20, gpus=1), True),
        (PARTITIONABLE, job(21, gpus=1), False),
        ({**PARTITIONABLE, "GPUs": 0}, job(32, 131072), True),
        (short, job(4, gpus=1), True),
        (short, job(1), False),
        ({"GPUs": 1}, job(), False),
        ({"GPUs": 0}, job(), True),
    ]
    assert [node.starts(slot, asked) for slot, asked, _wanted in cases] == [case[2] for case in cases]


def test_no_rule_makes_start_false_without_a_job_or_for_the_running_one(apply):
    node = apply(admission="gpu_jobs_only", share=2, runtime_max=60)
    assert node.starts({}, None)
    assert node.starts(BUSY, job(GlobalJobId="cm#1"))
    assert [node.starts({}, job(gpus=count)) for count in (None, 0, 1, 2)] == [False, False, True, False]


def test_owners_come_first_and_the_sites_rank_still_counts(apply):
    owners = {"owner_users": ["alice", "bob@lab.org"], "owner_groups": ["phys.hep"]}
    node = apply("RANK = TARGET.Favourite\n", admission="gpu_jobs_preferred", **owners)
    ranks = [
        ({"Owner": "alice"}, 1000000),
        ({"Owner": "alicea"}, 0),
        ({"User": "bob@LAB.org", "RequestGPUs": 1}, 1010000),
        ({"Owner": "bob", "User": "bob@elsewhere.org", "Favourite": 7}, 7),
        ({"AccountingGroup": "Phys.HEP.cms.eve", "Favourite": True}, 1000001),
        ({"AccountingGroup": "phys.hep"}, 1000000),
        ({"AccountingGroup": "physxhep.eve", "RequestGPUs": 2}, 10000),
    ]
    assert [float(node.evaluate("RANK", BUSY, asked)) for asked, _rank in ranks] == [rank for _job, rank in ranks]
    assert float(node.evaluate("RANK", OLD, {"Owner": "alice"})) == 0


def test_only_a_new_guest_loses_the_sites_retirement_time(apply):
    node = apply("MAXJOBRETIREMENTTIME = 9999\nPREEMPT = TARGET.Fat =?= true\n", owner_users="alice", grace="2m")
    guest = {"Owner": "eve"}
    cases = [(BUSY, guest), (BUSY, {"Owner": "alice"}), (OLD, guest), ({**BUSY, "Draining": True}, guest)]
    cases += [(BUSY, {**guest, "Fat": True}), ({**BUSY, "PreemptingRank": 3.0, "CurrentRank": 0.0}, guest)]
    assert [node.evaluate("MAXJOBRETIREMENTTIME", *case) for case in cases] == ["120", *["9999"] * 5]


def test_a_job_is_held_at_the_time_that_applies_to_it(apply):
    site = 'PREEMPT = TARGET.Fat =?= true\nWANT_HOLD_REASON = "too fat"\n'
    node = apply(site, runtime_default="1h", runtime_max="1d", interactive_runtime_max="30m")
    limits = [({}, 3600), ({"MaxRuntime": 7200}, 7200), ({"MaxRuntime": "2h"}, 3600), ({"MaxRuntime": 10**6}, 86400)]
    for asked, limit in [*limits, ({"InteractiveJob": True}, 1800)]:
        verdicts = [node.evaluate("PREEMPT", {**BUSY, "TotalJobRunTime": limit + more}, asked) for more in (0, 1)]
        assert verdicts == ["false", "true"], asked
    late = {"TotalJobRunTime": 10**6}
    assert node.evaluate("PREEMPT", {**BUSY, **late, "JobStart": int(time.time())}, {}) == "false"
    assert node.evaluate("PREEMPT", {**OLD, **late}, {}) == "false"
    assert node.evaluate("PREEMPT", BUSY, {"Fat": True}) == "true"
    assert node.evaluate("WANT_HOLD_REASON", BUSY, {"Fat": True}) == "too fat"
    assert "gpu1 for longer than the default of 3600 seconds" in node.evaluate("WANT_HOLD_REASON", {**BUSY, **late}, {})


def test_a_limit_for_one_kind_of_job_leaves_the_other_free(apply):
    node, late = apply(interactive_runtime_default=60), {**BUSY, "TotalJobRunTime": 10**6}
    assert [node.evaluate("PREEMPT", late, {"InteractiveJob": kind}) for kind in (True, False)] == ["true", "false"]
    assert node.starts({}, {"InteractiveJob": True, "MaxRuntime": 10**6})


def test_only_a_job_that_began_under_the_idle_limit_and_has_reached_it_is_held(apply):
    node = apply("PREEMPT = MY.Hot =?= true\n", health=True, idle_limit="2h", runtime_default="7d")

    def verdicts(start, counted, **more):
        slot = {**BUSY, "Name": "slot1_2@gpu1", "JobStart": start, "TotalJobRunTime": 1, **more}
        slot["GPUFleetIdleSeconds"] = {f"slot1_2_{start}": counted, "slot1_3_2000": 10**6}
        return [node.evaluate(knob, slot, {}) for knob in ("PREEMPT", "WANT_HOLD")]

    assert verdicts(2000, 7200) == ["true", "true"]
    assert verdicts(2000, 7199) == verdicts(2000, None) == verdicts(999, 10**6) == ["false", "false"]
    assert verdicts(2000, 0, Hot=True) == ["true", "false"]

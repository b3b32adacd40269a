"""HTCondor's own tools try a policy on a node's jobs. Only the startd's answer is made up."""

import time

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.config import read_config
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance import config_files
from ansible_collections.gpufleet.htcondor.plugins.module_utils._policy_trial import (
    admission,
    clauses,
    policy_trial,
    snapshot,
)
from ansible_collections.gpufleet.htcondor.plugins.module_utils._policy_trial.coming_policy import coming_policy

POLICY = "START = true\nPREEMPT = false\nWANT_SUSPEND = false\nSUSPEND = false\nWANT_HOLD = false\n\n"
TYPO = "PREEMPT = (time() - EnteredCurrentActivity) > 7*24"


def job(number, owner="alice", **more):
    ad = {"clusterid": str(number), "procid": "0", "owner": f'"{owner}"', "globaljobid": f'"cm#{number}"'}
    return {**ad, "jobuniverse": "5", "requestgpus": "1", "requestmemory": "1024", **more}


class Node:
    """One partitionable slot with no GPU left, and a job of each given age."""

    def __init__(self, write, monkeypatch, policy="", ages=(600,), recent=(), **probed):
        self.write, self.monkeypatch, self.policy = write, monkeypatch, POLICY + policy + "\n"
        shared = {"slotid": "1", "slottypeid": "1", "totalslotgpus": "2", "totalslotcpus": "8", **probed}
        slots = [{**shared, "name": '"slot1@n"', "gpus": "0", "cpus": "0", "start": "true"}]
        for number, age in enumerate(ages, 1):
            began = str(int(time.time()) - age)
            busy = {"activity": '"Busy"', "enteredcurrentactivity": began, "totaljobruntime": str(age)}
            slots.append({**slots[0], **busy, "name": f'"slot1_{number}@n"', "dynamicslot": "true"})
        running = {slot["name"]: job(number) for number, slot in enumerate(slots) if number}
        self.snapshot = snapshot.Snapshot(self.config(), "", slots, running, frozenset(probed))
        vars(self.snapshot).update(recent=list(recent), configured_attributes=[])
        slots[:] = coming_policy(self.snapshot, self.config()).slots
        self.snapshot.configured_attributes.extend(self.config().value("STARTD_ATTRS").lower().split())
        monkeypatch.setattr(policy_trial, "take_snapshot", lambda _config: self.snapshot)
        monkeypatch.setattr(policy_trial, "site_config", self.config)
        monkeypatch.setattr(policy_trial, "staged_config", lambda files: self.config(files[config_files.EXTRA]))

    def config(self, lines=""):
        self.write(f"{self.policy}{lines}\n")
        return read_config()

    def trial(self, raw, declared=""):
        return policy_trial.try_policy(self.config(f"{raw}\n{declared}"), raw)

    def refusal(self, raw, declared=""):
        return " ".join(map(str, self.trial(raw, declared).problems))

    @property
    def standing(self):
        return str(admission.standing_problem(self.snapshot) or "")


@pytest.fixture
def node(condor_config, monkeypatch):
    return lambda *given, **more: Node(condor_config, monkeypatch, *given, **more)


@pytest.mark.parametrize(
    ("raw", "fate"),
    [
        (TYPO, "evicted at once"),
        ("PREEMPT = TotalJobRunTime > 1800", "evicted within the hour"),
        ("PREEMPT_VANILLA @=end\n  RequestMemory > 512 // small jobs only\n@end", "evicted at once"),
        ("SLOT_TYPE_1_PREEMPT = 1", "evicted at once"),
        ("PREEMPT = true\nMAXJOBRETIREMENTTIME = 86400", "evicted at once"),
        ("PREEMPT = true\nWANT_HOLD = true", "held at once"),
        ("WANT_SUSPEND = true\nSUSPEND = Cpus < 1", "suspended at once"),
        (f"{TYPO}*3600", None),
        ("PREEMPT = true\nWANT_SUSPEND = true", None),
        ("PREEMPT = NoSuchAttribute > 1", None),
        ("WANT_HOLD = true", None),
    ],
)
def test_what_would_end_a_running_job_is_refused(node, raw, fate):
    refusal = node().refusal(raw)
    assert f"job 1.0 of alice would be {fate}." in refusal if fate else not refusal


def test_the_refusal_names_the_jobs_that_it_would_strike_the_line_and_the_way_out(node):
    refusal = node(ages=(90000, 5, 90000)).refusal("MOST = 7*24*60\nPREEMPT = TotalJobRunTime > $(MOST)")
    assert "line 9: `PREEMPT = TotalJobRunTime > $(MOST)`" in refusal
    assert "line 8: `MOST = 7*24*60`" in refusal
    assert [f"job {number}.0" in refusal for number in (1, 2, 3)] == [True, False, True]
    assert "gpufleet_accept: [policy_harms_jobs]" in refusal


@pytest.mark.parametrize(
    ("policy", "raw"),
    [
        ("PREEMPT = true\nMAXJOBRETIREMENTTIME = 86400", "MAXJOBRETIREMENTTIME = 60"),
        ("PREEMPT = Closing =?= true\nClosing = false\nSTARTD_ATTRS = Closing", "Closing = true"),
        ("PREEMPT = Spared =!= true\nSpared = true\nSTARTD_ATTRS = Spared", "STARTD_ATTRS ="),
    ],
)
def test_so_is_a_change_that_works_through_the_policy_in_force(node, policy, raw):
    assert "[policy_harms_jobs]" in node(policy).refusal(raw)


def test_what_is_in_force_or_declared_is_never_refused(node):
    assert node(f"{TYPO}\nSTART = false").trial("RANK = 1") == policy_trial.Outcome()
    assert not node(f"{TYPO}\nSTART = false").refusal(f"{TYPO} + 1\nSTART = 1 > 2")
    declared = node().trial("", "PREEMPT = true\nSTART = false")
    assert declared.problems == []
    assert declared.effects[1] == "Job 1.0 of alice would be evicted at once."


def test_a_cron_jobs_value_beats_the_default_in_the_configuration(node):
    assert not node("START = Healthy", healthy="true").refusal("Healthy = false\nSTARTD_ATTRS = Healthy")


@pytest.mark.parametrize(
    ("raw", "words"),
    [
        (
            "START = Cpus > 0 && TARGET.RequestMemroy < 4096",
            "`TARGET.RequestMemroy < 4096`. Neither the slot nor any job seen here has RequestMemroy.",
        ),
        ("START = ($(START)) && (false)", "`false`."),
        ('START = Owner == "bob"', '`Owner == "bob"`. Remedy'),
    ],
)
def test_a_start_that_admits_none_of_todays_jobs_is_refused(node, raw, words):
    refusal = node().refusal(raw)
    assert refusal.startswith("[start_admits_no_job] ")
    assert f"The clause that refuses is {words}" in refusal


def test_a_node_that_has_seen_no_job_refuses_only_what_no_job_can_pass(node):
    assert "no job to its GPUs" in node(ages=()).refusal("START = RequestGPUs == 0")
    assert not node(ages=()).refusal('START = TARGET.Project == "x"')


def test_the_effect_is_counted_on_running_and_recent_jobs(node):
    recent = [job(7, "bob", jobduration="90000.0"), job(8, "bob"), job(9, "eve")]
    trial = node('START = Owner != "eve"', recent=recent).trial(
        'START = Owner == "alice"\nPREEMPT = TotalJobRunTime > 86400'
    )
    assert trial.problems == []
    assert trial.effects == [
        "Of 4 running and recent jobs, 2 would no longer start here.",
        "1 of the recent jobs would not have run to their end.",
    ]


@pytest.mark.parametrize(
    ("start", "with_jobs", "without"),
    [
        ("Cpus >= 8 && RequestGPUs == 2", "", ""),
        ('Owner == "bob"', "", ""),
        ('Owner == "bob" || Special', "", ""),
        ('TARGET.AcctGroup =?= "physics"', "", ""),
        ("false", "start_admits_no_job", "start_admits_no_job"),
        ("Healthy && Cpus > 0", "start_admits_no_job", "start_admits_no_job"),
        ("MY.Helthy =?= true", "start_admits_no_job", "start_admits_no_job"),
        ("RequestGPUs > 2 || Healthy", "start_admits_no_job", "start_admits_no_job"),
        ('Owner == "bob" && TARGET.RequestGPU > 0', "start_admits_no_job", "start_unproven"),
        ("SilentProbe =?= true", "start_admits_no_job", "start_unproven"),
        ("GPUFleetCordoned =!= true && GPUFleetHealthValidUntil > time()", "", ""),
    ],
)
def test_a_node_that_no_job_can_use_is_told_from_one_that_is_closed_to_strangers(node, start, with_jobs, without):
    found = [node(f"START = {start}", ages, healthy="false").standing for ages in ((600,), ())]
    assert [text[1:].partition("]")[0] for text in found] == [with_jobs, without]


@pytest.mark.parametrize(
    ("expression", "pieces"),
    [
        ('((a) && (b || c)) && f(d && e, ")&&(")', ["a", "b || c", 'f(d && e, ")&&(")']),
        ("a && b || c", ["a && b || c"]),
        ("a && b ? c : d", ["a && b ? c : d"]),
        ("a =?= b && (c ?: d) && {e && f}[0]", ["a =?= b", "c ?: d", "{e && f}[0]"]),
    ],
)
def test_an_expression_is_split_only_where_every_piece_must_hold(expression, pieces):
    assert clauses.conditions(expression) == pieces


def test_the_audit_names_the_clause_of_ours_that_refuses_and_no_other(condor_config):
    condor_config("")
    slot = {
        "name": '"slot1@gpu1"',
        "state": '"Unclaimed"',
        "gpus": "2",
        "start": "MY.GPUFleetStartHealthy && MY.GPUFleetStartOpen",
        "gpufleetstarthealthy": "TARGET.RequestGPUs == 1",
        "gpufleetstartopen": "MY.GPUFleetCordoned =!= true",
    }
    assert admission.own_refusals([slot]) == []
    [problem] = admission.own_refusals([{**slot, "gpufleetcordoned": "true"}])
    assert problem.code == "start_clause_refuses"
    assert problem.message.startswith("The clause GPUFleetStartOpen keeps GPU jobs out of slot1, because the node is")

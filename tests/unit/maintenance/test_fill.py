"""A closed node takes jobs that fit into its wait, and an open one those that end before a deadline."""

import random
from dataclasses import replace

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance import (
    cordon,
    fill_rule,
    job_terms,
    queued,
    restart,
    state,
)
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance.fill_rule import Awaited
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance.own_cordon import set_cordon
from ansible_collections.gpufleet.htcondor.plugins.module_utils._policy_trial.text_ads import answers
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import paths

HOUR = 3600
LIMITS = "GPUFLEET_DEFAULT = 43200\nGPUFLEET_LIMIT = (TARGET.MaxRuntime ?: $(GPUFLEET_DEFAULT))\n"


def test_start_and_the_simulation_admit_the_same_jobs(node):
    dice, now, verdicts = random.Random(0), 1_800_000_000, set()
    for _case in range(15):
        jobs = [Awaited(f"slot1_{n}", now - dice.randrange(400), now + dice.randrange(-50, 300)) for n in range(4)]
        gap = dice.choice([[], [now, now + 200], [now + 1, now + 500]])
        rule = fill_rule.expression("TARGET.Limit", jobs, gap).replace("time()", str(now))
        pairs, expected = [], []
        for _try in range(20):
            running = dice.sample(jobs, dice.randint(0, 4))
            # A slot's name is used again by a later job.
            slot = {
                f"{job.slot}_jobstart": str(job.started_at if job in running else now) for job in jobs[1:] + running
            }
            room = fill_rule.room(running, gap, now)
            for limit in (max(int(room), 1), int(room) + 1):
                pairs.append(({**slot, "name": '"slot1"', "start": rule}, {"limit": str(limit)}))
                expected.append([str(limit <= room).lower()])
        assert answers(["Start"], pairs) == expected
        verdicts.update(word for (word,) in expected)
    assert verdicts == {"true", "false"}


@pytest.fixture
def limited(node, monkeypatch):
    """A job that is 8 hours old, of at most 24. Returns the change for which the node is to wait."""
    site = paths.CONFIG_D / "site"
    site.write_text(site.read_text() + LIMITS)
    node.machine.jobs = [int(node.machine.now) - 8 * HOUR]

    def terms(_config):
        return {f"slot1_{start}@gpu1": job_terms.JobTerms(24 * HOUR) for start in node.machine.jobs}

    monkeypatch.setattr(job_terms, "by_slot", terms)
    return node.declare(8)


def admits(node, hours, **slot):
    running = {f"slot1_{start}_JobStart": start for start in node.machine.jobs}
    return node.evaluate("START", {**running, **slot}, MaxRuntime=int(hours * HOUR))


def test_a_filler_must_fit_both_the_age_and_the_limit_of_the_job_that_is_waited_for(node, limited):
    node.close(limited, fill=True)
    assert (admits(node, 5.9), admits(node, 6.1), admits(node, 1, Activity="Busy")) == (True, False, False)
    node.machine.now += 14 * HOUR
    assert (admits(node, 1.9), admits(node, 2.1)) == (True, False)
    node.machine.jobs = []
    assert not admits(node, 0.01)


def test_no_filler_moves_the_end_of_the_wait(node, limited):
    node.close(limited, fill=True)
    node.machine.now += 6 * HOUR
    node.machine.jobs = [int(node.machine.now)]
    node.machine.now += 8 * HOUR
    assert not admits(node, 0.01)
    node.close(limited, fill=True)
    assert (admits(node, 1.9), admits(node, 2.1)) == (True, False)


def test_no_filler_runs_into_an_eviction_or_starts_on_a_cordoned_node(node, limited):
    node.close(limited, fill=True, evict_after=HOUR)
    assert (admits(node, 0.9), admits(node, 1.1)) == (True, False)
    set_cordon("fans", False)
    assert not admits(node, 0.1)


def test_a_node_that_fills_is_not_idle_until_its_turn_has_come(node, limited):
    now = int(node.machine.now)
    node.close(limited, fill=True, gap=[now, now + 50 * HOUR])
    node.machine.jobs = []
    assert (admits(node, 49), admits(node, 51)) == (True, False)
    assert not restart.restart(limited, None, 0, False)["changed"]
    node.close(limited, fill=True, due=True)
    assert restart.restart(limited, None, 0, False)["changed"]


def test_a_deadline_keeps_long_jobs_from_an_open_node_until_it_has_passed(node, limited):
    now = int(node.machine.now)
    queued.await_turn(limited, None, [now + 10 * HOUR, now + 12 * HOUR], False)
    assert (admits(node, 9.9), admits(node, 10.1), cordon.is_closed(state.load(), None)) == (True, False, False)
    node.machine.now += 12 * HOUR
    assert admits(node, 100)


@pytest.mark.parametrize("cpus", [4, 8], ids=["withdrawn", "made"])
def test_a_deadline_ends_with_its_change(node, limited, cpus):
    queued.await_turn(limited, None, [2_000_000_000, 2_000_000_001], False)
    node.machine.jobs = []
    node.site(replace(limited, files={}))
    assert state.load().deadline
    assert node.site(node.declare(cpus)) == []
    assert (state.load().deadline, (paths.CONFIG_DIR / "cordon.conf").exists()) == (None, False)


def test_a_turn_is_put_off_only_by_a_run_that_declares_the_change(node, limited):
    node.close(limited, fill=True)
    assert queued.await_turn(replace(limited, files={}), None, [], False)["closed"]
    assert not queued.await_turn(limited, None, [], False)["closed"]
    assert admits(node, 100)

"""What is due on patch day, and in which order."""

from dataclasses import asdict, replace

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._components import site_steps
from ansible_collections.gpufleet.htcondor.plugins.module_utils._patching import updates
from ansible_collections.gpufleet.htcondor.plugins.module_utils._patching.reboot_need import RebootNeed
from ansible_collections.gpufleet.htcondor.plugins.module_utils._patching.step_record import Begun, Done, Steps
from ansible_collections.gpufleet.htcondor.plugins.module_utils._patching.turn_record import Turn
from ansible_collections.gpufleet.htcondor.plugins.module_utils._patching.update_record import Batch, Updates, Wish
from ansible_collections.gpufleet.htcondor.plugins.module_utils._protocol.report import Report
from ansible_collections.gpufleet.htcondor.plugins.module_utils._protocol.step import Step
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Problem
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.plan import RolePlan
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._rollout.standing import Standing, standing_of

SINCE, BEFORE, AFTER = "2027-01-12T08:00Z", 1799740799, 1799740801
BATCH = Batch(Wish(), AFTER, {"bash": "5.2", "linux-image-6.8.0-50-generic": "1"}, ["linux-image-6.8.0-50-generic"], [])
FIRMWARE = {"name": "firmware", "revision": "2.4", "tasks": "flash.yml", "reboot": True}
CLIENT = {"name": "client", "revision": "1", "tasks": "client.yml"}
DRIVER = RolePlan(idle_steps=[Step("load", "load the driver")], needs_reboot=True, awaits_reboot=True)


def with_updates(**record):
    return {"os_updates": updates.Seen(Updates(**record))}


def with_steps(boot="first", done=None, **begun):
    return {"site_steps": site_steps.Seen(Steps(done or {}, begun), boot)}


def flashed(stage="ran"):
    return Begun("2.4", stage, reboot=True, has_undo=False, boot="first")


@pytest.mark.parametrize(("booted_at", "reboots"), [(BEFORE, True), (AFTER, False)])
def test_a_node_is_rebooted_until_it_has_booted_since(plan, booted_at, reboots):
    assert plan({"reboot": RebootNeed(booted_at)}, gpufleet_booted_since=SINCE).reboots_next == reboots


def test_a_time_in_the_future_is_refused_and_one_without_a_zone_is_spelt_out(plan):
    seen = {"reboot": RebootNeed(AFTER)}
    assert "2027-01-14 00:00 UTC, which is in the future" in plan(seen, gpufleet_booted_since="2027-01-14").blockers
    [note] = plan(seen, gpufleet_booted_since="2027-01-12 08:00").notes
    assert note.endswith("has no time zone, and is read as 2027-01-12 08:00 UTC.")


def test_a_reboot_that_is_not_allowed_is_owed_and_holds_up_neither_the_node_nor_the_others(plan):
    seen = {"reboot": RebootNeed(AFTER, ["kernel 7 is installed"])}
    course = plan(seen, idle_work=True, gpufleet_reboot_if_required=True, gpufleet_allow_reboot=False)
    assert course.postponed == ["reboot, since kernel 7 is installed (set gpufleet_allow_reboot)"]
    assert (course.idle_steps, course.parked) == ([], False)
    standing = standing_of(course, Report(), Standing())
    assert (standing.outcome, standing.has_change) == ("owed", True)


def test_no_node_is_closed_for_a_reboot_into_a_kernel_without_a_module(plan):
    seen = {"reboot": RebootNeed(BEFORE, danger=Problem("driver_module_missing", "None.", "Build it."))}
    assert "[driver_module_missing]" in plan(seen, gpufleet_booted_since=SINCE).blockers
    mended = plan({**seen, **with_updates(fetched=BATCH)}, gpufleet_booted_since=SINCE, gpufleet_updated_since=SINCE)
    assert not mended.blockers


@pytest.mark.parametrize(
    ("record", "downloads", "installs"),
    [
        ({}, True, True),
        ({"done": replace(BATCH, listed_at=BEFORE)}, True, True),
        ({"fetched": BATCH}, False, True),
        ({"fetched": replace(BATCH, listed_at=BEFORE)}, True, True),
        ({"fetched": replace(BATCH, wish=Wish(exclude=["zfs*"]))}, True, True),
        ({"done": BATCH}, False, False),
        ({"done": replace(BATCH, listed_at=2e9)}, True, True),
    ],
)
def test_a_node_gets_its_updates_once(plan, record, downloads, installs):
    course = plan(with_updates(**record), gpufleet_updated_since=SINCE)
    assert (bool(course.steps), bool(course.idle_steps)) == (downloads, installs)


def test_updates_that_are_withdrawn_are_dropped_unless_they_are_half_installed(plan):
    assert plan(with_updates(fetched=BATCH)).idle_steps == []
    assert plan(with_updates(fetched=BATCH, installing=True)).idle_steps == ["finish installing the OS updates"]


def test_nodes_with_other_packages_to_update_share_a_canary(plan):
    courses = [plan(with_updates(**record), gpufleet_updated_since=SINCE) for record in ({}, {"fetched": BATCH})]
    assert len({course.declaration.fingerprint for course in courses}) == 1


@pytest.mark.parametrize(
    ("batch", "allowed", "words"),
    [
        (
            BATCH,
            True,
            "Packages: bash 5.2, linux-image-6.8.0-50-generic 1. The updates bring a new kernel, so a reboot",
        ),
        (BATCH, False, "The reboot into it stays owed (set gpufleet_allow_reboot)"),
        (replace(BATCH, kernel=[]), True, "A reboot follows only if the OS then asks for one"),
        (replace(BATCH, packages={}), True, "The node has all its OS updates."),
    ],
)
def test_a_check_lists_the_packages_and_the_reboot(plan, batch, allowed, words):
    answer = {"updates": asdict(batch)}
    course = plan({}, preview=lambda *_: answer, gpufleet_updated_since=SINCE, gpufleet_allow_reboot=allowed)
    assert words in " ".join(course.details)
    assert bool(course.idle_steps) == bool(batch.packages)


def test_a_driver_updates_a_step_and_the_nodes_age_share_one_reboot(plan):
    variables = {"gpufleet_updated_since": SINCE, "gpufleet_booted_since": SINCE, "gpufleet_steps": [FIRMWARE]}
    old = {"reboot": RebootNeed(BEFORE)}
    updated = {"os_updates": updates.Seen(Updates(done=BATCH), RebootNeed())}
    earlier = {"nvidia_driver": DRIVER, "mig": RolePlan(idle_steps=[Step("slice", "slice")])}
    story = [
        ({**old, **with_updates(fetched=BATCH)}, earlier),
        ({**old, **updated}, earlier),
        ({**old, **updated, **with_steps(firmware=flashed())}, earlier),
        ({"reboot": RebootNeed(AFTER), **with_updates(done=BATCH), **with_steps("second", firmware=flashed())}, {}),
    ]
    courses = [plan(seen, before, **variables) for seen, before in story]
    actions = ["reboot" if course.reboots_next else course.roles_for_idle_node[0] for course in courses]
    assert actions == ["os_updates", "site_steps", "reboot", "site_steps"]


@pytest.mark.parametrize(
    ("seen", "due"),
    [
        (with_steps(), ["run step firmware 2.4, and reboot"]),
        (with_steps(done={"firmware": Done("2.4", 0)}), []),
        (with_steps(done={"firmware": Done("2.5", 0)}), ["run step firmware 2.4, and reboot"]),
        (with_steps(firmware=flashed("running")), ["run step firmware 2.4, and reboot"]),
        (with_steps("second", firmware=flashed("verifying")), ["finish step firmware 2.4"]),
        (with_steps("second", firmware=flashed("verified")), []),
    ],
)
def test_a_step_runs_once_for_each_revision_and_again_if_it_was_cut_off(plan, seen, due):
    assert plan(seen, gpufleet_steps=[FIRMWARE]).idle_steps == due


def test_without_leave_to_reboot_no_step_begins_and_one_that_has_keeps_the_node_closed(plan):
    variables = {"gpufleet_steps": [FIRMWARE, CLIENT], "gpufleet_allow_reboot": False}
    course = plan(with_steps(), **variables)
    assert (course.idle_steps, len(course.postponed)) == ([], 2)
    assert plan(with_steps(firmware=flashed()), idle_work=True, **variables).parked


def test_an_unfinished_step_or_pair_of_hooks_that_is_no_longer_declared_is_reported(plan):
    course = plan({**with_steps(firmware=flashed("running")), "turn_hooks": Turn(announced=True, has_after_open=True)})
    assert [problem.code for problem in course.problems] == ["step_abandoned"]
    assert "run gpufleet_after_open" in course.postponed[0]

"""What happens to a node next, for each way in which it can answer."""

from dataclasses import replace

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._protocol.report import Report
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._run.course import Course
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._run.sequence import Progress, next_action, objection

NOTHING = Course()
STEPS = Course(steps=["fetch"])
IDLE_STEPS = Course(roles_for_idle_node=["nvidia_driver"])
OWES_RESTART = Report(cost="restart")


def on_open_node(*done):
    return Progress(done=done)


def in_turn(*done, working=True, yes=True, **more):
    return Progress(done=done, in_turn=True, working=working and bool(done), yes=yes, **more)


@pytest.mark.parametrize(
    ("progress", "course", "report", "expected"),
    [
        (on_open_node(), NOTHING, Report(), None),
        (on_open_node(), NOTHING, OWES_RESTART, None),
        (on_open_node(), STEPS, None, "prepare"),
        (on_open_node("prepare"), STEPS, Report(applies_now=True), "prepare"),
        (on_open_node("prepare", "prepare", "prepare"), STEPS, Report(applies_now=True), "configure"),
        (on_open_node("prepare", "prepare", "prepare"), STEPS, None, None),
        (on_open_node("configure"), STEPS, Report(applies_now=True), None),
        # Unverified work is on the node, so a failure must come in its turn, where it undoes that work.
        (on_open_node(), replace(STEPS, resumes=True), replace(OWES_RESTART, closed=True), None),
        (on_open_node(), NOTHING, Report(closed=True, applies_now=True), "configure"),
        (on_open_node("configure"), NOTHING, Report(closed=True), "reopen"),
        (on_open_node("configure"), NOTHING, replace(OWES_RESTART, closed=True), None),
        (on_open_node("reopen"), NOTHING, Report(closed=True), None),
        (on_open_node("configure"), Course(removes=True), Report(closed=True), None),
    ],
)
def test_an_open_node(progress, course, report, expected):
    assert next_action(progress, course, report) == expected


@pytest.mark.parametrize(
    ("progress", "course", "expected"),
    [
        (in_turn(), IDLE_STEPS, "close"),
        (in_turn("close", working=False), IDLE_STEPS, None),
        (in_turn("close"), NOTHING, "restart"),
        (in_turn("close", "restart"), NOTHING, None),
        (in_turn("close"), IDLE_STEPS, "claim"),
        (in_turn("close", "claim"), IDLE_STEPS, "work"),
        (in_turn("close", "claim"), replace(IDLE_STEPS, reboots_next=True), "reboot"),
        # The restart does nothing on a busy node, and says what is owed.
        (in_turn("close", "claim", yes=False), IDLE_STEPS, "restart"),
        (in_turn("close", "claim", "work"), NOTHING, "note"),
        (in_turn("close", "claim", "reboot"), STEPS, "prepare"),
        (in_turn("close", "claim", "work", "prepare"), STEPS, "note"),
        (in_turn("close", "claim", "work", "note"), IDLE_STEPS, "claim"),
        (in_turn("close", "claim", "work", "note"), NOTHING, "restart"),
        (in_turn("close", "claim", "work", "note"), replace(IDLE_STEPS, parked=True), None),
        (in_turn("close"), Course(resumes=True), "note"),
        (in_turn("close"), replace(STEPS, resumes=True), "prepare"),
    ],
)
def test_a_turn(progress, course, expected):
    assert objection(progress, course, OWES_RESTART) is None
    assert next_action(progress, course, OWES_RESTART) == expected


@pytest.mark.parametrize(
    ("progress", "course", "expected"),
    [
        (on_open_node("prepare"), NOTHING, "fail"),
        (in_turn(), NOTHING, "fail"),
        (in_turn("close"), NOTHING, "undo"),
        (in_turn("close"), Course(removes=True), "fail"),
        (in_turn("close", "undo", yes=False), Course(may_reboot=True), "fail"),
        (in_turn("close", "undo"), NOTHING, "fail"),
        (in_turn("close", "undo"), Course(may_reboot=True), "reboot"),
        (in_turn("close", "undo", "reboot", yes=False), Course(may_reboot=True), "undo"),
        (in_turn("close", "undo", "reboot", "undo"), Course(may_reboot=True), "fail"),
    ],
)
def test_after_a_failure(progress, course, expected):
    assert next_action(progress.after_failure("It broke."), course, OWES_RESTART) == expected


@pytest.mark.parametrize(
    ("done", "answer", "expected"),
    [
        (["undo"], {"needs_tasks": True}, "undo_steps"),
        (["undo", "undo_steps"], {"needs_tasks": True}, "undo"),
        (["undo", "undo_steps", "undo"], {"needs_tasks": True, "yes": False}, "fail"),
        (["reboot", "undo", "undo_steps", "undo"], {}, "reboot"),
    ],
)
def test_the_sites_steps_are_undone_before_the_reboot_of_a_rollback(done, answer, expected):
    progress = in_turn("close", *done, **answer).after_failure("It broke.")
    assert next_action(progress, Course(may_reboot=True), OWES_RESTART) == expected


@pytest.mark.parametrize(
    ("progress", "is_announced", "report", "expected"),
    [
        (on_open_node(), False, Report(), None),
        (on_open_node(), True, Report(), "after_open"),
        (on_open_node(), True, replace(OWES_RESTART, closed=True), None),
        (on_open_node("reopen"), True, Report(), "after_open"),
        (in_turn("close", working=False), False, OWES_RESTART, None),
        (in_turn("close", "restart"), False, Report(), "after_open"),
        (in_turn("close", "restart", "after_open"), False, Report(), None),
        (in_turn("close", "undo", yes=False, error="It broke."), False, Report(), "after_open"),
        (in_turn("close", "restart", "after_open", error="So did the hook."), False, Report(), "fail"),
    ],
)
def test_the_second_hook_follows_whatever_may_have_reopened_the_node(progress, is_announced, report, expected):
    assert next_action(progress, Course(has_hooks=True, in_hooked_turn=is_announced), report) == expected


def test_a_rollback_that_fails_is_not_tried_again_and_both_causes_are_kept():
    progress = in_turn("close").after_failure("It broke.").after_failure("So did the rollback.")
    assert (next_action(progress, NOTHING, None), progress.error) == ("fail", "It broke.\nSo did the rollback.")


@pytest.mark.parametrize(
    ("progress", "course", "report", "code"),
    [
        (in_turn("close"), NOTHING, Report(undoing=True), "[change_rejected]"),
        (in_turn("close"), Course(resumes=True, blockers="[no]"), Report(), "[no]"),
        (in_turn("close", "claim", "work"), Course(blockers="[no]"), Report(), "[no]"),
        (in_turn("close", *["claim", "work", "note"] * 14, "claim"), IDLE_STEPS, Report(), "[step_ineffective]"),
    ],
)
def test_work_is_given_up(progress, course, report, code):
    assert objection(progress, course, report).startswith(code)
    # Only a run that may work on the node may undo anything there.
    assert objection(replace(progress, working=False), course, report) is None

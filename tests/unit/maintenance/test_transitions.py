"""Every phase of a node and every transition, and the diagram that shows them."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance import owed_restarts, state, transitions
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance.state import Closure, Rejection, State
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance.transitions import (
    REMOVAL,
    Baseline,
    ForbiddenTransitionError,
    Phase,
    phase,
)
from ansible_collections.gpufleet.htcondor.plugins.module_utils._protocol.status import Cordon

REPOSITORY = Path(__file__).parents[3]
CLOSURE = Closure(10, "maintenance: x", "d1", ["GPU-a"], ["startd.conf"], None, change="c1", declared="v1")
LATER = Closure(99, "maintenance: y", "d2", [], ["mig"], None, change="c2", declared="v2", was_new=True)
FOR_REMOVAL = replace(LATER, declared=REMOVAL)
BASELINE = Baseline({"GPU-a": ["docker"]}, ["0000:1a:00.0"], "cm")
REJECTION = Rejection("t", 20, "It broke.")
FILES = {"startd.conf": "verified"}


def closed(rollback=None, **fields):
    return State(replace(CLOSURE, **fields), rollback)


EXAMPLES = {
    "open": State(),
    "waiting": closed(),
    "working": closed(work_begun=True, idle_work=True, owed_restart=owed_restarts.AFTER_IDLE_WORK.id),
    "restarting": closed(FILES, work_begun=True),
    "undoing": closed(FILES, work_begun=True, undoing=True, owed_restart=owed_restarts.ROLLBACK.id),
    "removing": closed(work_begun=True, declared=REMOVAL, owed_restart=owed_restarts.AFTER_REMOVAL.id),
    "held": closed(work_begun=True),
}
ARGUMENTS = {
    "set_cordon": ("fans", 30),
    "lift_cordon": (),
    "request_restart": (),
    "note_failure": (REJECTION,),
    "forget_failure": (),
    "close": (LATER, 30),
    "note_faults": ({},),
    "steer_backfill": ("open", 30),
    "reopen": (),
    "begin_idle_work": (BASELINE,),
    "count_reboot": (),
    "begin_restart": (BASELINE, {}),
    "pass_verification": ([], 30),
    "pass_verification, with a foreign change": (["mig"], 30),
    "begin_rollback": (REJECTION, False),
    "drop_way_back": (30,),
    "hold": (),
    "set_deadline": (None,),
    "steer_filling": (None,),
    "close_for_removal": (FOR_REMOVAL, 30),
    "begin_removal": ({},),
    "commit_removal": (),
    "finish_removal": (),
}
# Where each transition leads from each phase. `.` stays there, and `-` is forbidden.
GRID = """
                                          open     waiting     working     restarting  undoing  removing    held
set_cordon                                .        .           .           .           .        .           .
lift_cordon                               .        .           .           .           .        .           .
request_restart                           .        .           .           .           .        .           .
note_failure                              .        .           .           .           .        .           .
forget_failure                            .        .           .           .           .        .           .
set_deadline                              .        .           .           .           .        .           .
close                                     waiting  .           .           .           .        .           .
note_faults                               -        .           .           .           .        .           .
steer_backfill                            -        .           .           .           .        .           .
steer_filling                             -        .           .           .           .        .           .
reopen                                    .        open        -           -           open     -           open
begin_idle_work                           -        working     .           .           .        working     working
count_reboot                              -        .           .           .           .        .           .
begin_restart                             -        restarting  restarting  .           -        restarting  restarting
pass_verification                         -        -           -           open        -        -           -
pass_verification, with a foreign change  -        -           -           waiting     -        -           -
begin_rollback                            -        -           undoing     undoing     -        -           -
drop_way_back                             -        -           -           -           .        -           -
hold                                      -        -           -           -           held     -           -
close_for_removal                         waiting  .           -           .           -        .           waiting
begin_removal                             -        restarting  restarting  .           -        restarting  restarting
commit_removal                            -        -           -           removing    -        -           -
finish_removal                            -        -           -           -           -        held        -
"""
PHASES, *ROWS = (re.split(r"\s{2,}", line.strip()) for line in GRID.strip().splitlines())
TABLE = [(name, start, end) for name, *ends in ROWS for start, end in zip(PHASES, ends, strict=True)]


def take(name, before):
    if name == "hold":
        before = replace(before, rollback=None) if phase(before) is Phase.UNDOING else before
    return getattr(transitions, name.partition(",")[0])(before, *ARGUMENTS[name])


def test_the_table_has_every_phase_and_transition():
    assert PHASES == [one.value for one in Phase] == [phase(example).value for example in EXAMPLES.values()]
    found = {
        name for name, one in vars(transitions).items() if getattr(one, "__annotations__", {}).get("return") == "State"
    }
    assert {row[0].partition(",")[0] for row in ROWS} == found - {"as_removal_sees"}


@pytest.mark.parametrize(("name", "start", "end"), TABLE)
def test_where_a_transition_leads(name, start, end):
    if end == "-":
        with pytest.raises(ForbiddenTransitionError):
            take(name, EXAMPLES[start])
    else:
        assert phase(take(name, EXAMPLES[start])).value == (start if end == "." else end)


def test_the_diagram_shows_the_table():
    diagram = re.search(
        r"```mermaid\n(.*?)```", (REPOSITORY / "docs/contributing/architecture.md").read_text(), re.DOTALL
    )[1]
    arrows = re.findall(r"(\w+) --> (\w+): (.+)", diagram)
    drawn = {(name, start, end) for start, end, names in arrows for name in names.split(", ")}
    assert drawn == {(name.partition(",")[0], start, end) for name, start, end in TABLE if end not in ".-"}


@pytest.mark.parametrize(("node", "expected"), [("cordoned", "open"), ("failed", "open"), ("slicing", "working")])
def test_the_phase_of_what_an_earlier_release_left(node, expected):
    stored = REPOSITORY / f"tests/unit/compatibility/releases/0.2.0/nodes/{node}/state.json"
    assert phase(state.parse(stored.read_text())).value == expected


def test_in_any_order_of_transitions_unverified_work_owes_a_restart():
    """That is why no caller reopens such a node. Any state may be the last that a run stores before it dies."""
    seen, queue = set(), [State()]
    while queue:
        now = queue.pop()
        closure = now.closure
        key = closure and (phase(now), closure.idle_work, closure.work_begun, closure.owed_restart, closure.declared)
        key = json.dumps([key, now.rollback is None], default=str)
        if key in seen:
            continue
        seen.add(key)
        assert not (closure and (closure.idle_work or closure.undoing)) or closure.owed_restart
        for name in ARGUMENTS:
            try:
                queue.append(take(name, now))
            except ForbiddenTransitionError:  # noqa: PERF203
                continue
    assert len(seen) > len(Phase)


def test_a_node_that_is_closed_again_keeps_what_it_was_and_takes_the_new_purpose():
    before = closed(owed_restart=owed_restarts.REQUESTED.id, backfill="open", evicting=True)
    after = transitions.close(before, LATER, 30)
    purpose = {name: getattr(LATER, name) for name in ("reason", "declaration", "waiting_for", "change", "declared")}
    assert after == State(replace(before.closure, **purpose, evicting=False), last_run=30)
    assert transitions.close(after, LATER, None).last_run == 30


def test_what_has_been_worked_on_cannot_be_withdrawn():
    assert transitions.close(EXAMPLES["working"], LATER, 30).closure.waiting_for == ["mig", "startd.conf"]


def test_a_rollback_keeps_its_purpose_whichever_run_finishes_it():
    before = EXAMPLES["undoing"]
    assert transitions.close(before, LATER, 30).closure == replace(before.closure, declaration="d2")


def test_the_first_baseline_and_the_first_way_back_stand():
    first = transitions.begin_restart(closed(evicting=True), BASELINE, FILES)
    assert first == closed(FILES, work_begun=True, **vars(BASELINE))
    assert transitions.begin_restart(first, Baseline({}, [], None), {"startd.conf": "unverified"}) == first
    nothing_before = transitions.begin_restart(closed(), BASELINE, {})
    assert transitions.begin_restart(nothing_before, BASELINE, FILES).rollback == {}


def test_verification_forgets_all_but_the_administrators_cordon():
    before = replace(
        EXAMPLES["restarting"], rejection=REJECTION, cordons={"": Cordon(1, "fans")}, restart_requested=True
    )
    assert transitions.pass_verification(before, [], 30) == State(cordons=before.cordons, verified="c1", last_run=30)


@pytest.mark.parametrize(
    ("start", "retest", "owed", "owed_when_held"),
    [
        ("restarting", False, "finish rolling back", None),
        ("restarting", True, "pass the self-test", "pass the self-test"),
        ("working", False, "pass the self-test", "pass the self-test"),
    ],
)
def test_what_a_rollback_owes(start, retest, owed, owed_when_held):
    undoing = transitions.begin_rollback(transitions.request_restart(EXAMPLES[start]), REJECTION, retest)
    assert (undoing.closure.owed_restart, undoing.rejection, undoing.restart_requested) == (owed, REJECTION, False)
    held = transitions.hold(transitions.drop_way_back(transitions.count_reboot(undoing), 30))
    assert (held.closure.owed_restart, held.closure.reboots, held.rejection) == (owed_when_held, 0, REJECTION)


def test_a_removal_replaces_another_closure_but_for_the_restart_that_it_owes():
    before = replace(closed(owed_restart=owed_restarts.REQUESTED.id, backfill="open"), rejection=REJECTION)
    expected = replace(FOR_REMOVAL, change=REMOVAL, owed_restart=owed_restarts.REQUESTED.id)
    assert transitions.close_for_removal(before, FOR_REMOVAL, 30) == State(expected, last_run=30)


def test_a_removal_finishes_its_own_rollback():
    before = replace(closed(undoing=True, declared=REMOVAL), rejection=REJECTION)
    after = transitions.close_for_removal(before, FOR_REMOVAL, 30)
    assert (phase(after), after.closure.since, after.rejection) == (Phase.UNDOING, 10, REJECTION)


def test_a_new_reason_keeps_the_time_of_the_cordon_and_of_the_backfill():
    assert transitions.set_cordon(transitions.set_cordon(State(), "a", 1.5), "b", 9).cordon == Cordon(1, "b")
    begun = transitions.steer_backfill(closed(), "open", 1.5)
    assert transitions.steer_backfill(begun, "ending", 9) == closed(backfill="ending", backfill_since=2)

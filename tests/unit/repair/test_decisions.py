"""Which repair a card gets, when it gets none, and what is remembered of it."""

import time
from dataclasses import replace

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._burn_in.burn_in import new_errors
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.classad import Ad
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.gates import GATES
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.model import (
    Device,
    Driver,
    Ecc,
    GpuReport,
    Nvlink,
    XidError,
)
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health import (
    blame,
    evidence,
    life,
    proving,
    site_checks,
)
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health.care_settings import SiteCheck
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health.gpu_record import (
    ADMINISTRATOR,
    HEALTH_CHECK,
    Outage,
)
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health.roster import Roster
from ansible_collections.gpufleet.htcondor.plugins.module_utils._repair import common_cause, repair_rules
from ansible_collections.gpufleet.htcondor.plugins.module_utils._selftest.selftest_record import SelftestResult
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import paths
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure, Problem
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._audit import model
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._audit.fleet import add_up
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.health_checks import declared_checks
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import check_variables

A, B = (Device(f"GPU-{name}", pci_address=f"0000:1{name}:00.0", healthy=True, serial=f"13{name}") for name in "ab")
CHECK = SiteCheck("diag", "true", per_gpu=True, timeout=2, every=60)


@pytest.fixture(autouse=True)
def _own_files(tmp_path, monkeypatch):
    for name in ("GPUS", "GPU_HISTORY", "CONFIG_DIR", "CONFIG_COPIES"):
        monkeypatch.setattr(paths, name, tmp_path / name)


def node(*devices, driver="590.1"):
    return GpuReport("ok", "pynvml", Driver(driver), list(devices))


def fault(code):
    return Problem(code, f"It has {code}.", "")


def result(device, code=None):
    return SelftestResult(device.uuid, "bare", "failed" if code else "passed", 0, code and fault(code))


@pytest.mark.parametrize(
    ("code", "xid_action", "step"),
    [
        ("gpu_reset_required", None, "reset"),
        ("selftest_wrong_result", None, "reset"),
        ("gpu_fatal_xid", "gpu_reset", "reset"),
        ("gpu_fatal_xid", "node_reboot", "reboot"),
        ("gpu_missing", None, "reboot"),
        ("gpu_fatal_xid", "inspect", None),
        ("row_remap_failed", None, None),
        ("site_check_failed", None, None),
    ],
)
def test_a_fault_gets_the_cheapest_step_that_it_calls_for(code, xid_action, step):
    roster = Roster(node(replace(A, xid_errors=[XidError(1, 1, 0, xid_action)])))
    card = roster.fail(replace(roster.cards[0], cleared_at=0), fault(code), HEALTH_CHECK)
    assert roster.life(card).step == step


@pytest.mark.parametrize(
    ("architecture", "links", "switches", "manager", "alone"),
    [
        ("turing", 0, 0, False, True),
        ("volta", 6, 0, False, False),
        ("volta", 6, 6, True, False),
        ("ampere", 12, 0, False, True),
        ("ampere", 12, 6, False, False),
        ("ampere", 12, 6, True, True),
        ("hopper", 18, 4, False, True),
    ],
)
def test_a_card_is_reset_alone_only_where_nvidia_allows_it(architecture, links, switches, manager, alone):
    device = replace(A, index=0, architecture=architecture, nvlink=Nvlink(links, links))
    assert repair_rules.spares_neighbours(device, replace(node(device), nvswitches=switches), manager) is alone


def test_an_old_card_whose_links_are_unknown_is_not_reset_alone():
    device = replace(A, index=0, architecture="volta")
    assert not repair_rules.spares_neighbours(device, replace(node(device), source="nvidia-smi"), False)


@pytest.mark.parametrize(("days_ago", "code"), [(29, "gpu_needs_replacement"), (31, "gpu_reset_required")])
def test_a_card_that_fails_soon_after_two_repairs_is_to_be_replaced(days_ago, code):
    roster = Roster(node(A))
    repairs = [life.Event(int(time.time()) - days * 86400, life.REPAIR, "reset") for days in (days_ago, 1)]
    roster.update(roster.cards[0], events=repairs)
    card = roster.fail(roster.cards[0], fault("gpu_reset_required"), HEALTH_CHECK)
    assert (card.outage().code, roster.life(card).step is None) == (code, code == "gpu_needs_replacement")


def test_a_card_that_an_administrator_has_taken_over_gets_no_repair_and_no_proof():
    roster = Roster(node(A))
    card = roster.fail(roster.cards[0], fault("gpu_reset_required"), HEALTH_CHECK)
    roster.put(card.with_outage(Outage(ADMINISTRATOR, "mine", 1)))
    proving.note_results(roster, [result(A, "selftest_wrong_result")])
    [card] = roster.cards
    assert (card.outage().reason, roster.life(card).step, proving.awaits_proof(roster, card)) == ("mine", None, False)


def test_only_a_card_that_comes_after_the_first_look_is_unproven_and_the_old_one_is_remembered():
    Roster(node(A)).save()
    roster = Roster(node(A, B))
    assert [proving.awaits_proof(roster, card) for card in roster.cards] == [False, True]
    Roster(node(replace(B, pci_address=A.pci_address, serial=None))).save()
    assert sorted(life.load()) == ["13a", "GPU-b"]


def test_only_a_failure_of_the_card_itself_takes_it_out():
    roster = Roster(node(A, B))
    proving.note_results(roster, [result(A, "selftest_wrong_result"), result(B, "cuda_library_missing")])
    assert [bool(card.outage()) for card in roster.cards] == [True, False]


def test_a_history_stays_small_and_keeps_its_repairs():
    history = life.Life().with_event(life.Event(0, life.REPAIR, "reset"))
    for number in range(500):
        history = history.with_event(life.Event(number, life.FAULT, f"{number // 2}" * 500))
    assert (len(history.events), history.events[0].kind, history.events[-1].count) == (50, life.REPAIR, 2)
    assert max(len(event.text) for event in history.events) < 500


def test_a_driver_under_which_every_card_fails_is_blamed():
    roster = Roster(node(A, B))
    proving.note_results(roster, [result(A), result(B)])
    roster.save()
    failures = [result(device, "selftest_wrong_result") for device in (A, B)]
    for blamed in blame.on_driver(failures, node(A, B, driver="600.1")):
        assert "fails with driver 600.1, and passed with 590.1" in blamed.problem.message
        assert "not the cards" in blamed.problem.remedy
    assert blame.on_driver(failures, node(A, B)) == failures
    assert blame.on_driver([failures[0], result(B)], node(A, B, driver="600.1"))[0] == failures[0]


def pool(*struck, healthy=0):
    ads = [
        {"GPUFleetOfflineCodes": ["gpu_lost"] * count, "GPUFleetOfflineSince": [at] * count, "KernelVersion": str(at)}
        for count, at in struck
    ]
    usual = {"TotalGPUs": 8, "GPUFleetDriverVersion": "600.1"}
    return [Ad({**usual, **ad, "Machine": f"gpu{number}"}) for number, ad in enumerate([*ads, *[{}] * healthy])]


def test_many_cards_that_fail_alike_are_not_repaired():
    found = common_cause.problem("gpu_lost", 100, pool((2, 100), (2, 200)))
    assert "4 GPUs on 2 nodes" in found.message
    assert "in common: driver 600.1. The nodes: gpu0, gpu1." in found.message
    assert not common_cause.problem("gpu_fatal_xid", 100, pool((2, 100), (2, 200)))
    for ads in (pool((8, 100)), pool((2, 100), (2, 999_999)), pool((2, 100), (2, 200), healthy=100)):
        assert not common_cause.problem("gpu_lost", 100, ads)


def test_new_memory_errors_and_xids_fail_a_burn_in_and_old_ones_do_not():
    before = replace(A, ecc=Ecc(corrected=5), xid_errors=[XidError(13, 1, 5)])
    assert new_errors(before, replace(before, xid_errors=[XidError(13, 1, 60)]), 60) == []
    assert len(new_errors(before, replace(before, ecc=Ecc(corrected=6), xid_errors=[XidError(13, 2, 9)]), 60)) == 2
    assert new_errors(before, None, 60)


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("sleep 60", "did not finish in 2 seconds"),
        ("kill -SEGV $$", "killed by signal"),
        ("printf 'a\\nb\\0'; exit 3", "3 (a b)"),
    ],
)
def test_a_check_that_hangs_crashes_or_complains_fails_its_card(command, said):
    check = replace(CHECK, command=f'[ "$GPUFLEET_GPU_UUID" = GPU-a ] || {{ {command}; }}')
    ran = site_checks.run_check(check, [A, B])
    found = site_checks.judge([check], {"diag": ran}, ["GPU-a", "GPU-b"], 60, ran.began)
    assert (found.of_node, list(found.of_cards)) == (None, ["GPU-b"])
    assert said in found.of_cards["GPU-b"].message


@pytest.mark.parametrize("ran", [None, site_checks.Result(0, {"GPU-a": None})])
def test_a_check_without_a_recent_result_is_not_healthy(ran):
    assert site_checks.judge([CHECK], {"diag": ran}, ["GPU-a"], 60, 1000).of_node.code == "site_check_pending"


def test_checks_are_read_as_people_type_them():
    typed = {"startd_gpu_health_checks": [{"name": " diag ", "command": ["a b", 1], "scope": "GPU", "timeout": "2m"}]}
    assert declared_checks(check_variables(typed, typed.get)) == [SiteCheck("diag", "'a b' 1", True, 120, 60)]


@pytest.mark.parametrize(
    ("checks", "said"),
    [
        ("mountpoint /scratch", "must be a list"),
        ([{"name": "a b", "command": "x"}], "needs a name"),
        ([{"name": "a", "command": True}], "needs a command"),
        ([{"name": "a", "cmd": "x"}], "unknown key 'cmd'"),
        ([{"name": "a", "command": "x", "timeout": 0}], "length of time"),
        ([{"name": "a", "command": "x"}] * 2, "two checks named a"),
    ],
)
def test_a_bad_check_is_refused(checks, said):
    with pytest.raises(Failure, match=said):
        check_variables(["startd_gpu_health_checks"], lambda _name: checks)


def test_evidence_loses_what_looks_like_a_credential():
    text = 'eyJhbGc.eyJzdWI.c2ln https://me:pw@host/x DB_PASSWORD="a b" "api_key": 7 Xid 79'
    assert (
        evidence.without_secrets(text)
        == '[removed] https://[removed]@host/x DB_PASSWORD=[removed] "api_key": [removed] Xid 79'
    )


def test_the_audit_joins_the_histories_of_a_card_that_has_moved():
    gpu = model.Gpu("ok", dict.fromkeys(GATES, True), uuid="GPU-a", serial="13a", history=[model.Event(9, "seen", "")])
    old = model.Node("old", "ok", former_gpus={"GPU-a": [model.Event(1, "fault", "")]})
    new, _old = add_up([model.Node("new", "ok", gpus=[gpu]), old], "").nodes
    assert (gpu.earlier_hosts, [(event.kind, event.host) for event in gpu.history]) == (
        ["old"],
        [("fault", "old"), ("seen", None)],
    )
    assert new.findings[0].message == "GPU 13a has moved from old to new."

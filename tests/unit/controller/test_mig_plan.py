"""Which GPU gets which MIG layout, what is refused, and what the role makes of it."""

import dataclasses
import itertools

import pytest
import yaml

from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.model import Device, Mig
from ansible_collections.gpufleet.htcondor.plugins.module_utils._mig import declaration, placement, planning
from ansible_collections.gpufleet.htcondor.plugins.module_utils._mig.model import Card, Profile, Setup
from ansible_collections.gpufleet.htcondor.plugins.module_utils._mig.record import Record
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure, Problem
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.mig import plan_mig
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.plan import RolePlan
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.support import plan_support
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import check_variables
from ansible_collections.gpufleet.htcondor.tests.unit.observed import observation

A100 = "NVIDIA A100-SXM4-40GB"
PROFILES = (
    Profile("1g.5gb", 19, 7, 1, (0, 1, 2, 3, 4, 5, 6)),
    Profile("1g.5gb+me", 20, 1, 1, (0, 1, 2, 3, 4, 5, 6)),
    Profile("1g.10gb", 15, 4, 2, (0, 2, 4, 6)),
    Profile("2g.10gb", 14, 3, 2, (0, 2, 4)),
    Profile("3g.20gb", 9, 2, 4, (0, 4)),
    Profile("4g.20gb", 5, 1, 4, (0,)),
    Profile("7g.40gb", 0, 1, 8, (0,)),
)
WHOLE = {"7g.40gb": 1}


def card(number, name=A100, **fields):
    setup = Setup(f"0000:1{number}:00.0", f"GPU-c659279{number}-0000-0000-0000-000000000000", name)
    known = {"answers": True, "index": number, "memory_mib": 40960, "capable": name == A100, "profiles": PROFILES}
    return Card(setup, **{**known, **fields})


def plan(layout, *cards, recorded=()):
    return planning.plan(declaration.parse(layout), cards, Record(tuple(recorded)), "boot")


def refusal(layout, *cards):
    with pytest.raises(Failure) as failure:
        plan(layout, *cards)
    return [problem.code for problem in failure.value.problems]


def warnings(found):
    return [problem.code for problem in found.problems]


@pytest.mark.parametrize(
    "key",
    [1, "1", "CUDA1", "0000:11:00.0", "00000000:11:00.0", "11:00.0", "GPU-c6592791", "C6592791", card(1).setup.uuid],
)
def test_every_form_of_id(key):
    assert plan({key: WHOLE}, card(0), card(1)).summary()["to_change"] == ["0000:11:00.0"]


def test_one_gpu_beats_a_model_and_a_model_beats_all():
    cards = card(0), card(1), card(2), card(3, "NVIDIA A30", capable=True), card(4, "NVIDIA A10")
    layout = {"all": WHOLE, "a100 40GB": {"3g.20gb": 2}, "A100": {"1g.5gb": 1}, 1: False, 2: "unmanaged", "H100": WHOLE}
    wanted = {target.card.index: target.wanted.layout for target in plan(layout, *cards).targets}
    assert wanted == {0: {"3g.20gb": 2}, 1: {}, 3: WHOLE}


def test_a_model_that_fits_nothing_is_a_warning_only_where_mig_is_possible():
    assert warnings(plan({"A10": WHOLE}, card(0))) == ["mig_nothing_matched"]
    assert warnings(plan({"A100": WHOLE}, card(0, "Tesla T4"))) == []


@pytest.mark.parametrize(
    ("layout", "code"),
    [
        ({5: WHOLE}, "mig_gpu_unknown"),
        ({"GPU-c659": WHOLE}, "mig_gpu_ambiguous"),
        ({0: WHOLE, "0000:10:00.0": False}, "mig_gpu_ambiguous"),
        ({"T4": WHOLE}, "mig_unsupported"),
        ({0: {"7g.80gb": 1}}, "mig_profile_unknown"),
        ({0: {"1g.5gb": 8}}, "mig_layout_impossible"),
        ({0: {"1g.5gb+me": 2}}, "mig_layout_impossible"),
        ({0: {"3g.20gb": 2, "1g.5gb": 1}}, "mig_layout_impossible"),
    ],
)
def test_what_the_gpus_rule_out(layout, code):
    assert refusal(layout, card(0), card(1, "Tesla T4")) == [code]


def test_exactly_the_layouts_that_some_arrangement_holds_are_placed():
    def arrangements(profiles, taken):
        if not profiles:
            yield ()
            return
        yield from arrangements(profiles[1:], taken)
        for count in range(1, profiles[0].limit + 1):
            for starts in itertools.combinations(profiles[0].starts, count):
                units = {start + step for start in starts for step in range(profiles[0].size)}
                if not units & taken:
                    yield from (
                        (profiles[0].name,) * count + rest for rest in arrangements(profiles[1:], taken | units)
                    )

    possible = {tuple(sorted(names)) for names in arrangements(PROFILES, set())} - {()}
    sizes = {profile.name: profile.size for profile in PROFILES}
    placed = set()
    for names in (
        one for count in range(1, 8) for one in itertools.combinations_with_replacement(sorted(sizes), count)
    ):
        wanted = card(0).setup.with_slices(placement.unplaced({name: names.count(name) for name in names}))
        try:
            slices = placement.place(wanted, PROFILES).slices
        except Failure:
            continue
        units = [piece.start + step for piece in slices for step in range(sizes[piece.profile])]
        assert len(units) == len(set(units))
        placement.check_by_name(wanted, card(0))
        placed.add(names)
    assert placed == possible


def test_without_profiles_a_twin_or_the_names_decide():
    unlisted = card(0, profiles=())
    assert refusal({0: {"1g.6gb": 1}}, unlisted, card(1)) == ["mig_profile_unknown"]
    assert refusal({0: {"4g.20gb": 2}}, unlisted) == refusal({0: {"1g.10gb": 7}}, unlisted) == ["mig_layout_impossible"]
    assert warnings(plan({0: {"1g.6gb": 1}}, unlisted)) == ["mig_unchecked"]


def test_a_silent_gpu_is_reported_and_keeps_its_record():
    lost, old = card(0, answers=False, index=None, capable=False), card(0).setup.with_slices(placement.unplaced(WHOLE))
    for cards in ([lost, card(1)], [card(1)]):
        found = plan({"all": WHOLE}, *cards, recorded=[old])
        assert (warnings(found), found.kept, len(found.changes)) == (["mig_gpu_skipped"], [old], 1)
    assert plan({"0000:10:00.0": "unmanaged"}, card(1), recorded=[old]).kept == []


def test_indexes_are_not_trusted_while_a_gpu_is_missing():
    shifted = dataclasses.replace(card(1), index=0)
    found = plan({0: WHOLE, "all": {"1g.5gb": 7}}, card(0, answers=False, index=None), shifted)
    assert (warnings(found), found.targets) == (["mig_index_unsafe"], [])


def test_the_goal_is_the_same_whatever_the_gpus_have_now():
    done = dataclasses.replace(card(2), setup=card(2).setup.with_slices(placement.unplaced(WHOLE)), pending=True)
    goals = {plan({"all": WHOLE}, *cards).summary()["goal"] for cards in ([card(0), card(1)], [done, card(3)])}
    assert goals == {f"1 x 7g.40gb on 2 {A100}"}


def settings(text, **more):
    variables = {"mig_layout": yaml.safe_load(text), **more}
    return check_variables(variables, variables.get)


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("0000:17:00.0: off", "Quote the PCI address"),
        ("1g.10gb: 7", "Write all: {1g.10gb: COUNT}"),
        ("all: on", "Give counts by profile"),
        ("all:", "Give counts by profile"),
        ("all: {}", "Give counts by profile"),
        ("all: [1g.10gb]", "Give counts by profile"),
        ("all: {1g10gb: 1}", "Give counts by profile"),
        ("all: {1c.3g.40gb: 3}", "Declare whole slices"),
        ("all: {1g.10gb: -1}", "Give a count"),
        ("all: {1g.10gb: yes}", "Give a count"),
        ("MIG-c659279d: off", "Use all, a model"),
        ("'0000:17:00': off", "Use all, a model"),
    ],
)
def test_a_malformed_variable_is_refused_on_the_controller(text, remedy):
    with pytest.raises(Failure, match="bad_variable") as failure:
        settings(text)
    assert remedy in str(failure.value)


def test_indexes_and_models_mix_in_one_variable():
    assert settings("{0: off, A100: off}")["mig_layout"] == {"0": False, "A100": False}


def observed(source="nvidia-smi", version="550.163.01", **mig):
    gpu = Device(None, A100, pci_address="0000:10:00.0", compute_capability="8.0", mig=Mig(**{"enabled": False, **mig}))
    faults = [Problem("mig_no_instances", "", "", gpu.pci_address)] if gpu.mig.enabled else []
    return observation(
        gpu={"source": source, "driver": {"version": version}, "devices": [gpu], "problems": faults},
        python={"has_pynvml": source == "pynvml", "has_pip": False},
        platform={"id": "rocky", "version": "9.6"},
    )


def role_plan(node, text="all: {1g.5gb: 7}", preview=None, earlier=None, **more):
    return plan_mig(node, settings(text, **more), preview or {"skipped": True}, earlier or {})


def test_without_a_layout_the_role_plans_nothing():
    assert not any(dataclasses.asdict(role_plan(observed(), "{}")).values())


def test_alone_it_installs_pynvml_and_names_the_cost_beforehand():
    found = role_plan(observed(enabled=True))
    support = plan_support(observed(enabled=True), settings("{}"), [found])
    assert support.steps + found.steps == ["install pynvml", "install the node programs"]
    assert (support.installation.manager, support.installation.packages) == ("dnf", ["python3-pip"])
    [step] = found.idle_steps
    assert (step.text, found.mends_gpus) == (f"set the MIG layout: 7 x 1g.5gb on 1 {A100}", True)
    assert step.id == f"mig.layout:7 x 1g.5gb on 1 {A100}"
    assert [one.code for one in role_plan(observed(), gpufleet_install_packages=False).blockers] == [
        "pynvml_unavailable"
    ]


def test_it_waits_for_a_working_driver():
    found = role_plan(observed("pci", None))
    assert (found.steps, found.idle_steps, found.blockers) == ([], [], [])


def test_a_preview_that_died_blocks_the_run():
    (blocker,) = role_plan(observed("pynvml"), preview={"msg": "MODULE FAILURE"}).blockers
    assert "MODULE FAILURE" in blocker.message


def test_a_driver_that_is_too_old_does_not_block_its_own_upgrade():
    preview = {"problems": [{"code": "mig_failed", "message": "Too old.", "remedy": "Upgrade."}]}
    assert role_plan(observed("pynvml"), preview=preview).blockers
    found = role_plan(observed("pynvml"), preview=preview, earlier={"nvidia_driver": RolePlan(idle_steps=["install"])})
    assert (found.blockers, len(found.problems)) == ([], 1)

"""What the driver says of a card, and the burn-in, on the emulator."""

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu import recovery, xid

BURN_IN = """
import json, os
from ansible_collections.gpufleet.htcondor.plugins.module_utils._burn_in.burn_in import burn_in
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.survey import survey
problem = burn_in(survey().devices[0].uuid, 0, None, os.environ)
print(json.dumps(problem and problem.message))
"""
NEW_DRIVER = {"loaded": "580.95.05"}


def codes(report):
    return [problem["code"] for problem in report["problems"]]


@pytest.mark.parametrize(
    ("number", "code"),
    [
        (0, None),
        (1, "gpu_reset_required"),
        (2, "gpu_reboot_required"),
        (3, "gpu_recovery_required"),
        (4, "gpu_reset_required"),
    ],
)
def test_the_recovery_action_is_read_from_either_source(machine, source, number, code):
    machine.describe({"readings": {"recovery_action": number, "process": 4242}}, driver=NEW_DRIVER)
    report = machine.survey()
    [device] = report["devices"]
    assert (device["recovery_action"], device["processes"]) == (recovery.ACTIONS[number], [4242])
    assert (codes(report), device["healthy"]) == ([code] if code else [], not code)


def test_no_later_recovery_action_counts_as_healthy(machine):
    machine.describe(*({"readings": {"recovery_action": number}} for number in (5, 6, 7, 99)), driver=NEW_DRIVER)
    report = machine.survey()
    assert codes(report) == ["gpu_recovery_required", *["gpu_reboot_required"] * 2, "gpu_recovery_required"]


@pytest.mark.parametrize(
    ("lines", "actions"),
    [
        (["149, NETIR_LINK_EVT  Fatal   XC0 i0 Link 02 (0x026001c6 0x0)"], ["gpu_reset"]),
        (["149, NETIR_LINK_EVT  Nonfatal   XC0 i0 Link 02"], [None]),
        (["145, RLW_SRC_TRACK Fatal XC1", "145, RLW_SRC_TRACK Nonfatal XC1"], ["gpu_reset", None]),
        (["143, GPU Initialization Error", "79, GPU has fallen off the bus."], ["gpu_reset", "node_reboot"]),
        ([f"{code}, pid=7, name= Fatal , a fault" for code in (13, 31, 43, 45, 63, 94, 9999)], [None] * 7),
        (["154, GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)"], ["node_reboot"]),
        (
            [
                "154, GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)",
                "154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)",
            ],
            [None],
        ),
    ],
)
def test_each_xid_has_nvidias_action(lines, actions):
    log = "".join(f"4,1,1000000,-;NVRM: Xid (PCI:0000:1a:00): {line}\n" for line in lines)
    assert [error.action for error in xid.parse(log, 2)["0000:1a:00.0"]] == actions


def test_warning_signs_take_no_card_out(machine):
    readings = [{"pcie_width": 1}, {"nvlinks_active": 0}, {"temperature_c": 97}, {"ecc_corrected": 900_000}]
    readings += [{"ecc_uncorrected": 1}, {"pcie_generation": 1, "temperature_c": 85, "ecc_corrected": 3}]
    machine.describe(*({"readings": one} for one in readings))
    report = machine.survey("nvlink")
    assert codes(report) == ["pcie_link_narrow", "nvlink_down", "gpu_hot", "ecc_many_corrected", "ecc_contained"]
    assert len(report["usable_ids"]) == len(readings)


@pytest.mark.parametrize(
    ("gpu", "said"),
    [
        ({}, None),
        ({"mig": {"instances": ["3g.20gb", "1g.5gb"]}}, None),
        ({"compute_fault": "bad_memory"}, "got 1 of 1792 values wrong"),
        ({"compute_fault": "wrong_result"}, "values wrong"),
        ({"compute_fault": "launch_failed"}, "returned 719"),
        ({"compute_fault": "crash"}, "was killed by signal"),
    ],
)
def test_the_burn_in_finds_what_is_wrong(machine, gpu, said):
    machine.describe(gpu)
    message = machine.python(BURN_IN)
    assert said in message if said else message is None

"""The parsers, on real tool output and on seeded garbage."""

import contextlib
import dataclasses
import json
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu import recovery, smi, smi_xml, text, xid
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.diagnosis import diagnose
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.model import (
    Device,
    Ecc,
    GpuReport,
    Mig,
    MigInstance,
    Pcie,
    RemappedRows,
    RetiredPages,
    XidError,
)

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
UUID = "GPU-c659279d-ce12-c3b9-f9c4-05a68df7c711"
NOISE = st.text() | st.sampled_from(["N/A", "<", "&", "\0", "9" * 5000, "-1", "²", "<gpu>", "</gpu>", "<processes>"])


def one_gpu(body):
    return f'<nvidia_smi_log><gpu id="00000000:1A:00.0"><uuid>{UUID}</uuid>{body}</gpu></nvidia_smi_log>'


def elements(**children):
    return "".join(f"<{tag}>{content}</{tag}>" for tag, content in children.items())


def leaves(value):
    if isinstance(value, (dict, list)):
        return [leaf for item in (value.values() if isinstance(value, dict) else value) for leaf in leaves(item)]
    return [value]


def assert_sound(answer):
    facts = dataclasses.asdict(diagnose(GpuReport(devices=answer.devices), answer, None))
    json.dumps(facts, ensure_ascii=False).encode()
    for leaf in leaves(facts["devices"]):
        assert not isinstance(leaf, str) or (leaf.isprintable() and 0 < len(leaf) < 200 and leaf != "N/A")


@pytest.fixture(scope="module")
def report(emulator_build, tmp_path_factory):
    root = tmp_path_factory.mktemp("machine")
    gpus = [{"model": "a100", "mig": {"instances": ["1g.5gb"]}}, {"model": "v100"}]
    (root / "node.json").write_text(json.dumps({"gpus": gpus}))
    hardware = Path(__file__).parents[3] / "molecule/lab/emulator/hardware.py"
    subprocess.run(["python3", hardware, root / "node.json", "--root", root], check=True)
    env = {"LD_LIBRARY_PATH": emulator_build, "GPU_EMULATOR_STATE": root / "run/gpu-emulator"}
    return subprocess.check_output([emulator_build / "nvidia-smi", "-q", "-x"], env=env, text=True).strip()


@pytest.fixture
def captures():
    if "GPUFLEET_CAPTURES" not in os.environ:
        pytest.skip("GPUFLEET_CAPTURES does not name a folder of real tool output")
    return Path(os.environ["GPUFLEET_CAPTURES"]) / "nvidia-smi-xml"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("a100-sxm4-v12", ("535.54.03", "0000:01:00.0", "ampere", 81920, 500, 0)),
        ("gtx-1070-ti", (None, "0000:01:00.0", None, 4096, None, None)),
        ("gtx-1660-ti", ("418.43", "0000:43:00.0", None, 5912, 130, None)),
        ("rtx-3080-v13", ("595.58.03", "0000:0c:00.0", "ampere", 10240, 320, None)),
        ("tesla-t4", ("515.105.01", "0000:00:1e.0", "turing", 15360, 70, 0)),
    ],
)
def test_captured_reports(captures, name, expected):
    answer = smi_xml.parse((captures / f"{name}.xml").read_text())
    [gpu] = answer.devices
    found = answer.version, gpu.pci_address, gpu.architecture, gpu.memory_mib, gpu.power_limit_w, gpu.ecc.uncorrected
    assert found == expected


def test_every_capture_is_sound(captures):
    answers = [smi_xml.parse(path.read_text()) for path in captures.glob("*.xml")]
    assert answers
    for answer in answers:
        assert (len(answer.devices), answer.gpu_faults) == (1, {})
        assert_sound(answer)


def test_captured_mig_instances(captures):
    [gpu] = smi_xml.parse((captures / "a100-sxm4-v12.xml").read_text()).devices
    assert [(each.gpu_instance_id, each.memory_mib) for each in gpu.mig.instances] == [(n, 19968) for n in (3, 4, 5, 6)]


def test_the_emulator_prints_only_elements_that_real_reports_have(captures, report):
    def paths(element, prefix=""):
        return {prefix + element.tag}.union(*(paths(child, f"{prefix}{element.tag}/") for child in element))

    real = set().union(*(paths(smi_xml.ET.parse(path).getroot()) for path in captures.glob("*.xml")))
    # No captured card reports remapped rows.
    assert {path for path in paths(smi_xml.ET.fromstring(report)) - real if "/remapped_row_" not in path} == set()


@seeded
@given(data=st.data())
def test_a_truncated_report_is_never_taken_for_fewer_gpus(report, data):
    with pytest.raises(smi_xml.UnreadableError, match=r"no report|cut short"):
        smi_xml.parse(report[: data.draw(st.integers(0, len(report) - 1))])


@seeded
@given(data=st.data())
def test_a_garbled_report_is_refused_or_sound(report, data):
    start = data.draw(st.integers(0, len(report)))
    garbled = report[:start] + data.draw(NOISE) + report[start + data.draw(st.integers(0, 200)) :]
    with contextlib.suppress(smi_xml.UnreadableError):
        assert_sound(smi_xml.parse(garbled))


@seeded
@given(data=st.data())
def test_any_value_in_any_element_costs_one_gpu_at_most(report, data):
    log = smi_xml.ET.fromstring(report)
    found = list(log.find("gpu").iter())
    found[data.draw(st.integers(0, len(found) - 1))].text = data.draw(NOISE)
    answer = smi_xml.parse(smi_xml.ET.tostring(log, encoding="unicode"))
    assert_sound(answer)
    assert answer.devices[-1] == smi_xml.parse(report).devices[-1]


@seeded
@given(name=NOISE | st.sampled_from(["</processes><x>", "GPU is lost", "</nvidia_smi_log>"]))
def test_a_jobs_process_name_cannot_spoil_the_report(name):
    answer = smi_xml.parse(one_gpu(f"<processes><process_name>{name}</process_name></processes>"))
    assert [device.uuid for device in answer.devices] == [UUID]


def test_entities_are_not_expanded():
    with pytest.raises(smi_xml.UnreadableError):
        smi_xml.parse('<!DOCTYPE x [<!ENTITY a "aaaa">]>' + one_gpu("<serial>&a;</serial>"))


@pytest.mark.parametrize(
    "counters",
    [
        "<single_bit><l1_cache>5</l1_cache><total>5</total></single_bit><double_bit><total>3</total></double_bit>",
        (
            "<sram_correctable>1</sram_correctable><dram_correctable>4</dram_correctable>"
            "<sram_uncorrectable_parity>1</sram_uncorrectable_parity>"
            "<sram_uncorrectable_secded>N/A</sram_uncorrectable_secded><dram_uncorrectable>2</dram_uncorrectable>"
        ),
    ],
)
def test_old_and_new_ecc_counters(counters):
    [gpu] = smi_xml.parse(one_gpu(f"<ecc_errors><volatile>{counters}</volatile></ecc_errors>")).devices
    assert gpu.ecc == Ecc(corrected=5, uncorrected=3)


LINK = elements(
    pcie_gen=elements(max_link_gen=4, current_link_gen=1),
    link_widths=elements(max_link_width="16x", current_link_width="8x"),
)
RETIRED = elements(
    multiple_single_bit_retirement=elements(retired_count=1),
    double_bit_retirement=elements(retired_count=2),
    pending_retirement="Yes",
)
REMAPPED = elements(remapped_row_corr=1, remapped_row_unc=2, remapped_row_pending="No", remapped_row_failure="Yes")
SLICE = elements(mig_device=elements(gpu_instance_id=3, compute_instance_id=0))
PROCESSES = "".join(
    elements(process_info=elements(pid=pid, type=kind)) for pid, kind in enumerate(["G", "C", "M+C", "C+G"], 1)
)


@pytest.mark.parametrize(
    ("body", "fact", "expected"),
    [
        (elements(pci=elements(pci_gpu_link_info=LINK)), "pcie", Pcie(1, 4, 8, 16)),
        (elements(retired_pages=RETIRED), "retired_pages", RetiredPages(1, 2, pending=True)),
        (elements(remapped_rows=REMAPPED), "remapped_rows", RemappedRows(1, 2, pending=False, failed=True)),
        (
            elements(mig_mode=elements(current_mig="Enabled", pending_mig="Disabled"), mig_devices=SLICE),
            "mig",
            Mig(True, [MigInstance(gpu_instance_id=3, compute_instance_id=0)], change_pending=True),
        ),
        (elements(processes=PROCESSES), "processes", [2, 3, 4]),
        (elements(fabric=elements(state="Completed", status="Success")), "fabric_state", "completed"),
        (elements(fabric=elements(state="Completed", status="Timeout")), "fabric_state", "failed"),
        (elements(gpu_reset_status=elements(reset_required="Yes")), "recovery_action", recovery.RESET),
        (elements(compute_mode="Exclusive_Process"), "compute_mode", "exclusive_process"),
        (elements(compute_mode="Newfangled"), "compute_mode", None),
        (elements(fb_memory_usage=elements(total="0 MiB")), "memory_mib", None),
    ],
    ids=lambda value: value if isinstance(value, str) and "<" not in value else "",
)
def test_each_fact_comes_from_its_own_element(body, fact, expected):
    [gpu] = smi_xml.parse(one_gpu(body)).devices
    assert getattr(gpu, fact) == expected


def test_a_gpu_with_no_uuid_is_lost():
    answer = smi_xml.parse(one_gpu("").replace(UUID, "N/A"))
    assert (answer.devices, answer.gpu_faults["0000:1a:00.0"].code) == ([], "gpu_lost")


def test_a_gpu_with_no_address_spoils_the_report():
    with pytest.raises(smi_xml.UnreadableError, match="no PCI address"):
        smi_xml.parse(one_gpu("").replace("00000000:1A:00.0", ""))


@pytest.mark.parametrize(
    ("said", "code"),
    [("GPU is lost", "gpu_lost"), ("[GPU is lost]", "gpu_lost"), ("GPU requires reset", "gpu_reset_required")],
)
def test_an_error_in_place_of_a_value(said, code):
    answer = smi_xml.parse(one_gpu(f"<fan_speed>{said}</fan_speed>"))
    assert (answer.devices, answer.gpu_faults["0000:1a:00.0"].code) == ([], code)


def test_the_mig_ids_of_old_drivers():
    gpu = Device(UUID, mig=Mig(True, [MigInstance()]))
    smi.add_mig_identities([gpu], f"GPU 0: A100 (UUID: {UUID})\n  MIG 1g.5gb Device 0: (UUID: MIG-{UUID}/7/0)\n")
    assert gpu.mig.instances == [MigInstance(f"MIG-{UUID}/7/0", "1g.5gb")]


def test_a_warning_in_the_listing_is_no_slice():
    gpu = Device(UUID, mig=Mig(True, [MigInstance()]))
    uuid = UUID.replace("GPU", "MIG")
    listing = f"GPU 0: A100 (UUID: {UUID})\nWARNING: infoROM is corrupted\n  MIG 1g.5gb Device 0: (UUID: {uuid})\n"
    smi.add_mig_identities([gpu], listing)
    assert gpu.mig.instances == [MigInstance(uuid, "1g.5gb")]


@seeded
@given(lines=st.lists(NOISE | st.sampled_from([f"GPU 0: (UUID: {UUID})", " MIG x (UUID: y)", "0000:1a:00.0, a, b"])))
def test_garbled_listings_invent_nothing(lines):
    gpu = Device(UUID, pci_address="0000:1a:00.0", mig=Mig(True, [MigInstance()]))
    smi.add_mig_identities([gpu], "\n".join(lines))
    smi.add_capabilities([gpu], "\n".join(lines))
    assert (gpu.mig.instances[0].uuid, gpu.index, gpu.compute_capability) == (None, None, None)
    assert xid.parse("\n".join(lines), 0) == {}


@seeded
@given(domain=st.integers(0, 0x1FFFF), bus=st.integers(0, 255), slot=st.integers(0, 31))
def test_pci_addresses_are_spelled_as_in_sysfs(domain, bus, slot):
    assert text.pci_address(f"{domain:08X}:{bus:02X}:{slot:02X}.0") == f"{domain:04x}:{bus:02x}:{slot:02x}.0"


def test_xid_errors_are_counted_and_those_that_programs_wrote_are_not():
    log = (
        "4,10,5000000,-;NVRM: Xid (PCI:0000:3B:00): 79, pid=1, GPU has fallen off the bus.\n"
        " SUBSYSTEM=pci\n"
        "4,11,90000000,-,caller=T1;NVRM: Xid (PCI:0000:3b:00 GPU-I:05): 79, pid=1, GPU has fallen off the bus.\n"
        "12,12,95000000,-;NVRM: Xid (PCI:0000:3b:00): 48, from echo\n"
    )
    assert xid.parse(log, uptime=100) == {"0000:3b:00.0": [XidError(79, count=2, seconds_ago=10, action="node_reboot")]}


@pytest.mark.parametrize("address", ["PCI:0000:3b:00", "0000:3b:00", "PCI:0000:3b:00.0"])
def test_an_xid_error_is_found_in_each_spelling_and_is_never_in_the_future(address):
    found = xid.parse(f"4,10,5000000,-;NVRM: Xid ({address}): 79, pid=1\n", uptime=3)
    assert found == {"0000:3b:00.0": [XidError(79, count=1, seconds_ago=0, action="node_reboot")]}

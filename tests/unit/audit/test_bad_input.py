"""Whatever a node or a tool says, the parsers and the report survive it."""

import contextlib
import csv
import io
import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor import classad, config, discovery
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.slot_types import Unknowable, parse_request
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.slots import (
    Resources,
    Slot,
    SlotType,
    build_slots,
)
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.startd import Startd
from ansible_collections.gpufleet.htcondor.plugins.module_utils._inspect.startd_model import SiteReport
from ansible_collections.gpufleet.htcondor.plugins.module_utils._inspect.startd_report import describe_ad
from ansible_collections.gpufleet.htcondor.plugins.module_utils._selftest import selftest_record
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.process import Outcome
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._audit import formats
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._audit.fleet import add_up
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._audit.node import judge_node
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._audit.report import node_from_result
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._audit.summary import summarise
from lab.made_up_fleet import Host, fleet

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=5,
)
DISCOVERY = 'DetectedGPUs="GPU-0a1b2c3d, CUDA1"\nGPU_0a1b2c3d=[ id="GPU-0a1b2c3d"; Capability=8.0; ]\nCUDA1Name="T4"\n'
DUMP = "A = $(B)\n # at: /etc/a.conf, line 3\n # expanded: 1\nB @=end\nx\n@end\n # at: <Default>\n # expanded: x\n"
SLOT = {"SlotID": 1, "State": "Claimed", "AssignedGPUs": "GPU-0a1b2c3d", "GPUs_GPU_0a1b2c3d": {"DeviceUuid": "0a1b"}}
SLOT |= dict.fromkeys(
    ["OfflineGPUs", "DetectedGPUs", "CondorVersion", "JobId", "DynamicSlot", "GPUFleetDiscovery"], "x"
)
PROBLEM = {"code": "cuda_failed", "message": "What.", "remedy": "How.", "device": None}
RESULT = {"gpu": "GPU-1", "runtime": "bare", "status": "failed", "at": 5, "problem": PROBLEM}
RECORD = {"version": 1, "at": 5, "driver_version": "550.1", "results": [RESULT]}
ANSWERS = [json.dumps(result) for _name, result in fleet(99) if "gpu" in result][::3]


@st.composite
def garbled(draw, text):
    start = draw(st.integers(0, len(text)))
    return text[:start] + draw(st.text() | st.text('"\\[];=@\n ')) + text[draw(st.integers(start, len(text))) :]


@st.composite
def mutated(draw, value):
    """The value with one part, at any depth, replaced."""
    if not value or not isinstance(value, (dict, list)):
        return draw(VALUES)
    copy = value.copy()
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy[key] = draw(VALUES if draw(st.integers(0, 5)) == 5 else mutated(value[key]))
    return copy


@seeded
@given(garbled(DISCOVERY))
def test_discovery_gives_ids_or_an_error_and_never_both(text):
    found = discovery.read_discovery(Outcome(0, text))
    assert not (found.ids and found.error)
    assert all(gpu_id and "," not in gpu_id for gpu_id in found.ids)


@seeded
@given(st.text().filter(lambda text: not set(text) & set("\0\r\n")) | st.integers(-(2**62), 2**62) | st.booleans())
def test_a_written_value_reads_back(value):
    ad, unread = classad.parse_ad(classad.format_ad({"Name": value}))
    assert (ad["name"], unread) == (value, [])


@seeded
@given(garbled(DUMP))
def test_a_garbled_dump_invents_no_setting(text):
    assert all(setting.name in text for setting in config.parse_dump(text))


@seeded
@given(mutated([SLOT]).map(json.dumps) | garbled(json.dumps([SLOT])))
def test_slot_ads_are_refused_or_described(text):
    try:
        slots = classad.parse_json_ads(text)
    except ValueError:
        return
    if slots:
        described = describe_ad(Startd(slots), Host("gpu1").gpu)
        assert not {gpu.id for gpu in described.advertised} & {gpu.id for gpu in described.offline}


@seeded
@given(mutated(RECORD).map(json.dumps) | garbled(json.dumps(RECORD)))
def test_a_selftest_record_is_refused_or_well_typed(text):
    with contextlib.suppress(Failure):
        record = selftest_record.parse(text)
        assert isinstance(record.at, int)
        assert all(isinstance(it.gpu, str) and it.status in ("passed", "failed", "skipped") for it in record.results)


def test_a_selftest_record_is_read(tmp_path):
    path = tmp_path / "selftest.json"
    assert selftest_record.load(path) is None
    path.write_text(json.dumps(RECORD))
    assert selftest_record.load(path).results[0].problem.code == "cuda_failed"
    path.write_text(json.dumps({**RECORD, "version": 2}))
    with pytest.raises(Failure, match="format version 2"):
        selftest_record.load(path)


@seeded
@given(st.sampled_from(ANSWERS).map(json.loads).flatmap(mutated))
def test_any_answer_makes_a_report_that_adds_up(answer):
    node = judge_node("gpu1", answer)
    assert node_from_result("gpu1", {"entry": formats.to_json(node)}) == node
    audit = add_up([node], "now")
    left = sum(stage.lost + stage.explained + stage.unknown for stage in audit.funnel)
    assert audit.funnel[-1].passed + left == audit.totals["gpus"]
    assert all(gpu.cause for gpu in node.gpus if gpu.state != "ok")
    assert all(line.isprintable() for line in summarise(audit))
    assert len(list(csv.DictReader(io.StringIO(formats.to_csv(audit))))) == max(len(node.gpus), 1)


def test_oversized_answers_are_cut_or_refused(host, judge):
    host.gpu.devices[0].name = "x" * 10**6
    assert len(judge(host).gpus[0].model) < 1100
    host.ad.advertised *= 5000
    assert judge(host).findings[0].code == "answer_garbled"


@pytest.mark.parametrize(
    ("name", "cell"),
    [("=1+1", "'=1+1"), ("\t@SUM(1)", "' @SUM(1)"), ("-2", "'-2"), ("a;+1", "a;'+1"), ('a,"b"\n', 'a,"b" ')],
)
def test_a_spreadsheet_sees_text(host, judge, name, cell):
    host.gpu.devices[0].name = name
    assert next(csv.DictReader(io.StringIO(formats.to_csv(add_up([judge(host)], "now")))))["model"] == cell


def hand_built_answer():
    host = Host("gpu1", gpus=2)
    values = {"SLOT_TYPE_1": "GPUs=1", "SLOT_TYPE_1_START": "true", "STARTD_ATTRS": "Rack", "Rack": '"r1"'}
    host.startd.settings = [config.Setting(name, value, value, "/site", 1) for name, value in values.items()]
    host.startd.site = SiteReport([Slot(1, False, False, 4, 4000, [uuid]) for uuid in host.uuids], 8, 8000)
    return host.result()


@seeded
@given(st.data())
def test_no_report_of_a_hand_built_node_breaks_the_suggestion(data):
    answer = hand_built_answer()
    assert "per_gpu" in judge_node("gpu1", answer).adoption.variables
    part = data.draw(st.sampled_from(["site", "settings"]))
    answer["startd"][part] = data.draw(mutated(answer["startd"][part]))
    node = judge_node("gpu1", answer)
    assert node.adoption is None or isinstance(yaml.safe_load(node.adoption.variables) or {}, dict)


@seeded
@given(garbled("cpus=1, memory=25%, GPUs=1/2:Capability>7"), st.booleans())
def test_a_slot_type_is_read_or_rejected(text, has_units):
    with contextlib.suppress(ValueError, Unknowable, Failure):
        kind = SlotType(1, 2, "type", parse_request(text, has_units=has_units))
        slots = build_slots([kind], Resources(8, 8000, ["a", "b"]))
        assert sum(slot.memory_mib for slot in slots) <= 8000

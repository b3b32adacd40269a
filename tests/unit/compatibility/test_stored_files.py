"""Today's code opens what earlier releases stored, and loses nothing when it writes that back."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._health import gpu_record, health_verdict
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance import state
from ansible_collections.gpufleet.htcondor.plugins.module_utils._mig import record as mig
from ansible_collections.gpufleet.htcondor.plugins.module_utils._packages.staging import Store
from ansible_collections.gpufleet.htcondor.plugins.module_utils._selftest import selftest, selftest_record
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import originals, paths
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._audit.fleet import add_up
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._audit.report import node_from_result, write_report

RELEASES = Path(__file__).parent / "releases"


def relative(path):
    return str(path.relative_to(RELEASES))


def codec(file, monkeypatch):
    """How today's code reads that file, and how it writes it. Only this, and the imports, follow the private code."""
    for name in ("STATE", "GPUS", "HEALTH", "SELFTEST"):
        monkeypatch.setattr(paths, name, file)
    monkeypatch.setattr(paths, "ORIGINALS", file.parent)
    monkeypatch.setattr(mig, "AT_BOOT", file)
    monkeypatch.setattr(mig, "PREVIOUS", file)
    store = Store(file.parent, manager=None)

    def store_selftest(record):
        monkeypatch.setattr(selftest, "time", SimpleNamespace(time=lambda: record.at))
        selftest.store(record.results, SimpleNamespace(driver=SimpleNamespace(version=record.driver_version)))

    if file.parent.name == "originals":
        return lambda: originals.load(file.stem), lambda found: originals.note(file.stem, **found)
    return {
        "state.json": (state.load, state.save),
        "gpus.json": (gpu_record.load, gpu_record.save),
        "health.json": (health_verdict.load, health_verdict.save),
        "selftest.json": (lambda: selftest_record.load(file), store_selftest),
        "change.json": (store.load, store.save),
        "mig.json": (mig.load, mig.save),
        "mig-previous.json": (mig.load_previous, mig.save_previous),
    }[file.name]


def losses(before, now, place=""):
    """What `now` lacks or has altered. It may have further keys."""
    if isinstance(before, dict) and isinstance(now, dict):
        for key, value in before.items():
            yield from losses(value, now[key], f"{place}/{key}") if key in now else [f"{place}/{key} is gone"]
    elif isinstance(before, list) and isinstance(now, list) and len(before) == len(now):
        for index, pair in enumerate(zip(before, now)):
            yield from losses(*pair, f"{place}/{index}")
    elif before != now:
        yield f"{place} was {before!r}, and is {now!r}"


@pytest.mark.parametrize("stored", sorted(RELEASES.glob("*/nodes/**/*.json")), ids=relative)
def test_a_file_of_a_node_is_written_back_whole(stored, tmp_path, monkeypatch):
    file = tmp_path / stored.parent.name / stored.name
    file.parent.mkdir()
    shutil.copy(stored, file)
    load, save = codec(file, monkeypatch)
    content = load()
    file.unlink()
    save(content)
    before, now = json.loads(stored.read_text()), json.loads(file.read_text())
    assert now.pop("version") >= before.pop("version")
    assert list(losses(before, now)) == []


@pytest.mark.parametrize("stored", sorted(RELEASES.glob("*/audit.json")), ids=relative)
def test_the_same_nodes_give_an_audit_with_all_that_it_had(stored, tmp_path):
    before = json.loads(stored.read_text())
    nodes = [node_from_result(node["host"], {"entry": json.dumps(node)}) for node in before["nodes"]]
    written = write_report(add_up(nodes, before["generated_at"]), tmp_path)
    now = json.loads(Path(written["json"]).read_text())
    assert now.pop("format_version") >= before.pop("format_version")
    assert list(losses(before, now)) == []

"""A mistake in a lab.yml is named before anything starts."""

from __future__ import annotations

from pathlib import Path

import pytest

from lab import LabError, cache, mirror, paths, releases, spec


@pytest.mark.parametrize("file", sorted(paths.SOURCE.parent.glob("*/lab.yml")), ids=lambda file: file.parent.name)
def test_every_scenario_has_a_manager_and_nodes(file: Path) -> None:
    manager, *nodes = spec.load(file).nodes
    assert manager.name == "cm"
    assert nodes


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "must be a mapping"),
        ("nodes: [", "Cannot read"),
        ("nodes: [gpu1]", "nodes must be a dict"),
        ("nodes: {cm: {}}", "name must match"),
        ("nodes: {../gpu1: {}}", "name must match"),
        ("nodes: {gpu1: {gpus: []}}", "node gpu1: unknown key 'gpus'"),
        ("nodes: {gpu1: {htcondor: 'yes'}}", "htcondor must be a bool"),
        ("nodes: {gpu1: {packaged_driver: '1.2'}}", "packaged_driver must be true or one of 580"),
        ("nodes: {gpu1: {debian_kernel: '6.1'}}", "debian_kernel needs"),
        ("nodes: {gpu1: {release: '22'}}", "node gpu1: the lab has no HTCondor 22. It has 25 and 23"),
        ("include: [no_such]", "Cannot read .*no_such"),
    ],
)
def test_a_mistake_is_named(tmp_path: Path, text: str, complaint: str) -> None:
    file = tmp_path / "lab.yml"
    file.write_text(text)
    with pytest.raises(LabError, match=complaint):
        spec.load(file)


def test_included_nodes_keep_their_own_scenarios_variables_and_need_names_of_their_own(tmp_path: Path) -> None:
    labs = {
        "one": "{nodes: {a: {vars: {x: 1}}}, vars: {x: 0, y: 2}}",
        "two": "nodes: {b: {}}",
        "both": "include: [two, one]",
        "clash": "{include: [one], nodes: {a: {}}}",
    }
    for name, text in labs.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "lab.yml").write_text(text)
    both = spec.load(tmp_path / "both/lab.yml")
    assert both.included == ["two", "one"]
    assert {node.name: node.vars for node in both.nodes} == {"cm": {}, "b": {}, "a": {"x": 1, "y": 2}}
    with pytest.raises(LabError, match="more than one node is named a"):
        spec.load(tmp_path / "clash/lab.yml")


MIXED = "{release: '23', nodes: {follows: {}, pinned: {release: '23'}}}"


@pytest.mark.parametrize(
    ("text", "variable", "expected"),
    [
        ("nodes: {follows: {}}", "", ["25", "25"]),
        ("nodes: {follows: {}}", "23", ["23", "23"]),
        (MIXED, "", ["23", "23", "23"]),
        (MIXED, "25", ["25", "25", "23"]),
    ],
)
def test_the_variable_switches_a_scenarios_release_and_spares_a_nodes_own(
    tmp_path, monkeypatch, text, variable, expected
):
    monkeypatch.setenv(releases.VARIABLE, variable)
    (tmp_path / "lab.yml").write_text(text)
    assert [node.release for node in spec.load(tmp_path / "lab.yml").nodes] == expected


def test_a_release_that_cannot_be_installed_fails_with_its_name_and_the_cause(tmp_path, monkeypatch):
    for name in ("MIRROR", "IMAGES"):
        monkeypatch.setattr(cache, name, tmp_path)
    monkeypatch.setattr(mirror, "MMDEBSTRAP", ("sh", "-c", "echo 'E: Unable to locate package condor'; exit 1"))
    with pytest.raises(LabError, match=r"(?s)HTCondor 25 cannot be installed from .*Unable to locate package"):
        cache.build_images(["25/htcondor"])
    assert not (tmp_path / "25/htcondor").exists()

"""A mistake in a lab.yml is named before anything starts."""

from __future__ import annotations

from pathlib import Path

import pytest

from lab import LabError, paths, spec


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

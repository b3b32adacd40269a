"""Gives every scenario's tests the running lab, and shares out the tests of scenarios that run in one."""

from __future__ import annotations

import os
from pathlib import Path

import pytest
import yaml

from lab import Lab, spec

_SCENARIOS = Path(__file__).resolve().parent


@pytest.fixture(scope="session")
def lab() -> Lab:
    return Lab.attach()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--included-by", help="run only the scenarios that this lab.yml includes, in its order")


# Before pytest-xdist reads the groups.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not os.environ.get("GPUFLEET_TEST_ALL"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("extended")])
        items[:] = [item for item in items if not item.get_closest_marker("extended")]
    if not (file := config.getoption("--included-by")):
        return
    chosen = []
    for scenario in spec.load(Path(file)).included:
        own = [item for item in items if _SCENARIOS / scenario in item.path.resolve().parents]
        if not own:
            raise pytest.UsageError(f"{file} includes {scenario}, none of whose tests were collected.")
        by_file = _files_share_no_node(scenario)
        for item in own:
            item.add_marker(pytest.mark.xdist_group(f"{scenario}-{item.path.stem}" if by_file else scenario))
        chosen += own
    items[:] = chosen


def _files_share_no_node(scenario: str) -> bool:
    settings = yaml.safe_load((_SCENARIOS / scenario / "molecule.yml").read_text())
    return bool(settings.get("verifier", {}).get("options", {}).get("dist") == "loadfile")

"""The controller and the node both import _protocol, so it must stay light."""

import re
from pathlib import Path

PROTOCOL = Path(__file__).parents[2] / "plugins/module_utils/_protocol"


def test_it_imports_nothing_above_the_system_layer():
    # The observation is made of the types of what it observes.
    sources = "".join(file.read_text() for file in PROTOCOL.glob("*.py") if file.name != "observation.py")
    assert set(re.findall(r"^\s*from \.\.(\w*)", sources, re.MULTILINE)) == {"_system"}

"""A node gets the files that its programs import, and no others."""

import subprocess
import sys

from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.node_programs import program_sources

LOAD_ALL = """
import importlib, pathlib, sys
for program in pathlib.Path("shipped/_programs").glob("*.py"):
    importlib.import_module(f"shipped._programs.{program.stem}")
print(*(name for name, module in sys.modules.items() if name.startswith("shipped.") and module.__file__))
"""


def test_the_shipped_files_are_those_that_python_loads(tmp_path):
    sources = program_sources()
    for name, text in sources.items():
        (tmp_path / "shipped" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "shipped" / name).write_text(text)
    done = subprocess.run([sys.executable, "-c", LOAD_ALL], cwd=tmp_path, capture_output=True, text=True, check=True)
    loaded = {name.removeprefix("shipped.").replace(".", "/") + ".py" for name in done.stdout.split()}
    # The GPU probe imports these only when it needs them.
    assert set(sources) - loaded == {"_gpu/smi.py", "_gpu/smi_xml.py", "_gpu/xid.py"}
    assert "_maintenance/restart.py" not in sources

import shutil
import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def condor_config(htcondor_tools, monkeypatch):
    """Writes a root configuration for one real HTCondor release, and returns its path."""
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    root = folder / "condor_config"
    monkeypatch.setenv("PATH", f"{htcondor_tools}/bin:{htcondor_tools}/sbin")
    monkeypatch.setenv("CONDOR_CONFIG", str(root))

    def write(text):
        root.write_bytes(text.encode())
        return root

    yield write
    shutil.rmtree(folder)

"""A pool in a file. Each release's own condor_status answers our real query from it."""

import os
import time

import pytest

_TOOL = """#!/bin/bash
[[ $1 == -ads* ]] && exec {tool} "$@"
echo asked >>{folder}/questions
[[ -e {folder}/error ]] && echo "$(<{folder}/error)" >&2 && exit 1
exec {tool} -ads {folder}/ads "$@"
"""


class Pool:
    def __init__(self, folder):
        self.folder, self.now = folder, int(time.time())
        (folder / "ads").write_text("")

    def slot(self, name, lines=""):
        """Later lines replace earlier ones."""
        machine = name.partition("@")[2]
        own = f'MyType = "Machine"; Name = "{name}"; Machine = "{machine}"; SlotID = 1; LastHeardFrom = {self.now}'
        own += '; CondorVersion = "$CondorVersion: 25.0.3 $"; State = "Unclaimed"; Activity = "Idle"; Start = true'
        with (self.folder / "ads").open("a") as ads:
            ads.write("\n".join([*own.split("; "), *filter(None, map(str.strip, lines.splitlines()))]) + "\n\n")

    def node(self, name, lines="", gpus="GPU-a, GPU-b", free="GPU-a, GPU-b"):
        available = ", ".join(f"GPUs_{gpu.strip().replace('-', '_')}" for gpu in free.split(",") if gpu)
        self.slot(
            f"slot1@{name}",
            f"""PartitionableSlot = true
            AssignedGPUs = "{gpus}"
            AvailableGPUs = {{{available}}}
            GPUs = {len(available.split())}
            TotalSlotGPUs = {len(gpus.split())}
            GPUs_DeviceName = "A100"
            {lines}""",
        )

    def job(self, slot, job_id, age, lines=""):
        state = 'DynamicSlot = true\nState = "Claimed"\nActivity = "Busy"\nGPUs = 1\nRemoteUser = "alice@ap"'
        self.slot(slot, f'{state}\nJobId = "{job_id}"\nJobStart = {self.now - age}\n{lines}')


@pytest.fixture
def pool(tmp_path, htcondor_tools, condor_config, monkeypatch):
    condor_config("")
    (tmp_path / "condor_status").write_text(_TOOL.format(tool=htcondor_tools / "bin/condor_status", folder=tmp_path))
    (tmp_path / "condor_status").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}:/usr/bin:/bin")
    return Pool(tmp_path)

"""Jobs that tell what they got, and jobs that run until they are let go."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import host, pool
from .node import Node

GPU_REPORT = "#!/usr/bin/python3\n" + (Path(__file__).parent / "files/gpu_report.py").read_text()

_HOLD = """#!/bin/sh
echo $$ > pid
until [ -e /run/release-{name} ]; do sleep 0.3; done
"""


def on(node: Node) -> str:
    return f'requirements = Machine == "{node.name}"\n'


def submit_gpu_report(node: Node, gpus: int = 1, description: str = "") -> pool.Job:
    return pool.submit(f"request_gpus = {gpus}\n{on(node)}{description}", script=GPU_REPORT)


def gpu_report(node: Node, gpus: int = 1, description: str = "") -> dict[str, Any]:
    """What a job sees: `cuda` (UUIDs through libcuda.so.1), `devices` that open, and its `environment`."""
    return dict(json.loads(submit_gpu_report(node, gpus, description).output()))


def hardware_gpus(node: Node) -> list[str]:
    """In the order of their indexes."""
    return re.findall(r"UUID: (GPU-[\w-]+)", node.run("nvidia-smi -L").stdout)


def machine_ad(node: Node) -> dict[str, Any]:
    """The first slot's ad from the startd itself, which is never behind as the collector is."""
    query = 'condor_status -json -direct "$(head -1 /var/log/condor/.startd_address)"'
    answer = host.wait_for(lambda: node.run(query, check=False).stdout, f"{node.name}'s startd")
    slots: list[dict[str, Any]] = json.loads(answer)
    return next(slot for slot in slots if slot.get("SlotID") == 1 and not slot.get("DynamicSlot"))


def startd_started(node: Node) -> int:
    machine_ad(node)
    return int(node.run('date +%s -d "$(ps -o lstart= -C condor_startd | head -1)"').stdout)


def pool_gpus(node: Node) -> set[str]:
    """The ids that the collector shows for the startd that is running now."""
    started = startd_started(node) - 1
    slots = host.wait_for(
        lambda: [slot for slot in pool.slots(node.name) if slot["DaemonStartTime"] >= started], "fresh slot ads"
    )
    return {gpu for slot in slots for gpu in re.findall(r"[^,\s]+", slot.get("AssignedGPUs", ""))}


@dataclass(frozen=True)
class HeldJob:
    """A running job that ends only when released."""

    node: Node
    job: pool.Job
    name: str
    pid: int

    @classmethod
    def start(cls, node: Node, name: str, description: str = "request_gpus = 1") -> HeldJob:
        node.run(f"rm -f /run/release-{name}")
        job = pool.submit(f"{on(node)}{description}", script=_HOLD.format(name=name))
        job.wait("running")
        find = f"cat $(dirname $(grep -ls 'release-{name} ' /var/lib/condor/execute/*/{{,scratch/}}job))/pid"
        return cls(node, job, name, int(host.wait_for(lambda: node.run(find, check=False).stdout, "the job's pid")))

    def is_alive(self) -> bool:
        return self.node.exists(f"/proc/{self.pid}")

    def release(self) -> None:
        self.node.run(f"touch /run/release-{self.name}")

    def finish(self) -> None:
        """Raises unless the job ran to its end in the one process that it started with."""
        self.release()
        ad = self.job.wait()
        story = (ad["NumJobStarts"], ad["ExitCode"], int(self.job.read("pid")))
        if story != (1, 0, self.pid):
            raise host.LabError(f"Job {self.job.id} was disturbed: starts, exit code and process are {story}.")

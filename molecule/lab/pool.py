"""The pool as its user alice sees it from the central manager: jobs and slot ads."""

from __future__ import annotations

import enum
import json
import shlex
from dataclasses import dataclass
from typing import Any

from . import host
from .node import Node
from .spec import CENTRAL_MANAGER

SUBMITTER = "alice"
Ad = dict[str, Any]

_SUBMIT_DEFAULTS = """\
output = stdout
error = stderr
log = events
should_transfer_files = yes
"""


class JobState(enum.IntEnum):
    IDLE = 1
    RUNNING = 2
    REMOVED = 3
    COMPLETED = 4
    HELD = 5
    TRANSFERRING_OUTPUT = 6
    SUSPENDED = 7
    BLOCKED = 9


def _run(script: str) -> str:
    return Node(CENTRAL_MANAGER).run(script, user=SUBMITTER).stdout


def _ads(command: str) -> list[Ad]:
    return list(json.loads(_run(f"{command} -json").strip() or "[]"))


@dataclass(frozen=True)
class Job:
    id: str
    folder: str

    def ad(self) -> Ad:
        """From the queue, or from the history once the job has left it."""
        found = host.wait_for(
            lambda: _ads(f"condor_q {self.id}") or _ads(f"condor_history -limit 1 {self.id}"), f"job {self.id}'s ad", 10
        )
        return found[0]

    def state(self) -> JobState:
        return JobState(self.ad()["JobStatus"])

    def wait(self, state: str = "completed", timeout: float = 120) -> Ad:
        """Returns the job's ad in that state. Gives up at once if the job ends or is held instead.

        `running` waits for the job's process to start, which comes a moment after its status says so.
        """
        wanted = JobState[state.upper()]

        def reached() -> Ad | None:
            ad = self.ad()
            current = JobState(ad["JobStatus"])
            if current != wanted and current in (JobState.REMOVED, JobState.COMPLETED, JobState.HELD):
                raise host.LabError(f"Job {self.id} is {current.name.lower()}, not {state}. {ad.get('HoldReason', '')}")
            if current == wanted == JobState.RUNNING and "Job executing on host" not in self.read("events"):
                return None
            return ad if current == wanted else None

        return host.wait_for(reached, f"job {self.id} to be {state}", timeout, interval=0.5)

    def read(self, file: str) -> str:
        return _run(f"cat -- {shlex.quote(f'{self.folder}/{file}')}")

    def output(self) -> str:
        """Waits for the job to complete, and returns its standard output. Raises if the job failed."""
        if (status := self.wait().get("ExitCode")) != 0:
            raise host.LabError(f"Job {self.id} exited with {status}:\n{self.read('stdout')}{self.read('stderr')}")
        return self.read("stdout")

    def remove(self) -> None:
        _run(f"condor_rm {self.id}")


def submit(description: str = "", script: str | None = None, files: dict[str, str] | None = None) -> Job:
    """Submits one job from a new folder. The description needs no `queue`, `output`, `error` or `log`.

    `script`, with its #! line, becomes the executable. `files` are written beside it, by name.
    """
    folder = _run("mktemp -d ~/job.XXXXXX").strip()
    executable = "" if script is None else "executable = job\n"
    contents = {**(files or {}), "job.sub": f"{_SUBMIT_DEFAULTS}{executable}{description}\n"}
    if script is not None:
        contents["job"] = script
    for name, text in contents.items():
        Node(CENTRAL_MANAGER).write(f"{folder}/{name}", text, mode=0o755, user=SUBMITTER)
    return Job(_run(f"cd {folder} && condor_submit -terse job.sub -queue 1").split()[0], folder)


def slots(node: str | None = None) -> list[Ad]:
    """Slot ads from the collector, which runs a few seconds behind the nodes."""
    return _ads("condor_status" + (f" -constraint 'Machine == \"{node}\"'" if node else ""))


def remove_all_jobs(node: str | None = None) -> None:
    """With a node's name, only those that ask for that node."""
    which = shlex.quote(f'regexp("\\"{node}\\"", unparse(Requirements))' if node else "true")
    Node(CENTRAL_MANAGER).run(f"condor_rm -constraint {which}", user=SUBMITTER, check=False)  # fails if there is none
    host.wait_for(lambda: not _ads(f"condor_q -constraint {which}"), "the queue to empty")


def forget(node: str) -> None:
    """Drops a dead node's ads, which the collector would keep for 15 minutes."""
    manager = Node(CENTRAL_MANAGER)
    for daemon, target in (("STARTD", "Machine"), ("STARTD", "StartD"), ("MASTER", "DaemonMaster")):
        query = f'MyType = "Query"\nTargetType = "{target}"\nRequirements = Machine == "{node}"\n'
        manager.run(f"condor_advertise INVALIDATE_{daemon}_ADS -", stdin=query)
    host.wait_for(lambda: not slots(node), f"the collector to forget {node}", 30)

"""What a running lab tells the programs that use it."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from . import host, paths


@dataclass(frozen=True)
class Process:
    """A process id with its start time, which tells it from a later process with the same id."""

    pid: int
    started: str

    @classmethod
    def find(cls, pid: int) -> Process | None:
        try:
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        except OSError:
            return None
        return None if fields[0] == "Z" else cls(pid, started=fields[19])

    def is_alive(self) -> bool:
        return self == Process.find(self.pid)


@dataclass
class State:
    spec: str
    images: dict[str, str]  # by node
    addresses: dict[str, str]
    pool_password: str
    owner: Process | None  # the lab ends when it does
    keeper: Process | None = None
    token: str = ""  # set once the lab is ready

    def save(self) -> None:
        draft = paths.STATE.with_suffix(".draft")
        host.write(draft, json.dumps(asdict(self)), 0o600)
        draft.replace(paths.STATE)

    @classmethod
    def load(cls) -> State | None:
        """None unless a lab is running or starting."""
        try:
            fields = json.loads(paths.STATE.read_text())
        except FileNotFoundError:
            return None
        except PermissionError as error:
            raise host.LabError("The lab needs root.") from error
        for role in ("owner", "keeper"):
            fields[role] = fields[role] and Process(**fields[role])
        state = cls(**fields)
        return state if state.keeper and state.keeper.is_alive() else None

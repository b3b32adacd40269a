"""A pool's machines as its collector shows them. `status.json` holds these, so the names are public."""

from __future__ import annotations

from dataclasses import dataclass, field

UNKNOWN_MODEL = "unknown model"
# Who has closed a node or taken a GPU out, if it was not the collection.
HTCONDOR = "HTCondor"


@dataclass
class GpuCounts:
    """A MIG slice counts as a GPU, and a shared GPU is free while it has room."""

    in_use: int = 0
    free: int = 0
    out: int = 0
    missing: int = 0


@dataclass(frozen=True)
class PoolJob:
    job_id: str | None
    owner: str | None
    started_at: int | None
    gpus: int
    # Only of a job that has left its GPUs unused for long.
    idle_seconds: int | None = None


@dataclass(frozen=True)
class Closing:
    by: str
    reason: str
    since: int | None
    jobs: list[PoolJob]


@dataclass(frozen=True)
class OutGpu:
    id: str
    by: str
    reason: str
    code: str | None = None
    since: int | None = None


@dataclass(frozen=True)
class RolloutNote:
    """The figures that a run has left in a node's ad."""

    at: int
    # Of nodes, by where they stand.
    counts: dict[str, int]
    ends_by: str | None
    limited: bool


@dataclass
class PoolNode:
    name: str
    address: str | None
    heard_at: int | None
    htcondor: str | None
    driver: str | None
    # By model.
    gpus: dict[str, GpuCounts]
    out: list[OutGpu] = field(default_factory=list)
    closed: Closing | None = None
    # Why its last change was rolled back.
    failure: str | None = None
    # Why it is open and still takes no GPU job.
    refusal: str | None = None
    idle_jobs: list[PoolJob] = field(default_factory=list)
    rollout: RolloutNote | None = None
    # The collection has set it up.
    managed: bool = False

    @property
    def is_gpu_node(self) -> bool:
        return bool(self.gpus or self.managed)

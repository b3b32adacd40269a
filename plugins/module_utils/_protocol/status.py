"""Where a node stands: who has closed it, and which jobs it runs."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Claim:
    """A slot that someone holds. Between two jobs it has no job id."""

    slot: str | None
    job_id: str | None
    owner: str | None
    started_at: int | None
    gpus: list[str]

    def __str__(self) -> str:
        job = f"job {self.job_id}" if self.job_id else "a claim"
        return f"{job} of {self.owner or 'an unknown user'} on {self.slot}"


@dataclass(frozen=True)
class Cordon:
    """An administrator's own. No run of maintenance lifts it."""

    since: int
    reason: str


@dataclass(frozen=True)
class Status:
    """The defaults describe a node of which nothing is known."""

    now: float = 0
    machine: str | None = None
    # The pool loses nothing while it is set up.
    new: bool = False
    running: bool = False
    no_slots: bool = False
    # Someone has stopped the startd.
    stopped: bool = False
    closed_since: int | None = None
    work_begun: bool = False
    evicting: bool = False
    cordon: Cordon | None = None
    drain_reason: str | None = None
    jobs: list[Claim] = field(default_factory=list)
    backfilling: bool = False
    # Only backfill jobs are left.
    backfill_due: bool = False
    # Why its last change was rolled back.
    failure: str | None = None
    # The last change that passed verification.
    verified: str | None = None
    # It takes jobs whose time limit fits into its wait.
    filling: bool = False
    # The GPUs on offer, and those of them that no job holds.
    gpus: int = 0
    free_gpus: int = 0
    # Its ad tells `status` how far a rollout is.
    shows_progress: bool = False


@dataclass(frozen=True)
class PoolMember:
    """What the collector says of a machine that is closed or has failed."""

    closed: bool
    cordoned: bool
    failure: str | None


@dataclass(frozen=True)
class RolloutStatus(Status):
    """With what only a pass of a rollout asks."""

    idle: bool = False
    # A later run has acted on the node.
    superseded: bool = False
    # Every new job gets a time limit. Those that running jobs are held to, by slot.
    has_limits: bool = False
    limits: dict[str, int] = field(default_factory=dict)
    # The `gap` that it fills by, if it has been told to fill, and whether the jobs that it fills beside have ended.
    fill_gap: list[int] | None = None
    fill_outdated: bool = False
    # The time by which new jobs must end, and the deadline.
    deadline: list[int] = field(default_factory=list)
    # By machine. None if the collector was not asked, or does not answer.
    pool: dict[str, PoolMember] | None = None

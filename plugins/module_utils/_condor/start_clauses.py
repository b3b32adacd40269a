"""The clauses that our files add to START. Each is a machine-ad attribute, and its name is public."""

from __future__ import annotations

from .classad import Ad

PREFIX = "GPUFleetStart"
OPEN = f"{PREFIX}Open"
DEADLINE = f"{PREFIX}BeforeDeadline"
# Why each refuses a job. The role's start.j2 writes all but the first two.
MEANINGS = {
    OPEN: "the node is closed, by a cordon or for a change",
    DEADLINE: "the job's time limit runs past a rollout's deadline",
    f"{PREFIX}InService": "the slot has a GPU that is out of service",
    f"{PREFIX}Healthy": "the health check has failed, or has not finished lately",
    f"{PREFIX}AsksForGPU": "the slot is kept for jobs that ask for a GPU",
    f"{PREFIX}LeavesCpus": "the job would take CPUs that are kept for the other GPUs",
    f"{PREFIX}LeavesMemory": "the job would take memory that is kept for the other GPUs",
    f"{PREFIX}OneSharedGPU": "the GPUs are shared, and the job asks for more than one",
    f"{PREFIX}RuntimeAllowed": "the job asks for more time than the node allows",
}


def reads(slot: Ad, attribute: str) -> bool:
    """Whether START does, through one of our clauses or, as release 0.2.0 wrote it, by itself."""
    start = str(slot.get("Start"))
    return any(attribute in text for text in (start, *(str(slot.get(name)) for name in MEANINGS if name in start)))

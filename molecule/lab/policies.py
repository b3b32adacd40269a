"""What became of a job under a policy."""

from __future__ import annotations

from . import host, jobs, pool
from .node import Node

_ENDLESS = "#!/bin/sh\nexec sleep 3600\n"


def submit(node: Node, description: str = "") -> pool.Job:
    """A job that runs until it is removed."""
    return pool.submit(f"{jobs.on(node)}{description}", script=_ENDLESS)


def running(node: Node, description: str = "") -> pool.Job:
    job = submit(node, description)
    job.wait("running")
    return job


def was_turned_away(job: pool.Job) -> bool:
    """Waits for the negotiator's verdict on the job, and removes it."""
    ad = host.wait_for(
        lambda: next((ad for ad in [job.ad()] if "LastRejMatchTime" in ad or ad.get("NumJobStarts")), None),
        f"a verdict on job {job.id}",
    )
    job.remove()
    return not ad.get("NumJobStarts")


def gave_way(job: pool.Job) -> bool:
    """Whether the job was evicted and is still in the queue. It is then removed."""
    evicted = "Job was evicted" in job.read("events") and job.state() in (pool.JobState.IDLE, pool.JobState.RUNNING)
    job.remove()
    return evicted


def slot_of(job: pool.Job) -> pool.Ad:
    name = job.ad()["RemoteHost"]
    return host.wait_for(
        lambda: next((slot for slot in pool.slots(name.partition("@")[2]) if slot.get("JobId") == job.id), None),
        f"the slot of job {job.id}",
    )


def clear(node: Node) -> None:
    """Removes the node's jobs, and waits until the collector knows."""
    pool.remove_all_jobs(node.name)
    host.wait_for(
        lambda: all(slot["State"] == "Unclaimed" and not slot.get("NumDynamicSlots") for slot in pool.slots(node.name)),
        f"{node.name} to be unclaimed",
    )

"""A real HTCondor pool on one machine, with emulated GPUs. See docs/contributing/lab.md."""

from .api import Lab
from .host import LabError, wait_for
from .node import Node, Result
from .playbook import PlaybookRun, Recap
from .pool import Ad, Job, JobState

__all__ = ["Ad", "Job", "JobState", "Lab", "LabError", "Node", "PlaybookRun", "Recap", "Result", "wait_for"]

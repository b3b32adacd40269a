"""Installs NVIDIA's Python binding into a folder of ours.

Debian's python3-pynvml depends on Debian's driver libraries, which would break a node with any other driver.
"""

from __future__ import annotations

import importlib.machinery
import os
import sys

from .._gpu.survey import PYNVML_DIR
from .._system.errors import Failure, Problem
from .._system.process import excerpt, run

REQUIREMENT = "nvidia-ml-py==13.580.82"
_SHA256 = "4361db337b0c551e2d101936dae2e9a60f957af26818e8c0c3a1f32b8db8d0a7"


def has_pynvml() -> bool:
    """In the system's folders or ours: the condor user does not see what is under root's home."""
    folders = [folder for folder in sys.path if "/.local/" not in folder]
    return importlib.machinery.PathFinder.find_spec("pynvml", [*folders, str(PYNVML_DIR)]) is not None


def install_pynvml(index_url: str | None) -> None:
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--no-deps", "--no-cache-dir"]
    command += ["--disable-pip-version-check", "--require-hashes", "--target", str(PYNVML_DIR), "-r", "/dev/stdin"]
    command += ["--index-url", index_url] if index_url else []
    umask = os.umask(0o022)
    outcome = run(command, timeout=300, stdin=f"{REQUIREMENT} --hash=sha256:{_SHA256}\n".encode())
    os.umask(umask)
    if not outcome.ok:
        raise Failure(
            Problem(
                "pynvml_unavailable",
                f"pip could not install {REQUIREMENT}: {excerpt(outcome.stderr[-600:], 600) or outcome.describe()}",
                "Point startd_gpu_pip_index_url at an index that the node reaches, or name a distribution package in "
                "startd_gpu_pynvml_package.",
            )
        )

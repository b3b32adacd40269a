"""The image by which the startd tests SIF support. Debian's package omits it, so no .sif job would ever match."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .._condor.config import Config, read_config
from .._system import originals
from .._system.errors import Failure, Problem
from .._system.process import SYSTEM_PATH, run


def is_missing(config: Config) -> bool:
    """False also where there is nothing to make it from."""
    sandbox = config.value("SINGULARITY_TEST_SANDBOX")
    return not _image(config).exists() and bool(sandbox) and Path(sandbox, "exit_37").exists()


def build(apptainer: str, check_mode: bool) -> dict[str, Any]:
    """From HTCondor's own test sandbox, so that HTCondor still judges for itself whether SIF files run."""
    config = read_config()
    image = _image(config)
    if not is_missing(config):
        return {"changed": False}
    if not check_mode:
        unfinished = image.with_name(f".{image.name}")
        argv = [apptainer, "build", "--force", str(unfinished), config.value("SINGULARITY_TEST_SANDBOX")]
        outcome = run(argv, timeout=120, env={"PATH": SYSTEM_PATH, "HOME": "/root"})
        if not outcome.ok:
            message = f"HTCondor's test image {image} is missing, and `{apptainer} build` {outcome.describe()}."
            raise Failure(Problem("sif_test_failed", message, "Check that Apptainer has mksquashfs and room in /tmp."))
        unfinished.chmod(0o755)
        originals.note(originals.SIF_TEST, path=str(image))
        unfinished.replace(image)
    return {"changed": True, "diff": {"before": {"image": None}, "after": {"image": str(image)}}}


def _image(config: Config) -> Path:
    return Path(config.value("LIBEXEC"), "exit_37.sif")

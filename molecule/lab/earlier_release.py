"""The last release of the collection, from the checkout's history."""

from __future__ import annotations

from pathlib import Path

from . import host, paths

NAME, COMMIT = "0.2.0", "899d41a"


def unpack(folder: Path) -> dict[str, str]:
    """Returns the environment in which Ansible uses it."""
    collection, archive = folder / "ansible_collections/gpufleet/htcondor", folder / "release.tar"
    collection.mkdir(parents=True)
    try:
        # Under sudo, the checkout is someone else's.
        host.run(
            "git", "-c", f"safe.directory={paths.CHECKOUT}", "-C", paths.CHECKOUT, "archive", "-o", archive, COMMIT
        )
    except host.LabError as error:
        remedy = "This needs a clone with its history. In a shallow one, run `git fetch --unshallow`."
        raise host.LabError(f"Release {NAME} is commit {COMMIT}, which git cannot find. {remedy}\n{error}") from error
    host.run("tar", "-xf", archive, "-C", collection)
    # Modules that one release has packed must never serve the other.
    return {"ANSIBLE_COLLECTIONS_PATH": str(folder), "GPUFLEET_LAB_PAYLOADS": str(folder / "payloads/shared")}

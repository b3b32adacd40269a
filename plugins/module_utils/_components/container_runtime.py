"""The container_runtime role on a node: Docker's settings and group, the CDI spec and the SIF test image."""

from __future__ import annotations

import contextlib
from pathlib import Path

from .._condor.tools import DAEMON_USER
from .._containers import containers, daemon_json, docker_daemon
from .._containers.locations import CDI_SPEC
from .._system import originals, paths
from .._system.files import read_text
from .._system.process import run_system
from .footprint import Footprint
from .leftovers import Leftovers, Part, Stage, delete, package_additions, present, require, unrecorded


def _leftovers(found: Leftovers) -> None:
    current, original = read_text(Path(daemon_json.PATH)), docker_daemon.site_text()
    is_recorded = originals.load(originals.DAEMON_JSON) is not None
    if current != original or (is_recorded and docker_daemon.owes_restart()):
        diff = daemon_json.diff(current, original)
        what = f"restore {daemon_json.PATH}, and restart Docker unless a container runs"
        found.parts.append(
            Part(Stage.SETTINGS, what, action=docker_daemon.restore, disturbs=True, outdates_startd=True, diff=diff)
        )

    is_member, is_ours = containers.in_docker_group(), originals.load(originals.DOCKER_GROUP) is not None
    if is_member and is_ours:
        what = f"take the {DAEMON_USER} user out of the docker group"
        found.parts.append(Part(Stage.SETTINGS, what, action=_leave_docker_group, disturbs=True, outdates_startd=True))

    cdi, what = present(Path(CDI_SPEC), paths.CDI_AT_BOOT), "remove the CDI spec and its refresh at boot"
    found.add_files(Part(Stage.SETTINGS, what, cdi, _remove_drop_in, disturbs=True))
    if cdi and current and not is_recorded:
        remedy = "Take out features.cdi and container_runtime_docker_settings, if they are not the site's own."
        found.notes.append(unrecorded(f"{daemon_json.PATH} stays as it is", remedy))
    if cdi and is_member and not is_ours:
        remedy = f"If the site runs no Docker jobs: gpasswd --delete {DAEMON_USER} docker"
        found.notes.append(unrecorded(f"The {DAEMON_USER} user stays in the docker group", remedy))

    image = originals.load(originals.SIF_TEST)
    if image:
        found.add_files(package_additions(present(Path(image["path"]))))


def _remove_drop_in() -> None:
    delete([Path(CDI_SPEC), paths.CDI_AT_BOOT])
    with contextlib.suppress(OSError):
        paths.CDI_AT_BOOT.parent.rmdir()


def _leave_docker_group() -> None:
    command = ("gpasswd", "--delete", DAEMON_USER, "docker")
    require(run_system(*command).ok, "file_error", " ".join(command))


FOOTPRINT = Footprint(
    "container_runtime",
    # This serves job_wrappers too.
    lambda look: {"containers": containers.observe(look.site, look.hardware, look.options["docker_settings"])},
    top_level=True,
    knobs=containers.SITE_KNOBS,
    undo=docker_daemon.undo,
    confirm=docker_daemon.confirm,
    leftovers=_leftovers,
)

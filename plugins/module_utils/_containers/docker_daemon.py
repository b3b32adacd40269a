"""Observes, configures, starts and restarts the Docker daemon."""

from __future__ import annotations

import json
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._protocol.observation import Docker
from .._system import originals
from .._system.disk import writing
from .._system.errors import Failure, Problem
from .._system.files import read_text, write_atomically
from .._system.process import SYSTEM_PATH, Outcome, excerpt, run_system
from . import daemon_json

_CONFIG = Path(daemon_json.PATH)
# There from just before daemon.json changes until Docker has loaded it. A reboot does that too.
_UNLOADED = Path("/run/gpufleet-docker-restart-owed")
_START_SECONDS = 300


def observe(settings: Mapping[str, Any]) -> Docker:
    """The daemon alone, and not yet its group or the CDI spec."""
    said = re.search(r"version (\d+\.[\w.]+)", run_system("dockerd", "--version").stdout)
    version = said[1] if said else None
    found = Docker(shutil.which("docker", path=SYSTEM_PATH), version, running=bool(version) and _is_running())
    try:
        found.configured = _validated_text(settings, bool(version)) is None
        found.loaded = found.running and bool(found.client) and _has_loaded()
    except Failure as failure:
        found.problems = list(failure.problems)
    return found


def converge(
    settings: Mapping[str, Any], may_restart: bool, check_mode: bool, undoable: bool = False
) -> dict[str, Any]:
    """A daemon that runs is left alone, file and all, unless it may be restarted.

    `undoable` says that somebody will verify the change, and then call confirm or undo.
    """
    before, after = read_text(_CONFIG), _validated_text(settings, not check_mode)
    running = _is_running()
    changed = not running or (may_restart and (after is not None or not _has_loaded()))
    if changed and not check_mode:
        _load(before, after, running, undoable)
    return {"changed": changed, "diff": [daemon_json.diff(before, after)] if changed and after else []}


def undo() -> None:
    """Takes back an unverified change of daemon.json, and restarts Docker. What the site has changed since stays."""
    unverified = originals.load(originals.UNVERIFIED_DAEMON_JSON)
    if unverified is None:
        return
    current = read_text(_CONFIG)
    text = daemon_json.unmerged_text(current, unverified["before"], unverified["written"])
    if text != current:
        _UNLOADED.touch()
        _write(text)
    _set_record(originals.DAEMON_JSON, unverified["record"])
    if owes_restart():
        _restart_on("the previous")
    confirm()


def confirm() -> None:
    originals.forget(originals.UNVERIFIED_DAEMON_JSON)


def site_text() -> str | None:
    """daemon.json without what the collection is known to have put in it."""
    record, current = originals.load(originals.DAEMON_JSON), read_text(_CONFIG)
    return daemon_json.unmerged_text(current, record["site"], record["written"]) if record else current


def restore() -> None:
    """Puts the site's daemon.json back. The restart stays owed while a container runs, whoever started it."""
    if _is_running():
        _UNLOADED.touch()
    text = site_text()
    if text != read_text(_CONFIG):
        _write(text)
    if owes_restart() and not runs_containers():
        _restart_on("the site's own")


def owes_restart() -> bool:
    return _UNLOADED.exists()


def forget_restart() -> bool:
    """Returns whether one was owed."""
    was_owed = owes_restart()
    _UNLOADED.unlink(missing_ok=True)
    return was_owed


def runs_containers() -> bool:
    """True also if Docker runs and does not say."""
    if not _is_running():
        return False
    outcome = run_system("docker", "ps", "--quiet")
    return not outcome.ok or bool(outcome.stdout.strip())


def _load(before: str | None, after: str | None, was_running: bool, undoable: bool) -> None:
    _UNLOADED.touch()
    earlier, record = originals.load(originals.UNVERIFIED_DAEMON_JSON), originals.load(originals.DAEMON_JSON)
    if after is not None:
        if undoable:
            # An earlier change that was never verified is no state to go back to.
            oldest = earlier or {"before": before, "record": record}
            originals.note(originals.UNVERIFIED_DAEMON_JSON, **{**oldest, "written": after})
        originals.note(originals.DAEMON_JSON, site=site_text(), written=after)
        _write(after)
    # The one moment when a reload can take a GPU from no job. It brings the CDI spec's drop-in into effect.
    run_system("systemctl", "daemon-reload")
    outcome = _restart()
    if not outcome.ok:
        log = run_system("journalctl", "--unit=docker", "--identifier=dockerd", "--lines=2", "--output=cat").stdout
        if after is not None:
            _write(before)
            _set_record(originals.DAEMON_JSON, record)
            _set_record(originals.UNVERIFIED_DAEMON_JSON, earlier)
        recovered = was_running and after is not None and _restart().ok
        if recovered:
            _UNLOADED.unlink()
        raise Failure(
            Problem(
                "docker_failed",
                f"Docker does not start: {excerpt(log, 500) or outcome.describe()}. {_CONFIG} is as it was"
                f"{', and Docker runs on it again' if recovered else ''}.",
                "See `journalctl -u docker`, and check container_runtime_docker_settings against the unit's options.",
            )
        )
    _UNLOADED.unlink()
    if not _has_loaded():
        raise Failure(
            Problem(
                "cdi_disabled",
                f"Docker was started with CDI enabled in {_CONFIG}, but `docker info` does not list /var/run/cdi.",
                "Look for --config-file, --cdi-spec-dir or --feature in `systemctl cat docker`.",
            )
        )


def _set_record(subject: str, found: Mapping[str, Any] | None) -> None:
    if found is None:
        originals.forget(subject)
    else:
        originals.note(subject, **found)


def _restart_on(which: str) -> None:
    outcome = _restart()
    if not outcome.ok:
        message = f"Docker does not start on {which} {_CONFIG}: systemctl {outcome.describe()}."
        raise Failure(Problem("docker_failed", message, "See `journalctl -u docker`, mend the file and run again."))
    _UNLOADED.unlink()


def _write(text: str | None) -> None:
    """Keeps the site's mode, since the file may hold a proxy's password, and its link, if it is one."""
    target = _CONFIG.resolve()
    if text is None:
        target.unlink()
    else:
        write_atomically(target, text, target.stat().st_mode & 0o755 if target.exists() else 0o644)


def _restart() -> Outcome:
    # After a few failed starts systemd refuses the next, whatever has been mended.
    run_system("systemctl", "reset-failed", "docker.service", "docker.socket")
    return run_system("systemctl", "restart", "docker.service", timeout=_START_SECONDS)


def _validated_text(settings: Mapping[str, Any], ask_docker: bool) -> str | None:
    text = daemon_json.merged_text(read_text(_CONFIG), settings)
    if text is None or not ask_docker:
        return text
    with writing(tempfile.gettempdir()), tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".json") as staged:
        staged.write(text)
        staged.flush()
        outcome = run_system("dockerd", "--validate", f"--config-file={staged.name}")
    if not outcome.ok:
        complaint = outcome.describe().replace(staged.name, str(_CONFIG))
        message = f"Docker refuses the merged settings, so {_CONFIG} was left as it is: dockerd {complaint}."
        raise Failure(Problem("daemon_json_invalid", message, "Correct container_runtime_docker_settings or the file."))
    return text


def _is_running() -> bool:
    """Asks systemd, since a call to Docker's socket would start it."""
    return run_system("systemctl", "is-active", "docker.service").stdout.strip() in ("active", "reloading")


def _has_loaded() -> bool:
    outcome = run_system("docker", "info", "--format={{json .}}")
    try:
        info = json.loads(outcome.stdout)
    except ValueError:
        info = {}
    if not outcome.ok or not info.get("ServerVersion"):
        said = excerpt(" ".join(info.get("ServerErrors") or [])) or f"docker info {outcome.describe()}"
        remedy = "See `journalctl -u docker`. Restart it once its jobs have ended."
        raise Failure(Problem("docker_silent", f"Docker runs but does not answer: {said}.", remedy))
    return daemon_json.reads_our_spec(info.get("CDISpecDirs") or []) and not _UNLOADED.exists()

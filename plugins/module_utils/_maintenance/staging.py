"""Asks HTCondor's parser what the configuration would be with other files of ours, without installing them."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from .._condor.classad import split_list
from .._condor.config import PREFIX, Config, Setting, read_config
from .._system import paths
from .._system.errors import Failure, Problem
from .._system.files import make_directory, write_atomically
from . import config_files

_ASSIGNMENT = re.compile(r"^[ \t]*([\w.]+)[ \t]*@?=", re.MULTILINE)
_BLOCK = re.compile(r"@=(\w+)\s.*?^[ \t]*@\1\b", re.MULTILINE | re.DOTALL)


def site_config(raw_lines: str = "") -> Config:
    """The configuration as the site wrote it, with none of our files. Lines from the variables count as the site's."""
    if raw_lines:
        return staged_config({config_files.EXTRA: raw_lines})
    return _read_staged(None) if paths.HOOK.exists() else read_config()


def staged_config(files: Mapping[str, str]) -> Config:
    """Raises Failure if the result is invalid, or if some file would have the last word over ours."""
    config = _read_staged(files)
    if not config.get(config_files.LOADED_KNOB):
        raise Failure(_not_loaded(config))
    problems = [
        _overridden(name, winner)
        for name, text in files.items()
        for knob in dict.fromkeys(_ASSIGNMENT.findall(_BLOCK.sub("@=", text)))
        for winner in [config.get(knob.upper().removeprefix(PREFIX))]
        if winner and winner.file and not config_files.is_ours(winner)
        # A raw line may stand under a condition that is false.
        if name != config_files.EXTRA or (winner.name.upper().startswith(PREFIX) and "." not in knob)
    ]
    if problems:
        raise Failure(*dict.fromkeys(problems))
    return config


def _overridden(file_name: str, winner: Setting) -> Problem:
    if file_name == config_files.EXTRA:
        message = f"{winner.where} sets {winner.name}, which beats the plain name in startd_gpu_config."
        return Problem("config_overridden", message, f"Write {winner.name} there too.")
    return Problem(
        "config_overridden",
        f"{winner.where} is read after the collection's files and sets {winner.name}.",
        f"Delete that line, or move it to a file in {paths.CONFIG_D}.",
    )


def _read_staged(files: Mapping[str, str] | None) -> Config:
    # Not in TMPDIR, which may be private: the parser runs as the condor user.
    with tempfile.TemporaryDirectory(prefix="gpufleet-stage-", dir="/run" if os.geteuid() == 0 else None) as name:
        stage = Path(name)
        stage.chmod(0o755)
        config_d, ours = stage / "config.d", stage / "gpufleet"
        folders = [str(config_d) if Path(folder) == paths.CONFIG_D else folder for folder in _config_folders(stage)]
        if str(config_d) not in folders:
            raise Failure(
                Problem(
                    "config_not_loaded",
                    f"LOCAL_CONFIG_DIR in {paths.ROOT_CONFIG} does not list {paths.CONFIG_D}.",
                    "Add it, as HTCondor's packages do.",
                )
            )

        # Links under the same names keep HTCondor's order and its rules on which names count.
        make_directory(config_d)
        for entry in paths.CONFIG_D.iterdir() if paths.CONFIG_D.is_dir() else ():
            if entry != paths.HOOK:
                (config_d / entry.name).symlink_to(entry)
        # For a site that names a file as $(LOCAL_CONFIG_DIR)/../file.
        for entry in paths.CONFIG_D.parent.iterdir():
            if not (stage / entry.name).exists() and entry.name != ours.name:
                (stage / entry.name).symlink_to(entry)
        if files is not None:
            write_atomically(config_d / paths.HOOK.name, config_files.hook_text(ours))
            for file_name, text in {**files, config_files.LOADER: config_files.loader_text(ours)}.items():
                write_atomically(ours / file_name, text)

        root = _write_root(stage, f"LOCAL_CONFIG_DIR = {', '.join(folders)}\n")
        renames = {config_d: paths.CONFIG_D, ours: paths.CONFIG_DIR, root: paths.ROOT_CONFIG}
        return read_config(root, [(str(staged), str(real)) for staged, real in renames.items()])


def _config_folders(stage: Path) -> list[str]:
    """LOCAL_CONFIG_DIR as the root file leaves it, before any other file can change it."""
    root = _write_root(stage, "LOCAL_CONFIG_DIR_EXCLUDE_REGEXP = .*\nLOCAL_CONFIG_FILE =\n")
    return split_list(read_config(root).value("LOCAL_CONFIG_DIR"))


def _write_root(stage: Path, overrides: str) -> Path:
    root = stage / "condor_config"
    write_atomically(root, f"CONFIG_ROOT = {paths.ROOT_CONFIG.parent}\ninclude : {paths.ROOT_CONFIG}\n{overrides}")
    return root


def _not_loaded(config: Config) -> Problem:
    culprit = config.get("LOCAL_CONFIG_FILE")
    if culprit and culprit.file and str(paths.CONFIG_DIR) not in culprit.value:
        return Problem(
            "config_not_loaded",
            f"{culprit.where} replaces LOCAL_CONFIG_FILE, so HTCondor would not read the collection's files.",
            "Keep ours last: end that line with a comma and $(LOCAL_CONFIG_FILE).",
        )
    return Problem(
        "config_not_loaded",
        f"HTCondor would not read {paths.CONFIG_DIR / config_files.LOADER} through {paths.HOOK}.",
        "Check that LOCAL_CONFIG_FILE is a list of files and not a command, and that "
        "LOCAL_CONFIG_DIR_EXCLUDE_REGEXP lets that name through.",
    )

"""The site's configuration that another version of HTCondor's package would delete."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Collection
from pathlib import Path

from .._packages import deletions
from .._packages.model import Manager, version_key
from .._packages.staging import Staged, Store
from .._system import paths
from .._system.errors import Problem
from .update_guard import HTCONDOR_FAMILY

# By the first release that does so. Only for check mode, which cannot download a package and ask it.
_KNOWN_DELETIONS = {"23.10": f"{paths.CONFIG_D}/00-htcondor-9.0.config"}


def site_files(manager: Manager, installed: Collection[str]) -> list[str]:
    """The files of HTCondor's configuration that the site has written or edited."""
    files = (path for folder in (paths.CONFIG_D.parent, paths.CONFIG_D) for path in folder.glob("*") if path.is_file())
    return deletions.edited(manager, [name for name in installed if re.search(HTCONDOR_FAMILY, name)], files)


def deleted_by(store: Store, staged: Staged) -> list[str]:
    files = [store.folder / file for name, file in staged.files.items() if name in staged.family]
    deleted = deletions.deleted_by(store.manager, files, [name for name in staged.family if name in staged.before])
    return [pattern for pattern in deleted if pattern.startswith(f"{paths.CONFIG_D.parent}/")]


def known_deletions(version: str) -> list[str]:
    return [path for first, path in _KNOWN_DELETIONS.items() if version_key(version) >= version_key(first)]


def problems(version: str, deleted: Collection[str], files: Collection[str]) -> list[Problem]:
    return [
        Problem(
            "upgrade_deletes_config",
            f"The package of HTCondor {version} deletes {file}, which holds the site's own settings.",
            f"Give it a name that is read after the package's own files, then run again: mv {file} {_safe_name(file)}",
        )
        for file in files
        if any(fnmatch.fnmatchcase(file, pattern) for pattern in deleted)
    ]


def _safe_name(file: str) -> Path:
    """00-site-... follows the package's 00-security, and keeps the file's place among the site's others."""
    return paths.CONFIG_D / re.sub(r"^(\d*-?)", r"\1site-", Path(file).name)

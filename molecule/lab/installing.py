"""Installs the checkout as a site would: from a tarball, or from a git URL."""

from __future__ import annotations

import os
from pathlib import Path

from . import host

INSTALLED = "ansible_collections/gpufleet/htcondor"


def from_tarball(ansible: Path, checkout: Path, folder: Path) -> Path:
    """Returns the collections path. `ansible` is the folder with Ansible's commands."""
    _galaxy(ansible, folder, "build", checkout, "--output-path", folder)
    return _install(ansible, folder, str(next(folder.glob("gpufleet-htcondor-*.tar.gz"))))


def from_git(ansible: Path, checkout: Path, folder: Path) -> Path:
    """Through a repository of its own, which has the checkout's uncommitted work too."""
    repository = folder / "collection.git"
    git = ["git", f"--git-dir={repository}", "-c", "user.name=Lab", "-c", "user.email=lab@example.org"]
    host.run(*git, "init", "--bare")
    host.run(*git, f"--work-tree={checkout}", "add", "--all")
    host.run(*git, f"--work-tree={checkout}", "commit", "--no-gpg-sign", "--message=Snapshot")
    return _install(ansible, folder, f"git+file://{repository}")


def _install(ansible: Path, folder: Path, source: str) -> Path:
    _galaxy(ansible, folder, "install", source)
    return folder / "collections"


def _galaxy(ansible: Path, folder: Path, *arguments: str | Path) -> None:
    without = [f"--unset={name}" for name in os.environ if name.startswith("ANSIBLE_")]
    settings = [f"ANSIBLE_HOME={folder}", f"ANSIBLE_COLLECTIONS_PATH={folder}/collections", "LC_ALL=C.UTF-8"]
    host.run("env", *without, *settings, ansible / "ansible-galaxy", "collection", *arguments)

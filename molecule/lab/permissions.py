"""Finds the files on a node that a job or the condor user could change or replace."""

from __future__ import annotations

from collections.abc import Iterable

from .node import Node

_USERS = ("nobody", "condor")
# What the node's own services and the lab write.
_NOT_INSTALLED = (
    *("/tmp", "/var/tmp", "/home", "/opt/python", "/var/cache/lab-bytecode", "/run/user", "/run/systemd"),
    *("/var/lib/condor", "/var/log/condor", "/var/spool/condor", "/run/condor", "/run/lock/condor"),
    *("/var/lib/docker", "/var/lib/containerd"),
)
_WITH_PARENTS_AND_TARGETS = """
import os, sys
found, paths = sys.stdin.read().splitlines(), set()
while found:
    path = found.pop()
    if path not in paths:
        paths.add(path)
        found.append(os.path.dirname(path))
        if os.path.islink(path):
            found.append(os.path.normpath(os.path.join(os.path.realpath(os.path.dirname(path)), os.readlink(path))))
print(*paths, sep="\\n")
"""
# An owner can change a mode, so owning counts as much as writing.
_WRITABLE = 'while read -r path; do if [ -w "$path" ] || [ -O "$path" ]; then echo "$path"; fi; done'


def changed_since(node: Node, mark: str) -> list[str]:
    """The files, links and folders that were made or changed after the file `mark`."""
    skip = " ".join(f"-path {path} -prune -o" for path in _NOT_INSTALLED)
    # It fails for a file that goes while it looks.
    return node.run(f"find / /run -xdev {skip} -cnewer {mark} -type f,l,d -print", check=False).stdout.splitlines()


def within_reach(node: Node, paths: Iterable[str]) -> set[str]:
    """Those of the paths, their links' targets and all folders above them that either user may write."""
    everything = node.run(f"python3 -c '{_WITH_PARENTS_AND_TARGETS}'", stdin="\n".join(paths)).stdout
    return {path for user in _USERS for path in node.run(_WRITABLE, user=user, stdin=everything).stdout.splitlines()}

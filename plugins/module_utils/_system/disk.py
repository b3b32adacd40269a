"""Says which file could not be read or written, and why."""

from __future__ import annotations

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path

from .errors import Failure, Problem

_REMEDIES = {
    errno.ENOSPC: "Make room on that file system. `df -h` and `df -i` show whether it lacks space or inodes.",
    errno.EDQUOT: "Make room on that file system, or raise the quota.",
    errno.EROFS: "Mount that file system for writing. If nobody made it read-only, look for disk errors in `dmesg`.",
    errno.EIO: "Look for disk errors in `dmesg`.",
    **dict.fromkeys(
        (errno.EACCES, errno.EPERM), "Run as root (become: true). If that was so, look at the file with `lsattr`."
    ),
}


def file_problem(error: OSError) -> Problem:
    # Of a copy or a link, the second is the one that is written.
    path = error.filename2 or error.filename
    remedy = _REMEDIES.get(
        error.errno or 0, "Check that it is there, and that its file system is writable and not full."
    )
    return Problem("file_error", f"{path}: {error.strerror}." if path and error.strerror else f"{error}.", remedy)


@contextlib.contextmanager
def as_failure() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Failure(file_problem(error)) from error


@contextlib.contextmanager
def writing(path: Path | str) -> Iterator[None]:
    """A write that fails names no file, or a temporary one that the administrator will not find."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error


def write_problem(path: Path) -> Problem | None:
    """Why not even root could write there. Any user may ask."""
    try:
        disk = os.statvfs(next(folder for folder in path.parents if folder.is_dir()))
    except OSError:
        return None
    is_full = (disk.f_blocks and not disk.f_bfree) or (disk.f_files and not disk.f_ffree)
    number = errno.EROFS if disk.f_flag & os.ST_RDONLY else errno.ENOSPC if is_full else None
    return file_problem(OSError(number, os.strerror(number), str(path))) if number else None

"""The driver's Xid errors in the kernel's log."""

from __future__ import annotations

import os
import re
import time

from . import recovery
from .model import XidError

# The kernel's own records have priorities below 8; higher ones were written by programs.
_RECORD = re.compile(
    r"^[0-7],\d+,(\d{1,20}),[^;\n]*;NVRM: Xid \((?:PCI:)?([0-9a-fA-F]{4,8}:[0-9a-fA-F]{2}:[0-9a-fA-F]{2})(?:\.0)?"
    r"(?: GPU-C?I:\d+)*\): (\d{1,4}),(.*)",
    re.MULTILINE | re.ASCII,
)
_MAX_RECORD_BYTES = 8192


def recent_errors(deadline: float, root: str = "") -> dict[str, list[XidError]] | None:
    """By PCI address. None if the log cannot be read, which usually takes root."""
    log = read_log(deadline, root)
    return None if log is None else parse(log, time.monotonic())


def parse(log: str, uptime: float) -> dict[str, list[XidError]]:
    """A code is listed twice if only some of its lines call for action. Of the recovery action, the latest counts."""
    errors: dict[str, dict[tuple[int, bool], XidError]] = {}
    for microseconds, slot, number, rest in _RECORD.findall(log):
        code, action = int(number), recovery.xid_action(int(number), rest)
        kind = (code, bool(action) and code != recovery.ACTION_CHANGED)
        error = errors.setdefault(f"{slot.lower()}.0", {}).setdefault(kind, XidError(code, 0, 0))
        error.count, error.action = error.count + 1, action
        error.seconds_ago = max(0, int(uptime - int(microseconds) / 1e6))
    return {address: list(by_code.values()) for address, by_code in errors.items()}


def read_log(deadline: float, root: str = "") -> str | None:
    try:
        descriptor = os.open(f"{root}/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return None
    records: list[bytes] = []
    try:
        while time.monotonic() < deadline:
            try:
                record = os.read(descriptor, _MAX_RECORD_BYTES)
            except BrokenPipeError:  # the ring buffer overtook us; the next read continues
                continue
            except BlockingIOError:
                record = b""
            if not record:
                return b"".join(records).decode(errors="replace")
            records.append(record)
    except OSError:
        pass
    finally:
        os.close(descriptor)
    return None

"""When the node booted, whether its OS asks for a reboot, and whether the GPUs would survive one."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from .._driver import kernels
from .._packages import dnf_upgrading
from .._packages.dnf import Dnf
from .._packages.managers import find_manager
from .._packages.model import version_key
from .._system import boot, paths
from .._system.errors import Problem
from .._system.files import read_text
from .._system.process import excerpt

_CANNOT_ASK = Problem(
    "reboot_need_unknown",
    "`dnf needs-restarting -r` does not work here, so only a newer kernel is seen to need a reboot.",
    "Install dnf-plugins-core.",
)


@dataclass(frozen=True)
class RebootNeed:
    booted_at: float = 0
    # Each completes "since ...".
    reasons: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    # Why a reboot would cost the node its GPUs.
    danger: Problem | None = None


def observe(ask_os: bool) -> RebootNeed:
    reasons, problems = _ask_os() if ask_os else ([], [])
    return RebootNeed(boot.booted_at(), reasons, problems, kernels.reboot_danger())


def _ask_os() -> tuple[list[str], list[Problem]]:
    reasons, coming = [], kernels.next_boot()
    if version_key(coming) > version_key(kernels.running()):
        reasons.append(f"kernel {coming} is installed")
    if paths.REBOOT_REQUIRED.exists():
        names = dict.fromkeys((read_text(Path(f"{paths.REBOOT_REQUIRED}.pkgs")) or "").split())
        reasons.append(f"{paths.REBOOT_REQUIRED} asks for it" + (f" ({excerpt(', '.join(names))})" if names else ""))
    packages = dnf_upgrading.reasons_to_reboot() if isinstance(find_manager(), Dnf) else []
    if packages:
        reasons.append(f"dnf needs-restarting asks for it ({', '.join(packages)})")
    return reasons, [_CANNOT_ASK] if packages is None else []

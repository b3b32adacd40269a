"""Policies that this node, its release or its pool would silently ignore."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence

from ...module_utils._condor import releases
from ...module_utils._condor.config import Config
from ...module_utils._condor.negotiator import Preemption
from ...module_utils._condor.policy import FORM
from ...module_utils._condor.version import Version, parse_version
from ...module_utils._gpu.model import Device
from ...module_utils._maintenance import config_files
from ...module_utils._system import paths
from ...module_utils._system.errors import Problem

_PSLOT_PREEMPTION = "ALLOW_PSLOT_PREEMPTION = true on the central manager (jobs then get no time to vacate)"


def release_in_force(installed: str | None, wanted: str | None) -> Version | None:
    """The one that will read the configuration. A series such as 25.0 stands for its newest release."""
    if not wanted or (installed and f"{installed}.".startswith(f"{wanted}.")):
        return parse_version(installed)
    return parse_version(wanted if wanted.count(".") > 1 else f"{wanted}.99")


def sharing_problems(version: Version | None, devices: Sequence[Device]) -> Iterator[Problem]:
    if version and not releases.has(version, releases.SHARES_GPUS):
        yield Problem(
            "release_drops_shared_gpus",
            f"HTCondor {version} silently drops repeated GPU ids, so no GPU would be shared.",
            f"Upgrade to {releases.SHARES_GPUS.releases} or later (htcondor_package_version), or run one job a GPU.",
        )
    for device in devices:
        if device.compute_mode not in (None, "default"):
            yield Problem(
                "gpu_not_shareable",
                f"GPU {device.pci_address} is in the compute mode {device.compute_mode}, so a second job on it "
                "would fail.",
                "Run `nvidia-smi -c DEFAULT`, and take the mode out of the node's boot scripts.",
            )


def preemption_problems(
    negotiator: Preemption, has_owners: bool, prefers_gpu_jobs: bool, has_static_gpu_slots: bool
) -> tuple[list[Problem], list[Problem]]:
    """Those that refuse the policy, and those that warn. It is the negotiator that makes a job give way."""
    if negotiator.considers_preemption is None:
        message = "The negotiator cannot be asked whether it lets one job give way to another."
        remedy = f"Keep NEGOTIATOR_CONSIDER_PREEMPTION true, and for partitionable slots set {_PSLOT_PREEMPTION}."
        return [], [Problem("preemption_unconfirmed", message, remedy)]
    if not negotiator.considers_preemption:
        message = "The pool's negotiator has NEGOTIATOR_CONSIDER_PREEMPTION = false, so no job would give way."
        remedy = "Set it to true there. With PREEMPTION_REQUIREMENTS = false, only a machine's own RANK then preempts."
        return [Problem("preemption_disabled", message, remedy)], []
    if negotiator.preempts_partitionable or has_static_gpu_slots:
        return [], []
    if prefers_gpu_jobs:
        message = "The pool's negotiator cannot join a free GPU to the CPUs of a running job, so none would give way."
        remedy = f"Set {_PSLOT_PREEMPTION}, use the layout per_gpu, or keep CPUs free with startd_gpu_reserve_cpus."
        return [Problem("preemption_disabled", message, remedy)], []
    message = "An owner's job can evict only one other job, and must fit into that job's slot. A larger one waits."
    return [], [Problem("owners_displace_one_job", message, f"Set {_PSLOT_PREEMPTION}.")] if has_owners else []


def circular_rules(site: Config) -> Iterator[Problem]:
    """Whether a job keeps its retirement time depends on the site's PREEMPT."""
    for setting in site.from_files(FORM.format("PREEMPT")):
        if "maxjobretirementtime" in setting.raw.lower() + setting.value.lower():
            yield Problem(
                "policy_circular",
                f"{setting.where}: {setting.name} names MaxJobRetirementTime, which this policy changes.",
                "Give the rule a number of its own, or use startd_gpu_runtime_max.",
            )


def overridden_lines(site: Config, has_layout: bool, attributes: Collection[str]) -> Iterator[Problem]:
    """Raw lines that the typed variables would beat."""
    owned = r"MACHINE_RESOURCE_(INVENTORY_)?GPUS|STARTD_DETECT_GPUS" + "".join(f"|{name}" for name in attributes)
    owned += r"|NUM_SLOTS(_TYPE_\d+)?|SLOT_TYPE_\d+(_PARTITIONABLE|_BACKFILL)?" if has_layout else ""
    for setting in site.from_files():
        is_raw = setting.file == str(paths.CONFIG_DIR / config_files.EXTRA)
        if is_raw and setting.value and re.fullmatch(owned, setting.knob, re.IGNORECASE):
            yield Problem(
                "bad_variable",
                f"startd_gpu_config sets {setting.name} on line {setting.line}, and the role would override it.",
                "Delete the line. The startd_gpu_* variables decide discovery, attributes and, with a layout, slots.",
            )

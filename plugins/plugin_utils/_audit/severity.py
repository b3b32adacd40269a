"""How much each problem matters. A warning means that something is wrong, and a note only explains."""

from __future__ import annotations

from ...module_utils._system.errors import Problem
from .model import FAULT, NOTE, WARNING

_FAULTS = {
    "command_as_gpu_list",
    "config_invalid",
    "firewall_closed",
    "gpu_ids_truncated",
    "own_files_damaged",
    "start_admits_no_job",
}
_NOTES = {
    # A setting that is redundant, or may well be meant
    "backup_file_redundant",
    "fixed_gpu_list",
    "setting_ignored",
    "slots_pending",
    "start_clause_refuses",
    "start_replaced",
    # A limit of HTCondor's, which no setting lifts
    "mig_slices_unfenced",
    "owners_displace_one_job",
    "release_backfill_loses_gpus",
    "release_hides_no_gpus",
    "release_short_gpu_ids",
    "release_wrong_mig_names",
    # Something that could not be checked yet, or that ends by itself
    "gpu_settings_unchecked",
    "gpu_unproven",
    "mig_unchecked",
    "not_root",
    "slots_unknown",
    # What an administrator has asked for
    "gpu_offline",
}
# These lose GPUs on a hand-built node. `site` overrides them, so that they change nothing.
_OVERRIDDEN = {"command_as_gpu_list", "detect_gpus_boolean", "gpu_ids_truncated", "gpus_not_a_resource"}


def severity_of(code: str) -> str:
    """For a problem that has cost no GPU."""
    return FAULT if code in _FAULTS else NOTE if code in _NOTES else WARNING


def is_note(problem: Problem) -> bool:
    """In a run of `site`."""
    return severity_of(problem.code) == NOTE or problem.code in _OVERRIDDEN

"""What jobs will notice when the role takes over a node's GPUs, beside the policies that are declared."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...module_utils._condor.config import Config
from ...module_utils._condor.discovery import PROGRAM, sharing
from ...module_utils._condor.inventory_source import split_command
from ...module_utils._condor.traps import environment_trap
from . import discovery

_BY_INDEX, _WHOLE = r"--?by-i\w*", r"--?uu\w*"
_ID_FORM = rf"{_BY_INDEX}|{_WHOLE}|--?short-uuid"
_KNOWN_EFFECT = f"{discovery.SHARING}|{discovery.FLAT}"


def jobs_will_notice(site: Config, settings: Mapping[str, Any], can_share: bool) -> list[str]:
    """A sentence or two for each difference. `can_share` is false for a release that drops repeated ids."""
    if not settings["startd_gpu_enabled"]:
        return []
    before = discovery.given_arguments(site, {"startd_gpu_discovery_args": None})
    after = discovery.resulting_arguments(site, settings)
    lines = [*_ids(site), *(_sharing(before, after) if can_share else ()), *_properties(before, after, settings)]
    if environment_trap(site.get("ENVIRONMENT_FOR_AssignedGPUs")):
        lines.append("CUDA_VISIBLE_DEVICES holds the whole id of a job's GPU, and no longer only its digits.")
    if settings["startd_gpu_health"]:
        lines.append("A GPU that fails the health check gets no job. While the check cannot finish, no GPU does.")
    return lines


def _ids(site: Config) -> Iterator[str]:
    program = "".join(split_command(site.value("MACHINE_RESOURCE_INVENTORY_GPUs"))[:1])
    listed = site.value("MACHINE_RESOURCE_GPUs")
    form = next((word for word in reversed(discovery.site_arguments(site)) if re.fullmatch(_ID_FORM, word)), "")
    detects = site.value("STARTD_DETECT_GPUS").lower() not in ("false", "0")
    if not program and (listed == "0" or not (listed or detects)):
        yield "The node offers its GPUs, which the site's configuration has turned off."
        return
    if program and not program.endswith(PROGRAM):
        yield "Attributes that only the site's own inventory program prints are gone."
        old = "what that program prints"
    elif listed:
        yield "Each GPU that works is offered, whether MACHINE_RESOURCE_GPUs lists it twice, once or not at all."
        old = "what MACHINE_RESOURCE_GPUs gives"
    elif re.fullmatch(_WHOLE, form):
        return
    else:
        old = "indexes such as CUDA0" if re.fullmatch(_BY_INDEX, form) else "short UUIDs such as GPU-c659279d"
    yield (
        f"GPU ids change from {old} to whole UUIDs, in AssignedGPUs, in variables such as CUDA_VISIBLE_DEVICES, "
        "and in the names of each GPU's own attributes. Check scripts and requirements that use them."
    )


def _sharing(before: Sequence[str], after: Sequence[str]) -> Iterator[str]:
    old, new = sharing(before), sharing(after)
    if old.jobs != new.jobs:
        yield f"The number of jobs on each GPU changes from {old.jobs} to {new.jobs}."
    old_parts, new_parts = (one.jobs if one.divides_memory else 1 for one in (old, new))
    if old_parts != new_parts:
        yield f"Each GPU advertises {'all' if new_parts == 1 else f'1/{new_parts}'} of its memory."
    if new.jobs > 1:
        yield "A job that asks for more than one GPU does not start here, since it could get one shared card twice."


def _properties(before: Sequence[str], after: Sequence[str], settings: Mapping[str, Any]) -> Iterator[str]:
    was_flat, is_flat = (discovery.without(words, discovery.FLAT) != list(words) for words in (before, after))
    if was_flat and not is_flat:
        kept = "those that all GPUs of a slot share" if settings["startd_gpu_flat_attributes"] else "none"
        yield f"Of the flat attributes, such as CUDACapability, {kept} remain. Jobs can use require_gpus instead."
    kept_words = discovery.without(after, _KNOWN_EFFECT)
    dropped = [word for word in discovery.without(before, _KNOWN_EFFECT) if word not in kept_words]
    if dropped:
        yield f"Discovery runs without {' '.join(dropped)}, so what that did to the GPUs or their attributes ends."

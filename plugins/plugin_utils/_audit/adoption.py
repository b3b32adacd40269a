"""The variables that would give a hand-built node the slots that it has, and what they do not express."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

from ...module_utils._condor import inventory_source, releases
from ...module_utils._condor.classad import parse_ad, split_list
from ...module_utils._condor.config import Config, Setting
from ...module_utils._condor.discovery import PROGRAM, sharing
from ...module_utils._condor.slot_groups import group_name
from ...module_utils._condor.slots import Resources, describe_slots, gpu_models
from ...module_utils._condor.traps import environment_trap
from ...module_utils._inspect.startd_model import SiteReport
from .._policy import discovery
from .._policy.job_view import jobs_will_notice
from .._policy.rules import attribute_rules
from .._policy.site_slots import replace_slot_types
from .._settings.variables import check_variables, variable_specs
from .evidence import Evidence
from .layout_match import ADMISSION, GPU_JOBS_ONLY, LAYOUT, Match, match_layout
from .loading import MAX_TEXT
from .model import Adoption, Remark, SiteSetting

_SLOT_KNOBS = r"NUM_SLOTS(_TYPE_\d+)?|SLOT_TYPE_\d+(_PARTITIONABLE|_BACKFILL)?|MAX_SLOT_TYPES"
# The role finds the GPUs and names them to jobs by itself.
_TAKEN_OVER = (
    r"MACHINE_RESOURCE_(INVENTORY_)?GPUS|STARTD_DETECT_GPUS|GPU_DISCOVERY_EXTRA|STARTD_(ATTRS|EXPRS)"
    r"|OFFLINE_MACHINE_RESOURCE_GPUS"
)
_ONLY_GPU_JOBS = re.compile(r"(requestgpus(=!=|isnt)undefined&&)?requestgpus(\?:0)?(>0|>=1)(=\?=true)?")
_NAMES_DISK = re.compile(r"\b(d|disk|s|swap|v|virtualmemory)\s*=(?!=)", re.IGNORECASE)
_NEAREST = {
    r"(SLOT_TYPE_\d+_)?START": "startd_gpu_admission and startd_gpu_reserve_cpus",
    r"(SLOT_TYPE_\d+_)?RANK|SLOT_TYPE_\d+_BACKFILL": "startd_gpu_owner_users and startd_gpu_admission",
    r"(SLOT_TYPE_\d+_)?(PREEMPT|WANT_HOLD)": "startd_gpu_runtime_default and startd_gpu_runtime_max",
}


def suggest(evidence: Evidence) -> Adoption | None:
    """None unless the node is hand-built."""
    site = evidence.startd.site
    if site is None:
        return None
    suggestion = _Suggestion(evidence, site)
    if evidence.disabled:
        suggestion.variables["startd_gpu_enabled"] = False
    else:
        suggestion.add_slots()
        suggestion.add_discovery()
    suggestion.add_attributes()
    suggestion.account_for_the_rest()
    return Adoption(
        slots=None if site.slots is None else describe_slots(site.slots, gpu_models(evidence.gpu)),
        settings=[SiteSetting(one.name, one.value, one.file, one.line, one.template) for one in suggestion.config],
        variables=to_yaml(suggestion.variables),
        not_expressed=suggestion.remarks,
        jobs_will_notice=suggestion.what_jobs_notice(),
    )


def to_yaml(variables: dict[str, Any]) -> str:
    """Values are JSON, which YAML reads: a bare PCI address would be a number to it."""
    return "".join(f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in variables.items())


class _Suggestion:
    """Collects the variables, and the knobs that are dealt with."""

    def __init__(self, evidence: Evidence, site: SiteReport) -> None:
        self.evidence, self.site, self.config = evidence, site, Config(evidence.startd.settings)
        self.variables: dict[str, Any] = {}
        self.remarks: list[Remark] = []
        self.covered = {found.knob for found in self.config.from_files(_TAKEN_OVER)}

    def add_slots(self) -> None:
        if self.site.slots is None:
            self._remark(None, "The slots that this configuration gives are not known, so no layout is suggested.")
            return
        if _admits_only_gpu_jobs(self.config.value("START")) and not self.config.from_files(r"SLOT_TYPE_\d+_START"):
            self.variables[ADMISSION] = GPU_JOBS_ONLY
            self.covered.add("START")
        match = self._match() if self.config.from_files(_SLOT_KNOBS) else None
        if match:
            self.variables.update(match.variables)
            self.covered.update(found.knob for found in self.config.from_files(_SLOT_KNOBS))
            self._note_differences(match)
        if self.site.left_out and (match or self.site.same_without):
            self.variables["startd_gpu_exclude"] = self._names(self.site.left_out)
        elif self.site.left_out:
            self._remark(None, "Some GPU is in no slot, which site refuses. Excluding it could change the slots.")
        if self.evidence.startd.configured_offline:
            advice = "An offline GPU is suggested as excluded. If it is faulty and not set aside, use gpu_offline."
            self._remark(self.config.get("OFFLINE_MACHINE_RESOURCE_GPUs"), advice)

    def _match(self) -> Match | None:
        slots, devices = self.site.slots or [], self.evidence.gpu.devices
        groups = {uuid: group_name(one.name, bool(one.mig.enabled)) for one in devices for uuid in one.usable_ids()}
        gpus = [uuid for slot in slots for uuid in slot.gpus]
        # A layout counts faulty cards too, numbers its slots anew, and shares the site's other resources evenly.
        is_delicate = any(one.is_managed and not one.usable_ids() for one in devices) or self.config.from_files(
            r"SLOT\d+_\w+|MACHINE_RESOURCE_(?!NAMES$|(INVENTORY_)?GPUS$)\w+"
        )
        if is_delicate or not set(gpus) <= set(groups) or not self.site.cpus or not self.site.memory_mib:
            return None
        node = Resources(self.site.cpus, self.site.memory_mib, gpus)
        match = match_layout(slots, node, groups, self.variables.get(ADMISSION, "all"))
        in_use = sorted({slot.type for slot in slots})
        return match if match and not replace_slot_types(self.config, in_use, match.layout.types).problems else None

    def _note_differences(self, match: Match) -> None:
        slots = self.site.slots or []
        for number in sorted({slot.type for slot in slots}):
            shares = self.config.get(f"SLOT_TYPE_{number}")
            if shares and len(slots) > 1 and _NAMES_DISK.search(shares.value):
                self._remark(shares, "The layout shares disk and swap evenly between the slots.")
        if ADMISSION not in self.variables and match.variables[LAYOUT] in ("gpu_and_cpu", "per_gpu"):
            for number in sorted({slot.type for slot in slots if slot.gpus}):
                start = self.config.get(f"SLOT_TYPE_{number}_START")
                if start and _admits_only_gpu_jobs(start.value):
                    self.covered.add(start.knob)
                    continue
                self._remark(self.config.get(f"SLOT_TYPE_{number}"), "Under the layout, only GPU jobs start here.")
        elif ADMISSION in match.variables and "START" not in self.covered:
            self._remark(None, "With no slot for the rest of the node, the layout admits GPU jobs only.")

    def _names(self, uuids: Sequence[str]) -> list[str]:
        """A card goes by its address, which nodes of one build have in common."""
        addresses = {device.uuid: device.pci_address for device in self.evidence.gpu.devices}
        return sorted(addresses.get(uuid) or uuid for uuid in uuids)

    def add_discovery(self) -> None:
        found = self.evidence.startd.discovery
        program = self.config.get("MACHINE_RESOURCE_INVENTORY_GPUs")
        if found and found.source == inventory_source.COMMAND and not "".join(found.command[:1]).endswith(PROGRAM):
            self._remark(program, "The role runs condor_gpu_discovery instead. What else this prints is lost.")
        if self.config.value("MACHINE_RESOURCE_GPUs").isdigit():
            self._remark(self.config.get("MACHINE_RESOURCE_GPUs"), "A count names no GPU. The role offers them all.")
        given = " ".join(discovery.given_arguments(self.config, {"startd_gpu_discovery_args": None}))
        shared, rest = sharing(given.split()), given
        if shared.jobs > 1 and not self.evidence.startd.capabilities.get(releases.SHARES_GPUS.name, True):
            self._remark(program, "This release shares no GPU, whatever discovery is asked for.")
            rest = _without(rest, discovery.SHARING)
        elif shared.jobs > 1 and shared.divides_memory and "-packed" not in given:
            self.variables["startd_gpu_share"], rest = shared.jobs, _without(rest, discovery.SHARING)
        for name, pattern in (("extra_properties", discovery.EXTRA), ("flat_attributes", discovery.FLAT)):
            if _without(rest, pattern) != rest:
                self.variables[f"startd_gpu_{name}"], rest = True, _without(rest, pattern)
        # The guard wants to see every GPU, and startd_gpu_exclude takes the place of the filter.
        unfiltered = _without(rest, r"--?dev\w* \S+")
        if not re.fullmatch(r"[\w .,:=/-]*", unfiltered, re.ASCII):
            self._remark(program, "The arguments are not plain words, as startd_gpu_discovery_args wants them.")
        elif rest:
            self.variables["startd_gpu_discovery_args"] = unfiltered.split()

    def add_attributes(self) -> None:
        attributes = {}
        for name in split_list(f"{self.config.value('STARTD_ATTRS')} {self.config.value('STARTD_EXPRS')}"):
            setting = self.config.get(name)
            value = _constant(setting) if setting and setting.knob not in self.covered else None
            if setting and value is not None and not any(attribute_rules({name: value})):
                attributes[name] = value
                self.covered.add(setting.knob)
        if attributes:
            self.variables["startd_gpu_attributes"] = attributes

    def account_for_the_rest(self) -> None:
        for setting in self.config:
            if setting.knob in self.covered or _is_set_by_role(setting) or not setting.value:
                continue
            nearest = next((names for knobs, names in _NEAREST.items() if re.fullmatch(knobs, setting.knob)), None)
            if re.fullmatch(_SLOT_KNOBS, setting.knob):
                reason = "No layout is known to give these slots. They stay while startd_gpu_layout is unset."
            else:
                reason = "It stays in force from the site's file."
            self._remark(setting, f"{reason} The nearest variables are {nearest}." if nearest else reason)

    def what_jobs_notice(self) -> list[str]:
        settings = check_variables(self.variables, self.variables.get, only=variable_specs())
        can_share = self.evidence.startd.capabilities.get(releases.SHARES_GPUS.name, True)
        return jobs_will_notice(self.config, settings, can_share)

    def _remark(self, setting: Setting | None, reason: str) -> None:
        self.remarks.append(Remark(setting.name if setting else None, setting.where if setting else None, reason))


def _is_set_by_role(setting: Setting) -> bool:
    """What `use feature : GPUs` sets, as the role does too."""
    if re.fullmatch(r"FEATURE:(GPUs|GPUsMonitor|Monitor)", setting.template or "", re.IGNORECASE):
        return "GPU" in setting.knob or setting.value.lower() == "gpus_monitor"
    return setting.knob == "ENVIRONMENT_FOR_ASSIGNEDGPUS" and environment_trap(setting) is not None


def _admits_only_gpu_jobs(start: str) -> bool:
    bare = re.sub(r"[\s()]|\btarget\.", "", start.lower())
    return bool(_ONLY_GPU_JOBS.fullmatch(bare.removeprefix("true&&")))


def _constant(setting: Setting) -> object:
    """None for what is no constant, differs from node to node, was cut short, or would be a template to Ansible."""
    if "$" in setting.raw or len(setting.value) > MAX_TEXT or re.search(r"\{[{%#]", setting.value):
        return None
    value = parse_ad(f"Value = {setting.value}")[0].get("Value")
    # YAML reads 1e-05 as text.
    is_plain = isinstance(value, (str, int)) or (isinstance(value, float) and "e" not in repr(value))
    return value if is_plain else None


def _without(arguments: str, pattern: str) -> str:
    return " ".join(discovery.without(arguments.split(), pattern))

"""What the declared configuration asks of the startd, and why it cannot be had where it cannot."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._condor import attributes
from .._condor.classad import Ad
from .._condor.config import Config, config_literal
from .._condor.exclusion import without_excluded
from .._condor.gpu_ids import offline_ids, resolve_all
from .._condor.guard import GuardOptions, parse_options
from .._condor.policy import role_problem
from .._condor.traps import find_traps
from .._gpu.model import GpuReport
from .._health import gpu_record, offline
from .._health.gpu_record import Card
from .._protocol.declaration import Declaration
from .._system import paths
from .._system.errors import Failure, Problem
from .._system.files import digest
from . import config_files
from .policy_dates import date_lines
from .staging import staged_config


@dataclass(frozen=True)
class Target:
    files: dict[str, str]
    config: Config
    hardware: GpuReport
    attributes: Mapping[str, Any]
    # Their outages are in neither `files` nor `config`: they come and go without a run, and are never rolled back.
    cards: Sequence[Card] = ()

    @property
    def guard(self) -> GuardOptions | None:
        """None where the site's own inventory stays in force."""
        command = self.config.value("MACHINE_RESOURCE_INVENTORY_GPUs").split()
        if command[:1] != [str(paths.GUARD)]:
            return None
        ids = [*offline_ids(self.config), *gpu_record.offline_ids(self.cards)]
        return replace(parse_options(command[1:]), offline=offline.offline_addresses(self.cards), offline_ids=ids)

    @property
    def offered(self) -> GpuReport:
        return without_excluded(self.hardware, self.guard.excluded if self.guard else ())

    @property
    def offline_gpus(self) -> set[str]:
        return resolve_all([*offline_ids(self.config), *gpu_record.offline_ids(self.cards)], self.hardware)

    @property
    def expected_gpus(self) -> set[str]:
        if self.guard and self.guard.disabled:
            return set()
        return set(self.offered.usable_ids()) - self.offline_gpus

    @property
    def stamp(self) -> str:
        """Changes with the values that our files give, and not with their comments or order."""
        ours = {found.knob: found.raw for found in self.config if config_files.is_ours(found)}
        return digest([ours, offline_ids(self.config)])

    @property
    def stamped_files(self) -> dict[str, str]:
        stamp = config_files.HEADER + config_files.attribute_lines({attributes.CONFIGURED_WITH: self.stamp})
        return {**self.files, config_files.STAMP: stamp + date_lines(self.config), **offline.files_for(self.cards)}

    @property
    def fingerprint(self) -> str:
        """Changes with anything that could make a failed start succeed."""
        settings = {found.knob: found.raw for found in self.config.from_files()}
        return digest([settings, sorted(self.expected_gpus), self.config.value("CONDOR_VERSION")])

    def attributes_missing_from(self, ad: Ad) -> dict[str, Any]:
        return {name: value for name, value in self.attributes.items() if not _same(ad.get(name), value)}


def build_target(declaration: Declaration, hardware: GpuReport) -> Target:
    files = {**config_files.read_installed(config_files.DECLARABLE), **declaration.texts}
    cards = gpu_record.remember(gpu_record.load(), hardware, int(time.time()))
    target = Target(files, staged_config(files), hardware, declaration.attributes, cards)
    problems = [*filter(None, [role_problem(target.config)]), *_slot_attribute_problems(target)]
    if target.guard:
        # Our file has overridden the traps that it can reach.
        problems += find_traps(target.config)
    if problems:
        raise Failure(*problems)
    return target


def _same(advertised: Any, declared: Any) -> bool:
    if isinstance(declared, list):
        return (
            isinstance(advertised, list) and len(advertised) == len(declared) and all(map(_same, advertised, declared))
        )
    if config_literal(declared).startswith("strcat("):
        return str(advertised).startswith("/Expr(strcat(")
    if isinstance(declared, float) and isinstance(advertised, (int, float)):
        # HTCondor prints 16 digits.
        return math.isclose(advertised, declared, rel_tol=1e-14)
    return bool(advertised == declared)


def _slot_attribute_problems(target: Target) -> list[Problem]:
    return [
        Problem(
            "config_overridden",
            f"{setting.where} sets {setting.name}, which beats the attribute {name} in those slots.",
            f"Delete that line, or take {name} out of startd_gpu_attributes.",
        )
        for name in target.attributes
        for setting in target.config.from_files(rf"SLOT(_TYPE_)?\d+_{re.escape(name)}")
    ]

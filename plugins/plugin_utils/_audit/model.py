"""The audit's result. Field names are the keys of audit.json, and None means unknown."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...module_utils._system.errors import Problem

FORMAT_VERSION = 1

# Severities, worst first. A note explains, and is no finding.
FAULT = "fault"
WARNING = "warning"
NOTE = "note"
SEVERITIES = (FAULT, WARNING, NOTE)

# A GPU's states. An explained one is out of service on purpose.
OK = "ok"
LOST = "lost"
EXPLAINED = "explained"
UNKNOWN = "unknown"

UNREACHABLE = "unreachable"
NO_GPU = "no_gpu"
NODE_STATES = (FAULT, UNREACHABLE, WARNING, EXPLAINED, OK, NO_GPU)


@dataclass(frozen=True)
class Finding:
    severity: str
    code: str
    message: str
    remedy: str

    @classmethod
    def of(cls, severity: str, problem: Problem) -> Finding:
        return cls(severity, problem.code, problem.message, problem.remedy)


@dataclass(frozen=True)
class Event:
    at: int
    kind: str
    text: str
    driver: str | None = None
    count: int = 1
    # Where it happened, if on an earlier node.
    host: str | None = None


@dataclass
class Gpu:
    """One card. `gates` holds what each gate shows by itself; `stopped_at` is where the card leaves the funnel."""

    state: str
    gates: dict[str, bool | None]
    stopped_at: str | None = None
    cause: Finding | None = None
    pci_address: str | None = None
    uuid: str | None = None
    model: str | None = None
    mig_instances: int = 0
    serial: str | None = None
    offline: bool = False
    offline_by: str | None = None
    offline_reason: str | None = None
    offline_since: int | None = None
    jobs: list[str] = field(default_factory=list)
    history: list[Event] = field(default_factory=list)
    earlier_hosts: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class SiteSetting:
    name: str
    value: str
    file: str | None
    line: int | None
    template: str | None


@dataclass(frozen=True)
class Remark:
    """What the suggested variables leave out or change. With no setting, it is about the whole node."""

    setting: str | None
    where: str | None
    reason: str


@dataclass(frozen=True)
class Adoption:
    """A hand-built node. `slots` are lines of text, and `variables` is YAML."""

    slots: list[str] | None
    settings: list[SiteSetting]
    variables: str
    not_expressed: list[Remark]
    jobs_will_notice: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Suggestion:
    """The hand-built hosts that one set of variables suits."""

    variables: str
    hosts: list[str]
    not_expressed: list[str]
    jobs_will_notice: list[str] = field(default_factory=list)


@dataclass
class Node:
    """`findings` includes the causes of its GPUs, each once."""

    host: str
    state: str
    expected: int | None = None
    driver_version: str | None = None
    htcondor_version: str | None = None
    reboot_pending: bool = False
    closed: bool = False
    closed_reason: str | None = None
    closed_since: int | None = None
    health: str | None = None
    advertised_ids: int = 0
    selftest_at: int | None = None
    gpus: list[Gpu] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    adoption: Adoption | None = None
    # The revision of each of the site's steps, by name.
    steps: dict[str, str] = field(default_factory=dict)
    updated_at: int | None = None
    # The histories of the cards that it no longer has, by UUID.
    former_gpus: dict[str, list[Event]] = field(default_factory=dict)


@dataclass(frozen=True)
class Stage:
    """What became of the GPUs that came to one gate."""

    gate: str
    passed: int
    lost: int
    explained: int
    unknown: int


@dataclass(frozen=True)
class Cause:
    """One code across the fleet, with its first host's words as the example."""

    example: Finding
    gpus: int
    hosts: list[str]


@dataclass(frozen=True)
class Audit:
    format_version: int
    generated_at: str
    totals: dict[str, int]
    funnel: list[Stage]
    causes: list[Cause]
    versions: dict[str, dict[str, int]]
    nodes: list[Node]
    suggestions: list[Suggestion] = field(default_factory=list)

"""One look at a node, as node_info returns it and the components plan from it. Field names are the returned keys."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, TypeVar

from .._condor.config import Setting
from .._condor.negotiator import Preemption
from .._driver.bridge import Bridge
from .._gpu.model import GpuReport
from .._health.gpu_record import Card
from .._health.health_timer import Timer
from .._system.distribution import Distribution
from .._system.errors import Failure, Problem

T = TypeVar("T")


@dataclass
class Slots:
    cpus: int
    memory: int
    types: list[int]
    partitionable: bool


@dataclass
class HTCondor:
    """As the site's own configuration has it."""

    version: str | None = None
    starts_at_boot: bool = False
    # The kind of credential that the collection has installed.
    security: str | None = None
    site_settings: dict[str, Setting] = field(default_factory=dict)
    offline_aliases: list[str] = field(default_factory=list)
    traps: list[Problem] = field(default_factory=list)
    # These only with the option `policy`.
    policy_settings: list[Setting] = field(default_factory=list)
    slots: Slots | None = None
    negotiator: Preemption | None = None


@dataclass
class StagedHTCondor:
    request: str
    stage: str
    version: str
    no_way_back: list[str]
    # None if release 0.2.0 has fetched the package, since it did not ask.
    deletes: list[str] | None = None


@dataclass
class HTCondorPackage:
    version: str
    held: bool
    repositories: list[str]
    site_files: list[str]
    staged: StagedHTCondor | None


@dataclass
class UpdateGuard:
    # Texts by path, and package names by service.
    files: dict[str, str | None]
    packages: dict[str, list[str]]
    held: list[str]
    ours: list[str]
    needed_to_hold: list[str]


@dataclass
class StagedDriver:
    request: str
    stage: str
    disturbs: bool
    version: str
    kernels: list[str] = field(default_factory=list)
    boot: str | None = None
    prebuilt: bool = False


@dataclass
class NvidiaDriver:
    vgpus: list[str]
    # Versions by name.
    packages: dict[str, str]
    unheld: list[str]
    needed_to_hold: list[str]
    unsound: list[str]
    kernel_part: str | None
    prebuilt: str | None
    kernel_holds_in_order: bool
    lacks_headers: list[str]
    fabric_manager: str | None
    runfile: bool
    running_kernel: str
    boot_kernel: str
    # The module's version by kernel.
    modules: dict[str, str | None]
    signing_key: str | None
    key_enrolled: bool
    loaded: bool
    device_files: bool
    users: list[str]
    reload_owed: bool
    reload_refused: bool
    options: str | None
    bars_nouveau: bool
    unit: str | None
    bridge: Bridge | None
    fabric_manager_runs: bool
    repositories: list[str]
    staged: StagedDriver | None


@dataclass
class MigRecord:
    recorded: list[str]
    # The number of slices of each profile, by PCI address.
    recorded_layouts: dict[str, dict[str, int]]
    if_undeclared: list[Problem]


@dataclass
class Health:
    timer: Timer
    all_faults_known: bool
    problems: list[Problem]


@dataclass
class Apptainer:
    configured: str | None
    system: str | None
    lacks_sif_test: bool


@dataclass
class Docker:
    client: str | None
    version: str | None
    running: bool
    configured: bool = False
    loaded: bool = False
    # These stop a run before the node is closed for a restart that cannot work.
    problems: list[Problem] = field(default_factory=list)
    admits_condor: bool = False
    has_toolkit: bool = False
    cdi_exists: bool = False
    # Why the CDI spec must be written anew.
    cdi_stale: str | None = None
    cdi_problems: list[Problem] = field(default_factory=list)
    cdi_at_boot: bool = False


@dataclass
class Containers:
    apptainer: Apptainer
    docker: Docker | None
    next_docker: str | None
    gpu_enter: str | None
    ssh_library_misplaced: bool
    job_wrapper: str | None
    session_files: dict[str, str | None]
    site_sshd_template: str | None


@dataclass
class Python:
    has_pynvml: bool
    has_pip: bool


@dataclass
class DriverLinks:
    done: bool
    # What they would mend.
    problem: Problem | None


@dataclass
class Observation:
    now: float
    idle_work: bool
    undoing: bool
    platform: Distribution
    gpu: GpuReport
    cards: list[Card]
    htcondor: HTCondor | None
    files: list[str]
    # What each Footprint that was asked has found, as data, by name. A new component needs no field here.
    components: dict[str, Any]

    # From the footprints that are `top_level`.
    python: Python
    programs: str | None
    driver_links: DriverLinks
    htcondor_package: HTCondorPackage | None
    update_guard: UpdateGuard | None
    closed_ports: list[str]
    driver: NvidiaDriver | None
    mig: MigRecord
    health: Health
    containers: Containers

    @property
    def nvidia_driver(self) -> NvidiaDriver:
        """For a plan that has asked for it."""
        return asked_for(self.driver, "driver_services")

    @property
    def docker(self) -> Docker:
        """For a plan that has asked for it."""
        return asked_for(self.containers.docker, "docker_settings")

    def site_setting(self, knob: str) -> Setting | None:
        return self.htcondor.site_settings.get(knob) if self.htcondor else None


def asked_for(part: T | None, option: str) -> T:
    if part is None:
        raise Failure(
            Problem("bad_variable", f"The node was observed without {option}.", "Give node_info that option.")
        )
    return part

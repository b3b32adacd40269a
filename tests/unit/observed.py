"""Builds the observation of a node for the tests of plans."""

import copy
import dataclasses

from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.model import GpuReport
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health.health_timer import Timer
from ansible_collections.gpufleet.htcondor.plugins.module_utils._protocol.observation import (
    Apptainer,
    Containers,
    Docker,
    DriverLinks,
    Health,
    HTCondor,
    MigRecord,
    NvidiaDriver,
    Observation,
    Python,
)
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import paths
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.distribution import Distribution
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._data import from_data

KERNEL = "6.12.1-amd64"

# It has HTCondor, pynvml and working container runtimes, but no GPU, no driver and none of our programs.
_NODE = Observation(
    now=1000,
    idle_work=False,
    undoing=False,
    platform=Distribution("debian", [], "13", "trixie", "x86_64", has_systemd=True),
    gpu=GpuReport("ok"),
    cards=[],
    htcondor=HTCondor("25.0.3", starts_at_boot=True),
    files=[],
    components={},
    python=Python(has_pynvml=True, has_pip=True),
    programs=None,
    driver_links=DriverLinks(done=True, problem=None),
    htcondor_package=None,
    update_guard=None,
    closed_ports=[],
    driver=NvidiaDriver(
        **dict.fromkeys(("kernel_part", "prebuilt", "fabric_manager", "signing_key", "options", "unit")),
        **dict.fromkeys(("runfile", "key_enrolled", "loaded", "device_files", "bars_nouveau"), False),
        **dict.fromkeys(("reload_owed", "reload_refused", "fabric_manager_runs"), False),
        **{name: [] for name in ("vgpus", "unheld", "needed_to_hold", "unsound", "lacks_headers", "users")},
        packages={},
        kernel_holds_in_order=True,
        running_kernel=KERNEL,
        boot_kernel=KERNEL,
        modules={KERNEL: None},
        bridge=None,
        repositories=[],
        staged=None,
    ),
    mig=MigRecord([], {}, []),
    health=Health(Timer(installed=False, period=None), all_faults_known=False, problems=[]),
    containers=Containers(
        apptainer=Apptainer(configured=None, system="/usr/bin/apptainer", lacks_sif_test=False),
        docker=Docker(
            "/usr/bin/docker",
            "26.1.5",
            **dict.fromkeys(("running", "configured", "loaded", "admits_condor", "has_toolkit"), True),
            **dict.fromkeys(("cdi_exists", "cdi_at_boot"), True),
        ),
        next_docker="/usr/bin/docker",
        gpu_enter=str(paths.GPU_ENTER),
        ssh_library_misplaced=False,
        job_wrapper=None,
        session_files={},
        site_sshd_template=None,
    ),
)


def observation(**changes):
    """A mapping changes only those fields of a record that it names. The result has travelled as a node's does."""
    return from_data(Observation, dataclasses.asdict(_changed(_NODE, changes)))


def _changed(before, change):
    if not (dataclasses.is_dataclass(before) and isinstance(change, dict)):
        return copy.deepcopy(change)
    return dataclasses.replace(before, **{name: _changed(getattr(before, name), new) for name, new in change.items()})

"""What a node with NVSwitches needs beside the driver."""

from __future__ import annotations

from ....module_utils._driver import bridge
from ....module_utils._protocol.observation import Observation
from ....module_utils._system.distribution import Distribution
from ....module_utils._system.errors import Failure, Problem
from ..plan import RolePlan


def has_fabric(node: Observation) -> bool:
    return bool(node.gpu.nvswitches or node.nvidia_driver.bridge)


def bridge_packages(node: Observation, reaches_nvidia: bool) -> list[str]:
    """Those that are still to be installed. Raises Failure if the node's sources cannot have them."""
    driver = node.nvidia_driver
    # A fabric manager that runs has all that it needs, from wherever.
    lacking = driver.bridge.lacks_packages if driver.bridge and not driver.fabric_manager_runs else []
    if "nvlsm" in lacking and not reaches_nvidia:
        raise Failure(
            Problem(
                "driver_unavailable",
                "This board's NVSwitches need nvlsm from NVIDIA's repository, and the driver is the distribution's.",
                "Install NVIDIA's nvlsm package first. On a node with no driver, you can instead set "
                "nvidia_driver_source to nvidia, or to mirror with nvidia_driver_mirror_url.",
            )
        )
    return list(lacking)


def plan_bridge_modules(plan: RolePlan, node: Observation) -> None:
    """Call it once the plan says whether the node reboots."""
    driver, seen = node.nvidia_driver, node.nvidia_driver.bridge
    if not seen:
        return
    if not seen.loads_at_boot:
        plan.steps.append(f"load {' and '.join(bridge.MODULES)} for the fabric manager, now and at each boot")
    for release, names in seen.lacks_modules.items():
        if names:
            is_needed = plan.needs_reboot or release == driver.running_kernel
            (plan.blockers if is_needed else plan.problems).append(_modules_missing(node.platform, release, names))


def _modules_missing(platform: Distribution, release: str, names: list[str]) -> Problem:
    if platform.is_like("ubuntu"):
        remedy = f"Install linux-modules-extra-{release}."
    elif platform.is_like("debian"):
        remedy = "Boot Debian's standard kernel, which has the InfiniBand modules."
    else:
        remedy = f"Install kernel-modules-{release}."
    return Problem(
        "fabric_module_missing",
        f"Kernel {release} lacks {' and '.join(names)}. With it the fabric manager cannot start, and CUDA fails.",
        f"{remedy} If the node has DOCA or MLNX_OFED, build its modules for that kernel instead.",
    )

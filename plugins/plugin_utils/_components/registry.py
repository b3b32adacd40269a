"""The components of a node, in the order in which they are planned and applied. No other place lists them."""

from __future__ import annotations

from collections.abc import Collection

from .. import (
    _container_runtime_plan,
    _htcondor_plan,
    _job_wrappers_plan,
    _mig_plan,
    _nvidia_driver_plan,
    _startd_gpu_plan,
)

COMPONENTS = (
    _htcondor_plan.COMPONENT,
    _nvidia_driver_plan.COMPONENT,
    _mig_plan.COMPONENT,
    _startd_gpu_plan.COMPONENT,
    _container_runtime_plan.COMPONENT,
    _job_wrappers_plan.COMPONENT,
)


def in_order(wanted: Collection[str] | None) -> list[str]:
    """None wants them all."""
    return [component.name for component in COMPONENTS if wanted is None or component.name in wanted]

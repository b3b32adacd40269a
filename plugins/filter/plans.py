# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The planning functions as filters, for playbooks that use them. Each is documented in the YAML file of its name."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from ..module_utils._protocol.observation import Observation
from ..module_utils._protocol.report import Report
from ..plugin_utils._components.component import Settings
from ..plugin_utils._components.containers.runtime import plan_container_runtime
from ..plugin_utils._components.containers.wrappers import plan_job_wrappers
from ..plugin_utils._components.htcondor import plan_htcondor
from ..plugin_utils._components.mig import plan_mig
from ..plugin_utils._components.nvidia_driver.plan import plan_nvidia_driver
from ..plugin_utils._components.plan import RolePlan
from ..plugin_utils._components.startd_gpu import plan_startd_gpu
from ..plugin_utils._data import with_data
from ..plugin_utils._rollout.standing import Standing, after_turn, standing_of
from ..plugin_utils._run.course import Course, plan_course, plan_removal
from ..plugin_utils._run.wording import describe_plan, describe_result


@dataclasses.dataclass(frozen=True)
class _Assessed:
    """The result of startd_config in check mode."""

    plan: Report | None = None
    diff: Any = None


def _mig(
    node: Observation,
    settings: Settings,
    _roles: Any,
    preview: Mapping[str, Any],
    earlier: Mapping[str, RolePlan],
) -> RolePlan:
    return plan_mig(node, settings, preview, earlier)


def _container_runtime(node: Observation, settings: Settings, _roles: Any) -> RolePlan:
    return plan_container_runtime(node, settings)


def _preview(course: Course, assessed: _Assessed) -> list[str]:
    return describe_plan(course, assessed.plan, bool(assessed.diff))


def _standing(course: Course, report: Report | None) -> Standing:
    return standing_of(course, report, Standing())


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        functions: dict[str, Callable[..., Any]] = {
            "htcondor_plan": plan_htcondor,
            "nvidia_driver_plan": plan_nvidia_driver,
            "mig_plan": _mig,
            "startd_gpu_plan": plan_startd_gpu,
            "container_runtime_plan": _container_runtime,
            "job_wrappers_plan": plan_job_wrappers,
            "maintenance_course": plan_course,
            "maintenance_removal": plan_removal,
            "maintenance_preview": _preview,
            "maintenance_standing": _standing,
            "maintenance_turn": after_turn,
            "maintenance_result": describe_result,
        }
        return {name: with_data(function) for name, function in functions.items()}

# Copyright (c) the gpufleet.htcondor maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The filters through which the roles plan. Each is documented in the YAML file of its name."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from ..plugin_utils._container_runtime_plan import plan_container_runtime
from ..plugin_utils._htcondor_plan import plan_htcondor
from ..plugin_utils._job_wrappers_plan import plan_job_wrappers
from ..plugin_utils._maintenance_plan import describe_plan, describe_result, plan_course, plan_removal
from ..plugin_utils._mig_plan import plan_mig
from ..plugin_utils._nvidia_driver_plan import plan_nvidia_driver
from ..plugin_utils._plain import plain
from ..plugin_utils._rollout.standing import after_turn, standing_of
from ..plugin_utils._startd_gpu_plan import plan_startd_gpu


def _as_data(planner: Callable[..., Any]) -> Callable[..., dict[str, Any]]:
    return lambda *arguments: dataclasses.asdict(planner(*map(plain, arguments)))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {
            "htcondor_plan": _as_data(plan_htcondor),
            "nvidia_driver_plan": _as_data(plan_nvidia_driver),
            "mig_plan": _as_data(plan_mig),
            "startd_gpu_plan": _as_data(plan_startd_gpu),
            "container_runtime_plan": _as_data(plan_container_runtime),
            "job_wrappers_plan": _as_data(plan_job_wrappers),
            "maintenance_course": _as_data(plan_course),
            "maintenance_removal": _as_data(plan_removal),
            "maintenance_preview": describe_plan,
            "maintenance_standing": standing_of,
            "maintenance_turn": after_turn,
            "maintenance_result": describe_result,
        }

import dataclasses

import pytest

from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.component import Planning
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.registry import plan_all
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._run.course import plan_course
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import check_variables
from ansible_collections.gpufleet.htcondor.tests.unit.observed import observation

# 2027-01-13 00:00 UTC
NOW = 1799798400


@pytest.fixture
def plan():
    """Plans os_updates and the components without a role, from what their footprints have seen."""

    def planned(seen, earlier=None, preview=None, idle_work=False, **variables):
        components = {name: dataclasses.asdict(found) for name, found in seen.items()}
        node = observation(now=NOW, components=components, idle_work=idle_work)
        variables = {"gpufleet_allow_reboot": True, **variables}
        settings = check_variables(variables, variables.get)
        plans = plan_all(Planning(node, settings, ["os_updates"], {}, preview, None, check_mode=bool(preview)))
        return plan_course(node, {**(earlier or {}), **plans}, False, settings)

    return planned

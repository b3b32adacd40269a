"""Takes variables through the role's plan and templates, to what each release's own tools make of them."""

from dataclasses import dataclass

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.classad import format_ad, split_list
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.config import Config, read_config
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.negotiator import Preemption
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.tools import run_tool
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health.gpu_record import Card
from ansible_collections.gpufleet.htcondor.plugins.module_utils._inspect import policy_report
from ansible_collections.gpufleet.htcondor.plugins.module_utils._protocol.observation import HTCondor
from ansible_collections.gpufleet.htcondor.plugins.module_utils._rehearsal import rehearsal
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.startd_gpu import (
    StartdGpuPlan,
    plan_startd_gpu,
)
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.templates import render
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import check_variables
from ansible_collections.gpufleet.htcondor.tests.unit.observed import observation

SIZE = "NUM_CPUS = 32\nMEMORY = 131072\n"
DATES = "GPUFLEET_RANK_SINCE = 1000\nGPUFLEET_LIMIT_SINCE = 1000\nGPUFLEET_IDLE_SINCE = 1000\n"


@dataclass
class Applied:
    plan: StartdGpuPlan
    config: Config
    text: str

    @property
    def refusals(self):
        return [str(problem) for problem in (*self.plan.blockers, *self.plan.gpu_blockers)]

    def evaluate(self, knob, slot=None, job=None):
        """condor_status evaluates in one ad, so the job is nested in the slot's."""
        idle = {"Name": "slot1", "Machine": "gpu1", "State": "Unclaimed", "Activity": "Idle"}
        ad = format_ad({**idle, **(slot or {}), "Job": {"JobUniverse": 5, **job} if job is not None else {}})
        clauses = [name for name in split_list(self.config.value("STARTD_ATTRS")) if name.startswith("GPUFleetStart")]
        for name in dict.fromkeys([knob, "PREEMPT", *clauses]):
            lines = (line.partition("//")[0] for line in self.config.value(name).splitlines())
            ad += f"{name} = {' '.join(lines).replace('TARGET.', 'Job.')}\n"
        return run_tool("condor_status", "-ads", "/dev/stdin", "-af", knob, stdin=ad.encode()).stdout.strip()

    def starts(self, slot, job):
        return {"true": True, "false": False}[self.evaluate("START", slot, job)]


@pytest.fixture
def apply(condor_config):
    """The variables are named without the role's prefix."""

    def run(site="", models=("NVIDIA A100",) * 4, release="25.0.3", pool=(True, True), devices=(), **variables):
        variables = {f"startd_gpu_{name}": value for name, value in {"health": False, **variables}.items()}
        condor_config(SIZE + site)
        before = read_config()
        cards = [Card(f"0000:1{at}:00.0", f"GPU-{at:08}-0000", model=model) for at, model in enumerate(models)]
        htcondor = HTCondor(release, site_settings={found.knob: found for found in before.from_files()})
        htcondor = policy_report.with_policy(htcondor, before, ask_negotiator=False)
        htcondor.negotiator = Preemption(*pool)
        node = observation(htcondor=htcondor, cards=cards, gpu={"devices": devices})
        plan = plan_startd_gpu(node, check_variables(list(variables), variables.get))
        text = render("startd_gpu", "startd.conf", plan)
        condor_config(SIZE + site + text + DATES)
        config = read_config()
        assert rehearsal.problems(config) == []
        return Applied(plan, config, text)

    return run

"""What a converged `site` and an `audit` cost for each node, against as many `ping` tasks, on 2 and on 20 lab nodes."""

from __future__ import annotations

import json
import resource
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from lab import Lab, LabError

SMALL, LARGE = 2, 20
# A run on the large fleet is an average already.
ROUNDS = {SMALL: 3, LARGE: 1}
MOST_CALLS = 15


@dataclass(frozen=True)
class Settings:
    forks: int = 20
    pipelining: bool = True
    verbosity: int = 0


@dataclass(frozen=True)
class Cost:
    """For one node. The calls are counted only at a verbosity of 3."""

    seconds: float
    controller_cpu: float
    calls: int


def cost_of(lab: Lab, playbook: str | Path, size: int, settings: Settings) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        began, cpu_before = time.monotonic(), _children_cpu()
        run = lab.playbook(
            playbook,
            hosts=",".join(node.name for node in lab.nodes[:size]),
            extra_vars={"gpufleet_report_dir": folder, "ansible_pipelining": settings.pipelining},
            verbosity=settings.verbosity,
            # As on a site's controller, each run packs its modules afresh.
            env={"ANSIBLE_FORKS": str(settings.forks), "GPUFLEET_LAB_PAYLOADS": f"{folder}/payloads"},
        )
        seconds, cpu = time.monotonic() - began, _children_cpu() - cpu_before
    if run.rc != 0 or (playbook == "site" and any(recap.changed for recap in run.recap.values())):
        raise LabError(run.output)
    return Cost(seconds / size, cpu / size, run.remote_calls(lab.nodes[0].name))


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def meets_targets(lab: Lab, playbook: str, pings: Path) -> bool:
    calls = cost_of(lab, playbook, SMALL, Settings(verbosity=3)).calls
    play = {"hosts": "{{ gpufleet_hosts }}", "become": True, "gather_facts": False}
    pings.write_text(json.dumps([{**play, "tasks": [{"ansible.builtin.ping": {}}] * calls}]))
    each = {}
    for size in (SMALL, LARGE):
        rounds = [[cost_of(lab, one, size, Settings()) for one in (playbook, pings)] for _round in range(ROUNDS[size])]
        each[size], ping = (statistics.median(cost.seconds for cost in costs) for costs in zip(*rounds))
        cpu = statistics.median(ours.controller_cpu for ours, _ping in rounds)
        print(
            f"{playbook}, {size} nodes, {calls} calls: {each[size]:.2f} s a node, {each[size] / ping:.1f} times "
            f"ping's {ping:.2f} s; {cpu:.2f} s of the controller's CPU",
            flush=True,
        )
    return calls <= MOST_CALLS and each[LARGE] <= each[SMALL]


def main() -> None:
    with Lab.start(Path(__file__).with_suffix(".yml")) as lab, tempfile.TemporaryDirectory() as folder:
        first = lab.playbook("site")
        if first.rc != 0:
            raise LabError(first.output)
        # A real node compiles each module afresh.
        for node in lab.nodes:
            node.run("rm /usr/lib/python3/dist-packages/lab_bytecode.pth")
        requests = lab.mirror_requests()
        met = [meets_targets(lab, playbook, Path(folder, "ping.yml")) for playbook in ("site", "audit")]
        for settings in (Settings(forks=5), Settings(pipelining=False)):
            cost = cost_of(lab, "site", LARGE, settings)
            print(f"site, {settings}: {cost.seconds:.2f} s a node; {cost.controller_cpu:.2f} s of CPU", flush=True)
        if not all(met) or lab.mirror_requests() != requests:
            sys.exit("A run made too many calls, contacted a repository, or cost more a node in the larger fleet.")


if __name__ == "__main__":
    main()

"""What `site` costs the controller on converged hosts, beside the last release, and how that grows to 5,000 hosts.

One lab node stands for all the hosts of a release: over SSH in the small fleets, and replayed in the large ones.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml

from lab import Lab, LabError, earlier_release, paths, playbook

OVER_SSH, REPLAYED = (2, 12), (500, 5000)
MOST_TASKS, MOST_LINES, MOST_CPU_RATIO, MOST_GROWTH, MOST_MIB = 5, 6, 0.33, 12, 2048


@dataclass(frozen=True)
class Release:
    node: str
    env: dict[str, str]


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    peak_mib: float
    tasks: int
    lines: int


def cost_of(release: Release, size: int, folder: Path, **host_variables: object) -> Cost:
    """Each run packs its modules afresh, as on a site's controller."""
    lab = yaml.safe_load(paths.INVENTORY.read_text())
    variables = {**lab["lab"]["vars"], **lab["gpu_nodes"]["vars"], **lab["gpu_nodes"]["hosts"][release.node]}
    variables |= {"ansible_host": release.node, **host_variables}
    fleet = {"gpu_nodes": {"hosts": {f"gpu{number}": None for number in range(size)}, "vars": variables}}
    (folder / "fleet.json").write_text(json.dumps(fleet))
    env = {**playbook.environment(), **release.env, "REPLAY_FOLDER": str(folder), "ANSIBLE_FORKS": "5"}
    env["ANSIBLE_CONNECTION_PLUGINS"] = str(Path(__file__).with_name("_plugins"))
    del env["ANSIBLE_CALLBACK_PLUGINS"]
    command = [
        str(Path(sys.executable).with_name("ansible-playbook")),
        "-i",
        f"{folder}/fleet.json",
        "gpufleet.htcondor.site",
    ]
    with subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as process:
        lines = [line for line in process.stdout or () if line.strip()]
        _pid, status, usage = os.wait4(process.pid, 0)
    if status or sum(" changed=0 " in line for line in lines) != size:
        raise LabError("".join(lines[-60:]))
    tasks = sum(line.startswith("TASK") for line in lines)
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, tasks, len(lines))


def further_host(release: Release, folder: Path) -> Cost:
    small, large = (cost_of(release, size, folder) for size in OVER_SSH)
    hosts = OVER_SSH[1] - OVER_SSH[0]
    each = Cost((large.cpu_seconds - small.cpu_seconds) / hosts, 0, large.tasks, (large.lines - small.lines) // hosts)
    print(f"{release.node}: {each.tasks} tasks; a further host takes {each.cpu_seconds:.2f} s, {each.lines} lines")
    return each


def measure(lab: Lab, folder: Path) -> bool:
    earlier, today = Release("earlier", earlier_release.unpack(folder / "earlier")), Release("today", {})
    for release in (earlier, today):
        if (first := lab.playbook("site", hosts=release.node, env=release.env)).rc != 0:
            raise LabError(first.output)
    requests = lab.mirror_requests(lab.node(today.node))
    before, now = further_host(earlier, folder), further_host(today, folder)
    ratio, is_offline = now.cpu_seconds / before.cpu_seconds, lab.mirror_requests(lab.node(today.node)) == requests
    print(f"CPU against {earlier_release.NAME}: {ratio:.2f} times (at most {MOST_CPU_RATIO})", flush=True)

    cost_of(today, 1, folder, ansible_connection="record")
    replayed = []
    for size in REPLAYED:
        replayed.append(cost := cost_of(today, size, folder, ansible_connection="replay", ansible_become=False))
        print(f"{size} replayed hosts: {cost.cpu_seconds:.0f} s, largest process {cost.peak_mib:.0f} MiB", flush=True)
    growth = replayed[1].cpu_seconds / replayed[0].cpu_seconds
    print(f"growth: {growth:.1f} times (at most {MOST_GROWTH})")
    is_quiet = now.tasks <= MOST_TASKS and now.lines <= MOST_LINES
    return is_offline and is_quiet and ratio <= MOST_CPU_RATIO and growth <= MOST_GROWTH and cost.peak_mib < MOST_MIB


def main() -> None:
    with Lab.start(Path(__file__).with_suffix(".yml")) as lab, tempfile.TemporaryDirectory() as folder:
        if not measure(lab, Path(folder)):
            sys.exit("A target was missed, or a converged node contacted a repository.")


if __name__ == "__main__":
    main()

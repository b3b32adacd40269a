"""What a converged `site` and an `audit` cost for each node, against as many `ping` tasks, on 2 and on 20 lab nodes."""

from __future__ import annotations

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from lab import Lab, LabError

SIZES = (2, 20)
ROUNDS = 3
MOST_CALLS = 15


def timed(lab: Lab, playbook: str | Path, size: int, folder: Path, verbosity: int = 0) -> tuple[float, int]:
    """Seconds, and at a verbosity of 3 the remote calls. As on a site's controller, no packed module is reused."""
    began = time.monotonic()
    run = lab.playbook(
        playbook,
        hosts=",".join(node.name for node in lab.nodes[:size]),
        extra_vars={"gpufleet_report_dir": str(folder)},
        verbosity=verbosity,
        env={"GPUFLEET_LAB_PAYLOADS": tempfile.mkdtemp(dir=folder)},
    )
    seconds = time.monotonic() - began
    if run.rc != 0 or (playbook == "site" and any(recap.changed for recap in run.recap.values())):
        raise LabError(run.output)
    return seconds, run.remote_calls(lab.nodes[0].name)


def pings(count: int, folder: Path) -> Path:
    play = {"hosts": "{{ gpufleet_hosts }}", "become": True, "gather_facts": False}
    path = folder / f"ping-{count}.yml"
    path.write_text(json.dumps([{**play, "tasks": [{"ansible.builtin.ping": {}}] * count}]))
    return path


def measure(lab: Lab, playbook: str, folder: Path) -> bool:
    """Prints the figures, and returns whether they meet the targets."""
    calls = timed(lab, playbook, SIZES[0], folder, verbosity=3)[1]
    each = []
    for size in SIZES:
        rounds = [
            [timed(lab, one, size, folder)[0] for one in (playbook, pings(calls, folder))] for _round in range(ROUNDS)
        ]
        ours, theirs = (statistics.median(seconds) / size for seconds in zip(*rounds))
        each.append(ours)
        print(
            f"{playbook}, {size} nodes, {calls} calls: {ours:.2f} s a node, ping {theirs:.2f} s, {ours / theirs:.1f} times"
        )
    return calls <= MOST_CALLS and each[-1] <= each[0]


def main() -> None:
    with Lab.start(Path(__file__).with_suffix(".yml")) as lab, tempfile.TemporaryDirectory() as folder:
        first = lab.playbook("site")
        if first.rc != 0:
            raise LabError(first.output)
        # A real node compiles each module afresh.
        for node in lab.nodes:
            node.run("rm /usr/lib/python3/dist-packages/lab_bytecode.pth")
        requests = lab.mirror_requests()
        met = [measure(lab, playbook, Path(folder)) for playbook in ("site", "audit")]
        if not all(met) or lab.mirror_requests() != requests:
            sys.exit("A run made too many calls, contacted a repository, or cost more a node in the larger fleet.")


if __name__ == "__main__":
    main()

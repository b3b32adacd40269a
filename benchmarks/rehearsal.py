"""How long the throwaway HTCondor takes, by the node's own copy of the code, on both releases of the lab."""

from __future__ import annotations

import json
import statistics
import sys
from pathlib import Path

from lab import Lab, LabError, Node

BUDGET_SECONDS = 3
CASES = {"good": "RESERVED_DISK = 10240", "fatal": "RESERVED_DISK = 10G"}

_TIMER = """
import json, sys, time
sys.path.insert(0, "/usr/local/lib/gpufleet/programs")
from gpufleet_node._condor.config import read_config
from gpufleet_node._rehearsal import rehearsal
def once(config):
    started = time.perf_counter()
    return [len(rehearsal.problems(config)), time.perf_counter() - started]
print(json.dumps([once(read_config()) for _ in range(10)]))
"""


def measure(node: Node, case: str) -> float:
    """Prints a line, and returns the longest time."""
    node.write("/etc/condor/config.d/50-tried", f"{CASES[case]}\n")
    refusals, seconds = zip(*json.loads(node.run("python3 -", stdin=_TIMER).stdout))
    if set(refusals) != {int(case == "fatal")}:
        raise LabError(f"{node.name} gave {refusals} refusals for the {case} line.")
    print(f"{node.name}, {case} line: median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s")
    return float(max(seconds))


def main() -> None:
    with Lab.start(Path(__file__).with_suffix(".yml")) as lab:
        run = lab.playbook("site")
        if run.rc != 0:
            raise LabError(run.output)
        if max(measure(node, case) for node in lab.nodes for case in CASES) > BUDGET_SECONDS:
            sys.exit(f"A rehearsal took more than {BUDGET_SECONDS} seconds.")


if __name__ == "__main__":
    main()

"""The cost of a gpu_facts task against a ping task, beside the last release.

On 8 emulated GPUs, over a local connection with pipelining.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from datetime import datetime
from pathlib import Path

from lab import earlier_release, paths

PING, FACTS = "ansible.builtin.ping", "gpufleet.htcondor.gpu_facts"
TARGET, AIM = 1.3, 1.2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=60, help="how many times each task runs, for each release")
    pairs = parser.parse_args().pairs
    with tempfile.TemporaryDirectory(prefix="gpufleet-benchmark-") as directory:
        scratch = Path(directory)
        on_node = emulate_node(scratch)
        earlier, today = scratch / "earlier", scratch / "today"
        earlier_release.unpack(earlier)
        (today / "ansible_collections/gpufleet").mkdir(parents=True)
        (today / "ansible_collections/gpufleet/htcondor").symlink_to(paths.CHECKOUT)
        measure(earlier_release.NAME, earlier, on_node, pairs)
        ratio = measure("today", today, on_node, pairs)

    for name, most in (("target", TARGET), ("aim", AIM)):
        print(f"{name} {most}: {'met' if ratio <= most else 'MISSED'}")
    sys.exit(int(ratio > TARGET))


def emulate_node(scratch: Path) -> list[Path]:
    """Returns the start of a command that runs on it."""
    build, root, description = scratch / "build", scratch / "root", scratch / "node.json"
    description.write_text(json.dumps({"gpus": [{"model": "a100", "count": 8}]}))
    subprocess.run(["make", "-s", "--no-print-directory", "-C", paths.EMULATOR, f"OUT={build}"], check=True)
    subprocess.run([sys.executable, "-B", paths.EMULATOR / "hardware.py", description, "--root", root], check=True)
    return [paths.EMULATOR / "enter", build, root]


def measure(name: str, folder: Path, on_node: list[Path], pairs: int) -> float:
    """Prints the times of the release in this folder, and returns its ratio."""
    # The first pair also pays for packing the modules, once a run.
    seconds = time_tasks(folder, on_node, [PING, FACTS] * (1 + pairs))[2:]
    pings, facts = seconds[0::2], seconds[1::2]
    low, ratio, high = statistics.quantiles([fact / ping for ping, fact in zip(pings, facts)], n=4)
    print(
        f"{name}: ping {statistics.median(pings) * 1000:.0f} ms, gpu_facts {statistics.median(facts) * 1000:.0f} ms, "
        f"ratio {ratio:.2f} (quartiles {low:.2f} to {high:.2f}, {pairs} pairs)",
        flush=True,
    )
    return ratio


def time_tasks(folder: Path, on_node: list[Path], modules: list[str]) -> list[float]:
    """The tasks alternate within one run, so that a busy machine slows both alike."""
    worked = ["ansible_facts.gpu.source == 'pynvml'", "ansible_facts.gpu.devices | selectattr('healthy') | length == 8"]
    tasks = [*({module: {}} for module in modules), {"ansible.builtin.assert": {"that": worked}}]
    (folder / "play.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    env = {
        **os.environ,
        "ANSIBLE_COLLECTIONS_PATH": str(folder),
        "ANSIBLE_HOME": str(folder),
        "ANSIBLE_PIPELINING": "1",
        "ANSIBLE_LOCALHOST_WARNING": "0",
        "ANSIBLE_INVENTORY_UNPARSED_WARNING": "0",
        "ANSIBLE_LOG_PATH": str(folder / "log"),
    }
    # On a node pip has compiled pynvml. The probe itself writes no bytecode.
    subprocess.run([sys.executable, "-c", "import pynvml"], env=env, check=True)
    command = [*on_node, Path(sys.executable).with_name("ansible-playbook"), folder / "play.yml"]
    subprocess.run(command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)

    # A task lasts from its banner in Ansible's log to the next one's.
    banners = [line for line in (folder / "log").read_text().splitlines() if "| TASK [" in line]
    starts = [datetime.fromisoformat(line[:23].replace(",", ".")) for line in banners]
    return [(end - start).total_seconds() for start, end in zip(starts, starts[1:])]


if __name__ == "__main__":
    main()

"""Times the status playbook on a real collector that holds copies of one busy node's ads."""

from __future__ import annotations

import json
import re
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

from lab import Lab, LabError, policies, wait_for

MOST_SECONDS, MOST_MEGABYTES, MOST_RATIO = 10, 500, 12
RUNS = 3

# Each copy gets its own name, address and GPUs. `closed` is the share of the nodes that are cordoned.
_ADVERTISE = r"""
import re, subprocess, sys
count, closed, ads = int(sys.argv[1]), float(sys.argv[2]), open("/tmp/model.ads").read().strip()
cordon = 'GPUFleetCordoned = true\nGPUFleetCordonedBy = "maintenance"\nGPUFleetCordonReason = "driver"\n'
ads = re.sub(r"(?m)^(LastHeardFrom|UpdateSequenceNumber) = .*\n", "", ads)
for first in range(0, count, 250):
    copies = []
    for number in range(first, min(first + 250, count)):
        text = re.sub(r"(GPU[-_])[0-9a-f]{4}", rf"\g<1>{number:04x}", ads.replace("model", f"gpu{number:04}"))
        text = text.replace("192.0.2.", f"198.{18 + number // 4096}.{number // 16 % 256}.")
        copies.append(text.replace("\nMachine = ", f"\n{cordon}Machine = ") if number % 100 < closed * 100 else text)
    command = ["condor_advertise", "-multiple", "UPDATE_STARTD_AD"]
    subprocess.run(command, input="\n\n".join(copies) + "\n", text=True, check=True)
"""
# Notes the largest process that the module brings about.
_MEASURING_PYTHON = """#!/usr/bin/python3
import resource, subprocess, sys
status = subprocess.call(["/usr/bin/python3", *sys.argv[1:]])
open("/tmp/peak", "w").write(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
sys.exit(status)
"""


def keep_a_busy_nodes_ads(lab: Lab) -> None:
    run, node = lab.playbook("site"), lab.node("model")
    if run.rc != 0:
        raise LabError(run.output)
    for job in [policies.submit(node, "request_gpus = 1") for _gpu in range(8)]:
        job.wait("running")
    wait_for(lambda: sum("JobId" in slot for slot in lab.slots("model")) == 8, "the jobs' slots")
    lab.cm.run("condor_status -long >/tmp/model.ads")
    lab.remove_all_jobs()
    node.run("systemctl stop condor")
    # Nothing is to match, or contact, a machine that does not exist.
    lab.cm.run("condor_off -negotiator")
    lab.cm.write("/usr/local/bin/measuring-python", _MEASURING_PYTHON, mode=0o755)


def measure(lab: Lab, folder: Path, size: int, closed: float) -> tuple[float, float]:
    """The median seconds, and the megabytes of the largest process on either host."""
    lab.cm.run(f"python3 - {size} {closed}", stdin=_ADVERTISE, timeout=900)
    (folder / "hosts").write_text(f"[made_up]\ngpu[0000:{size - 1:04}]\n")
    variables = {
        "gpufleet_pool_host": "cm",
        "gpufleet_report_dir": str(folder),
        "ansible_python_interpreter": "/usr/local/bin/measuring-python",
    }
    times = []
    for _run in range(RUNS):
        began = time.monotonic()
        run = lab.playbook("status", hosts="made_up", inventory=folder / "hosts", extra_vars=variables)
        times.append(time.monotonic() - began)
        if run.rc != 0:
            raise LabError(run.output)
    totals = json.loads((folder / "status.json").read_text())["totals"]
    if (totals["gpus"]["in_use"], totals["closed"]) != (8 * size, round(size * closed)):
        raise LabError(f"The status is wrong: {totals}")
    peaks = [int(lab.cm.read("/tmp/peak")) / 1000, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000]
    lines = len(re.findall(r'^ +"', run.output, re.MULTILINE)) - 1
    print(
        f"{size} nodes, {closed:.0%} closed: {statistics.median(times):.1f} s, {lines} lines, "
        f"{peaks[0]:.0f} MB on the pool host, {peaks[1]:.0f} MB on the controller",
        flush=True,
    )
    return statistics.median(times), max(peaks)


def main() -> None:
    with Lab.start(Path(__file__).with_suffix(".yml")) as lab, tempfile.TemporaryDirectory() as folder:
        keep_a_busy_nodes_ads(lab)
        small, large, _all_closed = (measure(lab, Path(folder), *case) for case in ((500, 0.1), (5000, 0.1), (5000, 1)))
    print(f"Ratio: {large[0] / small[0]:.1f}")
    if large[0] > MOST_SECONDS or large[1] > MOST_MEGABYTES or large[0] / small[0] > MOST_RATIO:
        sys.exit(f"Missed: at most {MOST_SECONDS} s, {MOST_MEGABYTES} MB and a ratio of {MOST_RATIO}.")


if __name__ == "__main__":
    main()

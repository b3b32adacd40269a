"""What one health check of 8 GPUs costs, with a kernel log ten times the usual size."""

from __future__ import annotations

import json
import statistics
import sys
from pathlib import Path

from lab import Lab, LabError

MOST_SECONDS, MOST_MEGABYTES = 1, 100

# Distributions keep 128 KiB to 1 MiB of the log. One line in ten is an application's Xid.
_TIMER = r"""
import json, os, subprocess
lines = ["NVRM: Xid (PCI:0000:1a:00): 13, pid=1, name=python, Graphics Exception"]
lines += ["docker0: port 1(veth) entered forwarding state"] * 9
with open("/tmp/kmsg", "w") as log:
    while log.tell() < 10 << 20:
        log.writelines(f"4,1,1000,-;{line}\n" for line in lines)
command = "touch /dev/kmsg; mount --bind /tmp/kmsg /dev/kmsg && exec /usr/local/lib/gpufleet/programs/gpufleet-health"
def once():
    _pid, status, usage = os.wait4(subprocess.Popen(["unshare", "-m", "sh", "-c", command]).pid, 0)
    return [status, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000]
print(json.dumps([once() for _ in range(10)]))
"""


def main() -> None:
    with Lab.start(Path(__file__).with_suffix(".yml")) as lab:
        run = lab.playbook("site")
        if run.rc != 0:
            raise LabError(run.output)
        statuses, seconds, megabytes = zip(*json.loads(lab.node("gpu8").run("python3 -", stdin=_TIMER).stdout))
    if any(statuses):
        raise LabError(f"The health check ended with {statuses}.")
    print(f"CPU: median {statistics.median(seconds):.2f} s, most {max(seconds):.2f} s. Memory: {max(megabytes):.0f} MB")
    if max(seconds) > MOST_SECONDS or max(megabytes) > MOST_MEGABYTES:
        sys.exit(f"A check cost more than {MOST_SECONDS} CPU-second or {MOST_MEGABYTES} MB.")


if __name__ == "__main__":
    main()

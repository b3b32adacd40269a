"""Runs the audit playbook on 500 and on 5,000 made-up hosts, and opens the larger page in Chromium."""

from __future__ import annotations

import importlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import sync_playwright

CHECKOUT = Path(__file__).resolve().parents[1]
SIZES = (500, 5000)
MOST_RATIO = 12
MOST_MIB = 1024


@dataclass(frozen=True)
class Run:
    """The report is everything after the last host has answered."""

    hosts_seconds: float
    report_seconds: float
    cpu_seconds: float
    peak_mib: float


def write_fleet(folder: Path, size: int) -> None:
    # Importable only once the checkout is on the path as a collection.
    made_up = importlib.import_module("lab.made_up_fleet")
    lines = ["[gpu_nodes]"]
    for name, result in made_up.fleet(size):
        (folder / f"{name}.json").write_text(json.dumps(result))
        lines.append(name)
    lines += ["[gpu_nodes:vars]", "ansible_connection=replay", "ansible_python_interpreter=/usr/bin/python3"]
    (folder / "hosts").write_text("\n".join([*lines, f"gpufleet_expected_gpus={made_up.GPUS_PER_HOST}\n"]))


def run_audit(folder: Path) -> Run:
    environment = {
        **os.environ,
        "ANSIBLE_COLLECTIONS_PATH": str(folder),
        "ANSIBLE_CONNECTION_PLUGINS": str(CHECKOUT / "benchmarks/_plugins"),
        "REPLAY_FOLDER": str(folder),
        "PYTHONUNBUFFERED": "1",
    }
    command = [str(Path(sys.executable).with_name("ansible-playbook")), "-i", "hosts", "gpufleet.htcondor.audit"]
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    ) as process:
        began = [time.monotonic() for line in process.stdout or () if line.startswith("TASK [")]
        _pid, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The audit playbook failed.")
    _variables, hosts, report, *_rest = began
    return Run(report - hosts, time.monotonic() - report, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def time_page(path: Path) -> None:
    chromium = shutil.which("chromium")
    if not chromium:
        print("No chromium on the PATH, so the page was not timed.")
        return
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        steps: dict[str, Callable[[], object]] = {
            "open": lambda: page.goto(path.as_uri()),
            "sort": lambda: page.get_by_role("button", name="Host", exact=True).dispatch_event("click"),
            "filter": lambda: page.fill("#search", "gpu_lost"),
        }
        for name, step in steps.items():
            start = time.monotonic()
            step()
            page.evaluate("new Promise(painted => requestAnimationFrame(() => setTimeout(painted)))")
            print(f"page of {path.stat().st_size / 2**20:.1f} MiB: {name} {time.monotonic() - start:.2f} s")


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "ansible_collections/gpufleet").mkdir(parents=True)
        (folder / "ansible_collections/gpufleet/htcondor").symlink_to(CHECKOUT)
        sys.path.insert(0, name)
        runs = []
        for size in SIZES:
            write_fleet(folder, size)
            runs.append(run := run_audit(folder))
            print(
                f"{size} hosts: hosts' task {run.hosts_seconds:.1f} s, report {run.report_seconds:.2f} s, "
                f"CPU in all {run.cpu_seconds:.1f} s, largest process {run.peak_mib:.0f} MiB",
                flush=True,
            )
        time_page(folder / "gpufleet-report/audit.html")
    ratio = runs[1].report_seconds / runs[0].report_seconds
    print(f"report ratio {ratio:.1f} (at most {MOST_RATIO}), CPU ratio {runs[1].cpu_seconds / runs[0].cpu_seconds:.1f}")
    return int(ratio > MOST_RATIO or runs[1].peak_mib > MOST_MIB)


if __name__ == "__main__":
    sys.exit(main())

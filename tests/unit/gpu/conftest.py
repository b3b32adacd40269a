"""An emulated machine, entered through a private mount namespace so that the product sees its /sys and /proc."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pynvml
import pytest

CHECKOUT = Path(__file__).resolve().parents[3]
EMULATOR = CHECKOUT / "molecule/lab/emulator"
SURVEY = """
import dataclasses, json, os, sys
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.survey import survey
{before}
report = survey({timeout}, {subsets})
print(json.dumps(dict(dataclasses.asdict(report), usable_ids=report.usable_ids())))
"""
GUARD = """
import json, os
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor import guard, tools
environment = tools.environment
tools.environment = lambda: {{**os.environ, **environment()}}  # the emulator is found through it
print(json.dumps(guard.take_inventory(guard.parse_options({arguments})).ad(), default=dict))
"""


class Machine:
    def __init__(self, directory, build):
        self.root = directory / "root"
        self.build = Path(shutil.copytree(build, directory / "build", symlinks=True))
        self.pynvml = directory / "python/pynvml.py"
        self.pynvml.parent.mkdir()
        shutil.copy(pynvml.__file__, self.pynvml)
        self._description = directory / "description.json"

    def describe(self, *gpus, **description):
        """Each GPU is a model's name or a full entry."""
        if (description.get("driver") or {}).get("on_disk"):
            assert shutil.which("modinfo", path="/usr/sbin:/sbin"), "This test needs modinfo: install the package kmod."
        entries = [{"model": gpu} if isinstance(gpu, str) else {"model": "a100", **gpu} for gpu in gpus]
        self._description.write_text(json.dumps({"seed": "test", "gpus": entries, **description}))
        subprocess.run([sys.executable, EMULATOR / "hardware.py", self._description, "--root", self.root], check=True)

    def run(self, *command, env=None, check=True):
        done = subprocess.run(
            [EMULATOR / "enter", self.build, self.root, *command],
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=120,
            check=False,
        )
        assert done.returncode == 0 or not check, done.stdout + done.stderr
        return done

    def python(self, code, **env):
        """Runs without site-packages, so that the machine has pynvml only while self.pynvml exists."""
        path = f"{os.environ['ANSIBLE_COLLECTIONS_PATH']}:{self.pynvml.parent}"
        return json.loads(self.run(sys.executable, "-S", "-c", code, env={"PYTHONPATH": path, **env}).stdout)

    def survey(self, *subsets, timeout=30, before="", **env):
        return self.python(SURVEY.format(before=before, timeout=timeout, subsets=subsets), **env)

    def guard(self, arguments):
        return self.python(GUARD.format(arguments=arguments))

    def give_library_a_version(self, version):
        """Lays NVML out as NVIDIA's packages do."""
        link = self.build / "libnvidia-ml.so.1"
        link.symlink_to(link.rename(self.build / f"libnvidia-ml.so.{version}"))

    def replace_nvidia_smi(self, script):
        """The script can call the emulator's own as $smi."""
        smi = self.build / "nvidia-smi"
        smi.rename(self.build / "smi")
        smi.write_text(f"#!/bin/sh\nsmi={self.build}/smi\n{script}\n")
        smi.chmod(0o755)


@pytest.fixture(scope="session")
def emulator_build(tmp_path_factory):
    build = tmp_path_factory.mktemp("emulator")
    subprocess.run(["make", "-s", "-C", EMULATOR, f"OUT={build}", "CFLAGS=-O1 -Wall -Wextra -Werror"], check=True)
    (build / "libcuda.so").symlink_to("libcuda.so.1")
    build.chmod(0o755)
    return build


@pytest.fixture
def machine(emulator_build):
    # Not tmp_path, which an unprivileged user cannot enter.
    with tempfile.TemporaryDirectory(prefix="gpufleet-machine-") as directory:
        os.chmod(directory, 0o755)
        yield Machine(Path(directory), emulator_build)


@pytest.fixture(params=["pynvml", "nvidia-smi"])
def source(request, machine):
    """Runs the test once for each way of asking the driver."""
    if request.param == "nvidia-smi":
        machine.pynvml.unlink()
    return request.param


@pytest.fixture
def checkout():
    return CHECKOUT

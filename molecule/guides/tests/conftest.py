"""A reader with a clone, a shell and a home folder. Only the names of hosts are changed in what the guides say."""

import os
import re
import shutil
import subprocess
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

import pytest
import yaml

from lab import containers, host, paths, playbook, ssh

GUIDES = paths.CHECKOUT / "docs/guides"
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
# It says this once on each bare machine, when root logs in with pipelining.
ANSIBLES_OWN = "Module remote_tmp /root/.ansible/tmp did not exist"


def in_the_lab(text):
    return re.sub(r"\b(cm|ap)\.example\.org", "cm", text).replace(".example.org", "")


@dataclass
class Reader:
    home: Path
    typed: set = field(default_factory=set)

    @property
    def pool(self):
        return self.home / "pool"

    def blocks(self, guide, *languages):
        found = FENCED.findall((GUIDES / f"{guide}.md").read_text())
        return [textwrap.dedent(body) for language, body in found if language in languages]

    def block(self, guide, words):
        """The one block that has these words."""
        (block,) = [block for block in self.blocks(guide, "sh", "yaml") if words in block]
        self.typed.add(block)
        return in_the_lab(block)

    def lines(self, guide, words):
        return self.block(guide, words).replace("\\\n", "").splitlines()

    def type(self, commands, folder=None):
        env = {name: value for name, value in playbook.environment().items() if name != "ANSIBLE_COLLECTIONS_PATH"}
        env |= {"HOME": str(self.home), "PATH": f"{self.home}/bin:{os.environ['PATH']}"}
        env["GPUFLEET_LAB_PAYLOADS"] = str(self.home / "payloads/shared")
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", f"exec 2>&1\n{commands}"],
            cwd=folder or self.pool,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            check=False,
        )
        with (self.home / "transcript").open("a") as transcript:
            transcript.write(f"$ {commands}\n{done.stdout}")
        assert done.returncode == 0, done.stdout[-8000:]
        assert [line for line in done.stdout.splitlines() if "WARNING]" in line and ANSIBLES_OWN not in line] == []
        return done.stdout

    def follow(self, guide, words):
        return self.type(self.block(guide, words))

    def declare(self, text):
        """Adds variables to the group's file, or changes them there."""
        file = self.pool / "inventory/group_vars/gpu_nodes/main.yml"
        lines = file.read_text().splitlines()
        kept = [line for line in lines if line.partition(":")[0] not in yaml.safe_load(text)]
        file.write_text("\n".join([*kept, text]))

    def withdraw(self, text):
        file = self.pool / "inventory/group_vars/gpu_nodes/main.yml"
        file.write_text(file.read_text().replace(text, ""))

    def sees(self, guide, start, output):
        """Whether the output has the line that the guide shows, with its own numbers."""
        (line,) = re.findall(rf"^ +({re.escape(start)}.*)", (GUIDES / f"{guide}.md").read_text(), re.MULTILINE)
        return bool(re.search(re.sub(r"\d+", r"\\d+", re.escape(line)), output))


@pytest.fixture(scope="module")
def reader(lab, tmp_path_factory):
    home = tmp_path_factory.mktemp("reader")
    # Uncommitted work is part of the clone.
    files = host.run("git", "-C", paths.CHECKOUT, "ls-files", "--cached", "--others", "--exclude-standard")
    for name in files.splitlines():
        if (paths.CHECKOUT / name).is_file():
            (home / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(paths.CHECKOUT / name, home / "clone" / name)
    host.write(home / "bin/ssh", f'#!/bin/sh\nexec {shutil.which("ssh")} -F {paths.SSH_CONFIG} "$@"\n', 0o755)
    host.write(home / "bin/condor_q", f'#!/bin/sh\nexec {" ".join(ssh.command("cm", "condor_q"))} "$@"\n', 0o755)
    return Reader(home)


@pytest.fixture(scope="module")
def lab_variables():
    """What a reader with the internet and real servers would not need."""
    given = yaml.safe_load(paths.INVENTORY.read_text())["lab"]["vars"]
    package = containers.apptainer_package()
    return {
        "ansible_pipelining": True,
        "ansible_python_interpreter": "/usr/bin/python3",
        # So that there is a later one to upgrade to.
        "nvidia_driver_version": "580",
        "nvidia_driver_source": "mirror",
        "nvidia_driver_mirror_url": "http://mirror.lab/nvidia",
        "nvidia_driver_key_fingerprint": given["lab_nvidia_key_fingerprint"],
        "container_runtime_docker_source": "distribution",
        "container_runtime_toolkit_source": "none",
        **{f"container_runtime_apptainer_package_{key}": text for key, text in package.items()},
        "startd_gpu_config": "NUM_CPUS = 16",
    }

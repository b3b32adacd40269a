"""Platforms that cannot work are refused before anything is tried on them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.model import Device
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance import config_files
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._run.course import plan_course
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import check_variables
from ansible_collections.gpufleet.htcondor.tests.unit.observed import observation

OLD_PYTHON = Path(os.environ.get("GPUFLEET_CACHE", "/var/cache/gpufleet"), "pythons/el8/bin/python3")
ANSIBLE_PLAYBOOK = os.environ.get("GPUFLEET_ANSIBLE_PLAYBOOK", Path(sys.executable).with_name("ansible-playbook"))


def course(system, like="", files=(), vendor="nvidia", has_systemd=True):
    name, version = system.split()
    node = observation(
        platform={"id": name, "like": like.split(), "version": version, "has_systemd": has_systemd},
        gpu={"devices": [Device(vendor=vendor, pci_id="10de:20b0")]},
        files=list(files),
    )
    return plan_course(node, {}, True, check_variables({}, {}.get))


@pytest.mark.parametrize(
    ("system", "like"), [("almalinux 8.10", ""), ("rhel 8.6", ""), ("centos 7", ""), ("eurolinux 8.9", "rhel fedora")]
)
def test_an_old_enterprise_linux_is_refused_even_with_a_newer_python(system, like):
    assert course(system, like).blockers.startswith(f"[platform_unsupported] The node runs {system},")


@pytest.mark.parametrize("system", ["rocky 9.0", "rhel 10.1", "debian 12", "gentoo 2.17"])
def test_other_platforms_are_not(system):
    assert not course(system).blockers


def test_a_node_without_systemd_is_refused():
    assert course("alpine 3.22", has_systemd=False).blockers.startswith(
        "[platform_unsupported] The node has no systemd"
    )


def test_an_old_host_is_not_refused_if_it_has_no_gpu_or_is_already_set_up():
    assert course("rocky 8.10", vendor="amd").pass_over
    assert not course("rocky 8.10", files=[config_files.STARTD]).blockers


def test_a_python_that_cannot_import_the_first_module_is_explained(tmp_path):
    """The modules only look. A `cat` ahead in the path stands in for the old distribution's /etc/os-release."""
    if not OLD_PYTHON.exists():
        pytest.fail(f"{OLD_PYTHON} is missing: run `make pythons`.", pytrace=False)
    cat = tmp_path / "cat"
    cat.write_text("#!/bin/sh\necho 'ID=\"almalinux\"'; echo 'VERSION_ID=\"8.10\"'\n")
    cat.chmod(0o755)
    hosts = {"old": {"ansible_python_interpreter": str(OLD_PYTHON)}, "none": {"ansible_python_interpreter": "/gone"}}
    tasks = [{f"gpufleet.htcondor.{name}": {}, "ignore_errors": True} for name in ("node_info", "gpu_facts")]
    (tmp_path / "hosts.yml").write_text(json.dumps({"all": {"hosts": hosts}}))
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))

    def play(path):
        command = [ANSIBLE_PLAYBOOK, "--check", "--connection=local", "-i", "hosts.yml", "play.yml"]
        env = {**os.environ, "PATH": path, "ANSIBLE_HOME": str(tmp_path)}
        done = subprocess.run(
            command, cwd=tmp_path, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True
        )
        return [line for line in done.stdout.splitlines() if line.startswith("fatal:")]

    failures = play(os.environ["PATH"])
    assert ["[python_unsupported]" in line for line in failures] == [True] * 4
    assert sum("is Python 3.6" in line for line in failures) == 2
    assert sum("/gone cannot be run" in line for line in failures) == 2
    failures = play(f"{tmp_path}:{os.environ['PATH']}")
    assert ["[platform_unsupported] The node runs almalinux 8.10" in line for line in failures] == [True] * 4

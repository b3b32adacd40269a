import dataclasses
import json

import pytest
import yaml

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor import daemons, guard, tools
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.classad import Ad, format_ad, split_list
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.gpu_ids import offline_ids
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.nvml_inventory import inventory_from_nvml
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.slot_config import (
    GpuInventory,
    configured_slots,
)
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.slots import describe_slots, gpu_models
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health import gpu_record
from ansible_collections.gpufleet.htcondor.plugins.module_utils._inspect.observation import _htcondor
from ansible_collections.gpufleet.htcondor.plugins.module_utils._inspect.startd_report import inspect_startd
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance import staging
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance.target import Target
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import paths
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._audit.expectation import parse_expectation
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._audit.node import judge_node
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.startd_gpu import plan_startd_gpu
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.templates import render
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import check_variables
from ansible_collections.gpufleet.htcondor.tests.unit.observed import observation
from lab.made_up_fleet import Host

ROOT = """
LIBEXEC = {0}
LOG = {0}
DAEMON_LIST = MASTER STARTD
NUM_CPUS = 32
MEMORY = 257001
LOCAL_CONFIG_DIR = {0}/config.d
"""
# Prints what condor_gpu_discovery would for the arguments that the tests use.
DISCOVERY = """#!/bin/sh
case "$*" in *"-divide 2"*|*-repeat*) exec cat {0}/twice ;; *"-device 0"*) exec cat {0}/first ;; esac
exec cat {0}/all
"""


class HandBuilt:
    """Three H100s and a T4, with no daemons: files in a private /etc/condor, and one release's real tools."""

    def __init__(self, folder, release, monkeypatch):
        self.folder, self.gpu = folder, Host("gpu1", gpus=4).gpu
        self.gpu.devices[3].name = "Tesla T4"
        monkeypatch.setenv("PATH", f"{release}/bin")
        monkeypatch.setenv("CONDOR_CONFIG", str(folder / "condor_config"))
        monkeypatch.setattr(tools, "daemon_user", lambda: None)
        monkeypatch.setattr(daemons, "find_daemons", lambda: daemons.Daemons(None, None, []))
        monkeypatch.setattr(daemons, "starts_at_boot", lambda: True)
        places = {"ROOT_CONFIG": "condor_config", "CONFIG_D": "config.d", "HOOK": "config.d/zz-gpufleet.conf"}
        for name, place in places.items():
            monkeypatch.setattr(paths, name, folder / place)
        (folder / "config.d").mkdir()
        self.write("condor_config", ROOT.format(folder))
        self.write("condor_gpu_discovery", DISCOVERY.format(folder)).chmod(0o755)
        ids = self.gpu.usable_ids()
        for name, listed in (("all", ids), ("twice", ids * 2), ("first", ids[:1])):
            self.write(name, format_ad({**inventory_from_nvml(self.gpu), "DetectedGPUs": ", ".join(listed)}))

    def write(self, name, text):
        path = self.folder / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def audit(self):
        result = {"gpu": dataclasses.asdict(self.gpu), "startd": dataclasses.asdict(inspect_startd(self.gpu, 30))}
        return judge_node("gpu1", json.loads(json.dumps(result)))

    def plan(self, variables):
        """The role's plan for these variables, given as YAML."""
        given, site = yaml.safe_load(variables) or {}, staging.site_config()
        htcondor = _htcondor(site, [], self.gpu, {"ask_negotiator": False})
        node = observation(htcondor=htcondor, gpu=self.gpu, cards=gpu_record.remember([], self.gpu, 0))
        plan = plan_startd_gpu(node, check_variables(list(given), given.get))
        assert plan.blockers + plan.gpu_blockers == []
        return plan

    def target(self, variables):
        files = {"startd.conf": render("startd_gpu", "startd.conf", self.plan(variables))}
        return Target(files, staging.staged_config(files), self.gpu, {})

    def slots_under(self, variables):
        return self.slots_of(self.target(variables))

    def slots_of(self, target):
        ad = Ad(guard.take_inventory(target.guard, self.gpu).gpus)
        inventory = GpuInventory(split_list(ad.text("DetectedGPUs")), ad, offline_ids(target.config))
        return describe_slots(configured_slots(target.config, inventory), gpu_models(self.gpu))


@pytest.fixture
def host():
    return Host("gpu1", gpus=2)


@pytest.fixture(scope="session")
def judge():
    return lambda host, expected=None: judge_node(
        "gpu1", json.loads(json.dumps(host.result())), parse_expectation(expected)
    )


@pytest.fixture
def hand_built(tmp_path, htcondor_tools, monkeypatch):
    return HandBuilt(tmp_path, htcondor_tools, monkeypatch)

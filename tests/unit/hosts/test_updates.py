"""What the htcondor role holds against automatic updates, and which upgrades it refuses."""

import subprocess
from dataclasses import replace

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._installation import config_loss, update_guard
from ansible_collections.gpufleet.htcondor.plugins.module_utils._packages import deletions
from ansible_collections.gpufleet.htcondor.plugins.module_utils._packages.apt import Apt
from ansible_collections.gpufleet.htcondor.plugins.module_utils._packages.model import Installed
from ansible_collections.gpufleet.htcondor.plugins.module_utils._packages.rpm import LOCK_PLUGIN
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import paths
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.htcondor import plan_htcondor
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import check_variables
from ansible_collections.gpufleet.htcondor.tests.unit.observed import observation

OLD_SECURITY = "/etc/condor/config.d/00-htcondor-9.0.config"
VERSIONS = {
    **dict.fromkeys(("condor", "python3-condor"), "23.9.6-1.el9"),
    **dict.fromkeys(("htcondor-release", "docker-ce", "docker-ce-cli", "containerd.io", "bash"), "1.0-1"),
}


class Packages:
    def __init__(self):
        self.held = set()

    def installed(self):
        return {name: Installed(version, name in self.held) for name, version in VERSIONS.items()}

    def hold(self, names):
        self.held |= set(names)

    def release(self, names):
        self.held -= set(names)


@pytest.fixture
def packages(tmp_path, monkeypatch):
    for name in ("STATE_DIR", "LOCK", "PACKAGE_LOCK", "ORIGINALS", "MASTER_SETTINGS", "NEEDRESTART"):
        monkeypatch.setattr(paths, name, tmp_path / getattr(paths, name).relative_to("/"))
    manager = Packages()
    monkeypatch.setattr(update_guard, "find_manager", lambda: manager)
    monkeypatch.setattr(update_guard.daemons, "reconfigure", lambda _pid: None)
    return manager


def plan(guard=None, package=None, **variables):
    node = observation(platform={"id": "rocky", "version": "9.5"}, htcondor_package=package, update_guard=guard)
    return plan_htcondor(node, check_variables(variables, variables.get), {"dnf": "el"}, credential_differs=False)


def test_the_guard_holds_what_jobs_run_in_and_costs_no_restart(packages):
    first = plan(update_guard.observe(), container_runtime_engines=["docker"])
    assert (first.steps, first.idle_steps) == (["keep automatic updates from restarting HTCondor or Docker"], [])
    assert update_guard.guard(first.guarded_services, check_mode=True)["changed"]
    assert (packages.held, paths.STATE_DIR.exists()) == (set(), False)

    update_guard.guard(first.guarded_services, check_mode=False)
    assert packages.held == {"condor", "python3-condor", "docker-ce", "containerd.io"}
    assert plan(update_guard.observe(), container_runtime_engines=["docker"]).steps == []
    packages.release(["python3-condor"])
    assert plan(update_guard.observe(), container_runtime_engines=["docker"]).changes_guard


def test_without_the_guard_only_the_sites_own_holds_stay(packages):
    packages.hold(["docker-ce", "bash"])
    update_guard.guard(["htcondor", "docker"], check_mode=False)
    off = plan(update_guard.observe(), htcondor_guard_updates="false")
    assert off.changes_guard
    update_guard.guard(off.guarded_services, check_mode=False)
    assert packages.held == {"docker-ce", "bash"}
    assert (paths.MASTER_SETTINGS.exists(), paths.NEEDRESTART.parents[1].exists()) == (False, False)
    assert plan(update_guard.observe(), htcondor_guard_updates=False).steps == []


@pytest.mark.usefixtures("packages")
def test_dnf_gets_the_plugin_without_which_it_ignores_locks():
    guard = replace(update_guard.observe(), needed_to_hold=[LOCK_PLUGIN])
    assert plan(guard).installation.packages == [LOCK_PLUGIN]
    assert [found.code for found in plan(guard, gpufleet_install_packages=False).problems] == ["htcondor_not_held"]


@pytest.mark.parametrize(
    ("wanted", "site_files", "asked", "is_refused"),
    [
        ("24.0", [OLD_SECURITY], None, True),
        ("23.10.1", [OLD_SECURITY], None, True),
        ("23.0", [OLD_SECURITY], None, False),
        ("24.0", ["/etc/condor/config.d/10-site"], None, False),
        ("24.0", ["/etc/condor/config.d/10-site"], ["/etc/condor/config.d/10-*"], True),
        ("24.0", [OLD_SECURITY], [], False),
    ],
)
def test_an_upgrade_that_deletes_a_file_of_the_sites_is_refused(wanted, site_files, asked, is_refused):
    fetched = {"stage": "fetched", "request": wanted, "version": wanted, "no_way_back": [], "deletes": asked}
    staged = None if asked is None else fetched
    package = {"version": "23.9.6", "held": True, "repositories": [], "staged": staged, "site_files": site_files}
    blockers = plan(package=package, htcondor_package_version=wanted).blockers
    assert [found.code for found in blockers] == ["upgrade_deletes_config"] * is_refused


def test_the_name_in_the_remedy_is_read_after_the_packages_security_and_before_the_sites_other_files():
    (problem,) = config_loss.problems("24.0", [OLD_SECURITY], [OLD_SECURITY])
    assert "00-security" < problem.remedy.rpartition("/")[2] < "01-submit.config"


def test_a_debian_package_says_what_it_deletes(tmp_path):
    parts = {
        "control": "Package: a\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: a\n",
        "conffiles": "remove-on-upgrade /etc/a\n",
        "postinst": '#!/bin/sh\n# rm /etc/b\n  rm -f "/etc/c" /etc/d.*; cat /etc/e\nconfirm /etc/f\n'
        'dpkg-maintscript-helper rm_conffile /etc/g 1~ -- "$@"\n',
    }
    (tmp_path / "tree/DEBIAN").mkdir(parents=True)
    for name, text in parts.items():
        (tmp_path / "tree/DEBIAN" / name).write_text(text)
    subprocess.run(["dpkg-deb", "--nocheck", "--build", tmp_path / "tree", tmp_path / "a.deb"], check=True)
    assert deletions.deleted_by(Apt(), [tmp_path / "a.deb"], []) == ["/etc/a", "/etc/c", "/etc/d.*", "/etc/g"]


@pytest.mark.usefixtures("packages")
@pytest.mark.parametrize(
    ("text", "reconfigs"),
    [("", 1), ("START_DAEMONS = True", 1), ("START_DAEMONS = False", 0), ("MASTER.START_DAEMONS = false", 0)],
)
def test_a_master_that_would_stop_its_daemons_gets_no_reconfig(condor_config, monkeypatch, text, reconfigs):
    condor_config(f"{text}\n")
    signalled = []
    monkeypatch.setattr(update_guard.daemons, "reconfigure", signalled.append)
    update_guard.guard(["htcondor"], check_mode=False)
    assert len(signalled) == reconfigs
    assert not update_guard.guard(["htcondor"], check_mode=True)["changed"]

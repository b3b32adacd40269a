"""Repository, key and packages for each platform, as data: the real repositories are out of the lab's reach."""

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.config import Setting
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.htcondor import PLATFORMS, plan_htcondor
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import check_variables
from ansible_collections.gpufleet.htcondor.tests.unit.observed import observation

UPSTREAM = "https://htcss-downloads.chtc.wisc.edu/repo"
INSTALLED = {"starts_at_boot": True, "security": None}


def plan(name="debian", version="13", codename=None, like=(), installed=None, package=None, **variables):
    platform = {"id": name, "version": version, "codename": codename, "like": list(like), "architecture": "aarch64"}
    settings = check_variables(variables, variables.get)
    node = observation(platform=platform, htcondor=installed, htcondor_package=package)
    return plan_htcondor(node, settings, PLATFORMS, credential_differs=False)


@pytest.mark.parametrize(
    ("platform", "manager", "path", "repositories"),
    [
        (("debian", "12", "bookworm"), "apt", "debian/24.x", []),
        (("ubuntu", "24.04", "noble", ["debian"]), "apt", "ubuntu/24.x", []),
        (("pop", "22.04", "jammy", ["ubuntu", "debian"]), "apt", "ubuntu/24.x", []),
        (("rocky", "9.5", None, ["rhel"]), "dnf", "24.x/el9/$basearch/release", ["crb"]),
        (("rhel", "10.0"), "dnf", "24.x/el10/$basearch/release", ["codeready-builder-for-rhel-10-aarch64-rpms"]),
    ],
)
def test_upstream(platform, manager, path, repositories):
    installation = plan(*platform, htcondor_series="24.x").installation
    assert (installation.manager, installation.enable_repositories) == (manager, repositories)
    assert installation.repository.url == f"{UPSTREAM}/{path}"
    assert installation.repository.key_url == f"{UPSTREAM}/keys/HTCondor-24.x-Key"
    assert bool(installation.prerequisites) == (manager == "dnf")


def test_a_mirror_without_epel_names_no_other_host():
    mirror = {"htcondor_source": "mirror", "htcondor_mirror_url": "http://m/repo/", "htcondor_enable_epel": False}
    installation = plan("rhel", "9.4", **mirror).installation
    assert installation.repository.key_url == "http://m/repo/keys/HTCondor-25.0-Key"
    assert installation.prerequisites + installation.prerequisite_keys + installation.enable_repositories == []


def test_an_unknown_platform_is_refused_only_where_htcondor_is_missing():
    assert [blocker.code for blocker in plan("gentoo").blockers] == ["platform_unsupported"]
    existing = plan("gentoo", installed=INSTALLED, htcondor_guard_updates=False)
    assert (existing.blockers, existing.steps, existing.membership) == ([], [], None)


def test_a_pool_without_a_credential_leaves_security_to_the_site():
    membership = plan(installed=INSTALLED, htcondor_central_manager="cm1, cm2").membership
    assert (membership.manages_security, membership.trust_domain) == (False, "cm1")


def test_a_version_is_changed_only_when_asked_and_never_under_a_schedd():
    package = {"version": "24.0.3", "held": False, "repositories": [], "staged": None, "site_files": []}
    node = {"installed": {**INSTALLED, "site_settings": {}}, "package": package}
    assert plan(**node).idle_steps == plan(**node, htcondor_package_version="24.0").idle_steps == []

    upgrade = plan(**node, htcondor_package_version="25.3.1")
    assert ([step.text for step in upgrade.idle_steps], upgrade.blockers) == (["install HTCondor 25.3.1"], [])
    assert upgrade.idle_steps[0].id == "htcondor.install:25.3.1"
    assert (upgrade.installation.name, upgrade.installation.packages) == ("htcondor-25.x", [])

    node["installed"]["site_settings"]["DAEMON_LIST"] = Setting("DAEMON_LIST", "MASTER, schedd STARTD", "")
    assert plan(**node, htcondor_package_version="25.0").blockers[0].code == "htcondor_shared_host"

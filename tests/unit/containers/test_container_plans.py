"""The plans of the two roles. Upstream repositories are out of the lab's reach, so they are tested as data."""

import os
import subprocess
from dataclasses import replace

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.config import Setting
from ansible_collections.gpufleet.htcondor.plugins.module_utils._containers.locations import END_OF_SITE_OPTIONS
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.distribution import Distribution
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.containers.runtime import (
    plan_container_runtime,
)
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.containers.sources import installation
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.containers.wrappers import (
    job_wrapper_text,
    plan_job_wrappers,
)
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.registry import in_order
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import check_variables
from ansible_collections.gpufleet.htcondor.tests.unit.observed import observation

DEBIAN, UBUNTU = ("debian", "13", "trixie"), ("ubuntu", "24.04", "noble")
ROCKY, STREAM = ("rocky", "9.5", None), ("centos", "10", None)
BOTH = {"container_runtime_engines": ["apptainer", "docker"]}
BUNDLED = "/usr/libexec/condor/apptainer"


def settings(**variables):
    return check_variables(variables, variables.get)


def platform(name, version, codename):
    return Distribution(name, [], version, codename, "aarch64")


def node(system="/usr/bin/apptainer", known_to_htcondor=None, site=None, on=DEBIAN, **docker):
    knobs = {name: Setting(name, value, value, "/etc/condor/config.d/site", 1) for name, value in (site or {}).items()}
    containers = {"apptainer": {"system": system, "configured": known_to_htcondor}, "docker": docker}
    return observation(platform=platform(*on), htcondor={"site_settings": knobs}, containers=containers)


def plan(observed, **variables):
    return plan_container_runtime(observed, settings(**BOTH, **variables))


def codes(problems):
    return [problem.code for problem in problems]


@pytest.mark.parametrize(
    ("component", "system", "url", "suite"),
    [
        ("docker", DEBIAN, "https://download.docker.com/linux/debian", "trixie"),
        ("docker", UBUNTU, "https://download.docker.com/linux/ubuntu", "noble"),
        ("docker", ROCKY, "https://download.docker.com/linux/rhel/9/$basearch/stable", None),
        ("docker", STREAM, "https://download.docker.com/linux/centos/10/$basearch/stable", None),
        ("toolkit", DEBIAN, "https://nvidia.github.io/libnvidia-container/stable/deb/arm64", "/"),
        ("toolkit", ROCKY, "https://nvidia.github.io/libnvidia-container/stable/rpm/$basearch", "/"),
        ("apptainer", UBUNTU, "https://ppa.launchpadcontent.net/apptainer/ppa/ubuntu", "noble"),
    ],
)
def test_upstream_repositories_have_a_pinned_key(component, system, url, suite):
    repository = installation(component, platform(*system), settings()).repository
    assert (repository.url, repository.suite, len(repository.key_fingerprint)) == (url, suite, 40)


def test_apptainer_comes_from_epel_on_enterprise_linux():
    wanted = installation("apptainer", platform(*ROCKY), settings())
    assert (wanted.packages, wanted.prerequisites, wanted.repository) == (["apptainer"], ["epel-release"], None)


def test_a_mirror_names_no_other_host_and_keeps_upstreams_key():
    mirror = settings(container_runtime_docker_source="mirror", container_runtime_docker_mirror_url="http://m/d/")
    repository = installation("docker", platform(*UBUNTU), mirror).repository
    assert (repository.url, repository.key_url) == ("http://m/d/linux/ubuntu", "http://m/d/linux/ubuntu/gpg")
    assert repository.key_fingerprint.endswith("0EBFCD88")


@pytest.mark.parametrize(
    ("observed", "variables", "code"),
    [
        (node(None), {}, "runtime_source_missing"),
        (
            node(None),
            {"container_runtime_apptainer_source": "mirror", "container_runtime_apptainer_mirror_url": "http://m"},
            "runtime_source_missing",
        ),
        (
            node(on=("debian", "12", "bookworm"), version=None),
            {"container_runtime_docker_source": "distribution"},
            "runtime_source_missing",
        ),
        (node(None, on=UBUNTU), {"gpufleet_install_packages": False}, "runtime_missing"),
        (node(None, on=("gentoo", "2", None)), {}, "platform_unsupported"),
        (node(version="24.0.9"), {}, "docker_too_old"),
        (node(site={"STARTER.SINGULARITY": "/opt/x"}), {}, "config_overridden"),
    ],
)
def test_what_cannot_work_is_refused(observed, variables, code):
    assert codes(plan(observed, **variables).blockers) == [code]


def bare(on):
    return replace(node(None, on=on), htcondor=None)


@pytest.mark.parametrize("system", [UBUNTU, ("ubuntu", "22.04", "jammy"), ROCKY, STREAM, ("rhel", "9.6", None)])
def test_default_variables_install_apptainer_where_it_has_a_source(system):
    found = plan_container_runtime(bare(system), settings())
    assert [wanted.packages for wanted in found.installations] == [["apptainer"]]
    assert (found.attributes, found.blockers + found.notes) == ({"HasSingularity": True}, [])


@pytest.mark.parametrize("observe", [bare, lambda system: node(None, on=system)], ids=["before", "after"])
@pytest.mark.parametrize(
    ("system", "variables", "cause"),
    [
        (DEBIAN, {}, "no signed repository for Debian"),
        (("debian", "12", "bookworm"), {"container_runtime_binds": ["/cvmfs"]}, "no signed repository for Debian"),
        (UBUNTU, {"gpufleet_install_packages": False}, "gpufleet_install_packages is false"),
        (("gentoo", "2", None), {}, "cannot install Apptainer on gentoo"),
    ],
)
def test_a_runtime_that_nobody_asked_for_is_left_out_with_a_note(observe, system, variables, cause):
    found = plan_container_runtime(observe(system), settings(**variables))
    assert found.blockers + found.steps + found.problems == []
    assert (found.attributes, found.knobs, found.has_file) == ({}, {}, False)
    (note,) = found.notes
    assert cause in note


@pytest.mark.parametrize(
    "variables",
    [
        {"container_runtime_engines": ["apptainer"]},
        {"container_runtime_engines": "auto, apptainer"},
        {"container_runtime_default_image": "/images/base.sif"},
        {"container_runtime_apptainer_source": "mirror", "container_runtime_apptainer_mirror_url": "http://no.key"},
    ],
)
def test_one_that_was_asked_for_is_refused_before_htcondor_is_installed(variables):
    found = plan_container_runtime(bare(DEBIAN), settings(**variables))
    assert (codes(found.blockers), found.notes) == (["runtime_source_missing"], [])


def test_a_converged_node_has_nothing_to_do():
    for found in (plan(node()), plan_job_wrappers(node(), settings(**BOTH), in_order(None))):
        assert found.steps + found.idle_steps + found.problems + found.blockers == []


def test_without_packages_a_missing_toolkit_is_not_fetched():
    found = plan(node(has_toolkit=False), gpufleet_install_packages=False)
    assert found.installations + found.blockers == []


@pytest.mark.parametrize(
    ("docker", "waits"), [({"configured": False}, True), ({"loaded": False}, True), ({"running": False}, False)]
)
def test_only_a_running_docker_makes_the_node_wait(docker, waits):
    found = plan(node(**docker))
    assert (bool(found.idle_steps), bool(found.steps)) == (waits, not waits)


@pytest.mark.parametrize(
    ("observed", "program"),
    [
        (node(known_to_htcondor=BUNDLED), "/usr/bin/apptainer"),
        (node(None, BUNDLED), BUNDLED),
        (
            node(known_to_htcondor="/opt/a/bin/apptainer", site={"SINGULARITY": "/opt/a/bin/apptainer"}),
            "/opt/a/bin/apptainer",
        ),
    ],
)
def test_which_apptainer_htcondor_is_told_to_use(observed, program):
    found = plan(observed)
    assert (found.knobs["SINGULARITY"], found.installations) == (program, [])


def test_a_sites_own_rule_for_containers_stays():
    assert "SINGULARITY_JOB" not in plan(node(site={"SINGULARITY_JOB": "true"})).knobs


def test_the_wrapper_builds_on_the_sites_docker_settings():
    site = {"DOCKER": "sudo /opt/docker", "DOCKER_EXTRA_ARGUMENTS": '"--privileged"'}
    found = plan_job_wrappers(node(site=site), settings(**BOTH), in_order(None))
    assert list(found.links.values()) == ["/opt/docker"]
    assert found.knobs["DOCKER_EXTRA_ARGUMENTS"] == f'"--privileged {END_OF_SITE_OPTIONS}"'
    assert codes(found.problems) == ["docker_privileged"]


def test_the_wrapper_alone_needs_cdi():
    assert codes(plan_job_wrappers(node(loaded=False), settings(**BOTH), ["job_wrappers"]).blockers) == [
        "cdi_not_ready"
    ]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("container_runtime_engines", ["podman"]),
        ("container_runtime_binds", ["/a,/b"]),
        ("container_runtime_binds", ["/a:$(SPOOL)"]),
        ("container_runtime_default_image", "image.sif"),
        ("container_runtime_docker_settings", {"features": {"cdi": False}}),
        ("container_runtime_docker_mirror_url", "http://m"),
        ("container_runtime_toolkit_key_fingerprint", "F796ECB0"),
        ("container_runtime_apptainer_package_url", "https://m/a.deb"),
        ("job_wrappers_environment", {"A B": "c"}),
        ("job_wrappers_environment", {"CUDA_VISIBLE_DEVICES": "0"}),
        ("job_wrappers_environment", {"A": None}),
        ("job_wrappers_search_paths", {"PATH": "/bin"}),
        ("job_wrappers_scripts", ["modules.sh"]),
    ],
)
def test_a_bad_variable_is_named(name, value):
    with pytest.raises(Failure, match=name):
        settings(**{name: value})


def run_job_wrapper(tmp_path, site_script, *command, **environment):
    (tmp_path / "site's.sh").write_text(site_script)
    variables = settings(
        job_wrappers_scripts=[f"{tmp_path}/site's.sh"],
        job_wrappers_environment={"NOTE": "a'$(b)\n`c`", "OWN": "site"},
        job_wrappers_search_paths={"LD_LIBRARY_PATH": ["/a b", "/c"]},
    )
    (tmp_path / "wrapper").write_text(job_wrapper_text(variables, None))
    environment = {"PATH": os.defpath, "_CONDOR_WRAPPER_ERROR_FILE": str(tmp_path / "error"), **environment}
    argv = ["bash", "-p", tmp_path / "wrapper", *command]
    return subprocess.run(argv, env=environment, capture_output=True, text=True, check=False)


def test_the_job_wrapper_is_silent_and_keeps_text_as_text(tmp_path):
    script = "echo noise; echo noise >&2; set -- lost; export MODULE=loaded"
    done = run_job_wrapper(tmp_path, script, "printenv", "NOTE", "OWN", "LD_LIBRARY_PATH", "MODULE", OWN="job")
    assert (done.stdout, done.stderr) == ("a'$(b)\n`c`\njob\n/a b:/c\nloaded\n", "")


def test_a_failing_site_script_keeps_the_job_from_starting(tmp_path):
    done = run_job_wrapper(tmp_path, "false", "echo", "started")
    assert (done.returncode, done.stdout) == (1, "")
    assert f"{tmp_path}/site's.sh" in (tmp_path / "error").read_text()

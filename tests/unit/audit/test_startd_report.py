"""startd_info's logic with HTCondor's real tools and no daemons."""

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor import daemons, releases, tools
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.version import Version
from ansible_collections.gpufleet.htcondor.plugins.module_utils._inspect.startd_report import inspect_startd
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import paths
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Problem

INVENTORY = "MACHINE_RESOURCE_INVENTORY_GPUs"


@pytest.fixture
def inspect(htcondor_tools, host, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{htcondor_tools}/bin")
    monkeypatch.setenv("CONDOR_CONFIG", str(tmp_path / "condor_config"))
    monkeypatch.setattr(tools, "daemon_user", lambda: None)
    # A lab on this machine has startds of its own.
    monkeypatch.setattr(daemons, "find_daemons", lambda: daemons.Daemons(None, None, []))

    def run(settings, script="echo DetectedGPUs=0", timeout=30):
        program = tmp_path / "condor_gpu_discovery"
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        base = f"LIBEXEC = {tmp_path}\nLOG = {tmp_path}\nDAEMON_LIST = MASTER STARTD\n"
        (tmp_path / "condor_config").write_text(f"{settings}\n{base}")
        return inspect_startd(host.gpu, timeout)

    return run


def codes(report):
    return [problem.code for problem in report.problems]


@pytest.mark.parametrize(
    ("settings", "source"),
    [
        ("use feature : GPUs", "command"),
        (f"{INVENTORY} = {paths.GUARD} --timeout 9 $(LIBEXEC)/condor_gpu_discovery -uuid", "guard"),
        (f"{INVENTORY} = {paths.GUARD} --disabled", "disabled"),
        ("MACHINE_RESOURCE_GPUs = 0", "disabled"),
        ("STARTD_DETECT_GPUS =", "disabled"),
        ("STARTD_DETECT_GPUS = true", "unconfigured"),
        ("MACHINE_RESOURCE_GPUs = CUDA0, CUDA1", "list"),
    ],
)
def test_the_effective_inventory_is_taken(inspect, host, settings, source):
    first, second = host.uuids
    found = inspect(settings, f"echo 'DetectedGPUs=\"{first[:12]}, {second}, {second}\"'").discovery
    assert found.source == source
    assert "condor_config, line 1" in found.where
    assert [gpu.uuid for gpu in found.gpus] == ([] if source in ("disabled", "unconfigured") else host.uuids)


def test_only_newer_releases_detect_gpus_unasked(inspect, htcondor_tools):
    report = inspect("")
    assert report.version.startswith(htcondor_tools.name)
    assert report.discovery.source == ("unconfigured" if htcondor_tools.name == "23.0" else "automatic")
    assert "startd_not_running" in codes(report)


def test_settings_come_with_file_and_line(inspect):
    report = inspect("# site\nENVIRONMENT_FOR_AssignedGPUs = CUDA_VISIBLE_DEVICES")
    assert [(it.name.upper(), it.line) for it in report.settings] == [("ENVIRONMENT_FOR_ASSIGNEDGPUS", 2)]
    assert "gpu_ids_truncated" in codes(report)


def test_a_broken_configuration_is_reported(inspect):
    report = inspect("this is no setting")
    assert (report.discovery, "config_invalid" in codes(report)) == (None, True)


@pytest.mark.parametrize(
    ("script", "timeout", "error"),
    [
        ("sleep 60", 0.2, "did not finish"),
        ("kill -SEGV $$", 30, "signal 11"),
        ("echo 2", 30, "no list"),
        ("echo DetectedGPUs=$(seq -s, -f GPU-%g 5000)", 30, "more than 1024"),
    ],
)
def test_a_failing_discovery_is_described(inspect, script, timeout, error):
    assert error in inspect("use feature : GPUs", script, timeout).discovery.error


@pytest.mark.parametrize("code", ["probe_timeout", "driver_not_loaded"])
def test_discovery_is_kept_away_from_a_hung_or_unloaded_driver(inspect, host, tmp_path, code):
    host.gpu.problems = [Problem(code, "", "")]
    assert inspect("use feature : GPUs", f"touch {tmp_path}/ran").discovery.gpus is None
    assert not (tmp_path / "ran").exists()


def test_a_release_bug_is_reported_where_it_applies(inspect, host, htcondor_tools):
    script = f"echo DetectedGPUs={','.join(gpu.id for gpu in host.ids())}"
    report = inspect("use feature : GPUs", script)
    assert ("release_short_gpu_ids" in codes(report)) != report.capabilities["full_uuids_in_jobs"]
    assert "release_wrong_mig_names" not in codes(report)


@pytest.mark.parametrize(
    ("capability", "having", "lacking"),
    [
        (releases.FULL_UUIDS_IN_JOBS, "24.0.14 24.12.14 25.0.3 25.3.1 26.0.0", "23.0.28 24.0.13 24.11.2 25.2.1"),
        (releases.SHARES_GPUS, "23.0.28 23.7.2 24.0.1 24.1.1", "23.8.1 23.10.29"),
        (releases.BACKFILL_KEEPS_GPUS, "24.12.18 25.0.8 25.7.2 26.0.0", "24.0.23 24.12.17 25.0.7 25.1.0 25.6.1"),
        (releases.NVIDIA_VISIBLE_DEVICES, "23.0.4 23.4.0 24.0.1", "23.0.3 23.3.0"),
    ],
)
def test_fixes_land_separately_in_each_series(capability, having, lacking):
    for texts, expected in ((having, True), (lacking, False)):
        for text in texts.split():
            assert releases.has(Version(*map(int, text.split("."))), capability) is expected, text

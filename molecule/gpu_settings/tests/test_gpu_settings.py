"""The tests follow one another."""

import json

import pytest

from lab import jobs

NAME = "tuned"
TUNED = {
    "gpu_settings_power_limit": {"A100": "250 W"},
    "gpu_settings_locked_clocks": {"A100": "1200-1410"},
    "gpu_settings_compute_mode": "exclusive_process",
}
# Watts, locked clocks and NVML's number for the compute mode.
AS_BUILT, AS_CONVERGED, AS_TUNED = (400, (0, 0), 0), (300, (0, 0), 0), (250, (1200, 1410), 3)


@pytest.fixture
def node(lab):
    yield lab.node(NAME)
    lab.remove_all_jobs(NAME)


def readings(node):
    """The A100's, from the emulator's own state, since NVML cannot tell whether clocks are locked."""
    lines = [line for line in node.read("/run/gpu-emulator/state").splitlines() if line.startswith("gpu0.")]
    return dict(line.removeprefix("gpu0.").split("=", 1) for line in lines)


def settings(node):
    found = readings(node)
    clocks = tuple(int(found.get(f"locked_{end}_mhz", 0)) for end in ("min", "max"))
    return int(found["power_limit_mw"]) // 1000, clocks, int(found["compute_mode"])


def site(lab, variables, **options):
    return lab.playbook("site", hosts=NAME, host_vars={NAME: variables}, **options)


def test_a_value_outside_the_range_is_refused_with_the_range(lab, node):
    run = site(lab, {"gpu_settings_power_limit": "250W"}, check=True)
    assert "[gpu_setting_out_of_range]" in run.output, run.output
    assert "takes 60 W to 70 W" in run.output
    assert (run.recap[NAME].failed, settings(node)) == (1, AS_CONVERGED)


def test_a_power_limit_is_set_under_a_job_and_the_rest_waits_for_it(lab, node):
    held = jobs.HeldJob.start(node, "settings")
    capped = site(lab, {"gpu_settings_power_limit": {"A100": "70%"}})
    assert (capped.rc, settings(node)) == (0, (280, (0, 0), 0)), capped.output
    assert "GPUFleetCordoned" not in jobs.machine_ad(node)

    waiting = site(lab, TUNED, extra_vars={"gpufleet_wait": 0})
    assert "Still owed" in waiting.output, waiting.output
    assert (settings(node), held.is_alive()) == ((280, (0, 0), 0), True)

    held.finish()
    done = site(lab, TUNED)
    assert "Done. The startd advertises 2 GPUs." in done.output, done.output
    assert settings(node) == AS_TUNED


def test_the_settings_follow_a_reload_of_the_driver(node):
    node.run(
        """set -e
        sed 's/^{/{"driver": null,/' /etc/lab/hardware.json > /tmp/unloaded.json
        python3 /opt/lab/hardware.py /tmp/unloaded.json
        python3 /opt/lab/hardware.py /etc/lab/hardware.json"""
    )
    assert settings(node) == AS_BUILT
    node.run("systemctl restart gpufleet-settings.service")
    assert settings(node) == AS_TUNED


def test_the_settings_outlive_a_reboot(node):
    node.reboot()
    assert settings(node) == AS_TUNED
    assert jobs.pool_gpus(node) == set(jobs.hardware_gpus(node))


def test_settings_that_one_gpu_refuses_are_rolled_back_on_the_other(lab, node):
    hardware = json.loads(node.read("/etc/lab/hardware.json"))
    first, second = hardware["gpus"]
    node.set_hardware({**hardware, "gpus": [first, {**second, "readings": {"setter_error": 3}}]})
    run = site(lab, {**TUNED, "gpu_settings_locked_clocks": {"A100": 900}, "gpu_settings_compute_mode": "default"})
    node.set_hardware(hardware)
    assert "[gpu_setting_failed]" in run.output, run.output
    assert "takes jobs again" in run.output, run.output
    assert settings(node) == AS_TUNED


@pytest.mark.extended
def test_an_ecc_change_is_owed_until_a_reboot_is_allowed(lab, node):
    without_ecc = {**TUNED, "gpu_settings_ecc": {"A100": False}}
    owed = site(lab, without_ecc)
    assert "reboot, to set the GPUs' ECC mode to off" in owed.output, owed.output
    assert (readings(node)["ecc_enabled"], readings(node)["ecc_pending"]) == ("1", "0")
    assert "GPUFleetCordoned" not in jobs.machine_ad(node)

    for variables, mode in ((without_ecc, "0"), (TUNED, "1")):
        done = site(lab, {**variables, "gpufleet_allow_reboot": True})
        assert "Done. The startd advertises 2 GPUs." in done.output, done.output
        assert (readings(node)["ecc_enabled"], settings(node)) == (mode, AS_TUNED)


@pytest.mark.extended
def test_a_second_run_changes_nothing(lab):
    site(lab, TUNED)
    again = site(lab, TUNED)
    assert (again.rc, again.recap[NAME].changed) == (0, 0), again.output


def test_remove_puts_the_settings_back(lab, node):
    run = lab.playbook("remove", hosts=NAME)
    assert (run.rc, settings(node)) == (0, AS_BUILT), run.output
    assert node.run("find /etc/systemd/system -name 'gpufleet-settings*'").stdout == ""

"""In order. One node waits for a restart, with jobs and a GPU out. The other is cordoned, loses a GPU, and stops."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from lab import jobs, paths, playbook, policies, prometheus, wait_for

FLEET = "watched,spare"
METRICS = "/var/lib/prometheus/node-exporter/gpufleet.prom"
REASON = 'fan "2" \\ {{ 6 * 7 }} $(HOSTNAME)'


@pytest.fixture(scope="module")
def watched(lab):
    yield lab.node("watched")
    lab.node("watched").stop_health_check()


@pytest.fixture(scope="module")
def spare(lab):
    yield lab.node("spare")
    lab.node("spare").stop_health_check()


@pytest.fixture(scope="module")
def server(watched, spare):
    return prometheus.Prometheus.start([watched, spare])


@pytest.fixture(scope="module")
def play(lab):
    def run(name, hosts, **variables):
        done = lab.playbook(name, hosts=hosts, extra_vars={"gpufleet_wait": 0, **variables})
        assert done.rc == 0, done.output
        return done

    return run


@pytest.fixture(scope="module")
def running(lab, watched, server, play):
    """A job from before the idle policy, one that works, and one that does not."""
    play("site", FLEET)
    gpus = jobs.hardware_gpus(watched)
    on = [f'request_gpus = 1\nrequire_gpus = DeviceUuid == "{gpu[4:]}"' for gpu in gpus]
    earlier = policies.running(watched, on[0])
    play("site", "watched", startd_gpu_idle_limit=50)
    wait_for(
        lambda: watched.run('test "$(date +%s)" -gt "$(condor_config_val GPUFLEET_IDLE_SINCE)"', check=False).rc == 0,
        "its date",
    )
    later = [policies.submit(watched, one) for one in on[1:3]]
    for job in later:
        job.wait("running")
    yield dict(zip(("earlier", "busy", "idle"), (earlier, *later)))
    lab.remove_all_jobs("watched")


@pytest.fixture(scope="module")
def status(lab, tmp_path_factory):
    def run():
        folder = tmp_path_factory.mktemp("status")
        variables = {"gpufleet_report_dir": str(folder), "gpufleet_idle_after": 30, "gpufleet_expected_gpus": 2}
        done = lab.playbook("status", hosts=FLEET, extra_vars=variables, verbosity=3)
        assert done.rc == 0, done.output
        assert (done.remote_calls("cm") > 0, done.remote_calls("watched"), done.remote_calls("spare")) == (True, 0, 0)
        return done.output, json.loads((folder / "status.json").read_text())

    return run


@pytest.fixture(scope="module")
def morning(lab, watched, running, play, tmp_path_factory):
    """Returns the GPU that is out."""
    gpu, reason = jobs.hardware_gpus(watched)[3], tmp_path_factory.mktemp("reason") / "hosts.yml"
    reason.write_text(f"all: {{hosts: {{spare: {{gpufleet_reason: !unsafe {json.dumps(REASON)}}}}}}}")
    assert lab.playbook("cordon", hosts="spare", inventory=reason).rc == 0
    play("gpu_offline", "watched", gpufleet_gpu=gpu, gpufleet_reason="for the vendor")
    play("site", "watched", startd_gpu_idle_limit=50, maintenance_restart=True)
    wait_for(lambda: all(slot.get("GPUFleetRollout") for slot in lab.slots("watched")), "the rollout's figures")
    return gpu


def test_a_job_that_leaves_its_gpu_idle_is_held_and_no_other(running, morning):
    assert (
        "unused for 50 seconds. Check that it finds and uses them"
        in running["idle"].wait("held", timeout=180)["HoldReason"]
    )
    for job in (running["earlier"], running["busy"]):
        assert (job.ad()["JobStatus"], job.read("events").count("Job executing")) == (2, 1)


def test_status_shows_the_cordon_the_gpu_the_rollout_and_the_idle_job(lab, running, morning, status):
    wait_for(
        lambda: [slot["GPUs"] for slot in lab.slots("watched") if "NumDynamicSlots" in slot] == [1],
        "the held job's GPU",
    )
    output, whole = status()
    nodes = {node["name"]: node for node in whole["nodes"]}
    assert whole["models"] == {
        "NVIDIA A100-SXM4-40GB": {"in_use": 2, "free": 1, "out": 1, "missing": 0},
        "Tesla T4": {"in_use": 0, "free": 2, "out": 0, "missing": 0},
    }
    assert (nodes["spare"]["closed"]["by"], nodes["spare"]["closed"]["reason"]) == ("administrator", REASON)
    assert {job["job_id"] for job in nodes["watched"]["closed"]["jobs"]} == {running["earlier"].id, running["busy"].id}
    assert [job["job_id"] for job in nodes["watched"]["idle_jobs"]] == [running["earlier"].id]
    for words in (f"watched {morning}: for the vendor", "ago: 1 waiting.", "{{ 6 * 7 }}", "Drivers: 550.163.01 on 2."):
        assert words in output


def test_prometheus_shows_them_too(server, running, morning):
    closed = wait_for(
        lambda: (found := server.query("gpufleet_node_closed_since_timestamp_seconds"))[1:] and found, "both"
    )
    assert {(one["instance"], one["by"]) for one in closed} == {("spare", "administrator"), ("watched", "maintenance")}
    assert REASON in [one["reason"] for one in closed]
    assert [one["UUID"] for one in server.query("gpufleet_gpu_out == 1")] == [morning]
    assert {one["job_id"] for one in server.query("gpufleet_gpu_job_idle_seconds > 30")} >= {running["earlier"].id}
    assert server.query('ALERTS{alertstate="firing"} or node_textfile_scrape_error > 0') == []


def test_promtool_accepts_the_file_and_the_rules(watched, morning):
    watched.write("/etc/prometheus/alerts.yml", Path(__file__).with_name("alerts.yml").read_text())
    watched.run(f"promtool check metrics <{METRICS}")
    assert (
        "SUCCESS"
        in watched.run(
            f"promtool check rules {prometheus.RULES} && promtool test rules /etc/prometheus/alerts.yml"
        ).stdout
    )


def test_every_query_of_the_dashboard_finds_something(server, morning):
    panels = json.loads((prometheus.SHIPPED / "gpufleet-dashboard.json").read_text())["panels"]
    queries = [target["expr"].replace("$instance", ".+") for panel in panels for target in panel["targets"]]
    assert len(queries) > 10
    assert [query for query in queries if not server.query(query)] == []


def test_an_analysis_names_the_clause_that_refuses(lab, spare, morning):
    job = policies.submit(spare, "request_gpus = 1")
    analysis = lab.cm.run(f"condor_q -better-analyze -reverse -machine spare {job.id}").stdout
    job.remove()
    conditions = analysis.partition("reduces to these conditions")[2]
    assert re.findall(r"(?:never| 0) +MY\.(\w+)", conditions) == ["GPUFleetStartOpen"], analysis


def test_the_inventory_plugin_groups_the_nodes_and_templates_nothing(morning, tmp_path):
    source = {
        "plugin": "gpufleet.htcondor.pool",
        "remote_shell": ["ssh", "-F", str(paths.SSH_CONFIG), "ansible@cm"],
        "constraint": f'stringListMember(Machine, "{FLEET}")',
    }
    (tmp_path / "pool.yml").write_text(json.dumps(source))
    command = [
        Path(sys.executable).with_name("ansible"),
        "-i",
        tmp_path / "pool.yml",
        "pool_closed:&pool_model_tesla_t4",
    ]
    command += ["-m", "debug", "-a", "msg={{ [pool_closed_reason, groups.pool_gpu_out] }}", "--tree", tmp_path / "said"]
    subprocess.run(command, env=playbook.environment(), stdin=subprocess.DEVNULL, capture_output=True, check=True)
    assert json.loads((tmp_path / "said/spare").read_text())["msg"] == [REASON, ["watched"]]


def test_a_card_fails_and_the_alert_fires(server, spare, morning):
    lost = jobs.hardware_gpus(spare)[1]
    spare.set_hardware({"gpus": [{"model": "t4"}, {"model": "t4", "fault": "off_bus"}]})
    [alert] = wait_for(lambda: server.query('ALERTS{alertstate="firing"}'), "an alert")
    assert (alert["alertname"], alert["instance"], alert["UUID"]) == ("GPUFleetGPULost", "spare", lost)


def test_a_stopped_node_shows_in_both(lab, server, spare, morning, status):
    spare.run("systemctl stop condor")
    wait_for(lambda: not lab.slots("spare"), "the collector to drop it")
    output, whole = status()
    assert "Not in the collector, so down or cut off: spare." in output
    assert whole["totals"]["gpus"]["missing"] == 2
    assert wait_for(lambda: server.query("gpufleet_startd_up == 0"), "the metric")[0]["instance"] == "spare"


def test_status_blames_a_pool_host_that_it_cannot_reach_and_no_gpu_node(lab):
    unreachable = {"spare": {"ansible_user": "no-such-user"}}
    done = lab.playbook("status", hosts="watched", extra_vars={"gpufleet_pool_host": "spare"}, host_vars=unreachable)
    assert "[pool_host_unusable] The collector was not asked, since spare cannot be reached" in done.output
    assert (done.rc, done.recap["watched"].unreachable) == (2, 0)


def test_a_finished_rollout_takes_its_figures_down(lab, morning, play, status):
    lab.remove_all_jobs("watched")
    play("site", "watched", startd_gpu_idle_limit=50, gpufleet_wait=120)
    wait_for(lambda: {bool(slot.get("GPUFleetRollout")) for slot in lab.slots("watched")} == {False}, "them to go")
    assert status()[1]["rollout"] is None


def test_a_metrics_folder_that_does_not_exist_is_refused_and_the_old_file_stays(lab, watched, morning):
    variables = {"startd_gpu_idle_limit": 50, "startd_gpu_metrics_dir": "/var/lib/node_exporter"}
    done = lab.playbook("site", hosts="watched", extra_vars=variables)
    assert "/var/lib/node_exporter, which is no folder on this node" in done.output
    assert (done.rc, done.recap["watched"].changed, watched.exists(METRICS)) == (2, 0, True)


def test_removal_takes_the_metrics_away(watched, morning, play):
    assert watched.exists(METRICS)
    play("remove", "watched", maintenance_return_to_service=True, gpufleet_wait=120)
    assert not watched.exists(METRICS)

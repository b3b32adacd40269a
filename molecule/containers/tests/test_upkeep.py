"""Changes to nodes that already run containers. Each playbook run has a case for each node."""

import json

import pytest

from lab import containers, jobs, wait_for

DAEMON_JSON = "/etc/docker/daemon.json"
CDI_SPEC = "/run/cdi/gpufleet.json"
DOCKER = containers.UNIVERSES["docker"]


@pytest.fixture
def gpu1(lab):
    containers.load_docker_image(lab.node("gpu1"))
    yield lab.node("gpu1")
    lab.remove_all_jobs("gpu1")


@pytest.fixture
def fresh(lab):
    return lab.node("fresh")


def site(lab, wait=0, **variables_by_node):
    hosts = ",".join(variables_by_node)
    return lab.playbook("site", hosts=hosts, host_vars=variables_by_node, extra_vars={"gpufleet_wait": wait})


def docker_pid(node):
    return int(node.run("systemctl show --property=MainPID --value docker").stdout)


def rename_libcuda(node, version):
    """As a driver package does: the file is named after its version, and libcuda.so.1 links to it."""
    node.run(
        f"cd /usr/lib/*-linux-gnu && mv $(realpath libcuda.so.1) libcuda.so.{version} && "
        f"ln -sf libcuda.so.{version} libcuda.so.1 && ldconfig"
    )


def test_converging_kept_the_sites_settings_and_disturbed_docker_once(gpu1):
    settings = json.loads(gpu1.read(DAEMON_JSON))
    assert (settings["features"], settings["storage-driver"], settings["iptables"]) == ({"cdi": True}, "vfs", False)
    log = gpu1.run("journalctl --boot --output=cat _PID=1").stdout
    assert log.count("Reload requested") == 1
    assert log.count("Started docker.service") == 2  # at boot, and once for CDI


def test_a_converged_node_with_every_role_costs_few_calls_and_contacts_no_repository(lab, fresh):
    requests = lab.mirror_requests(fresh)
    run = lab.playbook("site", hosts="fresh", verbosity=3)
    assert (run.rc, run.recap["fresh"].changed) == (0, 0), run.output
    assert 0 < run.remote_calls("fresh") <= 10
    assert lab.mirror_requests(fresh) == requests


def test_nothing_installed_is_writable_by_a_job_or_the_condor_user(gpu1):
    places = "/usr/libexec/gpufleet /usr/local/lib/gpufleet /etc/condor/gpufleet /run/cdi /etc/docker"
    places += " /etc/systemd/system/condor.service.d"
    assert gpu1.run(f"find {places} ! -type l '(' ! -user root -o -perm /022 ')'").stdout == ""


def test_a_docker_restart_waits_for_jobs_and_a_stale_spec_does_not(lab, gpu1, fresh):
    gpu1.run("rm -f /etc/lab/go")
    script = "#!/bin/sh\nuntil [ -e /site/go ]; do sleep 0.3; done\n"
    running = lab.submit(f"{jobs.on(gpu1)}{DOCKER}request_gpus = 1", script=script)
    wait_for(lambda: gpu1.run("docker ps --quiet").stdout, "the job's container")
    rename_libcuda(gpu1, "535.261.03")
    gpu1.run("/usr/local/lib/gpufleet/programs/gpufleet-cdi")
    rename_libcuda(gpu1, "550.163.01")
    refused = jobs.submit_gpu_report(gpu1, 1, DOCKER)
    assert "libcuda.so.535.261.03, which is gone" in refused.wait("held")["HoldReason"]

    valid = fresh.read(DAEMON_JSON)
    fresh.write(DAEMON_JSON, '{"iptables": false,}')
    before = {node: (docker_pid(node), node.read(DAEMON_JSON)) for node in (gpu1, fresh)}
    labelled = {"container_runtime_docker_settings": {"labels": ["rack=7"]}}
    run = site(lab, gpu1=labelled, fresh={})
    after = {node: (docker_pid(node), node.read(DAEMON_JSON)) for node in (gpu1, fresh)}
    fresh.write(DAEMON_JSON, valid)

    assert after == before
    assert (run.recap["gpu1"].failed, run.recap["fresh"].failed, run.recap["fresh"].changed) == (0, 1, 0), run.output
    for words in ("[daemon_json_invalid]", "[cdi_stale]", "restart Docker", f"Waiting for job {running.id}"):
        assert words in run.output
    assert "libcuda.so.550.163.01" in gpu1.read(CDI_SPEC)

    gpu1.run("touch /etc/lab/go")
    assert running.wait()["NumJobStarts"] == 1
    # Docker's validator passes this, but Docker does not start with it.
    run = site(lab, 60, gpu1=labelled, fresh={"container_runtime_docker_settings": {"storage-driver": "no-such"}})
    assert (run.recap["gpu1"].failed, run.recap["fresh"].failed) == (0, 1), run.output
    assert "rack=7" in gpu1.run("docker info").stdout
    assert "[docker_failed]" in run.output
    assert "takes jobs again" in run.output
    assert fresh.read(DAEMON_JSON) == valid
    assert "vfs" in fresh.run("docker info").stdout

    lab.cm.run(f"condor_release {refused.id}")
    assert len(json.loads(refused.output())["cuda"]) == 1


@pytest.mark.extended
def test_a_foreign_key_is_refused_and_a_site_wrapper_is_chained(lab, gpu1, fresh):
    fresh.run("dpkg --purge apptainer")
    gpu1.write("/opt/site/wrapper", '#!/bin/sh\nWRAPPED="after $SITE_NOTE" exec "$@"\n', mode=0o755)
    gpu1.write("/opt/site/docker", '#!/bin/sh\necho "$1" >>/tmp/site-docker\nexec docker "$@"\n', mode=0o755)
    gpu1.run("install -m 666 /dev/null /tmp/site-docker")
    gpu1.write(
        "/etc/condor/config.d/50-site.conf",
        "USER_JOB_WRAPPER = /opt/site/wrapper\nDOCKER = /opt/site/docker\n"
        "DOCKER_EXTRA_ARGUMENTS = \"--gpus all -e 'SITE=two words'\"\n",
    )
    started = jobs.startd_started(gpu1)
    run = site(lab, gpu1={}, fresh={"container_runtime_apptainer_key_fingerprint": "0" * 40})
    assert (run.recap["gpu1"].failed, run.recap["fresh"].failed) == (0, 1), run.output
    assert "[install_failed] apptainer" in run.output
    assert not fresh.exists("/usr/bin/apptainer")
    assert not fresh.exists("/etc/apt/sources.list.d/gpufleet-apptainer.sources")

    assert jobs.startd_started(gpu1) == pytest.approx(started, abs=1)
    submitted = [jobs.submit_gpu_report(gpu1, 1, description) for description in ("", DOCKER)]
    on_host, in_docker = (json.loads(job.output()) for job in submitted)
    assert on_host["environment"]["WRAPPED"].startswith("after it's")
    assert (in_docker["environment"]["SITE"], len(in_docker["devices"])) == ("two words", 1)
    assert "create" in gpu1.read("/tmp/site-docker")


@pytest.mark.extended
def test_a_package_file_mends_the_node_and_it_reopens(lab, fresh):
    package = containers.apptainer_package()
    variables = {f"container_runtime_apptainer_package_{key}": value for key, value in package.items()}
    run = site(lab, 60, fresh=variables)
    assert run.rc == 0, run.output
    ad = jobs.machine_ad(fresh)
    assert (ad["HasSingularity"], ad["HasDocker"], ad.get("GPUFleetCordoned")) == (True, True, None)


@pytest.mark.extended
def test_the_spec_follows_new_mig_slices_over_a_reboot(fresh):
    containers.load_docker_image(fresh)
    fresh.set_hardware({"gpus": [{"model": "a100", "mig": {"instances": ["7g.40gb"]}}]})
    fresh.reboot()
    report = containers.gpu_report(fresh, "docker")
    (device,) = json.loads(fresh.read(CDI_SPEC))["devices"]
    assert report["environment"]["CUDA_VISIBLE_DEVICES"] == device["name"]
    assert report["cuda"] == [device["name"].replace("MIG-", "GPU-")]

"""Docker starts on new settings, and only the self-test finds that its containers get no GPU."""

from lab import containers, jobs

NODE = "docker"
DAEMON_JSON = "/etc/docker/daemon.json"
RUNTIME = "/opt/site/runc"
# It runs in the container's bundle. HTCondor's own test of Docker asks for no GPU, and passes.
WITHOUT_GPUS = """#!/bin/sh
case " $* " in *" create "*) grep -qs /dev/nvidia0 config.json && exit 1 ;; esac
exec runc "$@"
"""
VARIABLES = {
    "gpufleet_roles": ["container_runtime", "job_wrappers", "startd_gpu"],
    "gpufleet_install_packages": False,
    "container_runtime_engines": ["docker"],
    "container_runtime_docker_trust_local_images": True,
}


def test_a_failed_self_test_puts_dockers_settings_back(lab):
    node = lab.node(NODE)
    run = lab.playbook("site", hosts=NODE, extra_vars=VARIABLES)
    assert run.rc == 0, run.output
    before = node.read(DAEMON_JSON)

    node.write(RUNTIME, WITHOUT_GPUS, mode=0o755)
    settings = {"runtimes": {"site": {"path": RUNTIME}}, "default-runtime": "site"}
    run = lab.playbook("site", hosts=NODE, extra_vars={**VARIABLES, "container_runtime_docker_settings": settings})
    assert run.recap[NODE].failed == 1, run.output
    assert "[selftest_" in run.output, run.output

    assert node.read(DAEMON_JSON) == before
    assert node.run("docker info --format '{{.DefaultRuntime}}'").stdout.strip() == "runc"
    assert "GPUFleetCordoned" not in jobs.machine_ad(node)
    assert len(containers.gpu_report(node, "docker")["cuda"]) == 1

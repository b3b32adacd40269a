"""A hand-built node that names its GPUs by index and shares them is adopted."""

import json

import pytest

from lab import jobs, policies, wait_for

NODE = "adopted"
IDS = "GPU ids change from indexes such as CUDA0 to whole UUIDs"
ONE_GPU = "A job that asks for more than one GPU does not start here"


@pytest.fixture(scope="module")
def node(lab):
    node = lab.node(NODE)
    node.write("/etc/condor/config.d/50-gpus.conf", "use feature : GPUs(-by-index -repeat 2)\n")
    node.run("cd /usr/lib/*-linux-gnu; ln -sf libcuda.so.1 libcuda.so; ldconfig; systemctl restart condor")
    wait_for(lambda: "CUDA1" in jobs.machine_ad(node).get("AssignedGPUs", ""), "the site's GPUs")
    yield node
    lab.remove_all_jobs(NODE)


@pytest.fixture(scope="module")
def shares(node):
    """23.9.6 drops repeated ids."""
    return jobs.machine_ad(node)["TotalGPUs"] == 4


def test_the_audit_says_what_jobs_will_notice(lab, shares, tmp_path):
    run = lab.playbook("audit", hosts=NODE, extra_vars={"gpufleet_report_dir": str(tmp_path)})
    assert f"jobs will notice: {IDS}" in run.output, run.output
    noticed = json.loads((tmp_path / "audit.json").read_text())["nodes"][0]["adoption"]["jobs_will_notice"]
    assert (ONE_GPU in " ".join(noticed)) == shares


def test_a_duration_that_yaml_misreads_is_refused(lab, tmp_path):
    inventory = tmp_path / "hosts.yml"
    inventory.write_text(f"all:\n  hosts:\n    {NODE}:\n      gpufleet_evict_after: 48:00\n")
    run = lab.playbook("site", hosts=NODE, inventory=inventory, check=True)
    assert "gpufleet_evict_after is 48:00, which YAML reads as 48 minutes" in " ".join(run.output.split()), run.output


def test_the_plan_says_so_too_and_no_job_gets_one_card_twice(lab, node, shares):
    run = lab.playbook("site", hosts=NODE, extra_vars={"gpufleet_wait": "5m"})
    said = " ".join(run.output.split())
    assert (run.rc, IDS in said, ONE_GPU in said) == (0, True, shares), run.output
    assert "gpufleet_wait is 5 minutes." in said

    # This job goes first, or it could inherit the other's claim with both GPUs.
    assert set(jobs.gpu_report(node)["cuda"]) < set(jobs.hardware_gpus(node))
    two = jobs.submit_gpu_report(node, 2)
    if shares:
        assert policies.was_turned_away(two)
    else:
        assert len(set(json.loads(two.output())["cuda"])) == 2

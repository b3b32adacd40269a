"""What site has made of bare machines."""

import re

import pytest

from lab import jobs, permissions, wait_for

ATTRIBUTES = {
    "Quoted": 'say "hi" and \\"bye\\"',
    "Macros": "$(FULL_HOSTNAME) $ENV(HOME) $$(Cpus) $RANDOM_INTEGER(1,9) $$$ $",
    "Backslashes": "C:\\new\\table\\",
    "Accents": "Zürich, 東京 🚀",
    "Layout": "  # not a comment\t@end  ",
    "LooksNumeric": "007",
    "LooksBoolean": "true",
    "Empty": "",
    "Count": 7,
    "Fraction": 0.1,
    "Flag": False,
    "Owners": ["a b", 'c"d', 3],
}


@pytest.mark.parametrize("name", ["gpu1", "gpu2"])
def test_the_pool_advertises_exactly_what_the_hardware_has(lab, name):
    node = lab.node(name)
    listing = node.run("nvidia-smi -L").stdout
    # Of the GPU in MIG mode, the third on gpu2, only the slices count.
    usable = jobs.hardware_gpus(node)[:2] + re.findall(r"UUID: (MIG-[\w-]+)", listing)
    assert len(usable) == {"gpu1": 2, "gpu2": 4}[name]
    assert jobs.pool_gpus(node) == set(usable)
    assert jobs.machine_ad(node)["GPUFleetDiscovery"] == "ok"


def test_a_gpu_job_loads_libcuda_and_gets_its_own_gpu_only(lab):
    node = lab.node("gpu1")
    report = jobs.gpu_report(node)
    assert report["cuda"] == [report["environment"]["CUDA_VISIBLE_DEVICES"]]
    assert report["cuda"][0] in jobs.hardware_gpus(node)
    assert len(report["devices"]) == 1


def test_a_node_that_joined_by_password_matches_on_gpu_properties(lab):
    node = lab.node("gpu2")
    report = jobs.gpu_report(node, description="require_gpus = Capability == 7.5")
    assert report["cuda"] == [jobs.hardware_gpus(node)[1]]


def test_check_mode_on_converged_nodes_finds_nothing_and_contacts_no_repository(lab):
    requests = lab.mirror_requests()
    run = lab.playbook("site", check=True, diff=True, limit="gpu1,gpu2,cpu1")
    assert run.rc == 0
    assert [recap.changed for recap in run.recap.values()] == [0, 0, 0]
    assert "gpu1, gpu2: Cost: none. Jobs to wait for: 0. Nothing to change." in run.output
    assert "Passed over: this host has no NVIDIA GPU." in run.output
    assert lab.mirror_requests() == requests
    assert not lab.node("cpu1").exists("/usr/sbin/condor_master")


def test_attributes_reach_the_collector_exactly_as_given(lab):
    node = lab.node("gpu1")
    run = lab.playbook("site", limit="gpu1", extra_vars={"startd_gpu_attributes": ATTRIBUTES})
    assert run.rc == 0, run.output
    ad = wait_for(lambda: next((slot for slot in lab.slots("gpu1") if "Quoted" in slot), None), "the new ad")
    assert {name: ad[name] for name in ATTRIBUTES} == ATTRIBUTES

    assert lab.playbook("site", limit="gpu1").rc == 0
    assert not ATTRIBUTES.keys() & jobs.machine_ad(node).keys()


def test_a_refused_credential_leaves_the_working_one_in_place(lab):
    before = [lab.node(name).run("sha256sum /etc/condor/tokens.d/*").stdout for name in ("gpu1", "gpu2")]
    forged = lab.token.strip()[:-8] + "AAAAAAAA"
    secrets = {"lab_pool_token": forged, "lab_pool_password": "guess-0"}
    run = lab.playbook("site", limit="gpu1,gpu2", extra_vars=secrets, diff=True, verbosity=4)
    assert not any(secret in run.output for secret in (forged.rpartition(".")[2], "guess-0"))
    assert [recap.failed for recap in run.recap.values()] == [1, 1]
    assert "[credential_refused]" in run.output
    assert "htcondor_token" in run.output
    assert "htcondor_pool_password" in run.output
    assert [lab.node(name).run("sha256sum /etc/condor/tokens.d/*").stdout for name in ("gpu1", "gpu2")] == before


def test_a_run_without_the_secrets_keeps_security_as_it_is(lab):
    run = lab.playbook("site", limit="gpu1,gpu2", extra_vars={"lab_pool_token": "", "lab_pool_password": ""})
    assert run.rc == 0, run.output
    assert [recap.changed for recap in run.recap.values()] == [0, 0]


def test_only_root_can_write_what_was_installed_or_read_the_secrets(lab):
    ours = "/etc/condor/gpufleet /etc/condor/config.d/zz-* /usr/local/lib/gpufleet /var/lib/gpufleet"
    ours += " /usr/libexec/gpufleet"
    node = lab.node("gpu2")
    assert node.run(f"find {ours} ! -type l \\( ! -user root -o -perm /022 \\)").stdout == ""
    # gpu1 has a package source of ours.
    for each in (lab.node("gpu1"), node):
        assert permissions.within_reach(each, each.run(f"find {ours} /etc/apt").stdout.splitlines()) == set()
    modes = node.run("stat -c '%U %a' /etc/condor/gpufleet/cm.password /etc/condor/tokens.d/*").stdout
    assert modes.splitlines() == ["root 600"] * 2


def test_facts_names_each_gpu(lab):
    run = lab.playbook("facts", limit="gpu1,cpu1")
    assert run.rc == 0
    assert all(uuid in run.output for uuid in jobs.hardware_gpus(lab.node("gpu1")))
    assert "This host has no GPU." in run.output


def test_the_pool_password_leaves_a_node_that_changes_to_a_token(lab):
    run = lab.playbook("site", limit="gpu2", extra_vars={"lab_pool_password": "", "htcondor_token": lab.token})
    assert "change the pool or its security" in run.output
    assert "Done. The startd advertises 4 GPUs." in run.output
    assert not lab.node("gpu2").exists("/etc/condor/gpufleet/cm.password")

"""What sites have written is overridden where it is wrong, and never edited."""

import pytest

from lab import jobs

CONFIG_D = "/etc/condor/config.d"
LOCAL = "/etc/condor/condor_config.local"
SITE_FILES = (
    f"sha256sum {LOCAL} $(ls -d {CONFIG_D}/* | grep -v gpufleet) /etc/condor/condor_config /etc/condor/tokens.d/*"
)
HIDE_LIBRARIES = """
mkdir -p /opt/nvidia/lib
mv /usr/lib/*-linux-gnu/lib{cuda,nvidia-ml}.so* /opt/nvidia/lib
ldconfig
echo 'export LD_LIBRARY_PATH=/opt/nvidia/lib' > /etc/profile.d/nvidia.sh
"""


@pytest.fixture(scope="module")
def adoption(nodes, site):
    old1, old2, old3 = nodes
    gpus = {node.name: jobs.hardware_gpus(node) for node in nodes}
    old1.write(
        f"{CONFIG_D}/gpu.conf",
        "# GPUs\nMACHINE_RESOURCE_GPUs = $(LIBEXEC)/condor_gpu_discovery -properties\n"
        "ENVIRONMENT_FOR_AssignedGPUs = CUDA_VISIBLE_DEVICES\n",
    )
    old1.write(LOCAL, "")
    old2.write(
        f"{CONFIG_D}/gpu.conf.bak", "machine_resource_gpus = \\\r\n  CUDA0\r\nMACHINE_RESOURCE_NAMES = Tapes\r\n"
    )
    old2.write(
        LOCAL,
        f"STARTD.MACHINE_RESOURCE_INVENTORY_GPUs = /bin/true\nOFFLINE_MACHINE_RESOURCE_GPUs = {gpus['old2'][1][:12]}\n",
    )
    old3.write(LOCAL, "ALLOW_ADMINISTRATOR = condor@cm/cm\n")
    old3.run(HIDE_LIBRARIES)
    for node in nodes:
        node.run("systemctl restart condor")
    files = [node.run(SITE_FILES).stdout for node in nodes]
    run = site(*nodes)
    assert [node.run(SITE_FILES).stdout for node in nodes] == files
    return run.output, gpus


def test_a_command_given_as_the_gpu_list_is_reported_and_overridden(nodes, adoption):
    output, gpus = adoption
    assert f"[command_as_gpu_list] {CONFIG_D}/gpu.conf, line 2" in output
    assert jobs.pool_gpus(nodes[0]) == set(gpus["old1"])


def test_a_job_sees_its_whole_id(nodes, adoption):
    output, gpus = adoption
    assert f"[gpu_ids_truncated] {CONFIG_D}/gpu.conf, line 3" in output
    assert jobs.gpu_report(nodes[0])["environment"]["CUDA_VISIBLE_DEVICES"] in gpus["old1"]


def test_backup_and_local_files_are_reported_and_lose(nodes, adoption):
    output, gpus = adoption
    assert f"[fixed_gpu_list] {CONFIG_D}/gpu.conf.bak, line" in output
    assert f"[gpus_not_a_resource] {CONFIG_D}/gpu.conf.bak, line 3" in output
    assert f"[inventory_replaced] {LOCAL}, line 1" in output
    # The other GPU is offline under its short id.
    assert jobs.pool_gpus(nodes[1]) == {gpus["old2"][0]}


def test_libraries_that_a_service_cannot_find_are_named_and_mended(nodes, adoption):
    output, gpus = adoption
    assert "[libcuda_link_missing]" in output
    assert "[libraries_login_only] The driver's libraries in /opt/nvidia/lib" in output
    assert set(jobs.gpu_report(nodes[2], gpus=2)["cuda"]) == set(gpus["old3"])


def test_a_second_run_changes_nothing_and_no_repository_was_needed(nodes, site, adoption):
    assert [recap.changed for recap in site(*nodes).recap.values()] == [0, 0, 0]
    assert not nodes[0].exists("/usr/local/lib/gpufleet/python")


def test_what_cannot_be_overridden_fails_with_file_and_line(nodes, site, adoption):
    old1, old2, old3 = nodes
    old1.write(f"{CONFIG_D}/zzz-last", f"\nLOCAL_CONFIG_FILE = {LOCAL}\n")
    old2.write(f"{CONFIG_D}/zzz-last", "LOCAL_CONFIG_FILE = $(LOCAL_CONFIG_FILE) /etc/condor/later\n")
    old2.write("/etc/condor/later", "\n\nSTARTD.MACHINE_RESOURCE_GPUs = 1\n")
    old3.write(f"{CONFIG_D}/zzz-last", "STARTER.ENVIRONMENT_FOR_AssignedGPUs = CUDA_VISIBLE_DEVICES\n")
    run = site(*nodes, failures=3)
    assert f"[config_not_loaded] {CONFIG_D}/zzz-last, line 2" in run.output
    assert "[config_overridden] /etc/condor/later, line 3" in run.output
    assert f"[gpu_ids_truncated] {CONFIG_D}/zzz-last, line 1" in run.output
    assert [recap.changed for recap in run.recap.values()] == [0, 0, 0]
    for node in nodes:
        node.run(f"rm {CONFIG_D}/zzz-last")


def test_a_gpu_that_the_site_brings_back_is_served_again(nodes, site, adoption):
    nodes[1].write(LOCAL, "")
    site(nodes[1])
    assert jobs.pool_gpus(nodes[1]) == set(adoption[1]["old2"])


def test_gpus_turned_off_are_not_advertised(nodes, site, adoption):
    site(nodes[2], startd_gpu_enabled="false")
    ad = jobs.machine_ad(nodes[2])
    assert (ad["TotalGPUs"], ad["GPUFleetDiscovery"]) == (0, "disabled")
    assert jobs.pool_gpus(nodes[2]) == set()

"""The real needrestart and unattended-upgrades run beside a job."""

import pytest

from lab.condor_versions import installed, publish
from lab.host import wait_for
from lab.jobs import HeldJob

NODE = "patched"
VARIABLES = {"gpufleet_roles": ["htcondor"], "container_runtime_engines": ["docker"]}
SERVICES = "systemctl show --property=InvocationID condor docker containerd; pgrep -x condor_startd"
INSTALL = """
set -e
apt-get -qq update
DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
    apt-get -qq install --no-install-recommends needrestart unattended-upgrades
echo '#clear Unattended-Upgrade::Origins-Pattern;' > /etc/apt/apt.conf.d/60site
echo 'Unattended-Upgrade::Origins-Pattern { "origin=*"; };' >> /etc/apt/apt.conf.d/60site
systemd-run --unit=bystander sleep infinity
"""


@pytest.fixture(scope="module")
def node(lab):
    node = lab.node(NODE)
    node.run(INSTALL)
    run = lab.playbook("site", hosts=NODE, extra_vars=VARIABLES)
    assert run.rc == 0, run.output
    yield node
    lab.remove_all_jobs(NODE)


@pytest.fixture
def beside_a_job(node):
    job, services = HeldJob.start(node, "updates", ""), node.run(SERVICES).stdout
    yield
    assert node.run(SERVICES, check=False).stdout == services
    job.finish()


@pytest.mark.usefixtures("beside_a_job")
def test_needrestart_after_an_update_of_libc_restarts_only_other_services(node):
    bystander = "systemctl show --property=InvocationID bystander"
    before = node.run(bystander).stdout
    node.run("NEEDRESTART_SUSPEND=1 apt-get -qq install --reinstall libc6")
    said = node.run("needrestart -l -r a 2>&1").stdout
    assert node.run(bystander).stdout != before, said
    assert "condor.service" in said.partition("deferred")[2]


@pytest.mark.usefixtures("beside_a_job")
def test_unattended_upgrades_leaves_htcondor_and_docker_alone(node):
    before, later = installed(node), publish(node, 1)
    node.run("apt-get -qq update && unattended-upgrade")
    assert later in node.run("apt list --upgradable").stdout
    assert installed(node) == before
    assert {"docker.io", "containerd"} <= set(node.run("apt-mark showhold").stdout.split())


@pytest.mark.usefixtures("beside_a_job")
def test_the_master_does_not_restart_itself_on_a_new_binary(node):
    # It looks every five minutes, and at a reconfig.
    node.run("touch /usr/sbin/condor_master && systemctl reload condor")
    noticed = wait_for(
        lambda: node.run("grep 'was modified' /var/log/condor/MasterLog", check=False).stdout, "the master"
    )
    assert "restart mode is NEVER" in noticed


@pytest.mark.extended
def test_a_site_can_turn_the_guard_off(lab, node):
    run = lab.playbook("site", hosts=NODE, extra_vars={**VARIABLES, "htcondor_guard_updates": False})
    assert run.rc == 0, run.output
    assert node.run("apt-mark showhold; find /etc/needrestart /etc/condor -name '*gpufleet-*'").stdout == ""

"""A schedd can claim a node whose firewall is on."""

import json

import pytest

from lab import jobs

NODE = "walled"
INSTALL = "apt-get -qq update && DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends"

# Not the default zone, and with a rule that a reload would drop.
FIREWALLD = f"""
set -e
{INSTALL} firewalld
systemctl start firewalld
interface=$(ip -oneline address show to "$(condor_config_val IP_ADDRESS)" | cut -d ' ' -f 2)
for scope in '' --permanent; do
    firewall-cmd $scope --zone=work --change-interface=$interface
    firewall-cmd $scope --zone=work --add-port=9100/tcp
done
firewall-cmd --zone=work --add-port=8080/tcp
"""
UFW = f"set -e; {INSTALL} ufw; ufw logging off; ufw allow 22/tcp; ufw allow 9618/udp; ufw --force enable"


@pytest.fixture(scope="module")
def node(lab):
    lab.node(NODE).run(FIREWALLD)
    yield lab.node(NODE)
    lab.remove_all_jobs(NODE)
    # The rules are in the network namespace, which outlives a reset of the node.
    lab.node(NODE).run("systemctl stop firewalld; ufw disable", check=False)


def play(lab, name, **variables):
    run = lab.playbook(name, hosts=NODE, extra_vars=variables)
    assert run.rc == 0, run.output
    return run


def ports(node):
    return [node.run(f"firewall-cmd {scope} --zone=work --list-ports").stdout.split() for scope in ("", "--permanent")]


@pytest.mark.usefixtures("node")
def test_a_port_that_firewalld_closes_is_a_finding_of_the_audit(lab, tmp_path):
    lab.playbook("audit", hosts=NODE, extra_vars={"gpufleet_report_dir": str(tmp_path)})
    (entry,) = json.loads((tmp_path / "audit.json").read_text())["nodes"]
    (finding,) = (found for found in entry["findings"] if found["code"] == "firewall_closed")
    assert (entry["state"], "9618/tcp in firewalld (work)" in finding["message"]) == ("fault", True)


@pytest.mark.extended
def test_site_leaves_the_firewall_of_a_node_that_it_does_not_join_and_says_what_is_owed(lab, node):
    before, run = ports(node), play(lab, "site")
    assert "[firewall_closed]" in run.output
    assert "Still owed" in run.output
    assert ports(node) == before


def test_joining_opens_the_port_in_the_nodes_zone_without_a_reload(lab, node):
    run = play(lab, "site", htcondor_central_manager="cm")
    assert "Done. The startd advertises 1 GPU." in run.output
    assert ports(node) == [["8080/tcp", "9100/tcp", "9618/tcp"], ["9100/tcp", "9618/tcp"]]
    assert jobs.gpu_report(node)["cuda"] == jobs.hardware_gpus(node)


def test_remove_closes_that_port_alone_and_takes_the_update_guard_away(lab, node):
    node.run("apt-mark hold firewalld")
    play(lab, "remove")
    assert ports(node) == [["8080/tcp", "9100/tcp"], ["9100/tcp"]]
    assert node.run("apt-mark showhold; find /etc -name '*gpufleet*' -o -name needrestart").stdout == "firewalld\n"


@pytest.mark.extended
def test_the_same_with_ufw_and_another_port(lab, node):
    node.run("systemctl disable --now firewalld")
    node.write("/etc/condor/config.d/20-port.conf", "SHARED_PORT_PORT = 9700\n")
    node.run(f"{UFW}; systemctl restart condor")
    before = node.run("ufw status").stdout
    assert "Done." in play(lab, "site", htcondor_central_manager="cm").output
    assert jobs.gpu_report(node)["cuda"] == jobs.hardware_gpus(node)
    assert play(lab, "site", htcondor_central_manager="cm").recap[NODE].changed == 0
    play(lab, "remove")
    assert node.run("ufw status").stdout == before

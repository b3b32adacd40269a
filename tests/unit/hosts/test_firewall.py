"""Which port HTCondor needs, and what the rules make of it, as ufw 0.36 and firewalld 2.5 print them."""

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.config import read_config
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.ports import inbound_ports
from ansible_collections.gpufleet.htcondor.plugins.module_utils._firewall import firewalld, ufw
from ansible_collections.gpufleet.htcondor.plugins.module_utils._firewall.model import (
    CLOSED,
    DENIED,
    OPEN,
    Route,
    verdict,
)
from ansible_collections.gpufleet.htcondor.plugins.module_utils._installation import firewall
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import paths

ROUTE = Route("10.0.0.2", "eth0", "10.0.0.1")


@pytest.mark.parametrize(
    ("text", "ports"),
    [
        ("", ["9618"]),
        ("SHARED_PORT_PORT = 9700", ["9700"]),
        ("SHARED_PORT_ARGS = -p 4080", ["4080"]),
        ("SHARED_PORT_PORT = 0", None),
        ("USE_SHARED_PORT = False", None),
        (
            "USE_SHARED_PORT = False\nLOWPORT = 1025\nHIGHPORT = 2000\nIN_LOWPORT = 9600\nIN_HIGHPORT = 9700",
            ["9600-9700"],
        ),
        ("CCB_ADDRESS = cm", []),
    ],
)
def test_htcondor_says_which_ports(condor_config, text, ports):
    condor_config(text + "\n")
    assert inbound_ports(read_config()) == ports


def test_a_port_that_the_startd_still_listens_on_counts_too(condor_config, tmp_path):
    (tmp_path / "address").write_text("<10.0.0.2:9618?addrs=10.0.0.2-9618&noUDP&sock=startd_83_8273>\n")
    condor_config(f"SHARED_PORT_PORT = 9700\nSTARTD_ADDRESS_FILE = {tmp_path}/address\n")
    assert inbound_ports(read_config()) == ["9618", "9700"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("22/tcp (OpenSSH)           ALLOW IN    Anywhere", CLOSED),
        ("80,9600:9700/tcp           ALLOW IN    Anywhere", OPEN),
        ("9618/udp                   ALLOW IN    Anywhere", CLOSED),
        ("9618/tcp (v6)              ALLOW IN    Anywhere (v6)", CLOSED),
        ("9618                       ALLOW OUT   Anywhere", CLOSED),
        ("9618/tcp on eth0           ALLOW IN    Anywhere                   # gpufleet.htcondor", OPEN),
        ("9618/tcp on eth1           ALLOW IN    Anywhere", CLOSED),
        ("10.0.0.2 9618/tcp          ALLOW IN    10.9.0.1", OPEN),
        ("10.0.0.3 9618/tcp          ALLOW IN    Anywhere", CLOSED),
        ("Anywhere                   ALLOW IN    10.0.0.0/8", OPEN),
        ("Anywhere                   ALLOW IN    172.16.0.0/12", CLOSED),
        ("Anywhere                   ALLOW IN    10.0.0.0/8/udp", CLOSED),
        ("Anywhere                   ALLOW IN    53", CLOSED),
        ("9618 on eth0               DENY IN     Anywhere\nAnywhere on eth0           ALLOW IN    Anywhere", DENIED),
        ("Anywhere                   DENY IN     172.16.0.9\nAnywhere on eth0           ALLOW IN    Anywhere", OPEN),
        ("Default: allow (incoming), allow (outgoing), disabled (routed)", OPEN),
    ],
)
def test_ufw(rows, expected):
    assert verdict(ufw.read_rules(rows + "\n", ROUTE), "9618", ROUTE.peer) == expected


@pytest.fixture
def daemon(monkeypatch):
    """What firewall-cmd answers, by its last argument. With --permanent, by that and the last argument if given."""
    answers = {"--get-active-zones": "public (default)\n", "--get-default-zone": "public\n", "--list-all": ""}

    def ask(*argv):
        return answers.get((argv[1], argv[-1]), answers.get(argv[-1]))

    monkeypatch.setattr(firewalld, "ask", ask)
    monkeypatch.setattr(firewalld, "_service_ports", {"ssh": ["22"], "condor-collector": ["9618"]}.get)
    monkeypatch.setattr(firewall, "_active", lambda: [firewalld.Firewalld()])
    return answers


@pytest.mark.parametrize(
    ("zones", "zone"),
    [
        ("docker\n  interfaces: docker0\npublic (default)\n", "public"),
        ("public (default)\nwork\n  interfaces: eth1 eth0\n", "work"),
        ("home\n  interfaces: eth0\nwork\n  sources: 10.0.0.0/16\n", "work"),
        ("home\n  interfaces: eth0\nwork\n  sources: 00:11:22:33:44:55 ipset:pool\n", "work"),
        ("home\n  interfaces: eth0\nwork\n  sources: 172.16.0.0/12\n", "home"),
    ],
)
def test_the_zone_is_the_one_that_the_pools_connections_arrive_in(daemon, zones, zone):
    daemon.update({"--get-active-zones": zones, "--get-entries": "10.0.0.0/24\n"})
    assert {opening.place for opening in firewalld.Firewalld().verdicts(ROUTE, "9618")} == {zone}


@pytest.mark.parametrize(
    ("listing", "expected"),
    [
        ("  services: ssh\n  ports: 9618/udp\n  source-ports: 9618/tcp", CLOSED),
        ("  services: ssh condor-collector", OPEN),
        ("  ports: 9000-9999/tcp", OPEN),
        ("  target: ACCEPT", OPEN),
        (
            '\trule source address="10.1.2.0/24" port port="9618" protocol="tcp" log prefix="a drop" accept',
            OPEN,
        ),
        ('\trule family="ipv4" source address="10.1.2.0/24" accept', CLOSED),
        ('\trule family="ipv4" source address="10.0.0.0/24" accept', OPEN),
        ('\trule protocol value="icmp" accept', CLOSED),
        ('\trule service name="ssh" reject', CLOSED),
        ('\trule priority="32767" drop', CLOSED),
        ('  ports: 9618/tcp\n\trule port port="9618" protocol="tcp" reject', DENIED),
    ],
)
def test_firewalld(daemon, listing, expected):
    daemon["--list-all"] = f"public\n{listing}\n"
    assert set(firewalld.Firewalld().verdicts(ROUTE, "9618").values()) == {expected}


@pytest.mark.parametrize(
    ("text", "now", "later", "codes"),
    [
        ("", "9618/tcp", "9618/tcp", []),
        ("", "9618/tcp", "", ["firewall_not_permanent"]),
        ("", "", "9618/tcp", ["firewall_closed"]),
        ("CCB_ADDRESS = cm\n", "", "", []),
        ("USE_SHARED_PORT = false\n", "", "", ["firewall_ports_unknown"]),
    ],
)
def test_findings(daemon, condor_config, text, now, later, codes):
    condor_config(text)
    daemon.update({"--list-all": f"  ports: {now}\n", ("--permanent", "--list-all"): f"  ports: {later}\n"})
    assert [problem.code for problem in firewall.problems(read_config())] == codes


def test_only_what_was_missing_is_opened_and_noted_for_removal(daemon, condor_config, monkeypatch, tmp_path):
    condor_config("")
    for name in ("STATE_DIR", "LOCK", "ORIGINALS"):
        monkeypatch.setattr(paths, name, tmp_path / name)
    commands = []
    monkeypatch.setattr(firewall, "ask", lambda *argv: commands.append(" ".join(argv)))
    daemon["--permanent", "--list-all"] = "  ports: 9618/tcp\n"
    assert firewall.open_ports("10.0.0.1", check_mode=True)["changed"]
    assert (commands, firewall.opened()) == ([], [])
    firewall.open_ports("10.0.0.1", check_mode=False)
    assert commands == ["firewall-cmd --zone=public --add-port=9618/tcp"]
    assert [opening.permanent for opening in firewall.opened()] == [False]


def test_nothing_is_opened_while_the_central_managers_name_does_not_resolve(daemon, condor_config, monkeypatch):
    condor_config("")
    daemon["--get-active-zones"] = "public (default)\ntrusted\n  sources: 10.0.0.0/16\n"
    daemon["--zone=trusted", "--list-all"] = "  target: ACCEPT\n"
    monkeypatch.setattr(firewall, "collector_address", lambda *_names: None)
    assert firewall.observe("cm.example.org") == []

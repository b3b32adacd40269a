"""The loader against the mock of AWX."""

import os
import socket

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._awx.api import Api
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._awx.declaration import declare
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._awx.loading import Loader

NODES = "workflow_job_template_nodes"
AUDIT = {"name": "audit", "project": "GPU fleet", "playbook": "audit.yml", "credentials": ["GPU fleet SSH"]}


def load(*nodes, check=False, **template):
    given = {
        "organization": "Default",
        "credential_types": [],
        "job_template_defaults": AUDIT,
        "job_templates": [template],
        "workflows": [{"name": "flow", "nodes": list(nodes)}] if nodes else [],
    }
    loader = Loader(Api(os.environ), check)
    loader.load(declare(given))
    return loader.changes


def job(identifier, **edges):
    return {"identifier": identifier, "job_template": "audit", **edges}


def edges(awx):
    return [
        (node["identifier"], edge, awx.objects[child]["identifier"])
        for node in map(awx.shown, awx.all(NODES))
        for edge in ("success_nodes", "failure_nodes", "always_nodes")
        for child in node[edge]
    ]


def test_the_project_loads_once(awx, play):
    preview = play("load.yml", "--check", "--diff")
    assert (preview.returncode, awx.writes) == (0, []), preview.stdout
    assert "make template GPU fleet - rollout" in preview.stdout

    first = play("load.yml", "-vvvv", "--diff")
    assert first.returncode == 0, first.stdout
    assert awx.token not in first.stdout
    assert awx.one("credential_types")["injectors"] == {"extra_vars": {"htcondor_token": "{{ token }}"}}
    templates = {one["playbook"]: one for one in awx.all("job_templates")}
    assert [name for name, one in templates.items() if one["job_slice_count"] > 1] == ["facts.yml"]
    assert [name for name, one in templates.items() if one["use_fact_cache"]] == ["facts.yml"]
    assert [name for name, one in templates.items() if one["job_type"] == "check"] == ["plan.yml"]
    assert not any(one["allow_simultaneous"] or one["ask_job_slice_count_on_launch"] for one in templates.values())
    assert awx.one("schedules", parent=templates["rollout.yml"]["id"])["enabled"] is False
    assert edges(awx) == [
        ("Audit before", "always_nodes", "Plan"),
        ("Plan", "always_nodes", "Approval"),
        ("Approval", "success_nodes", "Rollout"),
        ("Rollout", "success_nodes", "Audit after"),
    ]
    runs = [awx.objects[node["unified_job_template"]].get("playbook") for node in awx.all(NODES)]
    assert runs == ["audit.yml", "plan.yml", None, "rollout.yml", "audit.yml"]

    awx.writes.clear()
    second = play("load.yml")
    assert (second.returncode, awx.writes) == (0, []), second.stdout
    assert "changed=0" in second.stdout

    pool = awx.add("credentials", name="Pool", credential_type="pool")["id"]
    assert "changed=1" in play("load.yml", "-e", '{"site_pool_credentials": ["Pool"]}').stdout
    with_pool = [name for name, one in templates.items() if pool in one["credentials"]]
    assert with_pool == ["plan.yml", "rollout.yml", "patch_day.yml"]


@pytest.mark.parametrize("listed", ["/api/controller/", "/api/controller"])
def test_a_controller_behind_the_gateway_of_aap_is_loaded(awx, listed):
    awx.put_behind_gateway(controller=listed)
    nodes = job("a", success_nodes=["b"]), {"identifier": "b", "approval": {"name": "Sure?"}}
    assert load(*nodes, check=True) == load(*nodes)
    assert edges(awx) == [("a", "success_nodes", "b")]
    assert load(*nodes) == []


@pytest.mark.parametrize("services", [{}, {"controller": "api/controller/"}, {"controller": {"v2": "/api/"}}])
def test_a_gateway_that_lists_no_controller_is_named(awx, services):
    awx.put_behind_gateway(**services)
    with pytest.raises(Failure, match=r"awx_unreachable.*no path of an automation controller"):
        load()


def test_an_awx_whose_proxy_hides_the_index_is_loaded(awx):
    awx.indexes.clear()
    load()
    assert awx.one("job_templates")["name"] == "audit"


def test_a_field_that_was_edited_is_put_back(awx):
    settings = {"job_slice_count": "1", "extra_vars": {"b": 1, "a": 2}, "description": "Text\n"}
    load(**settings)
    awx.one("job_templates").update(job_slice_count=8, limit="gpu07")
    assert load(**settings, check=True) == load(**settings) == ["change job_slice_count of template audit"]
    assert (awx.one("job_templates")["job_slice_count"], awx.one("job_templates")["limit"]) == (1, "gpu07")
    assert load(**settings) == []


def test_a_schedule_that_was_switched_off_stays_off(awx):
    rule = "DTSTART;TZID=UTC:20260101T000000 RRULE:FREQ=DAILY;INTERVAL="
    load(schedules=[{"name": "often", "rrule": f"{rule}1", "enabled": True}])
    awx.one("schedules")["enabled"] = False
    load(schedules=[{"name": "often", "rrule": f"{rule}2", "enabled": True}])
    assert awx.one("schedules", rrule=f"{rule}2")["enabled"] is False


def test_a_credential_replaces_one_of_its_type(awx):
    load()
    new = awx.add("credentials", name="New key", credential_type="ssh")
    load(credentials=["New key"])
    assert awx.one("job_templates")["credentials"] == [new["id"]]


def test_a_workflow_is_rewired(awx):
    load(job("a", success_nodes=["b"]), job("b", success_nodes=["c"], failure_nodes=["d"]), job("c"), job("d"))
    approval = {"identifier": "a", "approval": {"name": "Sure?", "timeout": 60}}
    nodes = [approval, job("b", success_nodes=["a"], always_nodes=["c"]), job("c")]
    assert load(*nodes, check=True) == load(*nodes)
    assert edges(awx) == [("b", "success_nodes", "a"), ("b", "always_nodes", "c")]
    assert len(awx.all(NODES)) == 3
    approval["approval"]["timeout"] = 90
    assert load(*nodes) == ["change timeout of approval in node a of flow"]
    assert load(*nodes) == []


def test_a_node_that_goes_closes_no_circle(awx):
    load(job("a", success_nodes=["gone"]), job("gone", success_nodes=["b"]), job("b"))
    load(job("a"), job("b", success_nodes=["a"]))
    assert edges(awx) == [("b", "success_nodes", "a")]


@pytest.mark.parametrize(
    ("nodes", "template", "complaint"),
    [
        ([], {"inventory": "Nope", "credentials": ["Gone"]}, "(?s)no credentials named 'Gone'.*no inventories named"),
        ([], {"credentials": "GPU fleet SSH"}, "list of names"),
        ([], {"name": ""}, "with name set"),
        ([], {"survey": [{"variable": "a"}, {"variable": "a"}]}, "more than once"),
        ([job("a", success_nodes=["b"])], {}, "has no node 'b'"),
        ([job("a", success_nodes="a")], {}, "lists of identifiers"),
        ([job("a", success_nodes=["b"]), job("b", always_nodes=["a"])], {}, "circle"),
        ([job("a", success_nodes=["b"], always_nodes=["b"]), job("b")], {}, "same node twice"),
        ([job("a")], {"name": "other"}, "not among the job templates"),
        ([{"identifier": "a"}], {}, "either a job_template or an approval"),
    ],
)
def test_bad_input_is_refused_before_any_change(awx, nodes, template, complaint):
    with pytest.raises(Failure, match=complaint):
        load(*nodes, **template)
    assert awx.writes == []


@pytest.mark.parametrize(
    ("template", "complaint"),
    [({"playbook": "nope.yml"}, "awx_refused.*Playbook not found.*sync"), ({"froks": 5}, "knows no field froks")],
)
def test_what_awx_does_not_take_is_named(awx, template, complaint):
    with pytest.raises(Failure, match=complaint):
        load(**template)


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("CONTROLLER_OAUTH_TOKEN", "hunter2", "awx_refused.*401.*not expired"),
        ("CONTROLLER_OAUTH_TOKEN", "hunter2\nmore", "not set to a token"),
        ("CONTROLLER_HOST", "http://admin:hunter2@127.0.0.1", "not set to an address"),
        ("CONTROLLER_HOST", "", "not set to an address"),
    ],
)
def test_a_bad_login_is_named_and_not_shown(awx, monkeypatch, name, value, complaint):
    monkeypatch.setenv(name, value)
    with pytest.raises(Failure, match=complaint) as raised:
        load()
    assert "hunter2" not in str(raised.value)


def test_an_awx_that_is_down_is_named(awx, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("CONTROLLER_HOST", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(Failure, match="awx_unreachable"):
            load()

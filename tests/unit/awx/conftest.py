"""A mock of the part of AWX's API that the loader uses.

Its fields and refusals follow AWX's source of October 2024, and its gateway the source in ansible/jewel.
"""

import graphlib
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

PROJECT = Path(__file__).resolve().parents[3] / "awx"
ANSIBLE_PLAYBOOK = os.environ.get("GPUFLEET_ANSIBLE_PLAYBOOK", Path(sys.executable).with_name("ansible-playbook"))
NODES = "workflow_job_template_nodes"
EDGES = ("success_nodes", "failure_nodes", "always_nodes")
TEMPLATE = "name description extra_vars inventory limit survey_enabled allow_simultaneous ask_limit_on_launch"
FIELDS = {
    "credential_types": "name description kind inputs injectors",
    "job_templates": f"{TEMPLATE} project playbook job_type forks execution_environment diff_mode use_fact_cache"
    " job_slice_count ask_job_slice_count_on_launch ask_job_type_on_launch",
    "workflow_job_templates": f"{TEMPLATE} organization",
    "schedules": "name description rrule enabled",
    NODES: "identifier unified_job_template",
    "workflow_approval_templates": "name description timeout",
}
TYPES = {
    int: "inventory|project|organization|execution_environment|unified_job_template|forks|job_slice_count|timeout",
    bool: "ask_.*|.*enabled|allow_simultaneous|diff_mode|use_fact_cache",
    dict: "inputs|injectors",
    str: ".*",
}
CHILDREN = {"schedules": "schedules", "workflow_nodes": NODES}
PAGE = 3


class Refusal(Exception):  # noqa: N818
    pass


def require(condition, complaint):
    if not condition:
        raise Refusal(complaint)


class Awx:
    token = "S3cretOauthToken"

    def __init__(self):
        self.objects, self.surveys, self.writes, self.last_id = {}, {}, [], 0
        self.root = "/api/"
        self.indexes = {"/api/": {"current_version": "/api/v2/", "available_versions": {"v2": "/api/v2/"}}}
        self.organization = self.add("organizations", name="Default")["id"]
        for kind in ("projects", "inventories", "execution_environments"):
            self.add(kind, name="GPU fleet", organization=self.organization)
        self.add("projects", name="GPU fleet", organization=self.add("organizations", name="Other")["id"])
        self.add("credentials", name="GPU fleet SSH", credential_type="ssh")

    def put_behind_gateway(self, **services):
        self.root = "/api/controller/"
        self.indexes = {"/api/": {"apis": {"gateway": "/api/gateway/", "eda": "/api/eda/", **services}}}

    def add(self, table, **fields):
        self.last_id += 1
        self.objects[self.last_id] = {"id": self.last_id, "table": table, **fields}
        return self.objects[self.last_id]

    def all(self, table, **filters):
        rows = [one for one in self.objects.values() if one["table"] == table]
        return [one for one in rows if all(str(one.get(key)) == str(value) for key, value in filters.items())]

    def one(self, table, **filters):
        (found,) = self.all(table, **filters)
        return found

    def accepted(self, table, body):
        fields = {key: value for key, value in body.items() if key in FIELDS[table].split()}
        for key, value in fields.items():
            kind = next(kind for kind, names in TYPES.items() if re.fullmatch(names, key))
            require(value.__class__ is kind, f"{key} has the wrong type.")
        if "playbook" in fields:
            require((PROJECT / fields["playbook"]).is_file(), "Playbook not found for project.")
            fields["organization"] = self.objects[fields["project"]]["organization"]
        if "rrule" in fields:
            require(
                re.fullmatch(r"DTSTART;TZID=[\w/]+:\d{8}T\d{6} RRULE:\S*INTERVAL=\S+", fields["rrule"]), "Bad rrule."
            )
        return fields

    def shown(self, one):
        if one["table"] != NODES:
            return one
        runs = self.objects.get(one.get("unified_job_template"))
        kind = runs and {"job_templates": "job", "workflow_approval_templates": "workflow_approval"}[runs["table"]]
        summary = {"unified_job_template": {"id": runs["id"], "unified_job_type": kind}} if runs else {}
        edges = {edge: [child for child in one.get(edge, []) if child in self.objects] for edge in EDGES}
        return {**one, **edges, "summary_fields": summary}

    def page(self, rows, number):
        more = "more" if len(rows) > number * PAGE else None
        return {"next": more, "results": [self.shown(one) for one in rows[(number - 1) * PAGE : number * PAGE]]}

    def answer(self, method, path, query, body):
        table, number, part = [*path.removeprefix(f"{self.root}v2/").split("/")[:-1], None, None][:3]
        page, _size = int(query.pop("page", 1)), query.pop("page_size", None)
        if number is None:
            if method == "GET":
                return self.page(self.all(table, **query), page)
            return self.add(table, **self.accepted(table, body))
        one = self.one(table, id=number)
        if part:
            return self.read_part(one, part, page) if method == "GET" else self.write_part(one, part, body)
        if method == "DELETE":
            del self.objects[one["id"]]
            return None
        one.update(self.accepted(table, body or {}))
        return self.shown(one)

    def read_part(self, one, part, page):
        if part == "survey_spec":
            return self.surveys.get(one["id"], {})
        if part in CHILDREN:
            return self.page(self.all(CHILDREN[part], parent=one["id"]), page)
        return self.page([self.objects[key] for key in one.get(part, [])], page)

    def write_part(self, one, part, body):
        if part in CHILDREN:
            return self.shown(self.add(CHILDREN[part], parent=one["id"], **self.accepted(CHILDREN[part], body)))
        if part == "create_approval_template":
            made = self.add("workflow_approval_templates", **self.accepted("workflow_approval_templates", body))
            one["unified_job_template"] = made["id"]
            return made
        if part == "survey_spec":
            require({"name", "description"} <= body.keys() and body["spec"], "Incomplete survey.")
            for question in body["spec"]:
                require({"type", "question_name", "variable", "required"} <= question.keys(), "Incomplete question.")
            self.surveys[one["id"]] = body
        elif "disassociate" in body:
            one[part].remove(body["id"])
        else:
            self.attach(one, part, self.objects[body["id"]])
        return None

    def attach(self, one, part, other):
        if part == "credentials":
            types = [self.objects[key]["credential_type"] for key in one.get(part, [])]
            require(other["credential_type"] not in types, "Cannot assign multiple credentials of a type.")
        else:
            graph = {node["id"]: [key for edge in EDGES for key in node.get(edge, [])] for node in self.all(NODES)}
            require(other["id"] not in graph[one["id"]], "Relationship not allowed.")
            graph[one["id"]].append(other["id"])
            graphlib.TopologicalSorter(graph).prepare()
        one.setdefault(part, []).append(other["id"])


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        awx, url = self.server.awx, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        try:
            if url.path in awx.indexes:
                status, answer = 200, awx.indexes[url.path]
            elif not url.path.startswith(f"{awx.root}v2/"):
                status, answer = 404, {"detail": "Not found."}
            elif self.headers["Authorization"] != f"Bearer {awx.token}":
                status, answer = 401, {"detail": f"Not accepted: {self.headers['Authorization']}"}
            else:
                awx.writes += [(self.command, url.path)] * (self.command != "GET")
                answer = awx.answer(self.command, url.path, dict(parse_qsl(url.query)), body)
                status = 204 if answer is None else 200
        except (Refusal, graphlib.CycleError) as refusal:
            status, answer = 400, {"error": str(refusal)}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(b"" if answer is None else json.dumps(answer).encode())

    do_GET = do_POST = do_PATCH = do_DELETE = serve  # noqa: N815

    def log_message(self, *_arguments):
        pass


@pytest.fixture
def awx(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.awx = Awx()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("CONTROLLER_HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("CONTROLLER_OAUTH_TOKEN", Awx.token)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server.awx
        server.shutdown()


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(PROJECT, tmp_path / "project")


@pytest.fixture
def play(project):
    def run(*arguments):
        return subprocess.run(
            [ANSIBLE_PLAYBOOK, *arguments],
            cwd=project,
            env={**os.environ, "ANSIBLE_NOCOLOR": "1", "LC_ALL": "C.UTF-8"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )

    return run

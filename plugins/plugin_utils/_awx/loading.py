"""Makes AWX agree with a declaration. In check mode, an object that is yet to be made has the id None."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ...module_utils._system.errors import Failure, Problem
from .api import Api
from .declaration import EDGES, REFERENCES, Declaration, Entry

_NODES = "workflow_job_template_nodes"
# Keys of a declaration that are no field of the object itself.
_PARTS = ("credentials", "survey", "schedules", "nodes", "job_template", "approval", *EDGES)


class Loader:
    def __init__(self, api: Api, check_mode: bool) -> None:
        self.changes: list[str] = []
        self.before: dict[str, Any] = {}
        self.after: dict[str, Any] = {}
        self._api = api
        self._check_mode = check_mode
        self._ids: dict[tuple[str, str], int] = {}

    def load(self, declaration: Declaration) -> None:
        """Raises Failure, and does so before any change if AWX lacks something that the declaration names."""
        organization = self._id_of("organizations", declaration.organization)
        self._look_up(declaration, organization)
        for entry in declaration.credential_types:
            found = self._find("credential_types/", name=entry["name"])
            self._ensure(f"credential type {entry['name']}", "credential_types", found, entry)
        templates = {}
        for entry in declaration.job_templates:
            templates[entry["name"]] = self._template("job_templates", entry, organization)
        for entry in declaration.workflows:
            workflow = self._template("workflow_job_templates", {**entry, "organization": organization}, organization)
            self._graph(entry["name"], workflow, entry.get("nodes", []), templates)
            self._schedules("workflow_job_templates", workflow, entry)

    def _look_up(self, declaration: Declaration, organization: int) -> None:
        entries = [*declaration.job_templates, *declaration.workflows]
        named = {(kind, str(one[key])) for one in entries for key, kind in REFERENCES.items() if one.get(key)}
        named |= {("credentials", name) for one in entries for name in one.get("credentials", [])}
        problems: list[Problem] = []
        for kind, name in sorted(named):
            # A template belongs to its project's organization, where the next load looks for it.
            filters = {"organization": organization} if kind in ("projects", "inventories") else {}
            try:
                self._ids[kind, name] = self._id_of(kind, name, **filters)
            except Failure as failure:
                problems += failure.problems
        if problems:
            raise Failure(*problems)

    def _id_of(self, kind: str, name: str, **filters: Any) -> int:
        found = self._api.search(f"{kind}/", name=name, **filters)
        if len(found) != 1:
            message = f"AWX shows {len(found) or 'no'} {kind.replace('_', ' ')} named {name!r}."
            remedy = "Have exactly one that this token may use, or correct the name in vars/site.yml."
            raise Failure(Problem("awx_name_unknown", message, remedy))
        return int(found[0]["id"])

    def _find(self, path: str, **filters: Any) -> Entry | None:
        return next(iter(self._api.search(path, **filters)), None)

    def _below(self, kind: str, parent: Entry, part: str) -> list[dict[str, Any]]:
        return self._api.search(f"{kind}/{parent['id']}/{part}/") if parent["id"] else []

    def _change(self, what: str, method: str, path: str, body: Entry | None = None) -> dict[str, Any]:
        self.changes.append(what)
        return {"id": None, **(body or {})} if self._check_mode else self._api.call(method, path, body)

    def _ensure(self, label: str, kind: str, found: Entry | None, entry: Entry, made_at: str = "") -> Entry:
        fields = {key: self._value(key, value) for key, value in entry.items() if key not in _PARTS}
        differing = {key: value for key, value in fields.items() if found is None or found.get(key, ...) != value}
        if found is not None and not differing:
            return found
        self.after[label] = differing
        if found is None:
            stored = self._change(f"make {label}", "POST", made_at or f"{kind}/", fields)
        else:
            self.before[label] = {key: found.get(key) for key in differing}
            what = f"change {', '.join(differing)} of {label}"
            stored = {**self._change(what, "PATCH", f"{kind}/{found['id']}/", fields), "id": found["id"]}
        # AWX drops a field that it does not know, and reports success.
        if unknown := [key for key in fields if key not in stored]:
            message = f"AWX knows no field {', '.join(unknown)} for {label}."
            raise Failure(Problem("awx_bad_declaration", message, "Correct it under vars/."))
        return {**(found or {}), **stored}

    def _value(self, key: str, value: Any) -> Any:
        """As AWX gives it back."""
        if key in REFERENCES:
            return self._ids.get((REFERENCES[key], str(value)), value or None)
        if key == "extra_vars" and isinstance(value, Mapping):
            return json.dumps(value, sort_keys=True)
        return value.strip() if isinstance(value, str) else value

    def _template(self, kind: str, entry: Entry, organization: int) -> Entry:
        name, questions = entry["name"], entry.get("survey", [])
        found = self._find(f"{kind}/", name=name, organization=organization)
        template = self._ensure(f"template {name}", kind, found, {**entry, "survey_enabled": bool(questions)})
        path = f"{kind}/{template['id']}/survey_spec/"
        present = self._api.call("GET", path).get("spec", []) if found else []
        if questions and present != questions:
            self.before[f"survey of {name}"], self.after[f"survey of {name}"] = present, questions
            self._change(f"set the survey of {name}", "POST", path, {"name": "", "description": "", "spec": questions})
        if kind == "job_templates":
            held = {one["id"]: one["name"] for one in self._below(kind, template, "credentials")}
            wanted = {self._ids["credentials", one]: one for one in entry.get("credentials", [])}
            path = f"{kind}/{template['id']}/credentials/"
            # AWX takes one credential of a type, so the old one goes first.
            for key in sorted(held.keys() - wanted.keys()):
                self._change(f"take {held[key]} from {name}", "POST", path, {"id": key, "disassociate": True})
            for key in sorted(wanted.keys() - held.keys()):
                self._change(f"give {wanted[key]} to {name}", "POST", path, {"id": key})
            self._schedules(kind, template, entry)
        return template

    def _schedules(self, kind: str, template: Entry, entry: Entry) -> None:
        present = {one["name"]: one for one in self._below(kind, template, "schedules")}
        for schedule in entry.get("schedules", []):
            found = present.get(schedule["name"])
            # Someone who has switched a schedule off or on had a reason.
            fields = {key: value for key, value in schedule.items() if key != "enabled" or not found}
            label = f"schedule {schedule['name']} of {entry['name']}"
            self._ensure(label, "schedules", found, fields, f"{kind}/{template['id']}/schedules/")

    def _graph(self, name: str, workflow: Entry, nodes: Sequence[Entry], templates: Mapping[str, Entry]) -> None:
        present = {one["identifier"]: one for one in self._below("workflow_job_templates", workflow, "workflow_nodes")}
        strays = [one for key, one in present.items() if key not in {node["identifier"] for node in nodes}]
        stored = {}
        for node in nodes:
            identifier = node["identifier"]
            label, found = f"node {identifier} of {name}", present.get(identifier)
            runs = {"unified_job_template": templates[node["job_template"]]["id"]} if "job_template" in node else {}
            made_at = f"workflow_job_templates/{workflow['id']}/workflow_nodes/"
            stored[identifier] = self._ensure(label, _NODES, found, {**node, **runs}, made_at)
            if not runs:
                self._approval(label, stored[identifier], node["approval"])
        for stray in strays:
            self._change(f"delete node {stray['identifier']} of {name}", "DELETE", f"{_NODES}/{stray['id']}/")
        self._edges(name, nodes, stored, [one["id"] for one in strays])

    def _approval(self, label: str, node: Entry, approval: Entry) -> None:
        runs = node.get("summary_fields", {}).get("unified_job_template", {})
        found = None
        if runs.get("unified_job_type") == "workflow_approval":
            found = self._api.call("GET", f"workflow_approval_templates/{runs['id']}/")
        made_at = f"{_NODES}/{node['id']}/create_approval_template/"
        self._ensure(f"approval in {label}", "workflow_approval_templates", found, approval, made_at)

    def _edges(self, name: str, nodes: Sequence[Entry], stored: Mapping[str, Entry], strays: Collection[int]) -> None:
        names = {one["id"]: identifier for identifier, one in stored.items()}
        wanted = [(node["identifier"], edge, child) for node in nodes for edge in EDGES for child in node.get(edge, [])]
        present = [
            (identifier, edge, names[child])
            for identifier, one in stored.items()
            for edge in EDGES
            for child in one.get(edge, [])
            if child not in strays
        ]
        # Old edges go first, since AWX refuses a circle and a second edge between two nodes.
        steps = [("unlink", one, {"disassociate": True}) for one in present if one not in wanted]
        steps += [("link", one, {}) for one in wanted if one not in present]
        for verb, (parent, edge, child), more in steps:
            what = f"{verb} {parent} and {child} of {name} ({edge})"
            self._change(what, "POST", f"{_NODES}/{stored[parent]['id']}/{edge}/", {"id": stored[child]["id"], **more})

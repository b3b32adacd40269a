"""What is to be in AWX, and whether it holds together."""

from __future__ import annotations

import graphlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils._system.errors import Failure, Problem

Entry = Mapping[str, Any]

EDGES = ("success_nodes", "failure_nodes", "always_nodes")
# Fields that AWX wants an id for, and where it lists them.
REFERENCES = {"project": "projects", "inventory": "inventories", "execution_environment": "execution_environments"}
# Ansible before 2.19 turns a templated number into text.
_NUMBERS = ("forks", "job_slice_count", "timeout", "verbosity")


@dataclass(frozen=True)
class Declaration:
    organization: str
    credential_types: Sequence[Entry]
    job_templates: Sequence[Entry]
    workflows: Sequence[Entry]


def declare(given: Mapping[str, Any]) -> Declaration:
    """Raises Failure with all faults."""
    templates = [_with_numbers({**given["job_template_defaults"], **one}) for one in given["job_templates"]]
    declaration = Declaration(given["organization"], given["credential_types"], templates, given["workflows"])
    faults = list(_shape_faults(declaration)) or [
        f"The workflow {workflow['name']!r} {fault}."
        for workflow in declaration.workflows
        for fault in _graph_faults(workflow.get("nodes", []), [one["name"] for one in templates])
    ]
    if faults:
        raise Failure(*(Problem("awx_bad_declaration", fault, "Correct it under vars/.") for fault in faults))
    return declaration


def _with_numbers(entry: Entry) -> Entry:
    return {key: int(value) if key in _NUMBERS and str(value).isdecimal() else value for key, value in entry.items()}


def _shape_faults(declaration: Declaration) -> Iterator[str]:
    yield from _list_faults("credential_types", declaration.credential_types, "name")
    yield from _list_faults("job_templates", declaration.job_templates, "name")
    yield from _list_faults("workflows", declaration.workflows, "name")
    for entry in (*declaration.job_templates, *declaration.workflows):
        for part, key in (("survey", "variable"), ("schedules", "name"), ("nodes", "identifier")):
            yield from _list_faults(f"The {part} of {entry.get('name')!r}", entry.get(part, []), key)
        if not _is_names(entry.get("credentials", [])):
            yield f"The credentials of {entry.get('name')!r} must be a list of names."


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _list_faults(what: str, entries: Any, key: str) -> Iterator[str]:
    if not isinstance(entries, list) or not all(isinstance(one, Mapping) and one.get(key) for one in entries):
        yield f"{what} must be a list, with {key} set in each entry."
        return
    counts = Counter(str(one[key]) for one in entries)
    yield from (f"{what}: {name!r} is there more than once." for name, count in counts.items() if count > 1)


def _graph_faults(nodes: Sequence[Entry], templates: Sequence[str]) -> Iterator[str]:
    children: dict[str, list[str]] = {node["identifier"]: [] for node in nodes}
    for node in nodes:
        name, approval = node["identifier"], node.get("approval")
        if ("job_template" in node) == (isinstance(approval, Mapping) and "name" in approval):
            yield f"needs either a job_template or an approval with a name in {name!r}"
        elif "job_template" in node and node["job_template"] not in templates:
            yield f"runs {node['job_template']!r}, which is not among the job templates"
        if not all(_is_names(node.get(edge, [])) for edge in EDGES):
            yield f"needs lists of identifiers as the edges of {name!r}"
            continue
        children[name] = [child for edge in EDGES for child in node.get(edge, [])]
        yield from (f"has no node {child!r}" for child in children[name] if child not in children)
        if len(set(children[name])) < len(children[name]):
            yield f"leads from {name!r} to the same node twice"
    try:
        graphlib.TopologicalSorter(children).prepare()
    except graphlib.CycleError as error:
        yield f"runs in a circle through {error.args[1][0]!r}"

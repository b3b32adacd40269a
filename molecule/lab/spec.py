"""Reads a lab.yml: which nodes a lab has."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from . import releases
from .driver_packages import FLAWS
from .host import LabError

CENTRAL_MANAGER = "cm"
MAX_NODES = 240

_NAME = re.compile(r"[a-z][a-z0-9-]{0,14}")  # also names a network interface
_RESERVED_NAMES = (CENTRAL_MANAGER, "lo", "localhost", "switch")
_NODE_KEYS = {
    "hardware": dict,
    "htcondor": bool,
    "containers": bool,
    "packaged_driver": object,
    "debian_kernel": str,
    "release": str,
    "default_intervals": bool,
    "vars": dict,
}


@dataclass(frozen=True)
class NodeSpec:
    name: str
    hardware: dict[str, Any] = field(default_factory=dict)
    htcondor: bool = False
    containers: bool = False
    packaged_driver: bool | str = False  # or the version that is already installed
    debian_kernel: str = ""  # such as 6.12: the node gets Debian's real kernel and driver packages
    release: str = releases.DEFAULT  # of HTCondor
    default_intervals: bool = False
    vars: dict[str, Any] = field(default_factory=dict)
    scenario: str = ""  # the included one that it comes from

    @property
    def image(self) -> str:
        return f"{self.release}/{'containers' if self.containers else 'htcondor' if self.htcondor else 'bare'}"

    @property
    def in_pool(self) -> bool:
        return self.htcondor or self.containers


@dataclass(frozen=True)
class LabSpec:
    """The nodes include the central manager, which comes first."""

    nodes: list[NodeSpec]
    vars: dict[str, Any]

    @property
    def included(self) -> list[str]:
        return list(dict.fromkeys(node.scenario for node in self.nodes if node.scenario))


def load(path: Path) -> LabSpec:
    try:
        document = yaml.safe_load(path.read_text())
    except (OSError, yaml.YAMLError) as error:
        raise LabError(f"Cannot read {path}: {error}") from error
    top = _settings(document, {"include": list, "release": str, "nodes": dict, "vars": dict}, str(path))
    nodes = [NodeSpec(CENTRAL_MANAGER, htcondor=True, release=releases.choose(None, top.get("release"), str(path)))]
    for name, settings in top.get("nodes", {}).items():
        if not _NAME.fullmatch(str(name)) or name in _RESERVED_NAMES:
            raise LabError(f"{path}: a node's name must match {_NAME.pattern} and not be in {_RESERVED_NAMES}: {name}")
        own = _settings(settings or {}, _NODE_KEYS, f"{path}: node {name}")
        release = releases.choose(own.get("release"), top.get("release"), f"{path}: node {name}")
        nodes.append(NodeSpec(name, **{**own, "release": release}))
        if nodes[-1].packaged_driver not in (False, True, *FLAWS):
            raise LabError(f"{path}: node {name}: packaged_driver must be true or one of {', '.join(FLAWS)}.")
        if nodes[-1].debian_kernel and nodes[-1].packaged_driver is not True:
            raise LabError(f"{path}: node {name}: debian_kernel needs `packaged_driver: true`.")
    nodes += [node for scenario in top.get("include", []) for node in _included(path, str(scenario))]
    names = [node.name for node in nodes]
    if twice := sorted({name for name in names if names.count(name) > 1}):
        raise LabError(f"{path}: more than one node is named {', '.join(twice)}.")
    if len(nodes) > MAX_NODES:
        raise LabError(f"{path}: a lab has room for {MAX_NODES} machines.")
    return LabSpec(nodes, top.get("vars", {}))


def describe_hardware(node: str, description: dict[str, Any]) -> dict[str, Any]:
    """Fills in what the emulator needs: no GPUs, and ids that differ between nodes."""
    return {"seed": node, "gpus": [], **description}


def _included(path: Path, scenario: str) -> list[NodeSpec]:
    """Each node takes its scenario's variables along."""
    other = load(path.resolve().parents[1] / scenario / "lab.yml")
    return [replace(node, vars={**other.vars, **node.vars}, scenario=scenario) for node in other.nodes[1:]]


def _settings(value: object, types: dict[str, type], where: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise LabError(f"{where} must be a mapping.")
    for key, setting in value.items():
        if key not in types:
            raise LabError(f"{where}: unknown key {key!r}. Known: {', '.join(types)}.")
        if not isinstance(setting, types[key]):
            raise LabError(f"{where}: {key} must be a {types[key].__name__}.")
    return value

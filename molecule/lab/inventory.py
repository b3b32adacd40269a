"""Presents the lab, and the checkout, to Ansible."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path

import yaml

from . import cache, host, paths, stand_ins
from .spec import LabSpec


def write(lab: LabSpec, token: str, pool_password: str) -> None:
    manager, *nodes = lab.nodes
    everyone = {
        "ansible_user": "ansible",  # not root, so a play that forgets `become` fails here too
        "ansible_ssh_args": f"-F {paths.SSH_CONFIG}",
        "ansible_pipelining": True,
        "ansible_python_interpreter": "/usr/bin/python3",
        # Tests that run side by side are separate fleets in one pool.
        "gpufleet_accept": ["halted_elsewhere"],
        "lab_pool_token": token,
        "lab_pool_password": pool_password,
        "lab_apptainer_key_fingerprint": _fingerprint(cache.MIRROR / "apptainer/key.asc"),
        "lab_nvidia_key_fingerprint": _fingerprint(stand_ins.DRIVER_KEY),
    }
    groups = {
        # Not `all`, whose variables would reach localhost too.
        "lab": {"children": {"central_manager": {}, "gpu_nodes": {}}, "vars": everyone},
        "central_manager": {"hosts": {manager.name: {}}},
        "gpu_nodes": {"hosts": {node.name: node.vars for node in nodes}, "vars": lab.vars},
        **{
            f"{scenario}_nodes": {"hosts": {node.name: {} for node in nodes if node.scenario == scenario}}
            for scenario in lab.included
        },
    }
    host.write(paths.INVENTORY, yaml.safe_dump(groups, sort_keys=False), 0o600)

    namespace = paths.COLLECTIONS / "ansible_collections/gpufleet"
    namespace.mkdir(parents=True)
    (namespace / "htcondor").symlink_to(paths.CHECKOUT)


def _fingerprint(key: Path) -> str:
    with tempfile.TemporaryDirectory() as home:
        listing = host.run("gpg", "--homedir", home, "--show-keys", "--with-colons", key)
    return str(re.findall(r"^fpr:+(\w+)", listing, re.MULTILINE)[0])

"""The inventory plugin under Ansible's own commands."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._status.inventory import host_names

TEMPLATE = "{{ 6 * 7 }}"


@pytest.fixture
def show(pool):
    def run(expression, **options):
        (pool.folder / "pool.yml").write_text(json.dumps({"plugin": "gpufleet.htcondor.pool", **options}))
        command = [Path(sys.executable).with_name("ansible"), "-i", "pool.yml", "pool_closed", "-m", "debug"]
        command += ["-a", json.dumps({"msg": f"{{{{ {expression} }}}}"}), "--tree", "said"]
        env = {**os.environ, "ANSIBLE_INVENTORY_UNPARSED_FAILED": "1", "LC_ALL": "C.UTF-8"}
        done = subprocess.run(
            command, cwd=pool.folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
        )
        return (
            " ".join(done.stderr.split())
            if done.returncode
            else json.loads(next(pool.folder.glob("said/*")).read_text())["msg"]
        )

    return run


def test_groups_and_variables_stay_text_also_from_the_cache(pool, show):
    pool.node(
        "a.x.org",
        f'GPUFleetCordoned = true\nGPUFleetCordonReason = "{TEMPLATE}"\nRack = "r1"\n'
        'GPUFleetDriverVersion = "580.95.05"',
    )
    pool.node("b.x.org", 'GPUFleetFailure = "broke"\nOfflineGPUs = "GPU-b"')
    pool.node("-oProxyCommand=x")
    pool.slot("slot1@cpu")
    options = {
        "short_names": True,
        "attributes": ["Rack"],
        "keyed_groups": [{"key": "pool_ad.Rack", "prefix": "rack"}],
        "compose": {"why": "pool_closed_reason"},
        "remote_shell": "sh -c",
        "cache": True,
        "cache_plugin": "jsonfile",
        "cache_connection": str(pool.folder / "cache"),
    }
    for _run in range(2):
        reason, composed, groups = show("[pool_closed_reason, why, groups]", **options)
        assert reason == composed == TEMPLATE
        assert {name: hosts for name, hosts in groups.items() if hosts} == {
            **{name: ["a", "b"] for name in ("all", "pool_gpu_nodes", "pool_model_a100")},
            **{name: ["a"] for name in ("pool_closed", "pool_driver_580_95_05", "rack_r1")},
            **{name: ["b"] for name in ("pool_failed", "pool_gpu_out", "pool_driver_unknown")},
        }
    assert (pool.folder / "questions").read_text() == "asked\n"


def test_a_pool_without_gpu_nodes_is_an_error(pool, show):
    pool.slot("slot1@cpu")
    assert "[collector_empty]" in show("1")


def test_two_machines_never_become_one_host():
    assert host_names(["a.x", "a.y", "b.x"], True) == {"a.x": "a.x", "a.y": "a.y", "b.x": "b"}

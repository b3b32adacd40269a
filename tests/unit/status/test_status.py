"""From slot ads to the screen."""

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._pool.survey import survey_pool
from ansible_collections.gpufleet.htcondor.plugins.module_utils._protocol.pool import GpuCounts, PoolNode
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._status.fleet import Host, compare
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._status.screen import screen

MANAGED = 'GPUFleetDiscovery = "ok"\n'
WAITS = 'GPUFleetCordoned = true\nGPUFleetCordonedBy = "maintenance"\nGPUFleetCordonReason = "new driver"\n'


def look(pool, hosts=(), details=None, only=False):
    return compare(survey_pool(3600), hosts, lambda name: (details or {}).get(name, Host()), pool.now, only)


def outage(gpu, by, code=None):
    codes = f'GPUFleetOfflineCodes = {{"{code}"}}' if code else ""
    return (
        f'GPUFleetOfflineGPUs = {{"{gpu}"}}\nGPUFleetOfflineBy = {{"{by}"}}\n'
        f'GPUFleetOfflineReasons = {{"why"}}\n{codes}\n'
    )


def test_gpus_are_counted_once_on_nodes_of_every_kind(pool):
    known = 'GPUFleetGPUs = {"GPU-a", "GPU-b", "GPU-c", "GPU-d"}\nGPUFleetGPUModels = {"H100", "H100", "H100", "T4"}\n'
    pool.node(
        "ours", MANAGED + known + outage("GPU-c", "health check", "gpu_lost") + 'OfflineGPUs = "GPU-c"', free="GPU-b"
    )
    pool.node("older", MANAGED + outage("GPU-b", "administrator") + 'OfflineGPUs = "GPU-b"', free="GPU-a")
    pool.node("shared", gpus="GPU-a, GPU-a, GPU-b, GPU-b", free="GPU-b")
    pool.node("sliced", outage("GPU-x", "administrator") + 'OfflineGPUs = "MIG-1, MIG-2"', free="GPU-a", gpus="GPU-a")
    pool.node("by-hand", 'OfflineGPUs = "GPU-z"\nGPUs_GPU_a = [DeviceName = "V100"]')
    for number, state in enumerate(("Claimed", "Unclaimed"), 1):
        pool.slot(f"slot{number}@static", f'SlotID = {number}\nTotalSlotGPUs = 1\nState = "{state}"')
    pool.slot("slot1@cpu")
    nodes = {node.name: node for node in look(pool).nodes}
    assert {name: node.gpus for name, node in nodes.items()} == {
        "ours": {"H100": GpuCounts(in_use=1, free=1, missing=1), "T4": GpuCounts(missing=1)},
        "older": {"A100": GpuCounts(free=1, out=1)},
        "shared": {"A100": GpuCounts(in_use=1, free=1)},
        "sliced": {"A100": GpuCounts(free=1, out=2)},
        "by-hand": {"V100": GpuCounts(free=1), "A100": GpuCounts(free=1, out=1)},
        "static": {"unknown model": GpuCounts(in_use=1, free=1)},
    }
    assert [(gpu.id, gpu.by) for name in ("sliced", "by-hand") for gpu in nodes[name].out] == [
        ("GPU-x", "administrator"),
        ("GPU-z", "HTCondor"),
    ]
    assert (pool.folder / "questions").read_text() == "asked\n"


def test_closed_nodes_the_rollout_and_its_halt(pool):
    note = (
        f'GPUFleetRollout = [At = {pool.now - 600}; Done = 7; Waiting = 1; Queued = 0; EndsBy = "2027-01-09T08:00:00Z"]'
    )
    pool.node("waits", f"{WAITS}GPUFleetCordonSince = {pool.now - 3 * 86400}\n{note}")
    pool.job("slot1_1@waits", "7.0", 99, WAITS)
    pool.node("drains", 'Draining = true\nDrainReason = "defrag"')
    pool.node("stops", "Requirements = false")
    pool.node("failed", f'GPUFleetFailure = "It broke. Remedy: none"\nGPUFleetRollout = [At = {pool.now}; Done = 1]')
    pool.node("set-aside", WAITS.replace("maintenance", "administrator") + 'GPUFleetFailure = "old"')
    fleet = look(pool)
    text, limited = "\n".join(screen(fleet)), look(pool, ["drains"], only=True)
    assert (limited.totals()["halted"], limited.rollout) == (True, fleet.rollout)
    assert "10 minutes ago: 7 done, 1 waiting. It ends by 2027-01-09T08:00:00Z" in text
    assert "waits (closed for a change, 3 days ago): new driver. Waits for job 7.0 of alice@ap." in text
    assert "drains (closed): condor_drain: defrag. It runs no job." in text
    assert "stops (closed): the startd stops when" in text
    assert "Nodes: 1\n  failed: It broke.\n" in text
    assert (fleet.artifact()["halted"], fleet.artifact()["hosts"]["failed"]) == (True, ["failed", "set-aside"])


def test_open_nodes_that_admit_no_job_are_named_with_the_cause(pool):
    for name, scratch, network in (("fine", "true", "true"), ("disk", "false", "true"), ("net", "true", "false")):
        pool.node(name, f"Start = HasScratch && HasNetwork\nHasScratch = {scratch}\nHasNetwork = {network}")
    pool.node("full", "Start = GPUs > 0", free="")
    pool.node("reserved", r'Start = regexp("^ph\w+", TARGET.Owner)')
    pool.node("ill", 'GPUFleetHealth = "failed"\nGPUFleetHealthProblem = "No driver."')
    pool.node("own-group", "Start = TARGET.WantGPULab =?= true")
    pool.slot("slot1@loaded", 'TotalSlotGPUs = 1\nState = "Claimed"\nStart = LoadAvg < 0.3\nLoadAvg = 1.0')
    gate = "Start = MY.GPUFleetStartHealthy\nGPUFleetStartHealthy = MY.GPUFleetHealthValidUntil >= MY.MyCurrentTime\n"
    for name, until in (("well", 120), ("unheard", 80)):
        pool.node(name, f'{gate}GPUFleetHealth = "ok"\nMyCurrentTime = 100\nGPUFleetHealthValidUntil = {until}')
    pair = 'AssignedGPUs = "GPU-a, GPU-b"\nOfflineGPUs = "GPU-b"\nStart = MY.GPUFleetStartInService\n'
    pool.slot("slot1@pair", f"{pair}GPUFleetStartInService = !stringListsIntersect(AssignedGPUs, OfflineGPUs)")
    pool.slot("slot1@bare")
    found = {node.name: node.refusal for node in look(pool, ["bare"]).refusing}
    assert found == {
        "disk": "START admits no ordinary GPU job. The clause that refuses is `HasScratch`.",
        "net": "START admits no ordinary GPU job. The clause that refuses is `HasNetwork`.",
        "ill": "Its health check is failed. No driver.",
        "unheard": "The result of its health check does not reach its machine ad. The audit playbook says why.",
        "pair": "It offers no GPU. The audit playbook says why.",
        "bare": "It offers no GPU. The audit playbook says why.",
    }


def test_only_a_job_that_is_known_to_be_idle_for_long_is_listed(pool):
    pool.node("n")
    counted = f"GPUFleetIdleSeconds = [slot1_1_{pool.now - 9000} = 4000; slot1_2_{pool.now - 9000} = 60]\n"
    pool.job("slot1_1@n", "stopped", 9000, counted + "GPUsAverageUsage = 0.5")
    pool.job("slot1_2@n", "resumed", 9000, counted + "GPUsAverageUsage = 0.001")
    pool.job("slot1_3@n", "never", 9000, "GPUsAverageUsage = 0.0")
    pool.job("slot1_4@n", "young", 600, "GPUsAverageUsage = 0.0")
    pool.job("slot1_6@n", "monitor hangs", 9000, "GPUFleetIdleSeconds = [Counting = true]\nGPUsAverageUsage = 0.0")
    pool.job("slot1_5@n", "unknown", 9000)
    assert [(job.job_id, job.idle_seconds) for _node, job in look(pool).idle_jobs] == [
        ("never", 9000),
        ("stopped", 4000),
    ]


@pytest.mark.parametrize(
    ("error", "code"),
    [
        ("CEDAR:6001:Failed to connect to <192.0.2.1:9618>", "collector_unreachable"),
        ('SECMAN:2010:Received "DENIED" from server for user nobody', "collector_refuses"),
        (None, "collector_empty"),
    ],
)
def test_no_answer_is_never_an_empty_table(pool, error, code):
    if error:
        (pool.folder / "error").write_text(error)
    with pytest.raises(Failure) as failure:
        look(pool, ["gpu1"])
    assert failure.value.problems[0].code == code


def node(name, address=None, heard_at=1000, **more):
    return PoolNode(name, address, heard_at, "25.0.3", "580.1", {"A100": GpuCounts(free=1)}, **more)


def test_hosts_are_found_however_the_inventory_spells_them():
    nodes = [node("a.x.org"), node("b"), node("c.x.org", "192.0.2.7"), node("d.x.org"), node("d.y.org", heard_at=1)]
    details = {"third": Host("192.0.2.7"), "gone": Host("192.0.2.9", 8)}
    hosts = ["A", "b.x.org", "third", "d", "gone"]
    fleet = compare(nodes, hosts, lambda name: details.get(name, Host()), 1000, False)
    assert [found.name for found in fleet.nodes] == ["A", "b.x.org", "third", "d.x.org", "d.y.org"]
    assert (list(fleet.unlisted), fleet.totals()["gpus"]["missing"]) == (["d", "gone"], 8)
    assert fleet.artifact()["hosts"]["silent"] == ["d.y.org"]
    assert len(compare(nodes, hosts[:1], details.get, 1000, True).nodes) == 1


def test_a_large_fleet_in_trouble_fits_one_screen_and_a_small_artifact():
    nodes = [node(f"n{number}", failure="\x1b[2J" + "x" * 999, refusal=f"cause {number}") for number in range(3000)]
    fleet = compare(nodes, [f"m{number}" for number in range(3000)], lambda _name: Host(), 1000, False)
    lines = screen(fleet)
    assert (len(lines) < 25, max(map(len, lines)) < 200, "  and 2996 more" in lines) == (True, True, True)
    assert "\x1b" not in "".join(lines)
    assert len(str(fleet.artifact())) < 2000

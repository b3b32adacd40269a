"""Two hand-built nodes get the collection and lose it again. The tests follow on from each other."""

import concurrent.futures

import pytest

from lab import jobs

# One has GPU settings of its own and a job. The other comes to depend on the collection for its place in the pool.
LEAVER, JOINER = "leaver", "joiner"
BOTH = f"{LEAVER},{JOINER}"
CONFIG_D = "/etc/condor/config.d"

# Less the caches and backups that ldconfig, Python and gpasswd keep, and what HTCondor notes of its peers.
TREE = r"""
places="/etc /usr/local /usr/lib/condor /usr/libexec/condor"
skip=(-name ld.so.cache -o -name __pycache__ -o -name group- -o -name gshadow- -o -name known_hosts)
find $places \( "${skip[@]}" \) -prune -o -printf '%p %y %m %u %g %l\n'
find $places \( "${skip[@]}" \) -prune -o -type f -print0 | xargs -0 md5sum
find /usr/libexec /var/lib /run /run/cdi -maxdepth 1 -name '*gpufleet*'
ldconfig -p | grep -E 'cuda|gpufleet'
systemctl list-units --all --plain --no-legend 'gpufleet*' | cut -d ' ' -f 1
"""

# Kills the run's module on the node as soon as a startd starts on the site's own configuration.
KILL_MID_REMOVAL = """
old=$(pgrep -ox condor_startd)
until new=$(pgrep -ox condor_startd) && [ "$new" != "$old" ]; do sleep 0.05; done
kill -9 $(awk -v inode=":$(stat -c %i /var/lib/gpufleet/lock) " 'index($0, inode) { print $5 }' /proc/locks)
"""


def tree(node):
    return set(node.run(TREE).stdout.splitlines())


def docker_started(node):
    return int(node.run("systemctl show --property=ActiveEnterTimestampMonotonic --value docker").stdout)


@pytest.fixture(scope="module")
def play(lab):
    def run(playbook, hosts, *, failed=(), check=False, **variables):
        variables = {"gpufleet_hosts": hosts, "gpufleet_wait": 0, **variables}
        done = lab.playbook(playbook, extra_vars=variables, check=check, diff=check)
        assert {name for name, recap in done.recap.items() if recap.failed} == set(failed), done.output
        assert (done.rc != 0) == bool(failed), done.output
        return done

    return run


@pytest.fixture(scope="module")
def as_built(lab, play):
    """Each node's files from before the site playbook, which has run since."""
    leaver = lab.node(LEAVER)
    leaver.write(f"{CONFIG_D}/20-gpus.conf", "use feature : GPUs\r\n")
    leaver.run("cd $(dirname $(ldconfig -p | awk '/libcuda.so.1/ { print $NF }')) && ln -s libcuda.so.1 libcuda.so")
    leaver.run("ldconfig")
    trees = {name: tree(lab.node(name)) for name in (LEAVER, JOINER)}
    play("site", BOTH)
    yield trees
    lab.remove_all_jobs(LEAVER)


@pytest.fixture(scope="module")
def job(lab, as_built):
    return jobs.HeldJob.start(lab.node(LEAVER), "removal")


def test_check_mode_shows_the_removal_and_what_a_node_would_lose(lab, play, job):
    before = {name: tree(lab.node(name)) for name in (LEAVER, JOINER)}
    run = play("remove", BOTH, check=True)

    assert "Cost: restart. Jobs to wait for: 1." in run.output
    assert "-/etc/condor/tokens.d/00-gpufleet-cm.token" in run.output
    assert '-    "cdi": true' in run.output
    assert "[site_lacks_gpus] Without the links" in run.output
    assert lab.node(JOINER).read("/etc/condor/tokens.d/00-gpufleet-cm.token").strip() not in run.output
    for name, files in before.items():
        assert tree(lab.node(name)) == files


def test_a_busy_node_is_closed_and_keeps_all_that_its_job_may_need(lab, play, job):
    node = lab.node(LEAVER)
    before = tree(node)
    run = play("remove", LEAVER)

    assert "Still owed; the node stays closed to new jobs" in run.output
    assert f"Waiting for job {job.job.id}" in run.output
    assert jobs.machine_ad(node)["GPUFleetCordonReason"] == "maintenance: take the collection off the node"
    assert before <= tree(node)
    job.finish()


def test_a_gpu_that_is_out_of_service_stops_it_and_so_does_a_startd_that_needs_the_collection(lab, play, as_built):
    leaver, joiner = lab.node(LEAVER), lab.node(JOINER)
    gpu = jobs.hardware_gpus(leaver)[1]
    play("gpu_offline", LEAVER, gpufleet_gpu=gpu, gpufleet_reason="Loud fan")
    # Discovery finds this GPU only through the collection's link.
    joiner.write(f"{CONFIG_D}/50-slots", "SLOT_TYPE_1 = cpus=1, GPUs=1\nNUM_SLOTS_TYPE_1 = 1\n")
    settings = joiner.read("/etc/condor/gpufleet/startd.conf")

    # As a run of its own, since a node that fails while it is closed would halt the other.
    with concurrent.futures.ThreadPoolExecutor() as pool:
        refused, undone = pool.map(lambda name: play("remove", name, failed=[name]), (LEAVER, JOINER))

    assert "[would_return_to_service]" in refused.output
    assert "Loud fan" in refused.output
    assert ("[slot_broken]" if joiner.htcondor >= (24, 2) else "[startd_failed]") in undone.output
    assert "takes jobs again" in undone.output
    assert joiner.read("/etc/condor/gpufleet/startd.conf") == settings
    assert jobs.machine_ad(joiner)["AssignedGPUs"] == jobs.hardware_gpus(joiner)[0]
    joiner.run(f"rm {CONFIG_D}/50-slots")
    leaver.write(f"{CONFIG_D}/60-offline", f"OFFLINE_MACHINE_RESOURCE_GPUs = {gpu[:12]} {gpu}\n")


def test_site_brings_back_a_node_whose_removal_died(lab, play, as_built):
    nodes = [lab.node(LEAVER), lab.node(JOINER)]
    with concurrent.futures.ThreadPoolExecutor() as pool:
        killers = [pool.submit(node.run, KILL_MID_REMOVAL, timeout=120) for node in nodes]
        list(pool.map(lambda node: play("remove", node.name, failed=[node.name]), nodes))
        assert all(killer.result() for killer in killers)
    assert all(jobs.machine_ad(node)["GPUFleetCordoned"] for node in nodes)

    assert "Done. The startd advertises 1 GPU." in play("site", JOINER).output
    assert "GPUFleetCordoned" not in jobs.machine_ad(nodes[1])


def test_the_next_run_leaves_the_files_as_they_were(lab, play, as_built):
    leaver, joiner = lab.node(LEAVER), lab.node(JOINER)
    joiner.run(f"mv {CONFIG_D}/01-execute.config /run/")
    docker_before = docker_started(leaver)
    run = play("remove", BOTH)

    in_service = jobs.hardware_gpus(leaver)[0]
    assert "Done. The startd advertises 1 GPU." in run.output
    assert f"- {in_service}" in run.output
    assert "Rollout: 2 done. Closed: 0 of" in run.output
    assert not [name for name in jobs.machine_ad(leaver) if name.startswith("GPUFleet")]
    assert "[docker_not_restarted]" not in run.output
    assert docker_started(leaver) > docker_before
    report = jobs.gpu_report(leaver)
    assert report["cuda"] == [in_service]
    assert "SITE_NOTE" not in report["environment"]

    assert "[leaves_pool]" in run.output
    assert joiner.run("pgrep condor_startd", check=False).rc == 1

    leaver.run(f"rm {CONFIG_D}/60-offline")
    joiner.run(f"mv /run/01-execute.config {CONFIG_D}/")
    assert tree(leaver) == as_built[LEAVER]
    assert tree(joiner) == as_built[JOINER]


def test_a_node_without_the_collection_is_left_alone(lab, play, as_built):
    run = play("remove", BOTH)
    assert [recap.changed for recap in run.recap.values()] == [0, 0]
    assert "Nothing to change." in run.output
    for name, files in as_built.items():
        assert tree(lab.node(name)) == files

"""condor_ssh_to_job and gpu-enter, with four one-GPU jobs of one account side by side."""

import json
import re

import pytest

from lab import containers, host, jobs, sessions

WAIT = "touch started; exec sleep 900"
OWN_CONTAINER = f'apptainer exec --nv --containall --home "$PWD" --env PAYLOAD=yes {containers.SANDBOX}'
MARKED = "environment = PAYLOAD=yes"
# Submit description and script.
KINDS = {
    "plain": (MARKED, WAIT),
    "htcondors": (containers.UNIVERSES["singularity_image"] + MARKED, WAIT),
    "own": ("", f"export APPTAINERENV_CUDA_VISIBLE_DEVICES=$CUDA_VISIBLE_DEVICES\n{OWN_CONTAINER} sh -c '{WAIT}'"),
    "docker": (containers.UNIVERSES["docker"] + MARKED, WAIT),
}
PLACES = {"plain": [], "htcondors": ["apptainer"], "own": ["apptainer"], "docker": ["docker"]}
REPORT = "python3 report.py"
WHERE = "test -d /.singularity.d && echo in-$((1))-apptainer; test -e /.dockerenv && echo in-$((1))-docker"


@pytest.fixture(scope="module")
def running(lab):
    node = lab.node("gpu1")
    containers.load_docker_image(node)
    common = f"request_gpus = 1\ntransfer_input_files = report.py\n{jobs.on(node)}"
    submitted = {
        kind: lab.submit(common + description, f"#!/bin/sh\n{script}\n", {"report.py": jobs.GPU_REPORT})
        for kind, (description, script) in KINDS.items()
    }
    for job in submitted.values():
        job.wait("running")
    started = "find /var/lib/condor/execute -maxdepth 3 -name started"
    host.wait_for(lambda: len(node.run(started, check=False).stdout.split()) == len(KINDS), "the jobs' payloads")
    for job in submitted.values():
        sessions.wait_until_possible(job)
    yield submitted
    lab.remove_all_jobs("gpu1")


def report_in(shown):
    found = re.search(r'\{"cuda".*', shown)
    assert found, shown
    return json.loads(found[0])


def require_only_its_gpu(job, shown):
    report = report_in(shown)
    assert report["cuda"] == [job.ad()["AssignedGPUs"]]
    assert len(report["devices"]) == 1
    return report


@pytest.mark.parametrize(
    ("kind", "place"), [("plain", []), ("own", []), ("docker", ["docker"]), ("htcondors", ["apptainer"])]
)
def test_an_interactive_session_has_the_jobs_gpu_and_no_other(running, kind, place):
    shown = sessions.interactive(running[kind], f"{REPORT}; {WHERE}; exit")
    require_only_its_gpu(running[kind], shown)
    assert re.findall(r"in-1-(\w+)", shown) == place


@pytest.mark.parametrize("kind", ["htcondors", "docker"])
def test_an_interactive_session_through_gpu_enter_can_open_no_other_gpu(running, kind):
    shown = sessions.interactive(
        running[kind], f"{REPORT}; {WHERE}; test -t 0 && echo tty-$((1)); exit", program="gpu-enter"
    )
    require_only_its_gpu(running[kind], shown)
    assert re.findall(r"in-1-(\w+)", shown) == PLACES[kind]
    assert "tty-1" in shown


@pytest.mark.parametrize("kind", KINDS)
def test_gpu_enter_runs_a_command_where_the_job_runs(running, kind):
    script = f"{REPORT}; {WHERE}; cat /proc/[0-9]*/comm /proc/self/status; echo complaint >&2; exit 7"
    done = sessions.command(running[kind], "gpu-enter sh", stdin=script)
    assert done.rc == 7, done
    assert require_only_its_gpu(running[kind], done.stdout)["environment"]["PAYLOAD"] == "yes"
    assert re.findall(r"in-1-(\w+)", done.stdout) == PLACES[kind]
    assert "CapEff:\t0000000000000000" in done.stdout
    assert "complaint\n" in done.stderr
    assert ("runs on the node" in done.stderr) == (kind == "plain")
    if kind != "plain":
        # The job's own container, and not one like it.
        assert done.stdout.splitlines().count("sleep") == 1


def test_gpu_enter_opens_a_shell_and_gives_the_terminal_back(running):
    shown = sessions.interactive(running["own"], "gpu-enter", f"{REPORT}; {WHERE}; exit 3", "echo status $?; exit")
    require_only_its_gpu(running["own"], shown)
    assert "in-1-apptainer" in shown
    assert "status 3" in shown
    assert "job control" not in shown


@pytest.mark.parametrize("kind", ["plain", "htcondors", "docker"])
def test_gpu_enter_reports_signals_and_missing_commands_as_a_shell_does(running, kind):
    line = "gpu-enter sh -c 'kill $$'; echo $?; gpu-enter no-such-command; echo $?; gpu-enter seq 99999 | head -1"
    done = sessions.command(running[kind], line)
    assert done.stdout.split() == ["143", "127", "1"], done
    assert "Broken pipe" not in done.stderr


def test_gpu_enter_starts_an_image_with_the_jobs_gpu_and_the_sites_folders(running):
    script = f"{REPORT}; {WHERE}; test -d /site && exit 7"
    done = sessions.command(running["plain"], f"gpu-enter --image {containers.SANDBOX} sh", stdin=script)
    assert done.rc == 7, done
    require_only_its_gpu(running["plain"], done.stdout)
    assert "in-1-apptainer" in done.stdout


def test_gpu_enter_stays_out_of_other_jobs_of_the_same_account(lab, running):
    node = lab.node("gpu1")
    payloads = node.run("grep -ls APPTAINER_CONTAINER $(pgrep -x sleep | sed 's|.*|/proc/&/environ|')").stdout
    other = re.findall(r"\d+", payloads)[0]
    done = sessions.command(running["plain"], f"_CONDOR_JOB_PIDS={other} gpu-enter --pid {other} true")
    assert done.rc == 125
    assert "[no_container]" in done.stderr
    assert "[not_in_a_job]" in node.run("gpu-enter true", user="nobody", check=False).stderr


def test_gpu_enter_copies_a_container_that_it_cannot_join(lab, running):
    """The lab's Apptainer has no setuid part, so root makes what that would: a container with no user namespace."""
    node, job = lab.node("gpu1"), running["plain"]
    scratch, gpu, cgroup = sessions.command(
        job, "printenv _CONDOR_SCRATCH_DIR CUDA_VISIBLE_DEVICES; sed -n s/^0:://p /proc/${_CONDOR_JOB_PIDS%% *}/cgroup"
    ).stdout.split()
    variables = f"APPTAINER_CONTAINER={containers.SANDBOX} CUDA_VISIBLE_DEVICES={gpu} PATH=/usr/bin"
    container = (
        f"echo $$ > /sys/fs/cgroup{cgroup}/cgroup.procs; mount --bind {containers.SANDBOX} /mnt; "
        f"mount --bind {scratch} /mnt/tmp; exec chroot --userspec=65534:65534 /mnt env -i {variables} sleep 60"
    )
    pid = node.run(f"unshare --mount sh -ec '{container}' >/dev/null 2>&1 & echo $!").stdout.strip()
    try:
        host.wait_for(lambda: node.read(f"/proc/{pid}/comm") == "sleep\n", "the container")
        done = sessions.command(job, "gpu-enter sh", stdin=f"cd /tmp; {REPORT}; exit 7")
    finally:
        node.run(f"kill {pid}")
    assert done.rc == 7, done
    assert f"This is a new one of {containers.SANDBOX}" in done.stderr
    require_only_its_gpu(job, done.stdout)


@pytest.mark.parametrize("kind", ["htcondors", "docker"])
def test_scp_and_sftp_reach_the_scratch_directory_of_a_job_in_a_container(lab, running, kind):
    job = running[kind]
    # Older releases add ssh's `-S none`, which scp and sftp take for the name of a program.
    options = "-oUser=%u -oIdentityFile=%i -oUserKnownHostsFile=%k -oProxyCommand=%x"
    script = f"""set -e; cd {job.folder}
        export _CONDOR_SSH_TO_JOB_SCP_CMD='"scp {options}"' _CONDOR_SSH_TO_JOB_SFTP_CMD='"sftp {options} condor-job.%h"'
        condor_ssh_to_job -ssh scp {job.id} report.py condor-job.gpu1:copy.py
        echo get copy.py back.py | condor_ssh_to_job -ssh sftp {job.id}
        cat back.py"""
    assert lab.cm.run(script, user="alice").stdout.endswith(jobs.GPU_REPORT)
    assert sessions.command(job, "gpu-enter cat copy.py").stdout == jobs.GPU_REPORT

"""condor_ssh_to_job and gpu-enter, with four one-GPU jobs of one account side by side."""

import json
import re

import pytest

from lab import containers, host, jobs, sessions

WAIT = "touch started; exec sleep 900"
OWN_CONTAINER = f'apptainer exec --nv --containall --home "$PWD" --env PAYLOAD=yes {containers.SANDBOX}'
# Submit description and script.
KINDS = {
    "plain": ("", WAIT),
    "htcondors": (containers.UNIVERSES["singularity_image"] + "environment = PAYLOAD=yes", WAIT),
    "own": ("", f"export APPTAINERENV_CUDA_VISIBLE_DEVICES=$CUDA_VISIBLE_DEVICES\n{OWN_CONTAINER} sh -c '{WAIT}'"),
    "docker": (containers.UNIVERSES["docker"], WAIT),
}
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
    started = "ls /var/lib/condor/execute/*/started"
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


def test_an_interactive_session_through_gpu_enter_can_open_no_other_gpu(running):
    shown = sessions.interactive(running["htcondors"], f"{REPORT}; {WHERE}; exit", program="gpu-enter")
    require_only_its_gpu(running["htcondors"], shown)
    assert "in-1-apptainer" in shown


@pytest.mark.parametrize("kind", ["htcondors", "own"])
def test_gpu_enter_runs_a_command_in_the_jobs_container(running, kind):
    script = f"{REPORT}; {WHERE}; cat /proc/[0-9]*/comm /proc/self/status; exit 7"
    done = sessions.command(running[kind], "gpu-enter sh", stdin=script)
    assert done.rc == 7, done
    assert require_only_its_gpu(running[kind], done.stdout)["environment"]["PAYLOAD"] == "yes"
    assert "in-1-apptainer" in done.stdout
    # The job's own container, and not one like it.
    assert done.stdout.splitlines().count("sleep") == 1
    assert "CapEff:\t0000000000000000" in done.stdout


def test_gpu_enter_opens_a_shell_and_gives_the_terminal_back(running):
    shown = sessions.interactive(running["own"], "gpu-enter", f"{REPORT}; {WHERE}; exit 3", "echo status $?; exit")
    require_only_its_gpu(running["own"], shown)
    assert "in-1-apptainer" in shown
    assert "status 3" in shown
    assert "job control" not in shown


def test_gpu_enter_reports_signals_and_missing_commands_as_a_shell_does(running):
    script = "gpu-enter sh -c 'kill $$'; echo $?; gpu-enter no-such-command; echo $?; gpu-enter yes | head -1"
    done = sessions.command(running["own"], "sh", stdin=script)
    assert done.stdout.split() == ["143", "127", "y"]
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
    script = f"gpu-enter true; echo $?; _CONDOR_JOB_PIDS={other} gpu-enter --pid {other} true; echo $?"
    done = sessions.command(running["plain"], "sh", stdin=script)
    assert done.stdout.split() == ["125", "125"]
    assert done.stderr.count("[no_container]") == 2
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


def test_gpu_enter_says_what_works_for_a_docker_job(running):
    done = sessions.command(running["docker"], "gpu-enter true")
    assert done.rc == 125
    assert f"`condor_ssh_to_job {running['docker'].id}`, with no command" in done.stderr


def test_scp_and_sftp_work_as_before(lab, running):
    job = running["htcondors"]
    # The lab's condor_ssh_to_job adds ssh's `-S none`, which scp and sftp take for the name of a program.
    options = "-oUser=%u -oIdentityFile=%i -oUserKnownHostsFile=%k -oProxyCommand=%x"
    script = f"""set -e; cd {job.folder}
        export _CONDOR_SSH_TO_JOB_SCP_CMD='"scp {options}"' _CONDOR_SSH_TO_JOB_SFTP_CMD='"sftp {options} condor-job.%h"'
        condor_ssh_to_job -ssh scp {job.id} report.py condor-job.gpu1:copy.py
        echo get copy.py back.py | condor_ssh_to_job -ssh sftp {job.id}
        cat back.py"""
    assert lab.cm.run(script, user="alice").stdout.endswith(jobs.GPU_REPORT)

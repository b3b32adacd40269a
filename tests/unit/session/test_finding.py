"""Which processes are the job's, which container is meant, and what a Docker job's owner is told."""

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._session.containers import Container, likeliest
from ansible_collections.gpufleet.htcondor.plugins.module_utils._session.job import Job
from ansible_collections.gpufleet.htcondor.plugins.module_utils._session.processes import Process, job_processes

# Process, parent, name, cgroup.
NODE = """
1 0 systemd /
2 1 condor_startd /condor
10 2 condor_starter /condor
11 10 pilot /mine
12 11 payload /mine
13 11 payload /mine
14 10 sshd-session /mine
15 14 gpu-enter /mine
16 1 tmux /mine
20 2 condor_starter /condor
21 20 job /theirs
30 1 login-shell /user
"""


def table(text=NODE):
    rows = (line.split() for line in text.strip().splitlines())
    return {int(pid): Process(int(pid), int(parent), name, int(pid), cgroup) for pid, parent, name, cgroup in rows}


def pids(processes):
    return [process.pid for process in processes]


@pytest.mark.parametrize("caller", [15, 16])
def test_a_session_and_its_daemons_find_their_own_job_only(caller):
    assert pids(job_processes(caller, table())) == [11, 12, 13, 14, 15, 16]


def test_where_jobs_have_no_cgroups_only_descent_counts():
    shared = table(NODE.replace("/mine", "/condor").replace("/theirs", "/condor"))
    assert pids(job_processes(15, shared)) == [11, 12, 13, 14, 15]
    assert job_processes(16, shared) is None


def test_a_login_shell_has_no_job():
    assert job_processes(30, table()) is None


@pytest.mark.parametrize(
    ("running", "meant"), [([11, 12], [12]), ([11, 12, 13], [12, 13]), ([11, 15], [11]), ([15], [15]), ([], [])]
)
def test_the_innermost_container_of_the_job_itself_is_meant(running, meant):
    containers = [Container(table()[pid], {}) for pid in running]
    assert [found.process.pid for found in likeliest(containers, table())] == meant


@pytest.mark.parametrize(
    ("version", "advice"), [("23.9.6", "on the host"), ("24.11.2", "on the host"), ("24.0.20", "exit status is lost")]
)
def test_the_advice_for_docker_without_the_wrapper_fits_the_release(tmp_path, version, advice):
    (tmp_path / ".job.ad").write_text("WantDocker = true\nClusterId = 7\nProcId = 0\n")
    (tmp_path / ".machine.ad").write_text(f'CondorVersion = "$CondorVersion: {version} 2024-08-08 $"\n')
    problem = Job(str(tmp_path)).ways_into_docker()
    assert problem.code == "docker_job"
    assert "condor_ssh_to_job 7.0" in problem.remedy
    assert advice in problem.remedy

"""Which sessions the forced command takes over, and which it leaves to HTCondor's own script."""

import socket
import subprocess

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.paths import GPU_ENTER, GPU_ENTER_ON_PATH
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.containers.session_start import (
    SCRIPT,
    sshd_template,
)


@pytest.fixture
def session(tmp_path, monkeypatch):
    """Every program says who it is, what it was given and where it runs."""
    programs, scratch = tmp_path / "bin", tmp_path / "scratch"
    programs.mkdir()
    (scratch / ".session").mkdir(parents=True)
    (scratch / ".session/env.sh").write_text("export PATH=/the/jobs/own GPU=mine\n")
    for name in ("gpu-enter", "sftp-server", "htcondor"):
        (programs / name).write_text(
            '#!/bin/sh\n[ "$1" = --can-join ] && exit $CANNOT_JOIN\necho "${0##*/}:$*:$GPU:${PWD##*/}"; exit 7\n'
        )
        (programs / name).chmod(0o755)
    script = SCRIPT.replace(str(GPU_ENTER), f"{programs}/gpu-enter").replace(
        str(GPU_ENTER_ON_PATH.parent), str(programs)
    )
    monkeypatch.chdir(scratch)

    def run(command, in_container, can_join=True):
        if in_container:
            socket.socket(socket.AF_UNIX).bind(".docker_sock")
        environment = {"SSH_ORIGINAL_COMMAND": command.format(programs), "CANNOT_JOIN": str(int(not can_join))}
        environment.update(HOME=str(tmp_path), SSH_CLIENT="10.0.0.1 4000 22")
        argv = ["/bin/bash", "--norc", "-c", script, "start", programs / "htcondor", scratch / ".session/env.sh"]
        done = subprocess.run(
            argv, env=environment, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
        )
        assert (done.returncode, done.stderr) == (7, "")
        return done.stdout.strip()

    return run


@pytest.mark.parametrize("in_container", [True, False])
@pytest.mark.parametrize("command", ["gpu-enter 'a  b'", "{}/gpu-enter 'a  b'", "true && gpu-enter 'a  b'"])
def test_gpu_enter_starts_on_the_node_with_the_jobs_environment(session, command, in_container):
    assert session(command, in_container) == "gpu-enter:a  b:mine:scratch"


def test_the_accounts_bashrc_does_not_replace_the_jobs_environment(session, tmp_path):
    (tmp_path / ".bashrc").write_text("export GPU=another\n")
    assert session("gpu-enter a", True) == "gpu-enter:a:mine:scratch"


def test_the_jobs_variables_do_not_replace_the_command(session, tmp_path):
    (tmp_path / "scratch/.session/env.sh").write_text("export PATH=/own GPU=mine command=train scratch=/\n")
    assert session("gpu-enter a", True) == "gpu-enter:a:mine:scratch"


@pytest.mark.parametrize(
    ("command", "in_container", "can_join", "program"),
    [
        ("", True, True, "gpu-enter"),
        ("", True, False, "htcondor"),
        ("", False, True, "htcondor"),
        ("{}/sftp-server", True, True, "sftp-server"),
        ("{}/sftp-server", False, True, "htcondor"),
        ("nvidia-smi", True, True, "htcondor"),
    ],
)
def test_other_sessions_are_htcondors_unless_it_would_misplace_them(session, command, in_container, can_join, program):
    assert session(command, in_container, can_join).partition(":")[0] == program


@pytest.mark.parametrize(
    ("named", "used"), [("SFTP_SERVER-NOTFOUND", "/usr/lib/openssh/sftp-server"), ("/opt/sftp-server",) * 2]
)
def test_a_template_that_names_no_sftp_server_gets_one(named, used):
    assert sshd_template(f"Subsystem sftp {named}\n").endswith(f"Subsystem sftp {used}\n")

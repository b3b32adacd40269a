"""From gpu-enter to the Docker wrapper, through each older release's real condor_docker_enter.

The starter and Docker are stood in for. Like those releases' starters, this one asks for a shell and keeps the streams.
"""

import os
import socket
import subprocess
import sys

PREFIX = "ansible_collections.gpufleet.htcondor.plugins.module_utils"
SETUP = f"""
import os, sys
from {PREFIX}._containers import locations
locations.NEXT_DOCKER = os.path.abspath("docker")
"""
SESSION = f"""{SETUP}
from {PREFIX}._session import docker, job
sys.exit(docker.run(sys.argv[1:], job.Job(os.getcwd())))
"""
WRAPPER = f"""{SETUP}
from {PREFIX}._programs import gpufleet_docker
sys.exit(gpufleet_docker.main(["exec", "-ti", "-e", "A=b", "HTCJob7", "/bin/bash", "-i"]))
"""
DOCKER = '#!/bin/sh\necho "$1 $2 $3" >&2; shift 3; exec "$@"\n'


def test_a_command_keeps_its_words_its_streams_and_its_status(htcondor_tools, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("_CONDOR_BIN", f"{htcondor_tools}/bin")
    monkeypatch.setenv("PYTHONPATH", os.environ["ANSIBLE_COLLECTIONS_PATH"])
    (tmp_path / "client").write_text(DOCKER)
    (tmp_path / "client").chmod(0o755)
    (tmp_path / "docker").symlink_to(tmp_path / "client")
    command = ["sh", "-c", 'cat; printf "[%s]" "$@"; exit 7', "sh", "--user=root", "", "a  b"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)

    with socket.socket(socket.AF_UNIX) as starter:
        starter.bind(".docker_sock")
        starter.listen()
        starter.settimeout(60)
        with (
            subprocess.Popen([sys.executable, "-c", SESSION, *command], **pipes) as session,
            starter.accept()[0] as call,
        ):
            streams = [socket.recv_fds(call, 1, 1)[1][0] for _stream in pipes]
            with subprocess.Popen([sys.executable, "-c", WRAPPER], **dict(zip(pipes, streams))):
                output = session.communicate(b"\0\xff\r\n", timeout=60)
    for stream in streams:
        os.close(stream)

    assert output == (b"\0\xff\r\n[--user=root][][a  b]", b"exec --interactive HTCJob7\n")
    assert session.returncode == 7

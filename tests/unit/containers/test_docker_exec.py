"""What the Docker wrapper runs for gpu-enter, with a Docker that prints its arguments."""

import os
import socket

from ansible_collections.gpufleet.htcondor.plugins.module_utils._containers import docker_arguments, docker_exec


def test_the_sessions_words_arrive_unchanged_after_the_container(tmp_path):
    docker, output = tmp_path / "docker", tmp_path / "output"
    docker.write_text('#!/bin/sh\nprintf "%s\\n" "$@"; exit 7\n')
    docker.chmod(0o755)
    words = [b"--user=root", b"a  b", b"", b"caf\xe9"]
    session, wrapper = socket.socketpair(type=docker_exec.CHANNEL_TYPE)
    with session, open(os.devnull, "rb") as nothing, output.open("wb") as written:
        socket.send_fds(session, [b"\0".join(words)], [nothing.fileno(), written.fileno(), written.fileno()])
        docker_exec.serve(wrapper, str(docker), "HTCJob1")
        assert [session.recv(10), session.recv(10)] == [docker_exec.READY, b"7"]
    ours = [b"exec", b"--interactive", b"HTCJob1", b"/bin/sh", b"-c", b'exec "$@"', b"gpu-enter"]
    assert output.read_bytes().splitlines() == [*ours, *words]


def test_the_jobs_environment_cannot_name_the_container():
    words = ["-ti", "-e", "other", "-e", "-e=x", "HTCJob1", "/bin/bash", "-i"]
    assert docker_arguments.container_of_exec(words) == "HTCJob1"

"""What a run prints, under the real ansible-playbook. Stored answers stand for nodes that have nothing to remove."""

import json
import os
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret

from ansible_collections.gpufleet.htcondor.plugins.module_utils._protocol.report import Report
from ansible_collections.gpufleet.htcondor.plugins.module_utils._protocol.status import Status
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Problem
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._rollout.messages import grouped_messages
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._rollout.standing import Standing

REPLAY = Path(__file__).resolve().parents[3] / "benchmarks/_plugins"
FLEET = {"ANSIBLE_STDOUT_CALLBACK": "gpufleet.htcondor.fleet"}
DOWN = {"unreachable": True, "msg": "No route to host"}
OWN_PLAY = """
- hosts: gpu_nodes
  gather_facts: false
  tasks:
    - ansible.builtin.debug: {msg: Hello}
    - ansible.builtin.fail: {msg: Never mind}
      ignore_errors: true
    - ansible.builtin.fail: {msg: "The password is {{ 6 * 7 }}000"}
      no_log: "{{ inventory_hostname == 'a' }}"
      when: inventory_hostname == 'a'
    - ansible.builtin.fail: {msg: "No {{ item }}"}
      loop: [disk]
"""


def converged(*problems, gpus=1):
    report = Report(status=Status(running=True), advertised=[f"GPU-{n}" for n in range(gpus)], problems=list(problems))
    return {"changed": False, "plan": asdict(report), "status": asdict(report.status)}


def failing(what):
    return {"failed": True, "msg": str(Problem("file_error", f"{what} is full.", "Make room.")), "problems": []}


@pytest.fixture
def play(tmp_path):
    def run(answers, *arguments, playbook="gpufleet.htcondor.remove", **settings):
        variables = "ansible_connection=replay\nansible_python_interpreter=/usr/bin/python3\nansible_become=false\n"
        (tmp_path / "hosts").write_text("\n".join(["[gpu_nodes]", *answers, "[gpu_nodes:vars]", variables]))
        for host, answer in answers.items():
            (tmp_path / f"{host}.json").write_text(json.dumps(answer))
        settings |= {"ANSIBLE_CONNECTION_PLUGINS": str(REPLAY), "ANSIBLE_NOCOLOR": "1", "REPLAY_FOLDER": str(tmp_path)}
        done = subprocess.run(
            [Path(sys.executable).with_name("ansible-playbook"), "-i", "hosts", playbook, *arguments],
            cwd=tmp_path,
            env={**os.environ, **settings, "LC_ALL": "C.UTF-8"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        return done.returncode, [line for line in (done.stdout + done.stderr).splitlines() if line]

    return run


def test_a_converged_host_runs_five_tasks_and_prints_at_most_six_lines(play):
    (rc, one), (_rc, three) = (play(dict.fromkeys(hosts, converged())) for hosts in ("a", "abc"))
    assert (rc, sum(line.startswith("TASK") for line in three)) == (0, 5), three
    assert len(three) - len(one) <= 2 * 6
    assert any("a, b, c: Done. The startd advertises 1 GPU." in line for line in three)


def test_the_summary_groups_the_nodes_and_gives_each_remedy_once(play):
    warning = Problem("gpu_lost", "A GPU is gone.", "Look for it.")
    answers = {"f1": failing("/var"), "f2": failing("/var"), "f3": failing("/etc"), "down": DOWN}
    rc, lines = play({**answers, "good": converged(), "w1": converged(warning), "w2": converged(warning)}, **FLEET)
    assert rc != 0
    assert lines[1:] == [
        "Rollout: 3 done, 3 failed, 1 unreachable. Closed: 4 of at most 1.",
        "Failed: f1, f2, f3.",
        "Unreachable: down.",
        "good: Cost: none. Jobs to wait for: 0. Nothing to change.",
        "good: Done. The startd advertises 1 GPU.",
        "w1, w2: Warning: [gpu_lost] A GPU is gone.",
        "  Remedy: Look for it.",
        "f1, f2: [file_error] /var is full.",
        "f3: [file_error] /etc is full.",
        "  Remedy: Make room.",
        "down: Unreachable: No route to host",
        "Hosts: 7 in all, 0 changed, 3 failed, 1 unreachable.",
    ]


def test_a_run_in_which_every_host_fails_still_ends_with_the_summary(play):
    rc, lines = play({"a": failing("/var"), "b": converged()}, "--check", "-e", "gpufleet_wait=soon")
    assert rc != 0
    assert any("a, b: [bad_variable] gpufleet_wait must be" in line for line in lines), lines


def test_fleet_shows_the_failures_of_any_play_and_no_secret(play, tmp_path):
    (tmp_path / "own.yml").write_text(OWN_PLAY)
    _rc, lines = play(dict.fromkeys("abc", DOWN), "-vvv", playbook="own.yml", **FLEET)
    assert "42000" not in "".join(lines)
    assert "Never mind" not in "".join(lines)
    assert {
        "b: Hello",
        'a: Failed in "ansible.builtin.fail": The task has no_log, so its message is hidden.',
    } <= set(lines)
    assert [line for line in lines if line[:4] in ("b, c", "c, b") and "No disk" in line]


def test_the_summary_of_a_converged_fleet_is_short_however_its_nodes_differ():
    says = [["Nothing to change.", f"Done. The startd advertises {number % 40} GPUs."] for number in range(5000)]
    lines = grouped_messages({f"gpu{number}": Standing(outcome="done", says=said) for number, said in enumerate(says)})
    # The callback adds the play's name, the counts of nodes, and those of hosts.
    assert len(lines) + 3 <= 15
    assert lines[0].endswith("gpu9 and 4990 more: Nothing to change.")


@pytest.mark.parametrize(
    ("token", "arguments"),
    [
        ('"{{ vault_pool_token }}"', []),
        ('"hunter2 {{"', []),
        ("!vault |\n  {vaulted}", []),
        ("!vault |\n  {vaulted}", ["--vault-password-file=wrong"]),
        ('"{{ kept }}"\nkept: !vault |\n  {vaulted}', []),
    ],
)
def test_a_secret_that_cannot_be_read_points_to_the_vault_and_is_not_shown(play, tmp_path, token, arguments):
    vaulted = VaultLib().encrypt("hunter2", VaultSecret(b"right")).decode().replace("\n", "\n  ")
    (tmp_path / "wrong").write_text("wrong")
    (tmp_path / "secret.yml").write_text(f"htcondor_token: {token}\n".replace("{vaulted}", vaulted))
    rc, lines = play({"a": converged()}, "-e", "@secret.yml", *arguments, **FLEET)
    assert rc != 0
    assert "a: [bad_variable] htcondor_token cannot be evaluated." in lines, lines
    assert [line for line in lines if "Remedy:" in line and "--ask-vault-pass" in line], lines
    assert "hunter2" not in "".join(lines)

"""The audit playbook under the real ansible-playbook, with stored answers in place of nodes."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from lab.made_up_fleet import Host

REPLAY = Path(__file__).resolve().parents[3] / "benchmarks/_plugins"
# Another installation's, to try another release of ansible-core.
ANSIBLE_PLAYBOOK = os.environ.get("GPUFLEET_ANSIBLE_PLAYBOOK", Path(sys.executable).with_name("ansible-playbook"))
INVENTORY = """
[gpu_nodes]
down gpufleet_expected_gpus=4
good startd_gpu_enabled=perhaps
typo gpufleet_expected_gpus=several
noisy
[archives]
archive ansible_connection=local ansible_become=false ansible_python_interpreter="{{ ansible_playbook_python }}"
[gpu_nodes:vars]
ansible_connection=replay
ansible_python_interpreter=/usr/bin/python3
"""


@pytest.fixture
def audit(tmp_path):
    (tmp_path / "hosts").write_text(INVENTORY)
    (tmp_path / "down.json").write_text(json.dumps({"unreachable": True, "msg": "No route to host"}))
    (tmp_path / "noisy.json").write_text("python3: {{ 6 * 7 }} not found")
    (tmp_path / "good.json").write_text(json.dumps(Host("good").result()))
    (tmp_path / "typo.json").write_text(json.dumps(Host("typo", driver="{{ 6 * 7 }}").result()))
    settings = {"ANSIBLE_CONNECTION_PLUGINS": str(REPLAY), "ANSIBLE_SHOW_CUSTOM_STATS": "1", "ANSIBLE_NOCOLOR": "1"}

    def run(*arguments):
        done = subprocess.run(
            [ANSIBLE_PLAYBOOK, "-i", "hosts", "gpufleet.htcondor.audit", *arguments],
            cwd=tmp_path,
            env={**os.environ, **settings, "REPLAY_FOLDER": str(tmp_path), "LC_ALL": "C.UTF-8"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        path = tmp_path / "gpufleet-report/audit.json"
        nodes = json.loads(path.read_text())["nodes"] if path.exists() else []
        return done, {node["host"]: [finding["code"] for finding in node["findings"]] for node in nodes}

    return run


def test_no_host_is_dropped_and_no_text_is_evaluated(audit):
    done, codes = audit("--check")
    assert done.returncode == 0, done.stdout + done.stderr
    assert codes == {"down": ["host_unreachable"], "noisy": ["audit_failed"], "typo": ["bad_variable"], "good": []}
    assert "{{ 6 * 7 }} on 1" in done.stdout
    stats = json.loads(done.stdout.partition("RUN:")[2])["gpufleet_audit"]
    assert (stats["gpus_advertised"], stats["gpus_on_unreachable_hosts"]) == (16, 4)


def test_findings_fail_the_run_after_the_report_even_if_no_host_answers(audit):
    done, codes = audit("--limit=down", "-e", "gpufleet_fail_on_findings=true")
    assert (done.returncode, codes) == (2, {"down": ["host_unreachable"]})
    assert "gpufleet_audit" in done.stdout


def test_a_clean_fleet_passes(audit):
    done, codes = audit("--limit=good", "-e", "gpufleet_fail_on_findings=true gpufleet_report_dir=")
    assert (done.returncode, codes) == (0, {"good": []})


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [("gpufleet_fail_on_findings=perhaps", "must be true or false"), ("gpufleet_report_dir=hosts/x", "unwritable")],
)
def test_a_bad_setting_is_named(audit, setting, complaint):
    done, _codes = audit("--limit=good", "-e", setting)
    assert done.returncode == 2
    assert complaint in done.stdout


def test_a_limited_report_is_kept_but_is_not_the_latest(audit, tmp_path):
    done, _codes = audit("--limit=good", "-e", f"gpufleet_report_host=archive gpufleet_report_host_dir={tmp_path}/kept")
    assert done.returncode == 0, done.stdout
    (folder,) = (tmp_path / "kept").iterdir()
    assert (folder / "audit.html").read_bytes() == (tmp_path / "gpufleet-report/audit.html").read_bytes()
    assert json.loads(done.stdout.partition("RUN:")[2])["gpufleet_report"] == {
        "headline": "8 of 8 GPUs advertised, 0 lost. 1 host: 1 ok.",
        "kept_at": f"archive:{folder}",
    }


@pytest.mark.parametrize(
    ("host", "complaint"),
    [
        ("down", "report_not_kept.*No route"),
        ("archive", "report_not_kept.*hosts/x"),
        ("arhcive", "not in the inventory"),
    ],
)
def test_a_report_that_is_not_kept_fails_the_run_and_leaves_the_headline(audit, tmp_path, host, complaint):
    done, _codes = audit(
        "--limit=good", "-e", f"gpufleet_report_host={host} gpufleet_report_host_dir={tmp_path}/hosts/x"
    )
    assert done.returncode == 2
    assert re.search(complaint, done.stdout), done.stdout
    assert list(json.loads(done.stdout.partition("RUN:")[2])["gpufleet_report"]) == ["headline"]

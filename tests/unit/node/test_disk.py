"""A disk that is full or read-only is named as the cause, with the file."""

import errno
import os
from types import SimpleNamespace

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._containers import cdi
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health import health_check, health_verdict
from ansible_collections.gpufleet.htcondor.plugins.module_utils._module import finish
from ansible_collections.gpufleet.htcondor.plugins.module_utils._programs import gpufleet_cdi
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import paths
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.files import write_atomically


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "STATE_DIR", tmp_path)
    for name in ("LOCK", "HEALTH", "HEALTH_TIMER", "BULLETINS", "GPU_CARE", "GPUS"):
        monkeypatch.setattr(paths, name, tmp_path / getattr(paths, name).name)
    paths.HEALTH_TIMER.touch()
    return tmp_path


def failing(number):
    def fail(*_given):
        raise OSError(number, os.strerror(number))

    return fail


@pytest.mark.parametrize(("number", "remedy"), [(errno.ENOSPC, "df -h"), (errno.EROFS, "Mount"), (errno.EIO, "dmesg")])
def test_a_module_names_the_file_and_the_cause(folder, monkeypatch, number, remedy):
    monkeypatch.setattr(os, "fsync", failing(number))
    said = {}
    finish(SimpleNamespace(fail_json=said.update), lambda _module: write_atomically(folder / "state.json", "{}"))
    assert said["msg"].startswith(f"[file_error] {folder}/state.json: {os.strerror(number)}.")
    assert remedy in said["msg"]
    assert not list(folder.glob("*state.json*"))


def test_a_node_program_does_so_too(folder, monkeypatch, capsys):
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    monkeypatch.setattr(gpufleet_cdi, "survey", lambda: None)
    monkeypatch.setattr(cdi, "refresh", lambda _hardware: write_atomically(folder / "spec.json", "{}"))
    assert gpufleet_cdi.main([]) == 1
    assert f"{folder}/spec.json: No space left on device." in capsys.readouterr().err


def test_a_health_check_that_cannot_open_its_lock_says_so_in_its_verdict(folder, monkeypatch):
    real_open = os.open

    def read_only_open(path, *rest):
        if path == paths.LOCK:
            raise OSError(errno.EROFS, os.strerror(errno.EROFS), str(path))
        return real_open(path, *rest)

    monkeypatch.setattr(os, "open", read_only_open)
    verdict, _news = health_check.check(60)
    assert health_verdict.current(verdict.checked_at) == verdict
    assert (verdict.state, verdict.problem.message) == ("failed", f"{folder}/lock: Read-only file system.")


@pytest.mark.parametrize(
    ("disk", "cause"),
    [
        ({"f_bfree": 0}, "health.json: No space left"),
        ({"f_ffree": 0}, "health.json: No space left"),
        ({"f_flag": os.ST_RDONLY}, "health.json: Read-only"),
        ({"f_files": 0, "f_ffree": 0}, "No health check has finished"),
    ],
)
@pytest.mark.usefixtures("folder")
def test_a_verdict_that_cannot_be_stored_is_not_blamed_on_the_timer(monkeypatch, disk, cause):
    roomy = {"f_blocks": 9, "f_bfree": 1, "f_files": 9, "f_ffree": 1, "f_flag": 0}
    monkeypatch.setattr(os, "statvfs", lambda _path: SimpleNamespace(**roomy | disk))
    assert cause in health_verdict.current(1000).problem.message


def test_nor_is_one_from_before_the_clock_was_set_back():
    problem = health_verdict.as_of(health_verdict.Verdict("ok", 9000, 9120), 1000).problem
    assert "clock" in problem.message
    assert "timer" not in problem.remedy

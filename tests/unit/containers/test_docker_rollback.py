"""A change of Docker's settings stays undoable until it has been verified."""

import json
from types import SimpleNamespace

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._components import registry
from ansible_collections.gpufleet.htcondor.plugins.module_utils._containers import docker_daemon
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import paths
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.process import Outcome

SITE_FILE = '{ "log-level": "warn" }'
ANSWERS = {"is-active": "active", "info": '{"ServerVersion": "26", "CDISpecDirs": ["/run/cdi"]}'}


@pytest.fixture
def docker(tmp_path, monkeypatch):
    """A daemon that notes the file at each start, and does not start on those that `refuses` picks."""
    daemon = SimpleNamespace(file=tmp_path / "daemon.json", started_on=[], refuses=lambda _text: False)
    daemon.file.write_text(SITE_FILE)

    def run_system(*argv, **_options):
        text = daemon.file.read_text() if daemon.file.exists() else None
        if argv[1] == "restart" and daemon.refuses(text):
            return Outcome(1, "")
        if argv[1] == "restart":
            daemon.started_on.append(text)
        return Outcome(0, ANSWERS.get(argv[1], ""))

    monkeypatch.setattr(docker_daemon, "run_system", run_system)
    monkeypatch.setattr(docker_daemon, "_CONFIG", daemon.file)
    monkeypatch.setattr(docker_daemon, "_UNLOADED", tmp_path / "owed")
    for name in ("STATE_DIR", "ORIGINALS"):
        monkeypatch.setattr(paths, name, tmp_path)
    monkeypatch.setattr(paths, "PACKAGE_LOCK", tmp_path / "lock")
    monkeypatch.setattr(registry, "FOOTPRINTS", (registry.named("container_runtime"),))
    return daemon


def change(undoable=True, **settings):
    docker_daemon.converge(settings, may_restart=True, check_mode=False, undoable=undoable)


def test_a_rollback_restarts_docker_on_the_last_verified_file(docker):
    change(mtu=9000)
    registry.confirm_all()
    verified = docker.file.read_text()
    change(mtu=1400)
    change(mtu=1400, debug=True)

    registry.undo_all()
    registry.undo_all()
    assert docker.started_on[3:] == [verified] == [docker.file.read_text()]
    assert not docker_daemon.owes_restart()
    assert docker_daemon.site_text() == SITE_FILE


def test_a_file_that_the_change_made_goes_again(docker):
    docker.file.unlink()
    change()
    registry.undo_all()
    assert docker.started_on[1:] == [None]


def test_what_the_site_has_changed_meanwhile_stays(docker):
    change(mtu=9000)
    docker.file.write_text(json.dumps({**json.loads(docker.file.read_text()), "dns": ["10.0.0.1"]}))
    registry.undo_all()
    assert json.loads(docker.file.read_text()) == {"log-level": "warn", "dns": ["10.0.0.1"]}


def test_a_change_that_nobody_will_verify_is_not_undone_by_a_later_rollback(docker):
    change(undoable=False, mtu=9000)
    registry.undo_all()
    assert docker.started_on == [docker.file.read_text()]


def test_a_change_that_has_put_itself_back_costs_no_further_restart(docker):
    docker.refuses = lambda text: "mtu" in text
    with pytest.raises(Failure, match="Docker runs on it again"):
        change(mtu=9000)
    registry.undo_all()
    assert docker.started_on == [SITE_FILE]


def test_a_change_that_has_put_itself_back_leaves_the_earlier_one_known_as_ours(docker):
    change(mtu=9000)
    registry.confirm_all()
    docker.refuses = lambda text: "1400" in text
    with pytest.raises(Failure, match="Docker runs on it again"):
        change(mtu=1400)
    assert docker_daemon.site_text() == SITE_FILE


def test_a_rollback_that_docker_refuses_fails_and_can_be_repeated(docker):
    change(mtu=9000)
    docker.refuses = lambda _text: True
    with pytest.raises(Failure, match="does not start on the previous"):
        registry.undo_all()
    docker.refuses = lambda _text: False
    registry.undo_all()
    assert docker.started_on[1:] == [SITE_FILE]

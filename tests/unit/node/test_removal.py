"""What stops a removal, and what it takes back of the site's."""

import json

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._components import leftovers, registry, startd_gpu
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.classad import Ad
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.config import Config, Setting
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.startd import Startd
from ansible_collections.gpufleet.htcondor.plugins.module_utils._containers import daemon_json, docker_daemon
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health.gpu_record import Card, Outage
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance import removal_rules
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance.state import (
    Closure,
    Cordon,
    Rejection,
    State,
)
from ansible_collections.gpufleet.htcondor.plugins.module_utils._packages.model import Installed
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import originals, paths
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.process import Outcome

UUID = "GPU-c659279d-ce12-c6be-3a7b-4b2bb1c5d0e1"
CARDS = [Card("0000:10:00.0", UUID).with_outage(Outage("administrator", "Loud fan", 0))]
SITE_FILE = '{ "features": {"buildkit": true},\r\n  "log-level": "warn" }'


def config(**knobs):
    return Config(Setting(name, value, value, "/etc/condor/config.d/site", 1) for name, value in knobs.items())


def codes(problems):
    return [problem.code for problem in problems]


@pytest.fixture
def records(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "STATE_DIR", tmp_path)
    monkeypatch.setattr(paths, "ORIGINALS", tmp_path / "originals")
    return tmp_path / "originals"


def test_a_cordon_and_an_offline_gpu_each_stop_it_unless_no_startd_would_run():
    cordoned = State(cordons={"": Cordon(0, "New fans")})
    cordon, gpu = removal_rules.returns_to_service(cordoned, CARDS, config())
    assert "New fans" in cordon.message
    assert f"GPU-c659279d {UUID}" in gpu.remedy
    assert not removal_rules.returns_to_service(cordoned, CARDS, config(DAEMON_LIST="MASTER"))


def test_a_node_that_a_failure_keeps_closed_stops_it_and_one_that_reopened_does_not():
    closure, failure = Closure(0, "", "", [], [], None), Rejection("", 0, "The GPU computes wrongly.", "variables")
    (problem,) = removal_rules.returns_to_service(State(closure, rejection=failure), [], config())
    assert "computes wrongly" in problem.message
    assert not removal_rules.returns_to_service(State(rejection=failure), [], config())


def test_a_gpu_in_the_sites_own_list_does_not_unless_the_startd_then_offers_it():
    assert not removal_rules.returns_to_service(State(), CARDS, config(OFFLINE_MACHINE_RESOURCE_GPUs="GPU-c659279d"))
    assert codes(removal_rules.offered_again(CARDS, {UUID})) == ["would_return_to_service"]
    assert not removal_rules.offered_again(CARDS, set())


@pytest.mark.parametrize(
    ("value", "stops"),
    [
        ("/usr/local/lib/gpufleet/job-wrapper", True),
        ("/etc/condor/gpufleet", True),
        ("/etc/condor/gpufleet-old/wrapper", False),
    ],
)
def test_a_setting_that_names_a_file_of_ours_stops_it(value, stops):
    assert codes(removal_rules.references(config(USER_JOB_WRAPPER=value))) == ["site_needs_collection"] * stops


@pytest.mark.parametrize(
    ("fields", "stops"),
    [
        ({}, False),
        ({"idle_work": True}, True),
        ({"undoing": True}, True),
        ({"undoing": True, "declared": removal_rules.REMOVAL}, False),
    ],
)
def test_only_anothers_half_made_change_stops_it(fields, stops):
    closed = State(Closure(0, "", "", [], [], None, **fields))
    assert codes(removal_rules.unfinished_work(closed, packages_half_done=False)) == ["change_unfinished"] * stops


def test_a_failed_removal_is_tried_again_only_on_another_configuration():
    site = config(NUM_SLOTS="2")
    failed = State(rejection=Rejection(removal_rules.fingerprint(site), 0, "No.", removal_rules.REMOVAL))
    assert codes(removal_rules.repeated_failure(failed, site)) == ["change_rejected"]
    assert not removal_rules.repeated_failure(failed, config(NUM_SLOTS="1"))


@pytest.mark.parametrize(
    "original", [None, "", SITE_FILE, '{"cdi-spec-dirs": ["/etc/cdi"], "features": {"cdi": false}}']
)
def test_daemon_json_comes_back_as_it_was_written(original):
    written = daemon_json.merged_text(original, {"log-level": "debug", "log-opts": {"max-size": "1m"}})
    assert daemon_json.unmerged_text(written, original, written) == original
    assert daemon_json.unmerged_text(original, original, written) == original


def test_what_the_site_has_since_changed_in_daemon_json_is_kept():
    written = daemon_json.merged_text(SITE_FILE, {"log-level": "debug", "mtu": 9000})
    edited = {**json.loads(written), "mtu": 1400, "dns": ["10.0.0.1"], "features": {"cdi": True, "buildkit": False}}
    left = json.loads(daemon_json.unmerged_text(json.dumps(edited), SITE_FILE, written))
    assert left == {"log-level": "warn", "mtu": 1400, "dns": ["10.0.0.1"], "features": {"buildkit": False}}


@pytest.mark.parametrize("containers", ["", "4f1c2ab9\n"])
def test_docker_gets_its_first_file_back_and_is_restarted_only_without_containers(records, monkeypatch, containers):
    file, commands = records.with_name("daemon.json"), []
    answers = {"is-active": "active", "ps": containers, "info": '{"ServerVersion": "26", "CDISpecDirs": ["/run/cdi"]}'}
    monkeypatch.setattr(docker_daemon, "_CONFIG", file)
    monkeypatch.setattr(docker_daemon, "_UNLOADED", records.with_name("owed"))
    monkeypatch.setattr(
        docker_daemon, "run_system", lambda *argv, **_: commands.append(argv[1]) or Outcome(0, answers.get(argv[1], ""))
    )
    file.write_bytes(SITE_FILE.encode())
    for settings in ({"mtu": 9000}, {"log-level": "debug"}):
        docker_daemon.converge(settings, may_restart=True, check_mode=False)
    assert (records / "daemon_json.json").stat().st_mode & 0o777 == 0o600

    commands.clear()
    docker_daemon.restore()
    assert file.read_bytes() == SITE_FILE.encode()
    assert ("restart" in commands, docker_daemon.forget_restart()) == (not containers, bool(containers))


class Packages:
    def __init__(self, **held):
        self.held = {name.replace("_", "-"): Installed(version, held=True) for name, version in held.items()}

    def installed(self):
        return self.held

    def release(self, names):
        self.held = {name: package for name, package in self.held.items() if name not in names}


def test_only_holds_that_are_known_to_be_ours_are_released(records, monkeypatch):
    originals.note_holds(originals.DRIVER_HOLDS, Packages(libcuda1="580.95.05-1").installed())
    packages = Packages(libcuda1="580.95.05-1", nvidia_driver="580.95.05-1", condor="25.0.3-1", vim="9.1")
    originals.note_holds(originals.DRIVER_HOLDS, packages.installed())
    monkeypatch.setattr(registry, "find_manager", lambda: packages)

    found = leftovers.Leftovers()
    registry._find_holds(found)
    (part,), (note,) = found.parts, found.notes
    part.take_off()
    assert sorted(packages.held) == ["condor", "libcuda1", "vim"]
    assert "The hold on condor, libcuda1 stays" in note.message


@pytest.mark.parametrize(("text", "code"), [("{", "state_damaged"), ('{"version": 2}', "state_unknown_version")])
def test_a_record_that_cannot_be_read_is_not_guessed_at(records, text, code):
    records.mkdir()
    (records / "daemon_json.json").write_text(text)
    with pytest.raises(Failure, match=code):
        originals.load(originals.DAEMON_JSON)


def test_a_schedd_that_lives_on_our_configuration_stops_it():
    current = config(DAEMON_LIST="MASTER, SCHEDD, STARTD", COLLECTOR_HOST="cm")
    for site in (config(DAEMON_LIST="MASTER STARTD", COLLECTOR_HOST="cm"), config(DAEMON_LIST="MASTER SCHEDD")):
        assert codes(removal_rules.schedd_at_risk(site, current)) == ["schedd_needs_collection"]
    assert not removal_rules.schedd_at_risk(current, current)


def test_what_only_our_variables_keep_from_jobs_is_named():
    raw = Config([Setting("OFFLINE_MACHINE_RESOURCE_GPUs", "GPU-c659279d", "", f"{paths.CONFIG_DIR}/extra.conf", 1)])
    assert codes(removal_rules.raw_offline_gpus(config(), raw)) == ["would_return_to_service"]
    current = config(MACHINE_RESOURCE_INVENTORY_GPUs=f"{paths.GUARD} --exclude {UUID} discovery")
    (note,) = removal_rules.dropped_policies(current, raw)
    assert f"the exclusion of {UUID}; the lines of startd_gpu_config (OFFLINE_MACHINE_RESOURCE_GPUs)" in note.message


def test_the_diff_of_dockers_settings_shows_no_secret():
    site = {"log-opts": {"splunk-token": "hush"}, "proxies": {"https-proxy": "http://me:hush@old"}}
    shown = daemon_json.diff(json.dumps(site), json.dumps({**site, "proxies": {"https-proxy": "http://me:hush@new"}}))
    assert "hush" not in str(shown)
    assert "***@new" in shown["after"]


def test_a_slot_that_breaks_without_the_collection_undoes_the_removal():
    working = Startd([Ad({"Name": "slot1@a", "SlotID": 1, "State": "Unclaimed"})])
    broken = Startd([Ad({"Name": "slot1@a", "SlotID": 1, "SlotBrokenReason": "Could not allocate GPUs"})])
    assert codes(removal_rules.newly_broken(working, broken)) == ["slot_broken"]
    assert removal_rules.newly_broken(broken, broken) == removal_rules.newly_broken(working, None) == []


def test_the_health_timer_has_stopped_before_its_service_is_looked_for(tmp_path, monkeypatch):
    (tmp_path / "gpufleet-health@.timer").touch()
    commands = []
    monkeypatch.setattr(startd_gpu, "UNITS", tmp_path)
    monkeypatch.setattr(leftovers, "run_system", lambda *command: commands.append(command[1:]))
    found = leftovers.Leftovers()
    startd_gpu.FOOTPRINT.leftovers(found)
    found.parts[0].action()
    assert commands[:2] == [("stop", "gpufleet-health@*.timer"), ("stop", "gpufleet-health@*.service")]

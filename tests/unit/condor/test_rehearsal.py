"""What is made of a throwaway HTCondor's fate. The lab's `mistakes` scenario runs the real one."""

import pwd
from pathlib import Path
from types import SimpleNamespace

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor import startd
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.classad import Ad
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.config import read_config
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.tools import run_tool
from ansible_collections.gpufleet.htcondor.plugins.module_utils._rehearsal import (
    blame,
    rehearsal,
    sandbox,
    stand_in_config,
    value_types,
)

DEATH = 'ERROR "Invalid expression for RESERVED_DISK (10G) in condor configuration." at line 2 in file config.cpp\n'


@pytest.fixture
def startd_has_loaded(monkeypatch, tmp_path):
    """HTCondor's own tool answers from a file, in place of a running startd."""
    loaded = tmp_path / "loaded"

    def ask_pool(_config, tool, _option, _address, *question):
        return run_tool(tool, "-root-config", str(loaded), "-subsystem", "STARTD", *question)

    monkeypatch.setattr(startd, "find_daemons", lambda: SimpleNamespace(startd=1))
    monkeypatch.setattr(startd, "address_of", lambda _config: "<startd>")
    monkeypatch.setattr(startd, "ask_pool", ask_pool)
    return loaded.write_text


@pytest.fixture
def refusals(condor_config, startd_has_loaded, monkeypatch):
    """The throwaway dies of RESERVED_DISK, or has the fate that is given. `loaded` is what the real startd has."""

    def ask(text, loaded="", fate=None, restart=None):
        def try_out(config, _gpus):
            if isinstance(fate, Exception):
                raise fate
            dies = config.value("RESERVED_DISK") == "10G"
            return fate or (sandbox.Trial(None, DEATH) if dies else sandbox.Trial([Ad({"SlotID": 1})], ""))

        startd_has_loaded(loaded)
        condor_config(text)
        monkeypatch.setattr(rehearsal, "_has_daemons", lambda _config: True)
        monkeypatch.setattr(sandbox, "try_out", try_out)
        monkeypatch.setattr(blame, "site_config", lambda _raw: read_config())
        return [str(problem) for problem in rehearsal.problems(read_config(), "", restart)]

    return ask


def test_a_death_is_blamed_on_its_line_in_htcondors_words(refusals):
    (refusal,) = refusals("A = 1\nRESERVED_DISK = 10G\n")
    assert refusal.startswith("[policy_invalid] ")
    assert "line 2: `RESERVED_DISK = 10G`" in refusal
    assert '"Invalid expression for RESERVED_DISK (10G) in condor configuration."' in refusal


def test_what_the_real_startd_bears_is_refused_only_for_a_restart(refusals):
    text = "RESERVED_DISK = 10G\n"
    assert refusals(text + "A = 1\n", loaded=text) == []
    assert "rehearsal_failed" in refusals(text, loaded=text, restart=rehearsal.Restart())[0]


@pytest.mark.parametrize("fate", [sandbox.Trial(None, "Segmentation fault"), sandbox.NoSandboxError("denied")], ids=str)
def test_without_a_verdict_only_lines_that_are_not_loaded_yet_are_in_doubt(refusals, fate):
    assert refusals("A = 1\n", "A = 1\n", fate) == []
    (refusal,) = refusals("A = 1\nB = 2\n", "A = 1\n", fate)
    assert "in doubt: B (" in refusal
    assert "gpufleet_accept: [rehearsal_failed]" in refusal


def test_the_startd_is_asked_only_for_the_knobs_that_are_compared(condor_config, startd_has_loaded):
    condor_config("")
    startd_has_loaded("lower = 1\nBOTH = 1\nstartd.Both = 2\nMASTER.OWN = 3\nLINES @=end\na\nb\n@end\nNOT_LOWER = 4\n")
    loaded = startd.loaded_config(read_config(), {"LOWER", "BOTH", "MASTER.OWN", "LINES", "UNSET"})
    assert {one.knob: one.value for one in loaded} == {"LOWER": "1", "BOTH": "2", "MASTER.OWN": "3", "LINES": "a\nb"}


def test_a_default_that_the_real_startd_passes_over_too_is_not_refused(refusals):
    fate = sandbox.Trial([Ad({"SlotID": 1})], "Invalid expression MachineMaxVacateTime: '10 * ('\n")
    text = "MINUTE = (\n"
    assert refusals(text, loaded=text, fate=fate) == []
    assert "drops that policy" in refusals(text, fate=fate)[0]


def test_a_startd_without_slots_is_refused(refusals):
    (refusal,) = refusals("SLOT_TYPE_1 = nonsense\n", fate=sandbox.Trial([], "ERROR: no such resource\n"))
    assert refusal.startswith("[startd_no_slots] ")
    assert "line 1: `SLOT_TYPE_1 = nonsense`" in refusal


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("START = true\nSTART = ($(START)) && (Cpus > 0\nSTART = $(START) && Memory > 0\n", 2),
        ("OURS = (Cpus > 0\nSTART = $(OURS) && Memory > 0\n", 1),
        ("use policy : desktop\nSLOT_TYPE_2_START = true # open\n", 2),
    ],
)
def test_a_broken_expression_is_traced_to_the_line_that_broke_it(refusals, text, line):
    (refusal,) = refusals(text)
    assert f"condor_config, line {line}: " in refusal


def test_values_are_held_to_the_types_in_htcondors_own_table(condor_config):
    good = "MINUTE = 60\nPOLLING_INTERVAL = $(MINUTE) / 2.0\nMAX_DEFAULT_LOG = 10 Mb\nMY_OWN = 5 min\n"
    condor_config(f"{good}UPDATE_INTERVAL = 5 min\nMATCH_TIMEOUT = long\nUPDATE_COLLECTOR_WITH_TCP = yes\n")
    mistyped = {setting.knob for setting, _expected in value_types.mistyped(read_config())}
    assert mistyped == {"UPDATE_INTERVAL", "MATCH_TIMEOUT", "UPDATE_COLLECTOR_WITH_TCP"}


def test_the_throwaway_reads_the_same_values_but_reaches_no_pool_and_starts_no_program(condor_config):
    condor_config(
        'use policy : desktop\nSTARTD.RANK @=end\n  Owner == "a\\b" // ours\n  || false\n@end\n'
        "X = $(DOLLAR)(Y) \\\n z\n"
        "STARTD.COLLECTOR_HOST = cm\nDOCKER = /opt/docker\nSTARTD_CRON_JOBLIST = probe\n"
        "DAEMON_LIST = MASTER SCHEDD\n"
    )
    real = read_config()
    condor_config(stand_in_config.text_for(real, None, {}))
    copy = read_config()
    differing = {
        found.knob: copy.value(found.knob) for found in real.from_files() if copy.value(found.knob) != found.value
    }
    assert {knob: value for knob, value in differing.items() if not knob.startswith("SLOTS_CONNECTED")} == {
        "COLLECTOR_HOST": "127.0.0.1:1",
        "DAEMON_LIST": "MASTER STARTD",
        "DOCKER": "",
        "STARTD_CRON_JOBLIST": "",
    }


def test_each_folder_that_the_daemons_can_write_is_hidden_wherever_it_is(condor_config, tmp_path):
    for name, mode in (("scratch", 0o1777), ("logs", 0o777), ("programs", 0o755)):
        (tmp_path / name).mkdir()
        (tmp_path / name).chmod(mode)
    (tmp_path / "link").symlink_to("scratch")
    condor_config(f"SLOT1_EXECUTE = {tmp_path}/link\nSTARTD_LOG = {tmp_path}/logs/x\nMY_TOOL = {tmp_path}/programs/x\n")
    hidden = sandbox.written_folders(read_config(), pwd.getpwnam("nobody"))
    assert [folder.name for folder in hidden if folder.parent == Path(tmp_path)] == ["logs", "scratch"]

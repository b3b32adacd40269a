"""Whatever systemd or HTCondor starts of ours is a file that SELinux labels bin_t. SELinux itself does not run here."""

import re
from pathlib import Path

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor import tools
from ansible_collections.gpufleet.htcondor.plugins.module_utils._containers import containers
from ansible_collections.gpufleet.htcondor.plugins.module_utils._support import programs
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import paths
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.files import digest
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.containers.wrappers import plan_job_wrappers
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.node_programs import program_sources
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.registry import in_order
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import check_variables
from ansible_collections.gpufleet.htcondor.tests.unit.observed import observation

CHECKOUT = Path(__file__).parents[3]
# From corecommands.fc in selinux-policy, for EL 9 and 10. A new file also inherits bin_t from these folders.
BIN_T = re.compile(r"/usr/(local/)?s?bin/.*|/usr/libexec/.*")
NAMES = {name: path for name, path in vars(paths).items() if isinstance(path, Path)}


@pytest.fixture
def root(tmp_path, monkeypatch):
    """Stands for the node's root folder."""
    for name, path in NAMES.items():
        monkeypatch.setattr(paths, name, tmp_path / path.relative_to("/"))
    monkeypatch.setattr(programs, "run", lambda argv, **_as_user: tools.run_tool(*argv))
    return tmp_path


def is_bin_t(root, name):
    """SELinux judges the file that a link leads to."""
    file = (root / str(name).removeprefix(str(root)).lstrip("/")).resolve()
    return bool(BIN_T.fullmatch(f"/{file.relative_to(root)}"))


def started_by_units():
    """The program of every Exec line that the collection can write, wherever its text is kept."""
    exec_line = r"\bExec(?:Start|Stop|Reload|Condition)\w*=[-+!:@]*(\{.*?\}(?:/[\w-]+)?|\S+)"
    for source in [*CHECKOUT.glob("plugins/**/*.py"), *CHECKOUT.glob("roles/*/*/*")]:
        for word in re.findall(exec_line, source.read_text()):
            yield re.sub(r"\{paths\.(\w+)\}", lambda found: str(NAMES[found[1]]), word)


def test_every_unit_starts_a_bin_t_program(root):
    programs.install_programs(program_sources())
    started = set(started_by_units())
    assert started >= {str(NAMES[name]) for name in ("HEALTH_CHECK", "DRIVER_READY", "CDI_REFRESH", "MIG_RESTORE")}
    assert [name for name in started if not is_bin_t(root, name)] == []


def test_every_node_program_is_bin_t_under_the_name_that_the_configuration_has_always_had(root):
    programs.install_programs(program_sources())
    launchers = [path for path in paths.PROGRAMS.iterdir() if path.is_file()]
    assert {paths.GUARD, paths.HEALTH_PUBLISHER, paths.DOCKER_WRAPPER, paths.GPU_ENTER} <= set(launchers)
    assert [path for path in launchers if not is_bin_t(root, path)] == []
    # Another name would change a setting that the startd reads only when it starts.
    assert str(NAMES["GUARD"]) == "/usr/local/lib/gpufleet/programs/gpufleet-discovery"


def test_every_wrapper_script_is_bin_t():
    variables = {"container_runtime_engines": ["apptainer"], "job_wrappers_environment": {"A": "b"}}
    node = observation(htcondor=None, containers={"gpu_enter": None, "site_sshd_template": ""})
    plan = plan_job_wrappers(node, check_variables(variables, variables.get), in_order(None))
    assert all(map(BIN_T.fullmatch, plan.scripts))
    assert {plan.links[str(name)] for name in (paths.JOB_WRAPPER, paths.SESSION_START)} <= set(plan.scripts)


def test_programs_in_the_place_of_an_earlier_release_are_installed_again(root):
    programs.install_programs(program_sources())
    earlier = paths.PROGRAMS.resolve().rename(paths.LIB_DIR / "programs-earlier")
    paths.PROGRAMS.unlink()
    paths.PROGRAMS.symlink_to(earlier.name)
    paths.JOB_WRAPPER.write_text("#!/bin/sh\n")
    paths.JOB_WRAPPER.chmod(0o755)
    assert programs.installed_fingerprint() is None
    assert containers._installed_text(paths.JOB_WRAPPER) is None

    programs.install_programs(program_sources())
    assert programs.installed_fingerprint() == digest(program_sources())
    assert earlier.exists(), "a program may still run from it"
    programs.install_programs(program_sources())
    assert not earlier.exists()

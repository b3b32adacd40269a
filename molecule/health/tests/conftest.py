import json

import pytest

from lab import jobs, wait_for


@pytest.fixture(scope="session")
def node(lab):
    return lab.node("ailing")


@pytest.fixture(scope="session")
def gpus(node):
    return jobs.hardware_gpus(node)


@pytest.fixture(scope="session")
def play(lab, node):
    def run(playbook, *, fails=False, check=False, **variables):
        done = lab.playbook(playbook, hosts=node.name, extra_vars=variables, check=check, diff=True)
        assert (done.rc != 0) == fails, done.output
        return done

    return run


@pytest.fixture(scope="session")
def audit(play, tmp_path_factory):
    def run():
        folder = tmp_path_factory.mktemp("audit")
        play("audit", gpufleet_report_dir=str(folder))
        (entry,) = json.loads((folder / "audit.json").read_text())["nodes"]
        return entry

    return run


@pytest.fixture(scope="session")
def ad_when(node):
    """Waits until the machine ad has these values."""

    def wait(**values):
        def look():
            ad = jobs.machine_ad(node)
            return ad if all(ad.get(name) == value for name, value in values.items()) else None

        return wait_for(look, f"the machine ad to show {values}")

    return wait


@pytest.fixture(scope="module")
def held(lab, node, gpus):
    """A job on the first GPU, which must come through all of a module's tests with one start."""
    job = jobs.HeldJob.start(node, "held", f'request_gpus = 1\nrequire_gpus = DeviceUuid == "{gpus[0][4:]}"')
    yield job
    job.finish()
    lab.remove_all_jobs(node.name)

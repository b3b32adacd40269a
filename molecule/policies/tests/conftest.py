import pytest

from lab import policies, wait_for

# The host's memory would differ from machine to machine. A job that is removed as it starts can miss the signal.
SITE = "MEMORY = 16384\nMachineMaxVacateTime = 2\nPOLLING_INTERVAL = 1\n"


@pytest.fixture(scope="module")
def prepared(lab, request):
    node = lab.node(request.module.NODE)
    node.write("/etc/condor/config.d/50-site.conf", SITE + getattr(request.module, "SITE", ""))
    return node


@pytest.fixture
def node(prepared):
    yield prepared
    policies.clear(prepared)


@pytest.fixture
def site(lab, node):
    """Runs site with startd_gpu's variables, named without their prefix, and waits for the collector to catch up."""

    def run(*, fails=False, check=False, **given):
        variables = {
            name if name.startswith("gpufleet") else f"startd_gpu_{name}": value for name, value in given.items()
        }
        done = lab.playbook("site", hosts=node.name, extra_vars={"gpufleet_wait": 0, **variables}, check=check)
        assert (done.rc != 0) == fails, done.output
        if not fails:
            stamp = node.run("condor_config_val -subsystem STARTD GPUFleetConfiguredWith").stdout.strip('"\n')
            wait_for(
                lambda: {slot.get("GPUFleetConfiguredWith") for slot in lab.slots(node.name)} == {stamp}, "new ads"
            )
        return done

    return run

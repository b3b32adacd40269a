import re

import pytest


class Site:
    """Runs site on one node with the variables declared so far."""

    def __init__(self, lab, name):
        self.lab, self.name = lab, name
        self.declared = {}

    def __call__(self, *, fails=False, wait=0, check=False, **once):
        variables = {**self.declared, "gpufleet_hosts": self.name, "gpufleet_wait": wait, **once}
        run = self.lab.playbook("site", extra_vars=variables, check=check, diff=check)
        assert (run.rc != 0) == fails, run.output
        return run

    def declare_a_restart(self):
        installed = re.search(r"--timeout (\d+)", self.lab.node(self.name).read("/etc/condor/gpufleet/startd.conf"))
        self.declared["startd_gpu_discovery_timeout"] = int(installed[1]) + 1


@pytest.fixture(scope="module")
def site(lab, request):
    return Site(lab, request.module.NODE)


@pytest.fixture
def node(lab, site):
    yield lab.node(site.name)
    lab.remove_all_jobs(site.name)

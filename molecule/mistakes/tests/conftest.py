import json

import pytest

from lab import JobState, containers, jobs, wait_for

# A startd that starts clears out what it takes for leftovers, wherever they are.
OWN_FOLDERS = """\
LOG = /srv/condor/log
EXECUTE = /srv/condor/scratch
SPOOL = /srv/condor/spool
STARTD_ADDRESS_FILE = /var/log/condor/.startd_address
POLLING_INTERVAL = 1
"""
# It fails if its folder is cleared out.
LONG_JOB = "#!/bin/bash\n: > running\nuntil [ -e release ]; do [ -e running ] || exit 1; sleep 1; done\n"


class BusyNode:
    """Its folders are not the default ones, and it runs a vanilla and a Docker job."""

    def __init__(self, lab, name):
        self.lab, self.name, self.node = lab, name, lab.node(name)
        self.node.write("/etc/condor/config.d/40-folders", OWN_FOLDERS)
        self.node.run("install -d -o condor -g condor /srv/condor/{log,scratch,spool}; systemctl restart condor")
        jobs.machine_ad(self.node)
        self.play(
            gpufleet_roles=["container_runtime", "startd_gpu"],
            container_runtime_engines=["docker"],
            gpufleet_install_packages=False,
            container_runtime_docker_trust_local_images=True,
        )
        containers.load_docker_image(self.node)
        self.jobs = [
            lab.submit(f"{jobs.on(self.node)}request_gpus = 1\n{containers.UNIVERSES[universe]}", script=LONG_JOB)
            for universe in ("vanilla", "docker")
        ]
        wait_for(lambda: len(self.node.run("find /srv/condor/scratch -name running").stdout.split()) == 2, "both jobs")
        self.before = self.processes()
        assert self.before.count("::/") == 2, self.before

    def play(self, playbook="site", *, fails=False, check=False, **variables):
        """Returns what it said, on one line."""
        run = self.lab.playbook(playbook, hosts=self.name, extra_vars=variables, check=check)
        assert (run.rc != 0) == fails, run.output
        return " ".join(run.output.replace('\\"', '"').split())

    def findings(self, folder):
        self.play("audit", gpufleet_report_dir=str(folder))
        (entry,) = json.loads((folder / "audit.json").read_text())["nodes"]
        return {found["code"]: found for found in entry["findings"]}

    def processes(self):
        """The daemons, the containers, and the cgroup of each job."""
        cgroups = "for pid in $(pgrep -f '^/bin/bash .*job$'); do cat /proc/$pid/cgroup; done 2>/dev/null | sort -u"
        return self.node.run(f"pgrep -U root -x 'condor_(master|startd)'; docker ps -q; {cgroups}").stdout

    def assert_undisturbed(self):
        assert self.processes() == self.before
        assert [(ad["JobStatus"], ad["NumShadowStarts"]) for ad in (job.ad() for job in self.jobs)] == [
            (JobState.RUNNING, 1)
        ] * 2

    def finish(self):
        self.node.run("find /srv/condor/scratch -name running -execdir touch release ';'")
        assert [(ad["NumJobStarts"], ad["ExitCode"]) for ad in (job.wait() for job in self.jobs)] == [(1, 0)] * 2


@pytest.fixture(scope="module")
def busy_node(lab, request):
    node = BusyNode(lab, request.module.NODE)
    yield node
    node.finish()
    lab.remove_all_jobs(node.name)
    node.node.stop_health_check()


@pytest.fixture
def busy(busy_node):
    yield busy_node
    busy_node.node.run("rm -f /etc/condor/config.d/50-mistake")
    busy_node.assert_undisturbed()

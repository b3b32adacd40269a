"""HTCondor's own package changes by the same path. The versions are Debian's package under other numbers."""

import pytest

from lab import jobs
from lab.condor_versions import installed, publish
from lab.jobs import HeldJob, startd_started

NODE = "upgrade"
SITE_FILE = "/etc/condor/config.d/20-rack.config"

OVERLOOKS_A_GPU = r"""
discovery=$(find usr -name condor_gpu_discovery -type f)
mv $discovery $discovery.real
printf '#!/bin/sh\nCUDA_VISIBLE_DEVICES=0 exec /%s.real "$@"\n' $discovery > $discovery
chmod 755 $discovery
"""
DELETES_THE_FILE = f"sed -i '2i rm -f {SITE_FILE}' DEBIAN/postinst"
CANNOT_AUTHENTICATE = """
mkdir -p usr/share/condor/config.d
echo 'STARTD.SEC_CLIENT_AUTHENTICATION_METHODS = FS' > usr/share/condor/config.d/50-security
"""


@pytest.fixture(autouse=True)
def from_the_sites_repository(site):
    site.declared["htcondor_source"] = "distribution"


def test_an_upgrade_waits_for_jobs_and_one_whose_discovery_loses_a_gpu_is_undone(site, node):
    first, good, bad = installed(node), publish(node, 1), publish(node, 2, OVERLOOKS_A_GPU)
    held, before = HeldJob.start(node, "upgrade"), startd_started(node)
    assert f"install HTCondor {good}" in site(htcondor_package_version=good).output
    assert installed(node) == first
    held.finish()
    assert "Done. The startd advertises 2 GPUs." in site(wait=60, htcondor_package_version=good).output
    assert (installed(node), startd_started(node) > before) == (f"hi {good}", True)

    run = site(fails=True, htcondor_package_version=bad)
    assert "[discovery_incomplete]" in run.output
    assert "takes jobs again" in run.output
    assert installed(node) == f"hi {good}"
    assert len(jobs.gpu_report(node, 2)["cuda"]) == 2


def test_an_upgrade_that_would_delete_a_file_of_the_sites_is_refused_before_the_node_closes(site, node):
    node.write(SITE_FILE, "RACK = 12\n")
    before = installed(node), startd_started(node)
    run = site(fails=True, htcondor_package_version=publish(node, 3, DELETES_THE_FILE))
    assert "[upgrade_deletes_config]" in run.output
    assert (installed(node), startd_started(node)) == before
    assert node.exists(SITE_FILE)
    assert not jobs.machine_ad(node).get("GPUFleetCordoned")


@pytest.mark.extended
def test_an_upgrade_after_which_the_collector_does_not_list_the_node_is_undone(site, node):
    before = installed(node)
    run = site(fails=True, wait=60, htcondor_package_version=publish(node, 4, CANNOT_AUTHENTICATE))
    assert "[left_pool_by_change]" in run.output
    assert "takes jobs again" in run.output
    assert installed(node) == before
    assert len(jobs.gpu_report(node, 2)["cuda"]) == 2

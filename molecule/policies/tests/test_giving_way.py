"""One partitionable slot with 8 CPUs and 2 GPUs, at a site that grants every job a day's retirement."""

import pytest

from lab import jobs, policies

NODE = "owned"
SITE = "MAXJOBRETIREMENTTIME = 86400\nRANK = TARGET.Favourite\n"
OWNER = "accounting_group = physics.cms\n"
SWITCH = "/etc/condor/config.d/90-pslot-preemption.conf"


@pytest.fixture
def pslot_preemption(lab):
    """It changes nothing for slots that rank all jobs alike."""
    lab.cm.write(SWITCH, "ALLOW_PSLOT_PREEMPTION = true\n")
    lab.cm.run("pkill -HUP -x condor_negotiat")
    yield
    lab.cm.run(f"rm {SWITCH}; pkill -HUP -x condor_negotiat")


def test_a_preference_that_the_negotiator_would_ignore_is_refused(site):
    output = site(fails=True, admission="gpu_jobs_preferred").output
    assert "[preemption_disabled]" in output
    assert "ALLOW_PSLOT_PREEMPTION = true" in output


def test_a_guest_gives_way_to_an_owner_and_nobody_else_does(site, node):
    site()
    earlier = jobs.HeldJob.start(node, "earlier")
    assert "[owners_displace_one_job]" in site(owner_groups=["physics"], owner_users=["bob"]).output
    assert policies.was_turned_away(policies.submit(node, "request_gpus = 1\nrequest_cpus = 8"))
    guest = policies.running(node, "request_gpus = 1")
    assert policies.was_turned_away(policies.submit(node, "request_gpus = 1\naccounting_group = physicsfans"))

    # It asks for more than the guest did.
    owner = jobs.HeldJob.start(
        node, "owner", f"{OWNER}request_gpus = 1\nrequest_cpus = 4\nrequest_memory = 8G\nrequest_disk = 50M"
    )
    assert policies.gave_way(guest)
    assert policies.was_turned_away(policies.submit(node, f"{OWNER}request_gpus = 1"))
    owner.finish()
    earlier.finish()


@pytest.mark.usefixtures("pslot_preemption")
def test_several_jobs_give_way_where_the_negotiator_allows_it(site, node):
    assert "Warning" not in site(owner_groups="physics", admission="gpu_jobs_preferred").output
    assert policies.was_turned_away(policies.submit(node, "request_cpus = 9"))
    cpu_job = policies.running(node, "request_cpus = 8")
    guests = [policies.running(node, "request_gpus = 1")]
    assert policies.gave_way(cpu_job)
    guests.append(policies.running(node, "request_gpus = 1"))
    policies.running(node, f"{OWNER}request_gpus = 2")
    assert all(map(policies.gave_way, guests))

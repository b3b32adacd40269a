"""A busy, hand-built node is audited, gets every role, and loses them again. The tests follow on from each other."""

import concurrent.futures
import json
import re

from lab import jobs, permissions, wait_for

HAND_BUILT = "use feature : GPUs\nSLOT_TYPE_1 = 100%\nSLOT_TYPE_1_PARTITIONABLE = true\nNUM_SLOTS_TYPE_1 = 1\n"
MARK = "/run/before-site"


def audit(site):
    site.play("audit", gpufleet_report_dir=str(site.folder / "report"))
    return json.loads((site.folder / "report/audit.json").read_text())["nodes"][0]


def test_the_audit_reads_a_hand_built_node(site):
    site.node.write("/etc/condor/config.d/20-gpus.conf", HAND_BUILT)
    report = audit(site)
    assert [gpu["uuid"] for gpu in report["gpus"]] == jobs.hardware_gpus(site.node)
    assert {gpu["cause"]["code"] for gpu in report["gpus"]} == {"libcuda_link_missing"}
    assert "startd_gpu_layout" in json.dumps(report["adoption"])


def test_a_refused_secret_is_not_shown(site):
    wrong = site.lab.token.strip()[:-16] + "WrongWrongWrongA"
    run = site.play("site", fails=True, **{site.secret_variable: wrong})
    assert "[credential_refused]" in run.output
    assert "WrongWrong" not in run.output


def test_site_waits_for_the_job_and_then_applies_every_role(site):
    node = site.node
    job = jobs.HeldJob.start(node, "install", "request_cpus = 1")
    started = jobs.startd_started(node)
    node.run(f"touch {MARK}")

    with concurrent.futures.ThreadPoolExecutor() as pool:
        running = pool.submit(site.play, "site")
        try:
            wait_for(lambda: running.done() or "GPUFleetCordoned" in jobs.machine_ad(node), "the cordon", 600, 2)
        finally:
            job.finish()
        run = running.result()

    assert "Cost: restart. Jobs to wait for: 1." in run.output
    assert "Done. The startd advertises 3 GPUs." in run.output
    assert jobs.startd_started(node) > started
    slices = re.findall(r"UUID: (MIG-[\w-]+)", node.run("nvidia-smi -L").stdout)
    assert jobs.pool_gpus(node) == {jobs.hardware_gpus(node)[0], *slices}


def test_the_group_and_host_variables_are_in_force(site):
    ad = jobs.machine_ad(site.node)
    assert (ad["Rack"], ad["BoughtBy"], ad["Cpus"]) == ("r14", "physics", 3)
    assert (ad["GPUFleetMaxRuntime"], ad["GPUFleetMaxInteractiveRuntime"]) == (7 * 86400, 3600)
    report = jobs.gpu_report(site.node)
    # The job may get a slice, and the report spells every UUID as a whole GPU's.
    assert report["cuda"] == [report["environment"]["CUDA_VISIBLE_DEVICES"].replace("MIG-", "GPU-")]
    assert report["environment"]["SITE_NOTE"] == "wrapped"
    assert site.node.read("/usr/local/lib/gpufleet/programs/gpufleet-health").startswith("#!/opt/python/")


def test_nothing_that_was_installed_can_be_written_or_replaced_by_a_job_or_the_condor_user(site):
    installed = permissions.changed_since(site.node, MARK)
    assert {"/etc/condor/gpufleet/startd.conf", "/usr/local/bin/gpu-enter", "/run/cdi"} <= set(installed)
    assert {f"/etc/systemd/system/gpufleet-{role}.service" for role in ("driver", "mig")} <= set(installed)
    assert permissions.within_reach(site.node, installed) == set()

    site.node.run("touch /tmp/roots && ln -s /tmp/roots /run/planted")
    assert permissions.within_reach(site.node, ["/run/planted"]) == {"/tmp"}


def test_no_secret_is_in_a_log_or_in_a_file_that_others_can_read(site):
    installed = "\n".join(permissions.changed_since(site.node, MARK))
    logs = site.node.run("journalctl --no-pager; cat /var/log/condor/*Log").stdout
    assert [secret for secret in site.secrets() if secret in logs] == []
    search = f"xargs -d '\\n' grep -lsF --directories=skip --devices=skip -e {' -e '.join(site.secrets())}"
    assert "/etc/condor/tokens.d/00-gpufleet-cm.token" in site.node.run(search, stdin=installed, check=False).stdout
    assert site.node.run(search, user="condor", stdin=installed, check=False).stdout == ""


def test_a_second_run_changes_nothing(site):
    run = site.play("site")
    assert "Cost: none. Jobs to wait for: 0. Nothing to change." in run.output
    assert run.recap[site.node.name].changed == 0


def test_the_audit_misses_only_the_excluded_gpu(site):
    assert [gpu["state"] for gpu in audit(site)["gpus"]] == ["ok", "ok", "explained"]


def test_remove_leaves_a_node_on_its_own_settings(site):
    assert "Done." in site.play("remove").output
    assert not [name for name in jobs.machine_ad(site.node) if name.startswith("GPUFleet")]
    assert site.node.run("find /etc /usr/local /var/lib /run -maxdepth 4 -name '*gpufleet*'").stdout == ""

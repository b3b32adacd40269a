"""One reader goes through the guides, each of which starts where the last one ended."""

import re

import yaml

from lab import jobs, paths, wait_for


def driver_of(node):
    return jobs.machine_ad(node)["GPUFleetDriverVersion"]


def test_a_first_pool_runs_the_example_job(lab, reader, lab_variables):
    reader.type(reader.block("first-pool", "collection install"), reader.home / "clone")
    inventory = reader.pool / "inventory"
    for file in (inventory / "hosts.yml", inventory / "group_vars/gpu_nodes/main.yml"):
        text = file.read_text().replace("gpu[01:16]:", "gpu02:\n    gpu07:")
        file.write_text(text.replace("cm.example.org", "cm"))
    (inventory / "host_vars/gpu07.yml").unlink()
    (inventory / "group_vars/all.yml").write_text(yaml.safe_dump(lab_variables))
    reader.follow("first-pool", "condor_token_create")

    output = reader.follow("first-pool", "--check")
    assert reader.sees("first-pool", "Done.", output)
    assert "Warning" not in output.rpartition("PLAY [")[2].partition("Done.")[2]

    examples = paths.CHECKOUT / "examples"
    for file in (path for path in examples.iterdir() if path.is_file()):
        lab.cm.write(f"/home/alice/examples/{file.name}", file.read_text(), mode=0o755, user="alice")
    lab.cm.run("cd ~/examples && condor_submit vanilla.sub && condor_wait -wait 120 *.log", user="alice")
    assert "GPU-" in lab.cm.run("cat ~/examples/*.out", user="alice").stdout


def test_the_driver_is_upgraded_under_a_running_job(lab, reader):
    job = jobs.HeldJob.start(lab.node("gpu07"), "guides")
    reader.declare(reader.block("driver", "nvidia_driver_version"))
    reader.declare("gpufleet_wait: 5")

    output = reader.follow("driver", "--check")
    assert f"it waits for job {job.job.id} of alice" in output
    assert (driver_of(lab.node("gpu02")), driver_of(job.node)) == ("590.48.01", "580.105.08")
    assert re.search(rf"gpu07 \(closed for a change.*{job.job.id}", reader.follow("watch", "htcondor.status"))

    job.finish()
    (cron,) = reader.blocks("driver", "")
    reader.type(cron.split(maxsplit=5)[5])
    assert reader.sees("patch-day", "Rollout:", (reader.pool / "site.log").read_text())
    assert driver_of(job.node) == "590.48.01"


def test_a_gpu_is_taken_out_and_brought_back(lab, reader):
    node = lab.node("gpu07")
    good, bad = jobs.hardware_gpus(node)
    take_out, bring_back = reader.lines("bad-gpu", "gpu_offline")
    reader.type(take_out)
    wait_for(lambda: lab.slots(node.name)[0].get("OfflineGPUs") == bad, "the collector to show the outage")
    assert f"gpu07 {bad}: ticket 4711" in reader.follow("watch", "htcondor.status")

    (reader.pool / "inventory/pool.yml").write_text(reader.block("watch", "remote_shell"))
    assert re.findall(r"^(\w+) +: ok=", reader.follow("watch", "pool_gpu_out"), re.MULTILINE) == ["gpu07"]
    (reader.pool / "inventory/pool.yml").unlink()
    reader.follow("bad-gpu", "gpu_evidence")
    assert list(reader.pool.glob("gpufleet-report/gpu-*.tar.gz"))

    assert re.search(rf"{bad} .* is in service", reader.type(bring_back))
    assert sorted(jobs.gpu_report(node, gpus=2)["cuda"]) == sorted([good, bad])
    assert "failed=0" in reader.follow("bad-gpu", "htcondor.gpu_repair")


def test_a_policy_and_a_cordon_explain_themselves(lab, reader):
    node = lab.node("gpu07")
    reader.declare(reader.block("policies", "startd_gpu_reserve_cpus"))
    reader.follow("policies", "--diff")
    assert jobs.machine_ad(node)["GPUFleetMaxRuntime"] == 7 * 86400

    close, reopen = reader.lines("rollout", "uncordon")
    reader.type(close)
    job = jobs.submit_gpu_report(node)
    analyse = reader.block("policies", "condor_q").replace("42.0", job.id)
    wait_for(lambda: "MY.GPUFleetStartOpen" in reader.type(analyse), "the closed node in the collector")
    reader.type(reopen)
    assert job.wait()["ExitCode"] == 0


def test_a_rollout_has_a_forecast(lab, reader):
    job = jobs.HeldJob.start(lab.node("gpu07"), "guides")
    reader.declare(reader.block("rollout", "gpufleet_fill"))
    reader.declare("maintenance_restart: true")
    assert reader.sees("rollout", "Forecast:", reader.follow("rollout", "--check"))
    reader.withdraw("maintenance_restart: true")
    job.finish()
    assert "TASK" not in reader.follow("rollout", "ANSIBLE_STDOUT_CALLBACK")


def test_the_other_variables_give_a_plan(lab, reader):
    for name in ("flash.yml", "check-firmware.yml"):
        (reader.pool / name).write_text("- ansible.builtin.ping:\n")
    for name in ("gpu02", "gpu07"):
        lab.node(name).run("mkdir -p /var/lib/prometheus/node-exporter")
    blocks = [
        reader.block("patch-day", "gpufleet_updated_since"),
        reader.block("patch-day", "gpufleet_steps"),
        reader.block("watch", "startd_gpu_metrics_dir"),
        reader.block("bad-gpu", "gpufleet_burn_in"),
        reader.block("driver", "nvidia_driver_minimum_version"),
    ]
    for block in blocks:
        reader.declare(block)
    plan = reader.follow("patch-day", "--check")
    for block in blocks:
        reader.withdraw(block)
    assert [words for words in ("Cost: reboot", "firmware", "driver_no_minimum") if words not in plan] == []


def test_containers_pass_the_self_test(lab, reader):
    for name in ("gpu02", "gpu07"):
        lab.node(name).run("mkdir -p /cvmfs /data /images && cp /opt/lab/images/*.sif /images/base.sif")
    reader.declare(reader.block("containers", "container_runtime_engines"))
    output = reader.follow("containers", "selftest")
    assert len(re.findall(r"GPU-\S+ +passed +passed +passed", output)) == 4


def test_a_hand_built_node_is_audited_and_planned(lab, reader):
    node = lab.node("gpu01")
    node.write("/etc/condor/config.d/50-gpus.conf", "use feature : GPUs\nuse feature : PartitionableSlot\n")
    (reader.pool / "inventory").rename(reader.pool / "first-inventory")
    (reader.pool / "inventory").mkdir()
    hosts = {"gpu_nodes": {"hosts": {"gpu01": {"ansible_python_interpreter": "/usr/bin/python3"}}}}
    (reader.pool / "inventory/hosts.yml").write_text(yaml.safe_dump(hosts))

    assert "to adopt gpu01:" in reader.follow("adopt", "htcondor.audit")
    reader.follow("adopt", "jq")
    assert "startd_gpu_layout" in (reader.pool / "inventory/host_vars/gpu01.yml").read_text()
    assert "Cost: restart" in reader.follow("adopt", "--limit")


def test_every_block_of_every_guide_was_typed(reader):
    """But for AWX's, since the lab has none. tests/unit/awx runs its loader against a mock."""
    guides = {path.stem for path in paths.CHECKOUT.glob("docs/guides/*.md")} - {"awx"}
    blocks = {block for guide in guides for block in reader.blocks(guide, "sh", "yaml")}
    assert blocks - reader.typed == set()

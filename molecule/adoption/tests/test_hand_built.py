"""A hand-built node goes from the audit, through a refusal and a preview, to the same slots under the variables."""

import json
import re
from pathlib import Path

import pytest
import yaml

from lab import jobs, wait_for

NODE = "hand1"
FILE = "/etc/condor/config.d/50-gpus.conf"
# The V100 drives a display, so only the two A100s have a slot.
SITE = """use FEATURE : gpus
slot_type_1 @=end
  cpus = 2
  memory = 1000
  GPUs = 1 : Capability >= 8.0
@end
if $(IsStartd)
  STARTD.NUM_SLOTS_TYPE_1 = \\
    2
endif
SLOT_TYPE_1_START = TARGET.RequestGPUs > 0
use feature : PartitionableSlot(2, GPUs=0)
NUM_SLOTS = 4
""".replace("\n", "\r\n")
TABLE = yaml.safe_load((Path(__file__).parents[3] / "tests/slot-layouts.yml").read_text())

# A startd of its own for each layout, in no pool. It prints its slots, or nothing if it exits.
PRIVATE = """
LOCAL_DIR = $(CONFIG_ROOT)
LOG = $(LOCAL_DIR)
LOCK = $(LOCAL_DIR)
EXECUTE = $(LOCAL_DIR)/execute
MACHINE_RESOURCE_INVENTORY_GPUs = /bin/cat /tmp/layouts/inventory
STARTER = /bin/true
COLLECTOR_HOST =
NETWORK_INTERFACE = 127.0.0.1
USE_SHARED_PORT = false
USE_PROCD = false
RUNBENCHMARKS = false
ALLOW_READ = *
"""
ASK = """
mkdir execute; chown -R condor .
export CONDOR_CONFIG=$PWD/config
condor_startd -f >/dev/null 2>&1 & startd=$!
for _ in $(seq 300); do
  kill -0 $startd 2>/dev/null || exit 0
  [ -s .startd_address ] && condor_status -direct "$(head -1 .startd_address)" -json > slots && break
  sleep 0.2
done
kill -9 $startd
"""


def brief(ad):
    kind = "backfill" if ad.get("BackfillSlot") else ad["SlotType"].lower()
    gpus = "".join(sorted(re.findall(r"GPU-(\w)", ad.get("AssignedGPUs", ""))))
    return f"{kind} {ad['TotalSlotCpus']} {ad['TotalSlotMemory']} {gpus}".strip()


def slots(lab):
    ads = [ad for ad in lab.slots(NODE) if not ad.get("DynamicSlot")]
    return sorted((ad["SlotType"], ad["TotalSlotCpus"], ad["TotalSlotMemory"], ad["TotalSlotGPUs"]) for ad in ads)


def site(lab, variables, check=False):
    run = lab.playbook("site", extra_vars={"gpufleet_hosts": NODE, **variables}, check=check)
    return run.rc, " ".join(run.output.split())


@pytest.fixture(scope="module")
def before(lab):
    node = lab.node(NODE)
    node.write(FILE, SITE)
    node.run("cd /usr/lib/*-linux-gnu; ln -sf libcuda.so.1 libcuda.so; ldconfig; systemctl restart condor")
    wait_for(lambda: [slot[-1] for slot in slots(lab)] == [0, 1, 1], "the site's slots")
    return slots(lab)


@pytest.fixture(scope="module")
def audited(lab, before, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    run = lab.playbook("audit", extra_vars={"gpufleet_hosts": NODE, "gpufleet_report_dir": str(folder)})
    assert f"to adopt {NODE}:" in run.output, run.output
    return json.loads((folder / "audit.json").read_text())["nodes"][0]


def test_a_real_startd_makes_the_slots_that_the_unit_tests_expect_of_the_model(lab):
    node = lab.node("layouts")
    node.run(f"rm -rf /tmp/layouts; mkdir /tmp/layouts; cd /tmp/layouts; mkdir {' '.join(TABLE['layouts'])}")
    node.write("/tmp/layouts/inventory", TABLE["inventory"])
    node.write("/tmp/layouts/ask", ASK)
    for name, layout in TABLE["layouts"].items():
        node.write(f"/tmp/layouts/{name}/config", f"{PRIVATE}{TABLE['node']}{layout['config']}\n")
    node.run("cd /tmp/layouts; for each in */; do (cd $each; : > slots; sh ../ask) & done; wait", timeout=180)

    seen = {}
    for name in TABLE["layouts"]:
        ads = [ad for ad in json.loads(node.read(f"/tmp/layouts/{name}/slots") or "[]") if "SlotID" in ad]
        seen[name] = [brief(ad) for ad in sorted(ads, key=lambda ad: ad["SlotID"])]
    assert seen == {name: layout.get("slots", []) for name, layout in TABLE["layouts"].items()}


def test_the_audit_gives_origins_and_traps(audited):
    settings = {it["name"]: (it["file"], it["line"], it["template"]) for it in audited["adoption"]["settings"]}
    assert settings["SLOT_TYPE_2"] == (FILE, 12, "FEATURE:PartitionableSlot")
    severities = {it["code"]: it["severity"] for it in audited["findings"]}
    assert [code for code, severity in severities.items() if severity != "note"] == ["gpu_in_no_slot"]
    assert severities["setting_ignored"] == "note"
    assert [it["setting"] for it in audited["adoption"]["not_expressed"]] == ["NUM_CPUS"]


def test_a_gpu_in_no_slot_is_refused_on_the_open_node(lab, before):
    rc, output = site(lab, {})
    assert rc != 0
    assert "[gpu_in_no_slot] The slots would hold 2 of the node's 3 GPUs" in output.replace("''", "'")
    assert "GPUFleetCordoned" not in jobs.machine_ad(lab.node(NODE))
    assert slots(lab) == before


def test_check_mode_shows_slots_that_would_change(lab, before):
    _rc, output = site(lab, {"startd_gpu_layout": "gpu_and_cpu"}, check=True)
    now, _heading, then = output.partition("Slots before:")[2].partition("Slots after:")
    assert "2 static slots: 2 CPUs, 1000 MiB, 1 x NVIDIA A100" in now, output
    assert then.count("1 partitionable slot: 4 CPUs") == 2


def test_the_suggested_variables_give_the_same_slots_without_the_file(lab, before, audited):
    node = lab.node(NODE)
    node.run(f"rm {FILE}")
    rc, output = site(lab, yaml.safe_load(audited["adoption"]["variables"]))
    assert (rc, "Slots after:" in output) == (0, False), output
    wait_for(lambda: all("GPUFleetStartedWith" in ad for ad in lab.slots(NODE)), "the restarted startd")
    wait_for(lambda: slots(lab) == before, "the same slots")
    assert jobs.pool_gpus(node) == set(jobs.hardware_gpus(node)[:2])

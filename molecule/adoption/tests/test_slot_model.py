"""A real startd makes the slots that the unit tests expect of the model."""

import json
import re
from pathlib import Path

import yaml

NODE = "hand1"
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


def test_a_real_startd_agrees_with_the_table(lab):
    node = lab.node(NODE)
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

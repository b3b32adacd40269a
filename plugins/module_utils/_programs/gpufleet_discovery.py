"""The startd's inventory program. The startd ignores its exit status, so every outcome goes into the ad."""

from __future__ import annotations

import contextlib
import dataclasses
import sys
from collections.abc import Sequence

from .._condor import attributes
from .._condor.classad import format_ad
from .._condor.config import read_config
from .._condor.gpu_ids import OFFLINE_ADDRESSES_KNOB, offline_ids
from .._condor.guard import FAILED, Inventory, parse_options, take_inventory
from .._system.errors import Failure, Problem


def main(arguments: Sequence[str]) -> int:
    options = parse_options(arguments)
    started_with = None
    with contextlib.suppress(Failure):
        config = read_config()
        started_with = config.startup_fingerprint()
        options = dataclasses.replace(
            options, offline=config.value(OFFLINE_ADDRESSES_KNOB).split(), offline_ids=offline_ids(config)
        )
    try:
        inventory = take_inventory(options)
        text = format_ad(inventory.ad())
    except Exception as error:  # noqa: BLE001 - silence would look like a node without GPUs
        remedy = "Run the site playbook, which reinstalls it. If it happens again, report it as a bug."
        inventory = Inventory(
            FAILED,
            problem=Problem(
                "guard_failed", f"gpufleet-discovery, which lists the GPUs for the startd, failed: {error!r}.", remedy
            ),
        )
        text = format_ad(inventory.ad())
    sys.stdout.buffer.write((text + format_ad({attributes.STARTED_WITH: started_with})).encode(errors="replace"))
    return 1 if inventory.state == FAILED else 0

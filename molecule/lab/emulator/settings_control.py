"""The driver's side of a new setting. nvml_settings.c checks it, and runs this as `ROOT UUID VERB NUMBER...`."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path

import hardware
import library_state
import mig_state
import settings_state
from description import parse

_READINGS = {
    "persistence": ("persistence_mode",),
    "power": ("power_limit_mw",),
    "clocks": ("locked_min_mhz", "locked_max_mhz"),
    "compute": ("compute_mode",),
}


def main(root: Path, uuid: str, verb: str, numbers: list[int]) -> None:
    node = parse(json.loads((root / hardware.DESCRIPTION_IN_USE).read_text()))
    gpu = next(gpu for gpu in node.gpus if gpu.uuid == uuid)
    now = library_state.readings(gpu, root)
    os.umask(0o022)
    if verb == "ecc":
        settings_state.set_pending_ecc(gpu, root, int(bool(now["ecc_enabled"])), *numbers)
    elif verb == "persistence" or now["persistence_mode"] or now["process"]:
        # Otherwise the driver lets go of the GPU, and of the setting, as soon as the caller ends.
        settings_state.set_in_driver(gpu, root, **dict(zip(_READINGS[verb], numbers)))
    hardware.publish(node, mig_state.load(node, root), root)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3], [int(word) for word in sys.argv[4:]])

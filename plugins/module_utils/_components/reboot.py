"""The reboots that are asked for, on a node."""

from __future__ import annotations

from .._patching import reboot_need
from .footprint import Footprint

FOOTPRINT = Footprint("reboot", observe=lambda look: reboot_need.observe(look.options["ask_os"]))

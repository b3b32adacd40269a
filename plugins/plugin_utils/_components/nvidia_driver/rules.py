"""What argument specs cannot say about the nvidia_driver role's variables."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..component import Broken
from ..shapes import FINGERPRINT, URL
from .floor import floor_rules
from .sources import MIRROR

SHAPES = {
    "nvidia_driver_version": (r"[1-9][0-9]{2}(\.[0-9]+){0,2}", "580 or 580.95.05"),
    "nvidia_driver_mirror_url": URL,
    "nvidia_driver_key_url": URL,
    "nvidia_driver_key_fingerprint": FINGERPRINT,
}


def driver_rules(values: Mapping[str, Any]) -> Iterator[Broken]:
    if (values["nvidia_driver_source"] == MIRROR) != bool(values["nvidia_driver_mirror_url"]):
        yield "nvidia_driver_mirror_url", "goes with nvidia_driver_source: mirror", "Set both or neither."
    yield from floor_rules(values)
    if values["nvidia_driver_boot_timeout"] < 1:
        yield "nvidia_driver_boot_timeout", "must be at least 1", "Allow the driver some seconds."
    for name, value in values["nvidia_driver_parameters"].items():
        is_plain = isinstance(value, (str, int)) and not isinstance(value, bool)
        if not re.fullmatch(r"NVreg_\w+", str(name), re.ASCII) or not (
            is_plain and re.fullmatch(r"[\w.,:;=/-]+", str(value), re.ASCII)
        ):
            remedy = "Give a name that starts with NVreg_, and a number or one word."
            yield f"nvidia_driver_parameters[{name!r}]", f"cannot be {value!r}", remedy
    for service in values["nvidia_driver_services"]:
        if not re.fullmatch(r"\w[\w.@:-]*", service, re.ASCII) or service.removesuffix(".service") == "condor":
            yield "nvidia_driver_services", f"cannot hold {service!r}", "Name systemd services other than HTCondor's."

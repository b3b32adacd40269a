"""What argument specs cannot say: the shape of values, and how variables relate."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._condor.classad import NAME
from ...module_utils._condor.config import config_literal
from ...module_utils._health.health_timer import LONGEST_PERIOD, SHORTEST_PERIOD
from ...module_utils._installation.credentials import token_issuer
from ...module_utils._mig.declaration import broken_entries
from .._components.component import Broken
from .._components.containers.rules import PACKAGES, container_rules
from .._components.nvidia_driver.rules import driver_rules
from .._components.registry import COMPONENTS, in_order
from .._policy.discovery import GUARD_OWNED_ARGUMENT
from .._policy.rules import policy_rules

_HOST = r"[A-Za-z0-9\[][A-Za-z0-9._:\[\]-]*"
_URL = (r"(https?|file)://[A-Za-z0-9._~:/%+=\[\]-]+", "https://mirror.example.org/path, with no password in it")
_CHECKSUM = (r"sha(256|512):[0-9a-fA-F]{64,128}", "sha256: and the digest")
_FINGERPRINT = (r"( *[0-9a-fA-F]){40}", "the 40 digits that gpg --show-keys prints")
_SHAPES = {
    "htcondor_central_manager": (rf"{_HOST}(, *{_HOST})*", "cm.example.org"),
    "htcondor_trust_domain": (_HOST, "example.org"),
    "htcondor_series": (r"[0-9]+\.([0-9]+|x)", "25.0 or 25.x"),
    "htcondor_package_version": (r"[0-9]{2}\.[0-9]+(\.[0-9]+)?", "25.0.3 or 25.0"),
    "htcondor_mirror_url": _URL,
    "htcondor_key_url": _URL,
    "htcondor_key_checksum": _CHECKSUM,
    "gpufleet_max_unavailable": (r"[0-9]{1,6}|(100|[0-9]{1,2}(\.[0-9]+)?)%", "3 or 10%"),
    "gpufleet_evict_after": (r"never|[0-9]{1,9}", "86400 or never"),
    "nvidia_driver_version": (r"[1-9][0-9]{2}(\.[0-9]+){0,2}", "580 or 580.95.05"),
    "nvidia_driver_mirror_url": _URL,
    "nvidia_driver_key_url": _URL,
    "nvidia_driver_key_fingerprint": _FINGERPRINT,
    "startd_gpu_pip_index_url": _URL,
    "startd_gpu_pynvml_package": (r"[A-Za-z0-9][A-Za-z0-9.+_-]*", "python3-pynvml"),
    "container_runtime_apptainer_package_url": _URL,
    "container_runtime_apptainer_package_checksum": _CHECKSUM,
    **{
        f"container_runtime_{component}_{name}": shape
        for component in PACKAGES
        for name, shape in (("mirror_url", _URL), ("key_url", _URL), ("key_fingerprint", _FINGERPRINT))
    },
}

# ClassAd keywords, and what the startd or the collection sets in every slot.
_RESERVED_ATTRIBUTES = re.compile(
    r"true|false|undefined|error|is|isnt|parent|my|target|name|machine|mytype|myaddress|state|activity|requirements"
    r"|start|rank|slotid|slottype|partitionableslot|dynamicslot|globaljobid|daemonstarttime|draining|offline"
    r"|(total|totalslot|detected|assigned|available|offline)?(cpus|memory|disk|gpus)|gpufleet\w*"
    r"|(startd|machine_resource|slot_type|slot\d+|sec|allow|deny)_\w*",
    re.IGNORECASE,
)


def broken_rules(values: Mapping[str, Any]) -> Iterator[Broken]:
    for name, (pattern, example) in _SHAPES.items():
        if values[name] is not None and not re.fullmatch(pattern, values[name]):
            # With an @ it may be a URL with a password.
            shown = "this" if "@" in values[name] else repr(values[name])
            yield name, f"cannot be {shown}", f"Give a value like {example}."
    if (values["htcondor_source"] == "mirror") != bool(values["htcondor_mirror_url"]):
        yield "htcondor_mirror_url", "goes with htcondor_source: mirror", "Set both or neither."
    if values["startd_gpu_discovery_timeout"] < 1:
        yield "startd_gpu_discovery_timeout", "must be at least 1", "Allow discovery some seconds."
    if not SHORTEST_PERIOD <= values["startd_gpu_health_period"] <= LONGEST_PERIOD:
        yield "startd_gpu_health_period", f"must be from {SHORTEST_PERIOD} to {LONGEST_PERIOD}", "Give it in seconds."
    if values["selftest_timeout"] < 1:
        yield "selftest_timeout", "must be at least 1", "Allow each GPU some seconds."
    for argument in values["startd_gpu_discovery_args"] or []:
        if not re.fullmatch(r"[A-Za-z0-9_.,:=/-]+", argument) or GUARD_OWNED_ARGUMENT.fullmatch(argument):
            remedy = "Give one plain word an item. The collection itself chooses the form of the ids and the output."
            yield "startd_gpu_discovery_args", f"cannot hold {argument!r}", remedy
    yield from _role_rules(values)
    yield from _credential_rules(values)
    yield from driver_rules(values)
    yield from broken_entries("mig_layout", values["mig_layout"])
    yield from container_rules(values)
    yield from policy_rules(values)
    yield from attribute_rules(values["startd_gpu_attributes"])


def _role_rules(values: Mapping[str, Any]) -> Iterator[Broken]:
    for role in sorted(set(values["gpufleet_roles"] or ()) - {*in_order(None), "maintenance"}):
        yield "gpufleet_roles", f"cannot hold {role!r}", f"Choose from {', '.join(in_order(None))}."
    for component in COMPONENTS:
        yield from component.rules(values)


def _credential_rules(values: Mapping[str, Any]) -> Iterator[Broken]:
    token, password = values["htcondor_token"], values["htcondor_pool_password"]
    if token and password:
        yield "htcondor_token", "and htcondor_pool_password are both set", "Keep one of them."
    for name in ("htcondor_token", "htcondor_pool_password"):
        if values[name] and not values["htcondor_central_manager"]:
            yield name, "is set without htcondor_central_manager", "Name the pool that it is for."
    if token and not token_issuer(token):
        yield "htcondor_token", "is not an IDTOKEN", "Give the line that condor_token_create prints, not a file's name."
    if password and re.search(r"[\0\r\n]", password):
        yield "htcondor_pool_password", "holds a line break or NUL", "A trailing newline is the usual cause; trim it."


def attribute_rules(attributes: Mapping[Any, Any]) -> Iterator[Broken]:
    seen: dict[str, str] = {}
    for name, value in attributes.items():
        variable = f"startd_gpu_attributes[{name!r}]"
        if not isinstance(name, str) or not re.fullmatch(NAME, name):
            yield variable, "is no attribute name", "Use letters, digits and underscores, and start with a letter."
            continue
        if _RESERVED_ATTRIBUTES.fullmatch(name):
            yield variable, "is a name that HTCondor or the collection uses", "Choose another name."
        if seen.setdefault(name.lower(), name) != name:
            yield variable, f"is the same as {seen[name.lower()]}, since HTCondor ignores case", "Keep one of them."
        try:
            config_literal(value)
        except ValueError as error:
            yield variable, str(error), "Change the value."

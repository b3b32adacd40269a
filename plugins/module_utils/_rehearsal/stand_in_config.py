"""The configuration of the throwaway HTCondor: the real one in a single file, less what needs the world outside."""

from __future__ import annotations

import re
from collections.abc import Mapping

from .._condor.config import READ_AT_START, Config, Setting
from .._condor.slot_config import slot_counts
from .._condor.slot_types import Unknowable
from .._system.errors import Failure

_CUT_OFF = {
    # The other files have been read already.
    **dict.fromkeys(("LOCAL_CONFIG_DIR", "LOCAL_CONFIG_FILE", "USER_CONFIG_FILE"), ""),
    "ENABLE_PERSISTENT_CONFIG": "false",
    # Its network is a loopback, where nothing listens on port 1.
    "COLLECTOR_HOST": "127.0.0.1:1",
    "NETWORK_INTERFACE": "127.0.0.1",
    "NO_DNS": "true",
    "DEFAULT_DOMAIN_NAME": "invalid",
    "ENABLE_IPV4": "true",
    "ENABLE_IPV6": "false",
    "USE_SHARED_PORT": "false",
    **dict.fromkeys(("CCB_ADDRESS", "NETWORK_HOSTNAME", "PRIVATE_NETWORK_INTERFACE", "TCP_FORWARDING_HOST"), ""),
    # It cannot read the pool's credentials, and is asked one question.
    **dict.fromkeys(("SEC_CLIENT_AUTHENTICATION_METHODS", "SEC_READ_AUTHENTICATION_METHODS"), "FS"),
    "FS_LOCAL_DIR": "/tmp",
    "ALLOW_READ": "*",
    "DENY_READ": "",
    # It starts no other program. A new startd would clear out containers and logical volumes.
    "DAEMON_LIST": "MASTER STARTD",
    "START_DAEMONS": "true",
    "STARTER": "/bin/true",
    "STARTER_LIST": "STARTER",
    "USE_PROCD": "false",
    "STARTD_ENFORCE_DISK_LIMITS": "false",
    **dict.fromkeys(("DOCKER", "STARTD_CRON_JOBLIST", "STARTD_JOB_HOOK_KEYWORD"), ""),
    "BENCHMARKS_JOBLIST": "NONE",
    "STARTD_DETECT_GPUS": "",
}
_OWN_PREFIX = re.compile(r"^(MASTER|STARTD|TOOL)\.")
_GPU_INVENTORY = "MACHINE_RESOURCE_INVENTORY_GPUs"


def can_try_slots(config: Config) -> bool:
    """The site's other inventory programs may need root, or the hardware."""
    return not any(
        found.value and found.knob != _GPU_INVENTORY.upper()
        for found in config.from_files(r"MACHINE_RESOURCE_INVENTORY_\w+")
    )


def text_for(config: Config, gpu_inventory: str | None, more: Mapping[str, str]) -> str:
    """`gpu_inventory` is a command. With none, each slot type gets a token share, since a reconfig builds no slots."""
    changed = {**_CUT_OFF, **({_GPU_INVENTORY: gpu_inventory} if gpu_inventory else _token_slots(config)), **more}
    replaced = {name.upper() for name in changed}
    kept = [
        found
        for found in config.from_files()
        if _OWN_PREFIX.sub("", found.name.upper()) not in replaced
        if gpu_inventory or not re.fullmatch(READ_AT_START, found.knob)
    ]
    lines = [(name, found.raw) for found in kept for name in _names(config, found)]
    return "".join(_line(name, value) for name, value in (*lines, *changed.items()))


def _names(config: Config, setting: Setting) -> list[str]:
    """A plain name that a prefixed one hides is still looked for."""
    is_prefixed = setting.name.upper() != setting.knob
    hides_one = is_prefixed and not config.is_only_prefixed(setting.knob)
    return [setting.name.partition(".")[2], setting.name] if hides_one else [setting.name]


def _line(name: str, value: str) -> str:
    if "\n" in value or value.endswith("\\"):
        return f"{name} @=gpufleet_end\n{value}\n@gpufleet_end\n"
    return f"{name} = {value}\n"


def _token_slots(config: Config) -> dict[str, str]:
    """One slot of each type, so that each type's own policy is read."""
    try:
        numbers = [number for number in slot_counts(config) if number]
    except (Failure, Unknowable):
        numbers = []
    settings = {"NUM_CPUS": str(len(numbers) or 1), "MEMORY": "$(NUM_CPUS) * 1024"}
    for number in numbers:
        settings[f"NUM_SLOTS_TYPE_{number}"], settings[f"SLOT_TYPE_{number}"] = "1", "cpus=1"
        settings[f"SLOT_TYPE_{number}_PARTITIONABLE"] = config.value(f"SLOT_TYPE_{number}_PARTITIONABLE")
    return settings

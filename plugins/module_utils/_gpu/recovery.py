"""What NVIDIA says to do about a GPU: the driver's recovery actions, and the action for each Xid."""

from __future__ import annotations

import re

# nvmlDeviceGpuRecoveryAction_t, in the order of its numbers.
NONE, RESET, NODE_REBOOT, DRAIN_P2P, DRAIN_AND_RESET, RECOVER_IMEX, BUS_RESET, SYSTEM_REBOOT = ACTIONS = (
    "none",
    "gpu_reset",
    "node_reboot",
    "drain_p2p",
    "drain_and_reset",
    "recover_imex_domain",
    "bus_reset",
    "system_reboot",
)
# A value from a later driver.
UNKNOWN = "unknown"
# For an Xid alone: someone must look at the card.
INSPECT = "inspect"
RESETS, REBOOTS = (RESET, DRAIN_AND_RESET), (NODE_REBOOT, SYSTEM_REBOOT, BUS_RESET)

ACTION_CHANGED = 154
_BY_SEVERITY = "as the line says"
# The immediate actions in NVIDIA's Xid catalogue of October 2025, which ends at 172. Every other code there is unused,
# is to be ignored, or only asks for the application to be restarted, or has no action of its own.
_XID_ACTIONS = {
    **dict.fromkeys((46, 48, 62, 64, 74, 95, 109, 110, 119, 120, 136, 140, 143, 155, 156, 158), RESET),
    **dict.fromkeys((79, 151), NODE_REBOOT),
    **dict.fromkeys(range(144, 151), _BY_SEVERITY),
    54: INSPECT,
}
# The words of nvidia-smi. The first that fits counts.
_WORDS = {
    "none": NONE,
    "imex": RECOVER_IMEX,
    "drain and reset": DRAIN_AND_RESET,
    "p2p": DRAIN_P2P,
    "bus reset": BUS_RESET,
    "system reboot": SYSTEM_REBOOT,
    "reboot": NODE_REBOOT,
    "reset": RESET,
}


def from_number(number: int) -> str:
    return ACTIONS[number] if number < len(ACTIONS) else UNKNOWN


def from_words(words: str | None) -> str | None:
    """None for what is no answer, such as the text of an error."""
    return next((action for known, action in _WORDS.items() if known in (words or "").lower()), None)


def xid_action(code: int, rest_of_line: str) -> str | None:
    """None if the card can serve on."""
    if code == ACTION_CHANGED:
        changed = re.search(r"action changed from .* to 0x([0-9a-f]{1,8})\b", rest_of_line)
        action = from_number(int(changed[1], 16)) if changed else NONE
        return None if action == NONE else action
    if _XID_ACTIONS.get(code) == _BY_SEVERITY:
        return RESET if re.search(r"\sFatal\s", f"{rest_of_line} ") else None
    return _XID_ACTIONS.get(code)


def in_words(action: str) -> str:
    return action.replace("_", " ").replace("gpu", "GPU").replace("p2p", "P2P").replace("imex", "IMEX")

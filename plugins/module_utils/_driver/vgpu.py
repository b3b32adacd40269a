"""Tells a virtual machine's share of a card (vGPU) from a whole card. Both have the same PCI id."""

from __future__ import annotations

from pathlib import Path

from .._gpu import text

_FIRST_CAPABILITY, _VENDOR_SPECIFIC, _SIGNATURE = 0x34, 0x09, b"VF"
_CONFIG_BYTES = 256
# The cards that offer vGPUs, and the subsystem ids of their profiles, as driver 595 knows them.
_CARDS = """
    1e37 1eb8 20b0 20b2 20b5 20b7 20f1 20f3 20f5-20f6 2230-2231 2233 2235-2238 2321-2322 2324 2329 232c 2330-2331
    2335 2337 2339-233b 2342 2348 25b6 26b1-26b3 26b5 26b8-26ba 27b6 27b8 2901 2941 2bb5 2bb9 3182
"""
_PROFILES = """
    1309-1315 1345 1347-1349 1367-136c 1375 139a-139b 13a4-13a9 146f-1479 1493-149d 14b6-14cb 14d0-14ee 14f3-151a
    1523-152e 155a-157c 1589-159f 1600-1610 162a-163b 1646-1657 165c-1676 167e-1680 1684-1688 16a3-16b9 16d3-16de
    16e6-16e8 1708-1793 1798 17b2-17d7 17e2-17f0 180d 1810-1811 1818 181a 181c 181e 1820-1838 183c-1845 1853-186e
    187a-18b1 18c2-18c9 18d5-18fd 1909-1931 1938-1956 1958-197e 2028-2035 2047-2048 206e-207b 207e-207f 2081-2090
    20c2-20c9 20cb-20d2 2108-2117 2160-21a7 21ae-21c7 21d7-21dd 21ea 21f8-220a 2233-2236 2243-2246 226c-226f
    22cb-22d2 22ee-22ef
"""


def is_vgpu(address: str, root: str = "") -> bool:
    folder = Path(f"{root}/sys/bus/pci/devices/{address}")
    return _is_known_profile(folder) or _has_signature(folder)


def _is_known_profile(folder: Path) -> bool:
    card, maker, profile = (
        text.read(f"{folder}/{name}").removeprefix("0x") for name in ("device", "subsystem_vendor", "subsystem_device")
    )
    return maker == "10de" and _is_among(card, _CARDS) and _is_among(profile, _PROFILES)


def _is_among(number: str, spans: str) -> bool:
    return any(span[:4] <= number <= span[-4:] for span in spans.split())


def _has_signature(folder: Path) -> bool:
    """The host's vGPU manager marks every profile so, older and newer ones too. Only root can read that far."""
    try:
        with (folder / "config").open("rb", buffering=0) as file:
            config = file.read(_CONFIG_BYTES).ljust(_CONFIG_BYTES + 1, b"\0")
    except OSError:
        return False
    # Each capability has its kind, the place of the next, its length and its data.
    place, seen = config[_FIRST_CAPABILITY], {0}
    while place not in seen:
        if config[place] == _VENDOR_SPECIFIC and config.startswith(_SIGNATURE, place + 3):
            return True
        seen.add(place)
        place = config[place + 1]
    return False

"""The hardware that a description can name."""

from __future__ import annotations

from dataclasses import dataclass, field

NVIDIA = 0x10DE
VGA_CLASS = 0x030000
THREE_D_CLASS = 0x030200
AMPERE, HOPPER = 7, 9


@dataclass(frozen=True)
class MigProfile:
    index: int  # NVML_GPU_INSTANCE_PROFILE_*
    id: int
    slices: int
    count: int
    # Its placements, in eighths of the memory.
    size: int
    starts: tuple[int, ...]
    memory_mib: int


@dataclass(frozen=True)
class Model:
    name: str
    pci_device_id: int
    architecture: int  # NVML's enumeration
    capability: tuple[int, int]
    memory_mib: int
    multiprocessors: int
    clock_mhz: int
    power_limit_w: int
    pcie_generation: int
    vbios: str
    nvlinks: int = 0
    consumer: bool = False  # a VGA controller with no ECC and no serial number
    mig_profiles: dict[str, MigProfile] = field(default_factory=dict)


def _mig_profiles(gigabytes: int, eighth: int, quarter: int, half: int, whole: int) -> dict[str, MigProfile]:
    """As `nvidia-smi mig -lgip` and `-lgipp` list them in NVIDIA's MIG guide. The shares are in MiB."""
    return {
        f"1g.{gigabytes // 8}gb": MigProfile(0, 19, 1, 7, 1, (0, 1, 2, 3, 4, 5, 6), eighth),
        f"1g.{gigabytes // 8}gb+me": MigProfile(7, 20, 1, 1, 1, (0, 1, 2, 3, 4, 5, 6), eighth),
        f"1g.{gigabytes // 4}gb": MigProfile(9, 15, 1, 4, 2, (0, 2, 4, 6), quarter),
        f"2g.{gigabytes // 4}gb": MigProfile(1, 14, 2, 3, 2, (0, 2, 4), quarter),
        f"3g.{gigabytes // 2}gb": MigProfile(2, 9, 3, 2, 4, (0, 4), half),
        f"4g.{gigabytes // 2}gb": MigProfile(3, 5, 4, 1, 4, (0,), half),
        f"7g.{gigabytes}gb": MigProfile(4, 0, 7, 1, 8, (0,), whole),
    }


_A100_MIG = _mig_profiles(40, 4864, 9856, 19968, 40192)
_H100_MIG = _mig_profiles(80, 9984, 20096, 40448, 80896)

MODELS = {
    "v100": Model("Tesla V100-SXM2-16GB", 0x1DB1, 5, (7, 0), 16384, 80, 1530, 300, 3, "88.00.4F.00.09", nvlinks=6),
    "t4": Model("Tesla T4", 0x1EB8, 6, (7, 5), 15360, 40, 1590, 70, 3, "90.04.84.00.06"),
    "rtx3080": Model(
        "NVIDIA GeForce RTX 3080", 0x2216, 7, (8, 6), 10240, 68, 2100, 320, 4, "94.02.71.40.72", consumer=True
    ),
    "a100": Model(
        "NVIDIA A100-SXM4-40GB", 0x20B0, 7, (8, 0), 40960, 108, 1410, 400, 4, "92.00.19.00.10", 12, False, _A100_MIG
    ),
    "l40s": Model("NVIDIA L40S", 0x26B9, 8, (8, 9), 46068, 142, 2520, 350, 4, "95.02.66.00.02"),
    "h100": Model(
        "NVIDIA H100 80GB HBM3", 0x2330, 9, (9, 0), 81559, 132, 1980, 700, 5, "96.00.74.00.01", 18, False, _H100_MIG
    ),
    "b200": Model("NVIDIA B200", 0x2901, 10, (10, 0), 183359, 148, 1965, 1000, 5, "97.00.88.00.0F", nvlinks=18),
}


@dataclass(frozen=True)
class Ranges:
    min_power_w: int
    max_power_w: int
    min_clock_mhz: int
    memory_clock_mhz: int


# By PCI device id, as `nvidia-smi -q -d POWER,SUPPORTED_CLOCKS` gives them.
RANGES = {
    MODELS["v100"].pci_device_id: Ranges(150, 300, 135, 877),
    MODELS["t4"].pci_device_id: Ranges(60, 70, 300, 5001),
    MODELS["rtx3080"].pci_device_id: Ranges(100, 370, 210, 9501),
    MODELS["a100"].pci_device_id: Ranges(100, 400, 210, 1215),
    MODELS["l40s"].pci_device_id: Ranges(100, 350, 210, 9001),
    MODELS["h100"].pci_device_id: Ranges(200, 700, 345, 2619),
    MODELS["b200"].pci_device_id: Ranges(200, 1000, 120, 3996),
}

_CONNECTX_7 = (0x15B3, 0x1021, 0x020700, "mlx5_core")
# Vendor, device, class and kernel driver.
OTHER_DEVICES = {
    "nvswitch": (NVIDIA, 0x22A3, 0x068000, "nvidia-nvswitch"),
    "aspeed_vga": (0x1A03, 0x2000, VGA_CLASS, "ast"),
    "matrox_vga": (0x102B, 0x0536, VGA_CLASS, "mgag200"),
    "amd_mi210": (0x1002, 0x740F, 0x038000, "amdgpu"),
    "amd_mi300x": (0x1002, 0x74A1, 0x120000, "amdgpu"),
    "ethernet": (0x8086, 0x1572, 0x020000, "i40e"),
    "gt710": (NVIDIA, 0x128B, VGA_CLASS, "nouveau"),
    "connectx7": _CONNECTX_7,
    "nvlink_bridge": _CONNECTX_7,
}

# The vendor's own field in the vital product data of each function. By NVIDIA's Fabric Manager guide, an HGX B200 or
# B300 shows no NVSwitch, but four functions of a ConnectX-7, and only two of them differ from an adapter's.
_ADAPTER, _SWITCH_MANAGEMENT = "MLX:MN=MLNX:CSKU=V2:UUID=V3:PCI=V0", "MLX:MN=MLNX:CSKU=V2:UUID=V3:PCI=V0:SMDL=SW_MNG"
PRODUCT_DATA = {"connectx7": [_ADAPTER], "nvlink_bridge": [_SWITCH_MANAGEMENT] * 2 + [_ADAPTER] * 2}

# Function number, device and class of what shares a card with its GPU.
CARD_FUNCTIONS = {"audio": (1, 0x1AEF, 0x040300), "usb": (2, 0x1AD6, 0x0C0330)}

# The CUDA level that each driver branch offers.
CUDA_OF_BRANCH = {
    450: 11000,
    470: 11040,
    525: 12000,
    535: 12020,
    550: 12040,
    560: 12060,
    570: 12080,
    580: 13000,
    590: 13010,
}

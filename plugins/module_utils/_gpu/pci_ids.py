"""What a PCI id such as "10de:20b0" tells about a card."""

from __future__ import annotations

from . import text

# NVIDIA gives each chip a block of device ids. The first block that has an id counts, and other ids stay unknown.
_ARCHITECTURES = (
    (0x0190, 0x019F, "tesla"),
    (0x0400, 0x043F, "tesla"),
    (0x05E0, 0x06BF, "tesla"),
    (0x06C0, 0x06DF, "fermi"),
    (0x06E0, 0x06FF, "tesla"),
    (0x0001, 0x07FF, "pre-cuda"),
    (0x0840, 0x0CBF, "tesla"),
    (0x0DC0, 0x0F3F, "fermi"),
    (0x0FC0, 0x103F, "kepler"),
    (0x1040, 0x10BF, "fermi"),
    (0x10C0, 0x10DF, "tesla"),
    (0x1140, 0x117F, "fermi"),
    (0x1180, 0x11FF, "kepler"),
    (0x1200, 0x127F, "fermi"),
    (0x1280, 0x12BF, "kepler"),
    (0x1340, 0x143F, "maxwell"),
    (0x15F0, 0x15FF, "pascal"),
    (0x1600, 0x167F, "maxwell"),
    (0x1740, 0x17FF, "maxwell"),
    (0x1B00, 0x1D7F, "pascal"),
    (0x1D80, 0x1DFF, "volta"),
    (0x1E00, 0x1FFF, "turing"),
    (0x2080, 0x20FF, "ampere"),
    (0x2180, 0x21FF, "turing"),
    (0x2200, 0x223F, "ampere"),
    (0x2300, 0x23FF, "hopper"),
    (0x2400, 0x25FF, "ampere"),
    (0x2680, 0x28FF, "ada"),
    (0x2900, 0x2F7F, "blackwell"),
    (0x3180, 0x323F, "blackwell"),
)

# Common data-centre cards as the driver names them, so that a node keeps its group when its driver fails.
_NAMES = {
    "10de:102d": "Tesla K80",
    "10de:15f8": "Tesla P100-PCIE-16GB",
    "10de:1b38": "Tesla P40",
    "10de:1db1": "Tesla V100-SXM2-16GB",
    "10de:1db4": "Tesla V100-PCIE-16GB",
    "10de:1db5": "Tesla V100-SXM2-32GB",
    "10de:1db6": "Tesla V100-PCIE-32GB",
    "10de:1eb8": "Tesla T4",
    "10de:20b0": "NVIDIA A100-SXM4-40GB",
    "10de:20b2": "NVIDIA A100-SXM4-80GB",
    "10de:20b5": "NVIDIA A100 80GB PCIe",
    "10de:20b7": "NVIDIA A30",
    "10de:20f1": "NVIDIA A100-PCIE-40GB",
    "10de:2230": "NVIDIA RTX A6000",
    "10de:2235": "NVIDIA A40",
    "10de:2236": "NVIDIA A10",
    "10de:2321": "NVIDIA H100 NVL",
    "10de:2330": "NVIDIA H100 80GB HBM3",
    "10de:2331": "NVIDIA H100 PCIe",
    "10de:2335": "NVIDIA H200",
    "10de:233b": "NVIDIA H200 NVL",
    "10de:26b5": "NVIDIA L40",
    "10de:26b9": "NVIDIA L40S",
    "10de:27b8": "NVIDIA L4",
    "10de:2901": "NVIDIA B200",
}
_DATABASES = ("/usr/share/misc/pci.ids", "/usr/share/hwdata/pci.ids")


def architecture(pci_id: str) -> str | None:
    device = text.first_match(r"^10de:([0-9a-f]{4})$", pci_id)
    return next((name for first, last, name in _ARCHITECTURES if device and first <= int(device, 16) <= last), None)


def model(pci_id: str, root: str = "") -> str | None:
    """Other cards get the name that lspci would show, if the node has its database."""
    if pci_id in _NAMES:
        return _NAMES[pci_id]
    return next(filter(None, (_look_up(pci_id, root + path) for path in _DATABASES)), None)


def _look_up(pci_id: str, path: str) -> str | None:
    vendor, device = (part.encode() for part in pci_id.split(":", 1))
    in_vendor = False
    try:
        with open(path, "rb") as database:
            for line in database:
                if not line.startswith((b"\t", b"#")):
                    in_vendor = line.startswith(vendor + b" ")
                elif in_vendor and line.startswith(b"\t" + device + b" "):
                    return text.clean(line[len(device) + 1 :])
    except OSError:
        pass
    return None

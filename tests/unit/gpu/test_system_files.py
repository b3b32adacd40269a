"""Readers of /sys and other files, given a root."""

import os
import time
from unittest import mock

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu import kernel, pci, pci_ids, xid
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.model import Pcie

SECURE_BOOT = "sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)


@pytest.mark.parametrize(
    ("path", "content", "expected"),
    [
        (SECURE_BOOT, "\6\0\0\0\1", True),
        (SECURE_BOOT, "\6\0\0\0\0", False),
        ("sys/firmware/efi/systab", "", None),
        ("sys/firmware/acpi/pm_profile", "", False),
        ("sys/kernel/notes", "", None),
    ],
)
def test_secure_boot(tmp_path, path, content, expected):
    write(tmp_path / path, content)
    assert kernel.secure_boot(str(tmp_path)) is expected


def test_debians_name_for_the_module(machine):
    machine.describe("a100", driver={"on_disk": "550.163.01"})
    modules = machine.root / "lib/modules" / os.uname().release
    (modules / "updates/emulated/nvidia.ko").rename(modules / "updates/nvidia-current-open.ko")
    write(modules / "modules.dep", "updates/nvidia-uvm.ko: updates/nvidia.ko\nupdates/nvidia-current-open.ko: drm.ko\n")
    assert kernel.on_disk_version(30, str(machine.root)) == "550.163.01"


def test_other_models_are_named_from_the_nodes_database(tmp_path):
    database = "1002  AMD\n\t2216  Another vendor's\n10de  NVIDIA\n# comment\n\t2216  GA102 [GeForce RTX 3080]\n"
    write(tmp_path / "usr/share/hwdata/pci.ids", database)
    assert pci_ids.model("10de:2216", str(tmp_path)) == "GA102 [GeForce RTX 3080]"
    assert pci_ids.model("10de:2217", str(tmp_path)) is None


@pytest.mark.parametrize("pci_id", ["10de:7fff", "1002:20b0", "10de:"])
def test_an_unknown_generation_is_not_guessed(pci_id):
    assert pci_ids.architecture(pci_id) is None


def test_a_dead_link_reads_as_unknown(machine):
    machine.describe("a100")
    card = machine.root / "sys/bus/pci/devices/0000:1a:00.0"
    for name, content in {"current_link_speed": "Unknown", "current_link_width": "63", "numa_node": "-1"}.items():
        write(card / name, content)
    [gpu] = pci.scan(str(machine.root)).gpus
    assert (gpu.pcie, gpu.numa_node) == (Pcie(max_generation=4, max_width=16), None)


def test_virtual_functions_are_not_more_gpus(machine):
    machine.describe("a100", "a100")
    (machine.root / "sys/bus/pci/devices/0000:1b:00.0/physfn").symlink_to("../0000:1a:00.0")
    assert [gpu.pci_address for gpu in pci.scan(str(machine.root)).gpus] == ["0000:1a:00.0"]


def test_a_kernel_log_that_cannot_be_read_is_not_a_clean_one(tmp_path):
    assert xid.recent_errors(time.monotonic() + 30, str(tmp_path)) is None


def test_the_kernel_log_is_read_past_a_gap_and_past_bytes_that_are_no_text(tmp_path):
    (tmp_path / "dev").mkdir()
    (tmp_path / "dev/kmsg").touch()
    # As /dev/kmsg answers when records were overwritten, and when none is left.
    answers = [b"first \xff\n", BrokenPipeError, b"second\n", BlockingIOError]
    with mock.patch("os.read", side_effect=answers):
        log = xid.read_log(time.monotonic() + 30, str(tmp_path))
    assert log == "first \ufffd\nsecond\n"

"""What the probe reports about machines that work, through the real pynvml and the emulated nvidia-smi."""

import os
import shutil

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.survey import PYNVML_DIR, SUBSETS

UUID = "GPU-c659279d-ce12-c3b9-f9c4-05a68df7c711"
# A dropped user may be unable to read the checkout or the interpreter, so everything is imported first.
PRELOAD = "import ctypes.util, pynvml, pwd; nobody = pwd.getpwnam('nobody').pw_uid; "


def test_a_healthy_gpu(machine, source):
    readings = {"ecc_corrected": 3, "ecc_corrected_lifetime": 7, "ecc_uncorrected_lifetime": 1, "pcie_generation": 1}
    readings |= {"remapped_correctable": 2, "remapped_uncorrectable": 1, "serial": "1650522003820"}
    machine.describe({"model": "h100", "uuid": UUID, "minor": 3, "numa_node": 1, "readings": readings})
    report = machine.survey()
    assert (report["status"], report["source"], report["problems"]) == ("ok", source, [])
    assert report["usable_ids"] == [UUID]
    assert report["driver"] == {
        "version": "550.163.01",
        "cuda_version": "12.4",
        "loaded_version": "550.163.01",
        "on_disk_version": None,
        "library_version": "550.163.01",
        "flavour": "proprietary",
        "reboot_pending": False,
    }
    assert report["devices"] == [
        {
            "uuid": UUID,
            "name": "NVIDIA H100 80GB HBM3",
            "vendor": "nvidia",
            "pci_address": "0000:1a:00.0",
            "index": 0,
            "minor": 3,
            "memory_mib": 81559,
            "compute_capability": "9.0",
            "healthy": True,
            "mig": {"enabled": False, "instances": [], "change_pending": False},
            "architecture": "hopper",
            "serial": "1650522003820",
            "vbios": "96.00.74.00.01",
            "pci_id": "10de:2330",
            "kernel_driver": "nvidia",
            "numa_node": 1,
            "pcie": {"generation": 1, "max_generation": 5, "width": 16, "max_width": 16},
            "ecc": {
                "enabled": True,
                "corrected": 3,
                "uncorrected": 0,
                "corrected_lifetime": 7,
                "uncorrected_lifetime": 1,
            },
            "retired_pages": {"single_bit": None, "double_bit": None, "pending": None},
            "remapped_rows": {"correctable": 2, "uncorrectable": 1, "pending": False, "failed": False},
            "temperature_c": 31,
            "power_limit_w": 700,
            "persistence_mode": True,
            "compute_mode": "default",
            "nvlink": {"links": None, "active": None},
            "fabric_state": "completed",
            "xid_errors": None,
            "recovery_action": None,
            "processes": [],
        }
    ]


def test_both_sources_agree_on_every_model(machine):
    worn = {"model": "v100", "readings": {"retired_single_bit": 4, "retired_double_bit": 1}}
    sliced = {"mig": {"instances": ["3g.20gb", "2g.10gb", "1g.5gb"]}}
    machine.describe(worn, "t4", "rtx3080", sliced, "l40s", "h100", "b200", shuffle_minors=True)
    through_pynvml = machine.survey()
    machine.pynvml.unlink()
    assert machine.survey() == {**through_pynvml, "source": "nvidia-smi"}
    assert through_pynvml["devices"][0]["retired_pages"] == {"single_bit": 4, "double_bit": 1, "pending": False}
    assert any(device["index"] != device["minor"] for device in through_pynvml["devices"])


def test_mig_instances_stand_in_for_their_gpu(machine, source):
    machine.describe({"mig": {"instances": ["3g.20gb", "1g.5gb"]}}, {"uuid": UUID})
    report = machine.survey()
    instances = report["devices"][0]["mig"]["instances"]
    assert [(each["profile"], each["memory_mib"]) for each in instances] == [("3g.20gb", 19968), ("1g.5gb", 4864)]
    assert report["usable_ids"] == [instances[0]["uuid"], instances[1]["uuid"], UUID]
    assert all(each["uuid"].startswith("MIG-") for each in instances)


def test_a_machine_without_gpus(machine):
    machine.describe(other_devices=["aspeed_vga", "ethernet"])
    report = machine.survey(*SUBSETS)
    assert (report["status"], report["source"], report["devices"], report["problems"]) == ("none", "pci", [], [])
    assert set(report["driver"].values()) == set(report["cuda"].values()) == {None}


def test_only_gpus_count_as_gpus(machine):
    card = {"model": "rtx3080", "functions": ["audio", "usb"]}
    machine.describe(card, card, other_devices=["nvswitch", "aspeed_vga", "matrox_vga", "ethernet"])
    report = machine.survey()
    assert (len(report["devices"]), report["nvswitches"], report["status"]) == (2, 1, "ok")


@pytest.mark.parametrize(("gpus", "status"), [([], "none"), (["t4"], "ok")])
def test_amd_cards_are_listed_but_never_offered(machine, gpus, status):
    machine.describe(*gpus, other_devices=["amd_mi210", "amd_mi300x"])
    report = machine.survey()
    assert [(each["vendor"], each["healthy"]) for each in report["devices"][-2:]] == [("amd", None)] * 2
    assert (report["status"], report["problems"], len(report["usable_ids"])) == (status, [], len(gpus))


def test_unified_memory_is_unknown_and_healthy(machine, source):
    machine.describe({"readings": {"memory_mib": None}})
    report = machine.survey()
    assert (report["status"], report["devices"][0]["memory_mib"]) == ("ok", None)


def test_a_name_that_is_not_utf8(machine, source):
    machine.describe({"name": "NVIDIA \udcff\x01<A&B>"})
    report = machine.survey()
    assert (report["status"], report["devices"][0]["name"]) == ("ok", "NVIDIA \ufffd <A&B>")


def test_an_old_library_costs_only_the_fields_it_lacks(machine, source):
    machine.describe("a100")
    expected = machine.survey()
    expected["devices"][0] |= {"serial": None, "compute_capability": None}
    lacking = ["Serial", "CudaComputeCapability", "MigMode", "MaxMigDeviceCount", "GpuFabricInfo", "Architecture"]
    machine.describe("a100", faults=[{"kind": "missing_symbol", "symbol": f"nvmlDeviceGet{n}"} for n in lacking])
    assert machine.survey() == expected


def test_an_old_binding_returns_bytes_and_lacks_functions(machine):
    machine.describe({"mig": {"instances": ["1g.5gb"]}})
    expected = machine.survey()
    with machine.pynvml.open("a") as binding:
        binding.write(
            "\nfor _name in 'DeviceGetName', 'DeviceGetUUID', 'SystemGetDriverVersion', 'SystemGetNVMLVersion':\n"
            "    globals()['nvml' + _name] = globals()['nvml' + _name].__wrapped__\n"
            "del nvmlDeviceGetArchitecture, c_nvmlGpuFabricInfo_t\n"
        )
    assert machine.survey() == expected


def test_a_broken_pynvml_gives_way_to_nvidia_smi(machine):
    machine.describe("a100")
    machine.pynvml.write_text("print 'for Python 2'")
    assert machine.survey()["source"] == "nvidia-smi"


def test_pynvml_is_found_where_the_roles_put_it_and_nothing_is_written(machine):
    machine.describe("a100")
    installed = machine.root / PYNVML_DIR.lstrip("/")
    installed.mkdir(parents=True)
    shutil.move(machine.pynvml, installed)
    assert machine.survey()["source"] == "pynvml"

    shutil.copy(installed / "pynvml.py", machine.pynvml)
    machine.survey(before="sys.dont_write_bytecode, sys.pycache_prefix = False, None")
    assert os.listdir(machine.pynvml.parent) == ["pynvml.py"]


@pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user")
@pytest.mark.parametrize("drop", ["os.setuid(nobody)", "os.seteuid(nobody)"])
def test_no_privilege_is_needed(machine, drop):
    machine.describe("a100", "t4")
    assert machine.survey("cuda", before=PRELOAD + drop) == machine.survey("cuda")


def test_a_caller_that_ignores_sigchld(machine):
    machine.describe("a100")
    assert machine.survey(before="import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN)")["status"] == "ok"


def test_gpus_are_found_where_a_sandbox_hides_the_bus(machine, source):
    machine.describe("a100", "t4")
    shutil.rmtree(machine.root / "sys/bus/pci")
    shutil.rmtree(machine.root / "proc/driver/nvidia/gpus")
    report = machine.survey()
    assert (report["status"], len(report["usable_ids"])) == ("ok", 2)


def test_the_subsets(machine):
    machine.describe({"readings": {"nvlinks_active": 10}}, driver={"on_disk": "550.163.01", "flavour": "open"})
    (machine.root / "dev/kmsg").write_text("6,1,0,-;Linux version 6.12\n")
    report = machine.survey(*SUBSETS, CUDA_VISIBLE_DEVICES="10000")
    assert report["cuda"] == {"initializes": True, "error": None}
    assert (report["driver"]["on_disk_version"], report["driver"]["flavour"]) == ("550.163.01", "open")
    assert report["devices"][0]["nvlink"] == {"links": 12, "active": 10}
    assert report["devices"][0]["xid_errors"] == []

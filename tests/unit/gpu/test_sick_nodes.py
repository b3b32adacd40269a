"""Whatever is broken, the probe returns, lists the cards and names the cause."""

import pytest

FIRST, SECOND = "0000:1a:00.0", "0000:1b:00.0"
HANG = {"kind": "hang", "library": "nvml"}

# A tracer can hold a killed process at its exit, which is as near to "stuck in the kernel" as a test can get.
HOLD_FIRST_PROBE = """
import ctypes, glob, threading, time
PTRACE_SEIZE, PTRACE_O_TRACEEXIT = 0x4206, 0x40
def probes():
    return [int(path.split("/")[2]) for path in glob.glob("/proc/[0-9]*/comm") if "gpufleet" in open(path).read()]
if os.fork() == 0:
    survey(2)
    os._exit(0)
while not probes():
    time.sleep(0.01)
assert ctypes.CDLL(None).ptrace(PTRACE_SEIZE, probes()[0], None, ctypes.c_void_p(PTRACE_O_TRACEEXIT)) == 0
while os.wait()[0] in probes():
    pass
os.fork = None
"""


def findings(report):
    return [(problem["code"], problem["device"]) for problem in report["problems"]]


def health(report):
    return [device["healthy"] for device in report["devices"]]


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ("lost", "gpu_lost"),
        ("unknown_error", "gpu_lost"),
        ("lost_after_open", "gpu_lost"),
        ("crash", "probe_crashed"),
        ("not_initialized", "gpu_not_visible"),
    ],
)
def test_one_bad_gpu_does_not_hide_the_others(machine, source, fault, code):
    machine.describe({"count": 4})
    uuids = machine.survey()["usable_ids"]
    machine.describe("a100", {"fault": fault}, {"count": 2})
    report = machine.survey()
    assert (report["status"], report["source"], findings(report)) == ("degraded", source, [(code, SECOND)])
    assert health(report) == [True, False, True, True]
    assert report["usable_ids"] == [uuids[0], *uuids[2:]]
    assert report["devices"][1]["uuid"] == (None if fault == "not_initialized" else uuids[1])


@pytest.mark.parametrize(("fault", "code"), [("lost", "gpu_lost"), ("not_initialized", "gpu_not_visible")])
def test_the_only_gpu_is_bad(machine, source, fault, code):
    machine.describe({"fault": fault})
    report = machine.survey()
    assert (report["status"], findings(report)) == ("unavailable", [(code, FIRST)])


def test_one_gpu_hangs(machine):
    machine.describe({"fault": "hang"}, "a100", "a100")
    report = machine.survey(timeout=4)
    assert (findings(report), health(report)) == ([("probe_timeout", FIRST)], [False, True, True])


def test_the_driver_hangs(machine, source):
    machine.describe("a100", "t4", faults=[HANG])
    report = machine.survey("cuda", timeout=2)
    assert (report["status"], report["source"], findings(report)) == ("unavailable", "pci", [("probe_timeout", None)])
    assert [device["name"] for device in report["devices"]] == ["NVIDIA A100-SXM4-40GB", "Tesla T4"]
    assert (health(report), report["cuda"]["initializes"]) == ([None, None], None)


def test_no_probe_is_piled_on_a_stuck_one(machine):
    machine.describe("a100", faults=[HANG])
    report = machine.survey(before=HOLD_FIRST_PROBE)
    assert findings(report) == [("probe_timeout", None)]
    assert "earlier run" in report["problems"][0]["message"]


def test_a_probe_that_could_be_killed_does_not_block_the_next(machine):
    machine.describe("a100", faults=[{"kind": "hang", "library": "cuda"}])
    assert machine.survey(before="assert not survey(2, ['cuda']).cuda.initializes")["status"] == "ok"


def test_the_driver_crashes(machine, source):
    machine.describe("a100", "a100", faults=[{"kind": "crash", "library": "nvml"}])
    report = machine.survey()
    assert (report["status"], findings(report)) == ("unavailable", [("probe_crashed", None)])
    assert "signal 11" in report["problems"][0]["message"]
    assert all(device["uuid"] for device in report["devices"])


def test_a_probe_that_cannot_start_is_not_a_node_without_gpus(machine):
    machine.describe("a100")
    report = machine.survey(before="import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (4, 4))")
    assert (report["status"], findings(report), health(report)) == ("unavailable", [("probe_crashed", None)], [None])


def test_nvml_refuses_to_initialize(machine, source):
    machine.describe("a100", faults=[{"kind": "error", "library": "nvml", "code": 4}])
    report = machine.survey()
    assert findings(report) == [("driver_error", None)]
    assert "Insufficient Permissions" in report["problems"][0]["message"]


@pytest.mark.parametrize(("on_disk", "reboot"), [("550.90.07", True), ("550.54.14", False), (None, None)])
def test_a_mismatch_advises_a_reboot_only_if_that_helps(machine, source, on_disk, reboot):
    machine.describe("a100", driver={"loaded": "550.54.14", "on_disk": on_disk})
    machine.give_library_a_version("550.90.07")
    report = machine.survey()
    [problem] = report["problems"]
    assert (report["status"], problem["code"]) == ("unavailable", "driver_mismatch")
    assert f"loaded 550.54.14, on disk {on_disk or 'unknown'}, library 550.90.07" in problem["message"]
    assert report["driver"]["reboot_pending"] is reboot
    assert ("reboot" in problem["remedy"].lower()) is bool(reboot)


def test_a_mismatch_is_named_even_where_nothing_can_ask_the_driver(machine):
    machine.describe("a100", driver={"loaded": "550.54.14"})
    machine.give_library_a_version("550.90.07")
    machine.pynvml.unlink()
    assert findings(machine.survey(before="os.environ['PATH'] = '/nonexistent'")) == [("driver_mismatch", None)]


def test_a_library_names_its_own_version_where_its_file_does_not(machine):
    machine.describe("a100", driver={"loaded": "550.54.14", "library": "550.90.07"})
    assert machine.survey()["driver"]["library_version"] == "550.90.07"


def test_a_module_on_disk_that_would_break_the_next_boot(machine):
    machine.describe("a100", driver={"on_disk": "570.86.15"})
    report = machine.survey("module")
    assert (report["status"], findings(report)) == ("degraded", [("driver_module_differs", None)])


@pytest.mark.parametrize("subsets", [(), ("cuda",)])
def test_without_a_driver_the_cards_are_still_named(machine, source, subsets):
    machine.describe("v100", "b200", driver=None)
    report = machine.survey(*subsets)
    assert (report["status"], findings(report)) == ("unavailable", [("driver_not_loaded", None)])
    assert [(device["name"], device["architecture"], device["uuid"]) for device in report["devices"]] == [
        ("Tesla V100-SXM2-16GB", "volta", None),
        ("NVIDIA B200", "blackwell", None),
    ]


def test_nvml_is_not_initialized_where_that_would_load_the_module(machine, source):
    machine.describe("a100", driver={"loaded": None, "on_disk": "550.90.07"}, faults=[HANG])
    [problem] = machine.survey()["problems"]
    assert problem["code"] == "driver_not_loaded"
    assert "550.90.07 is on disk" in problem["message"]


def test_another_driver_holds_a_card(machine, source):
    machine.describe("a100", {"bound_to": "vfio-pci"})
    report = machine.survey()
    assert (findings(report), health(report)) == ([("gpu_foreign_driver", SECOND)], [True, False])


def test_the_library_is_missing(machine, source):
    machine.describe("a100")
    (machine.build / "libnvidia-ml.so.1").unlink()
    assert findings(machine.survey()) == [("nvml_library_missing", None)]


def test_neither_pynvml_nor_nvidia_smi(machine):
    machine.describe("a100")
    machine.pynvml.unlink()
    report = machine.survey(before="os.environ['PATH'] = '/nonexistent'")
    assert (findings(report), health(report)) == ([("probe_unavailable", None)], [None])


@pytest.mark.parametrize(
    ("gpu", "code", "usable"),
    [
        ({"model": "t4", "readings": {"ecc_uncorrected": 2}}, "ecc_uncorrectable", False),
        ({"readings": {"ecc_uncorrected": 2}}, "ecc_contained", True),
        ({"readings": {"remapped_failed": 1}}, "row_remap_failed", False),
        ({"readings": {"remapped_pending": 1}}, "memory_repair_pending", True),
        ({"model": "t4", "readings": {"retired_pending": 1}}, "memory_repair_pending", True),
        ({"readings": {"compute_mode": 2}}, "compute_prohibited", False),
        ({"model": "h100", "readings": {"fabric_state": 2}}, "fabric_not_ready", True),
        ({"model": "h100", "readings": {"fabric_status": 999}}, "fabric_not_ready", True),
        ({"mig": {}}, "mig_no_instances", False),
        ({"mig": {"enabled": False, "pending": True}}, "mig_change_pending", False),
    ],
)
def test_a_gpu_that_answers_with_bad_news(machine, source, gpu, code, usable):
    machine.describe(gpu)
    report = machine.survey()
    assert findings(report) == [(code, FIRST)]
    assert (report["status"], bool(report["usable_ids"])) == ("degraded" if usable else "unavailable", usable)


@pytest.mark.parametrize(
    ("fault", "said"),
    [({"kind": "error", "code": 802}, "802 (CUDA_ERROR_SYSTEM_NOT_READY)"), ({"kind": "crash"}, "signal 11")],
)
def test_cuda_fails_while_nvml_looks_fine(machine, fault, said):
    machine.describe("h100", faults=[{"library": "cuda", **fault}])
    assert machine.survey()["status"] == "ok"
    report = machine.survey("cuda")
    assert (report["status"], findings(report)) == ("unavailable", [("cuda_init_failed", None)])
    assert report["cuda"]["initializes"] is False
    assert said in report["cuda"]["error"]


def test_libcuda_is_missing(machine):
    machine.describe("a100")
    (machine.build / "libcuda.so.1").unlink()
    assert findings(machine.survey("cuda")) == [("cuda_library_missing", None)]


def test_only_the_hardwares_xid_errors_are_problems(machine):
    machine.describe("a100", "a100")
    log = "4,1,{now},-;NVRM: Xid (PCI:0000:1a:00): 13, pid=7\\n4,2,{now},-;NVRM: Xid (PCI:0000:1b:00): 74, pid=7\\n"
    (machine.root / "dev/kmsg").touch()
    write = f"import pathlib, time; now = time.monotonic_ns() // 1000; log = f'{log}'\n"
    report = machine.survey("xid", before=write + f"pathlib.Path('{machine.root}/dev/kmsg').write_text(log)")
    assert [[error["code"] for error in device["xid_errors"]] for device in report["devices"]] == [[13], [74]]
    assert findings(report) == [("xid_hardware_error", SECOND)]


@pytest.mark.parametrize("script", ['$smi "$@" | head -c 900', "echo Hello", "true", "yes", '$smi "$@" | tr x "<"'])
def test_garbled_output_is_a_problem(machine, script):
    machine.describe("a100")
    machine.pynvml.unlink()
    machine.replace_nvidia_smi(script)
    report = machine.survey()
    assert (report["status"], findings(report), health(report)) == ("unavailable", [("probe_unreadable", None)], [None])


def test_warnings_around_a_whole_report_do_no_harm(machine):
    machine.describe("a100")
    machine.pynvml.unlink()
    machine.replace_nvidia_smi('echo "<loading modules>"; $smi "$@"; echo "WARNING: infoROM is corrupted"; exit 14')
    assert machine.survey()["status"] == "ok"

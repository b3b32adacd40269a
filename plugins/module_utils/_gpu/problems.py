"""The words for each problem code."""

from __future__ import annotations

from .._system.errors import Problem
from .answer import Fault
from .model import Driver

_RESET = "When its jobs have ended, reset the GPU (nvidia-smi --gpu-reset -i {device}) or reboot."
_KERNEL_LOG = "Look for NVRM lines in the kernel log (journalctl -k)"
_INSTALL_LIBRARY = (
    "Install the driver's compute libraries. If they lie in a directory that only a login script adds to "
    "LD_LIBRARY_PATH, list it in /etc/ld.so.conf.d and run ldconfig."
)

# The message and the remedy. {gpu} is the GPU's name in a sentence, or the driver's where no single GPU is at fault.
WORDING = {
    "driver_not_loaded": (
        "NVIDIA's kernel module is not loaded{detail}.",
        "Install the driver for the running kernel and run `modprobe nvidia`. " + _KERNEL_LOG + " if that fails.",
    ),
    "driver_mismatch": (
        "The driver's kernel module and its library differ{detail}.",
        "Install the kernel module and the libraries at one version, then reload the module.",
    ),
    "driver_module_differs": (
        "The driver works now, but the module on disk would not fit the library after a reboot{detail}.",
        "Install the kernel module and the libraries at one version before the node next boots.",
    ),
    "driver_error": ("NVML does not initialize{detail}.", _KERNEL_LOG + ", and check the modes of /dev/nvidia*."),
    "nvml_library_missing": ("The loader cannot find or load libnvidia-ml.so.1{detail}.", _INSTALL_LIBRARY),
    "cuda_library_missing": ("The loader cannot find or load libcuda.so.1{detail}.", _INSTALL_LIBRARY),
    "cuda_init_failed": (
        "CUDA does not initialize{detail}.",
        (
            "For error 802, start nvidia-fabricmanager at exactly the driver's version. For 803, install libcuda at "
            "the driver's version. Otherwise run `nvidia-modprobe -u -c 0`, which creates /dev/nvidia-uvm."
        ),
    ),
    "probe_unavailable": (
        "The node has neither a working pynvml nor nvidia-smi, so the driver cannot be asked{detail}.",
        "Install nvidia-ml-py (python3-pynvml) for the node's Python, or put nvidia-smi on the PATH.",
    ),
    "probe_timeout": (
        "A query of {gpu} hangs{detail}.",
        _KERNEL_LOG + "; a hung driver needs a reboot. If it is only slow, start nvidia-persistenced.",
    ),
    "probe_crashed": (
        "A query of {gpu} crashed{detail}.",
        _KERNEL_LOG + ". If there are none, reinstall the driver's libraries.",
    ),
    "probe_unreadable": (
        "The report of nvidia-smi on {gpu} cannot be read{detail}.",
        "Run `nvidia-smi -q -x` to see it, or install nvidia-ml-py (python3-pynvml), which is then used instead.",
    ),
    "gpu_lost": (
        "The driver has lost {gpu}{detail}.",
        (
            "Power-cycle the node when its jobs have ended. If it happens again, check the card's seating, power and "
            "cooling, or replace it."
        ),
    ),
    "gpu_not_visible": (
        "The driver does not offer {gpu}, although it is on the bus{detail}.",
        _KERNEL_LOG + ", such as RmInitAdapter failures, and check that this user may open its /dev/nvidiaN.",
    ),
    "gpu_foreign_driver": (
        "Another kernel driver holds {gpu}{detail}.",
        (
            "Unless the GPU is meant for a virtual machine, blacklist or unbind that driver, rebuild the initramfs and "
            "reboot."
        ),
    ),
    "gpu_reset_required": ("The driver asks for a reset of {gpu}{detail}.", _RESET),
    "gpu_reboot_required": (
        "The driver asks for a reboot because of {gpu}{detail}.",
        "Reboot when the jobs have ended.",
    ),
    "gpu_recovery_required": (
        "The driver says that {gpu} needs attention{detail}.",
        "Let the jobs that share it with other GPUs end. The manual of nvidia-smi explains each recovery action.",
    ),
    "ecc_contained": (
        "There have been uncorrectable memory errors on {gpu}, which hit one application each{detail}.",
        "None needed unless the driver asks for more. Replace the card if they keep coming.",
    ),
    "ecc_many_corrected": (
        "There have been very many corrected memory errors on {gpu}{detail}.",
        "Watch the card. They often come before uncorrectable ones.",
    ),
    "gpu_hot": ("The temperature of {gpu} is so high that it slows down{detail}.", "Check its fans and its air flow."),
    "nvlink_down": ("No NVLink of {gpu} is active{detail}.", "Jobs on several GPUs will be slow. " + _RESET),
    "pcie_link_narrow": (
        "The PCIe link of {gpu} has fewer lanes than it can have{detail}.",
        "If its slot has more, reseat the card and its riser.",
    ),
    "ecc_uncorrectable": (
        "There have been uncorrectable memory errors on {gpu}{detail}.",
        _RESET + " Replace the card if they return.",
    ),
    "row_remap_failed": ("Faulty memory on {gpu} could not be remapped.", "Replace the card."),
    "memory_repair_pending": ("Faulty memory on {gpu} stays in use until the next reset.", _RESET),
    "compute_prohibited": (
        "The compute mode of {gpu} forbids all CUDA programs.",
        "Run `nvidia-smi -i {device} -c DEFAULT`.",
    ),
    "mig_no_instances": (
        "MIG is on for {gpu}, but there is no instance that a job could use.",
        "Create instances (nvidia-smi mig -i {device} -cgi PROFILE -C), or turn MIG off. No instance survives a boot.",
    ),
    "mig_change_pending": ("A change of MIG mode waits for a reset of {gpu}, which will change its ids.", _RESET),
    "fabric_not_ready": (
        "The NVLink fabric is not ready for {gpu}{detail}.",
        (
            "Start nvidia-fabricmanager, at exactly the driver's version, and read its log. On HGX B200 and B300 it "
            "needs nvlsm and the kernel module ib_umad."
        ),
    ),
    "xid_hardware_error": (
        "Within the last day the driver logged an error of {gpu} that is not an application's fault{detail}.",
        _RESET + " If it returns, look the code up in NVIDIA's Xid catalog.",
    ),
}
# Their evidence completes the sentence "The probe ...".
_ABOUT_THE_PROBE = {"probe_timeout", "probe_crashed", "probe_unreadable"}


def describe(fault: Fault, device: str | None = None) -> Problem:
    message, remedy = WORDING[fault.code]
    detail = f"the probe {fault.detail}" if fault.code in _ABOUT_THE_PROBE else fault.detail
    gpu = f"GPU {device}" if device else "the driver"
    message = message.format(gpu=gpu, detail=f": {detail}" if detail else "")
    return Problem(fault.code, message, remedy.format(device=device), device)


def versions(driver: Driver) -> str:
    found = {"loaded": driver.loaded_version, "on disk": driver.on_disk_version, "library": driver.library_version}
    return ", ".join(f"{where} {version or 'unknown'}" for where, version in found.items())


def mismatch(driver: Driver) -> Problem:
    """A reboot helps only if it would load the library's version."""
    problem = describe(Fault("driver_mismatch", versions(driver)))
    if not driver.reboot_pending:
        return problem
    return Problem(problem.code, problem.message, "Reboot, or reload the module, when the node's jobs have ended.")


def not_loaded(driver: Driver, secure_boot: bool | None) -> Problem:
    if not driver.on_disk_version:
        return describe(Fault("driver_not_loaded", "none was found for the running kernel"))
    problem = describe(Fault("driver_not_loaded", f"version {driver.on_disk_version} is on disk"))
    remedy = f"Run `modprobe nvidia`. {_KERNEL_LOG} if that fails."
    if secure_boot:
        remedy += " Secure Boot is on, so the key that signed the module must be enrolled (mokutil --import)."
    return Problem(problem.code, problem.message, remedy)

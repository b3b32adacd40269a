"""Turns what the probe printed into a cause and a remedy."""

from __future__ import annotations

from .._containers.locations import CDI_SPEC
from .._gpu.problems import WORDING
from .._system.errors import Problem
from .._system.process import Outcome, excerpt
from . import probe

BARE, APPTAINER, DOCKER = RUNTIMES = ("bare", "apptainer", "docker")

_OUT_OF_MEMORY, _UNAVAILABLE, _NO_DEVICE, _NO_JIT_COMPILER = 2, 46, 100, 221

_KERNEL_LOG = "Look for NVRM and Xid lines in the kernel log (journalctl -k)"
_TAKE_OUT = "It stays out of service until gpu_repair or gpu_online sees it pass."
# Containers are tried only where the GPU works bare, so the fault lies in the runtime's way to it.
_MEND_GPU_PATH = {
    APPTAINER: "--nv binds the libraries that Apptainer's nvliblist.conf names and `ldconfig -p` lists, and the "
    "/dev/nvidia* files. Check all three.",
    DOCKER: f"The CDI spec does not fit the driver. Delete {CDI_SPEC} and run the site playbook with docker in "
    "container_runtime_engines, which writes it anew.",
}
_MEND_RUNTIME = {
    BARE: "The self-test's user must be able to run the Python that Ansible uses. Check ansible_python_interpreter.",
    APPTAINER: "Without its setuid part, Apptainer needs user namespaces: check user.max_user_namespaces, AppArmor's "
    "restriction of them, and apptainer.conf.",
    DOCKER: "Check that Docker runs (journalctl -u docker), has CDI turned on, and has a CDI spec that lists this GPU "
    "and the present driver's files. The site playbook sees to that, with docker in container_runtime_engines.",
}


def judge(outcome: Outcome, runtime: str, gpu: str) -> Problem | None:
    """None if the kernel ran and its result was right."""
    said = {word: rest for word, _space, rest in (line.partition(" ") for line in outcome.stdout.splitlines())}
    if outcome.ok and probe.PASSED in said:
        return None
    code, what, remedy = _cause({word: excerpt(rest) for word, rest in said.items()}, outcome, runtime)
    return Problem(code, f"{gpu}, {runtime}: {what}.", remedy, gpu)


def runtime_failed(runtime: str, why: str, gpu: str | None = None) -> Problem:
    return Problem("selftest_runtime_failed", f"{runtime}: {why}.", _MEND_RUNTIME[runtime], gpu)


def _cause(said: dict[str, str], outcome: Outcome, runtime: str) -> tuple[str, str, str]:
    call = said.get(probe.CALLING)
    if call is None:
        return "selftest_runtime_failed", f"the test did not start; it {outcome.describe()}", _MEND_RUNTIME[runtime]
    if probe.NO_LIBRARY in said:
        remedy = _MEND_GPU_PATH.get(runtime, WORDING["cuda_library_missing"][1])
        return "cuda_library_missing", f"libcuda.so.1 does not load ({said[probe.NO_LIBRARY]})", remedy
    if probe.ERROR in said:
        status, _space, name = said[probe.ERROR].partition(" ")
        code, advice = _explain_error(call, int(status), runtime)
        return code, f"{call} returned {status} ({name})", advice
    if probe.WRONG in said:
        remedy = f"Do not trust this GPU's results. Reset it, and replace it if it fails again. {_TAKE_OUT}"
        return "selftest_wrong_result", f"the kernel ran, but got {said[probe.WRONG]} values wrong", remedy
    if outcome.timed_out:
        remedy = f"{_KERNEL_LOG}; a hung GPU needs a reset or a reboot. If it is only slow, raise selftest_timeout."
        return "selftest_timeout", f"{call} did not return in time", remedy
    remedy = _MEND_GPU_PATH.get(runtime, f"{_KERNEL_LOG}. If there are none, reinstall the driver's libraries.")
    return (
        "selftest_crashed",
        f"in {call}, the test {Outcome(outcome.status, stderr=outcome.stderr).describe()}",
        remedy,
    )


def _explain_error(call: str, status: int, runtime: str) -> tuple[str, str]:
    if status in (_OUT_OF_MEMORY, _UNAVAILABLE):
        return "selftest_gpu_in_use", "A process that is no job holds the GPU or its memory. Find it with nvidia-smi."
    if status == _NO_JIT_COMPILER:
        install = "Install libnvidia-ptxjitcompiler at the driver's version."
        return "selftest_jit_missing", _MEND_GPU_PATH.get(runtime, install)
    if call == "cuInit":
        modes = "Check that the self-test's user (selftest_user) may open /dev/nvidia*, as the users of jobs must."
        bare = modes if status == _NO_DEVICE else WORDING["cuda_init_failed"][1]
        return "cuda_init_failed", _MEND_GPU_PATH.get(runtime, bare)
    return "selftest_kernel_failed", _MEND_GPU_PATH.get(runtime, f"{_KERNEL_LOG}, and reset the GPU. {_TAKE_OUT}")

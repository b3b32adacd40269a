"""Compares pynvml, nvidia-smi and the emulator's assumptions with this machine's GPUs, field by field.

Also runs the self-test's kernel on each, and a burn-in of BURN_IN_SECONDS on each free one. Exits with 0 if all agree,
1 if something differs or fails, and 2 if a comparison could not be made.
"""

from __future__ import annotations

import json
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parents[1]
EMULATOR = CHECKOUT / "molecule/lab/emulator"
AGREES, DIFFERS, INCOMPLETE = 0, 1, 2

# These change between two readings; only whether they are known is compared.
CHANGING = ("temperature_c", "pcie.generation", "pcie.width", "ecc.corrected", "ecc.corrected_lifetime")
# These are the same on every card of a model. Of the rest, the emulator assumes only that they are known.
OF_THE_MODEL = ("name", "architecture", "compute_capability", "memory_mib", "nvlink.links", "mig.enabled")

Facts = dict[str, Any]


def main() -> int:
    with tempfile.TemporaryDirectory(prefix="gpufleet-check-") as directory:
        scratch = Path(directory)
        (scratch / "ansible_collections/gpufleet").mkdir(parents=True)
        (scratch / "ansible_collections/gpufleet/htcondor").symlink_to(CHECKOUT)
        real = observe(scratch, "--burn-in")
        source = next((source for source in ("pynvml", "nvidia-smi") if real[source]["devices"]), None)
        if not source:
            print("This machine has no NVIDIA GPU that answers.")
            return INCOMPLETE

        names = ", ".join(str(gpu["name"]) for gpu in real[source]["devices"].values())
        print(f"Driver {real[source]['version']}: {names}")
        results = {compare_sources(real), compare_fallbacks(real, source), *compare_emulator(real, source, scratch)}
        results.add(report_test("The self-test's kernel", real["selftest"]))
        results.add(report_test("The burn-in", real["burn-in"]))
    return DIFFERS if DIFFERS in results else max(results)


def observe(scratch: Path, *options: str, **env: str) -> Any:
    path = os.pathsep.join(filter(None, (str(scratch), os.environ.get("PYTHONPATH"))))
    flags = ["-B", "-S"] if sys.flags.no_site else ["-B"]
    command = [sys.executable, *flags, str(CHECKOUT / "tools/observe_hardware.py"), *options]
    return json.loads(subprocess.check_output(command, env={**os.environ, "PYTHONPATH": path, **env}))


def compare_sources(real: Facts) -> int:
    title = "pynvml against nvidia-smi"
    for source in ("pynvml", "nvidia-smi"):
        if not real[source]["devices"]:
            return skip(title, f"{source} is missing or does not answer")

    def comparable(answer: Facts) -> Facts:
        facts = {"version": answer["version"], "cuda_version": answer["cuda_version"]}
        for address, field, value in fields(answer):
            if not field.startswith(("nvlink.", "processes")):  # nvidia-smi's report lacks it
                facts.update(fact(address, field, value, exactly=field not in CHANGING))
        return facts

    return report(title, comparable(real["pynvml"]), comparable(real["nvidia-smi"]))


def compare_fallbacks(real: Facts, source: str) -> int:
    answer, fallback = real[source], real["without driver"]
    told, derived = {"version": answer["version"]}, {"version": fallback["version"]}
    if fallback["library_version"]:
        told["library_version"], derived["library_version"] = answer["version"], fallback["library_version"]
    for address, gpu in answer["devices"].items():
        for field in ("uuid", "minor", "name", "architecture"):
            told[f"{address} {field}"] = gpu[field]
            derived[f"{address} {field}"] = fallback["devices"].get(address, {}).get(field)
    return report(f"{source} against /proc and the PCI ids", told, derived)


def compare_emulator(real: Facts, source: str, scratch: Path) -> Iterator[int]:
    title = "The hardware against the emulator"
    if not shutil.which("make") or not shutil.which("cc"):
        yield skip(title, "it needs make and a C compiler")
        return
    catalog = runpy.run_path(str(EMULATOR / "catalog.py"))["MODELS"]
    by_pci_id = {f"10de:{model.pci_device_id:04x}": name for name, model in catalog.items()}
    models = {address: by_pci_id.get(card["pci_id"]) for address, card in real["without driver"]["devices"].items()}
    twin = [twin_of(gpu, models.get(address), catalog) for address, gpu in real[source]["devices"].items()]
    emulated = observe_emulator({"gpus": twin, "driver": {"loaded": real[source]["version"]}}, scratch)
    yield report(f"{title}: behaviour", real["behaviour"], emulated["behaviour"])

    def comparable(answer: Facts) -> Facts:
        facts = {"cuda_version": answer["cuda_version"]}
        for address, field, value in fields(answer):
            if models.get(address) and not field.startswith(("mig.instances", "processes")):
                facts.update(fact(address, field, value, exactly=field in OF_THE_MODEL))
        return facts

    yield report(f"{title}: models", comparable(real[source]), comparable(emulated[source]))
    yield compare_mig(f"{title}: MIG profiles", real["mig"], emulated["mig"], [one for one in models if models[one]])
    for address in sorted(address for address, model in models.items() if not model):
        print(f"  The emulator has no model for {address}, so only its behaviour was compared.")


def compare_mig(title: str, real: Facts | str, emulated: Facts | str, addresses: list[str]) -> int:
    """NVML lists placements only for root, whom the check does not require."""
    if isinstance(real, str) or isinstance(emulated, str):
        print(f"{title}: not compared. {real if isinstance(real, str) else emulated}")
        return AGREES
    # The emulator has no profiles for some models that do support MIG.
    known = [address for address in addresses if emulated.get(address)]
    left, right = (dict(flatten({address: side.get(address, {}) for address in known})) for side in (real, emulated))
    return report(title, left, right)


def twin_of(gpu: Facts, model: str | None, catalog: Facts) -> Facts:
    twin = {"model": model or "a100", "uuid": gpu["uuid"], "pci_address": gpu["pci_address"], "minor": gpu["minor"]}
    if gpu["mig"]["enabled"]:
        known = list(catalog[twin["model"]].mig_profiles)
        profiles = [instance["profile"] for instance in gpu["mig"]["instances"] if known]
        twin["mig"] = {"instances": [profile if profile in known else known[0] for profile in profiles]}
    return twin


def observe_emulator(description: Facts, scratch: Path) -> Any:
    build, root, file = scratch / "build", scratch / "root", scratch / "twin.json"
    file.write_text(json.dumps(description))
    subprocess.run(["make", "-s", "--no-print-directory", "-C", EMULATOR, f"OUT={build}"], check=True)
    subprocess.run([sys.executable, "-B", EMULATOR / "hardware.py", file, "--root", root], check=True)
    path = f"{build}{os.pathsep}{os.environ['PATH']}"
    return observe(scratch, PATH=path, LD_LIBRARY_PATH=str(build), GPU_EMULATOR_STATE=str(root / "run/gpu-emulator"))


def fields(answer: Facts) -> Iterator[tuple[str, str, Any]]:
    for address, gpu in answer["devices"].items():
        for field, value in flatten(gpu):
            yield address, field, value


def flatten(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if not isinstance(value, (dict, list)):
        yield path, value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from flatten(item, f"{path}.{key}" if path else str(key))


def fact(address: str, field: str, value: Any, *, exactly: bool) -> Facts:
    return {f"{address} {field}": value} if exactly else {f"{address} {field} is known": value is not None}


def report(title: str, left: Facts, right: Facts) -> int:
    known = sorted(key for key in left.keys() | right.keys() if (left.get(key), right.get(key)) != (None, None))
    differing = [key for key in known if left.get(key) != right.get(key)]
    print(f"{title}: {len(known) - len(differing)} of {len(known)} agree")
    for key in differing:
        print(f"  DIFFERS {key}: {left.get(key)!r} against {right.get(key)!r}")
    return DIFFERS if differing else AGREES


def report_test(title: str, problems: Mapping[str, str | None]) -> int:
    failed = [problem for problem in problems.values() if problem]
    if not problems:
        return skip(title, "no GPU is usable and free")
    print(f"{title}: {len(problems) - len(failed)} of {len(problems)} pass")
    for problem in failed:
        print(f"  FAILS {problem}")
    return DIFFERS if failed else AGREES


def skip(title: str, reason: str) -> int:
    print(f"{title}: skipped, because {reason}")
    return INCOMPLETE


if __name__ == "__main__":
    sys.exit(main())

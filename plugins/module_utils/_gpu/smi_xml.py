"""Parses `nvidia-smi -q -x`, in the schemas of drivers 418 to 595."""

from __future__ import annotations

import re
from xml.etree import ElementTree as ET

from . import recovery, text
from .answer import Answer, Fault
from .model import Device, Ecc, Mig, MigInstance, Pcie, RemappedRows, RetiredPages

_START, _END = "<nvidia_smi_log>", "</nvidia_smi_log>"
_FLAGS = {"Enabled": True, "Yes": True, "Disabled": False, "No": False}
# These take the place of a value.
_GPU_FAULTS = {"GPU is lost": "gpu_lost", "GPU requires reset": "gpu_reset_required"}
_COMPUTE_MODES = {"default", "exclusive_thread", "prohibited", "exclusive_process"}
_FABRIC_STATES = {"Not Started": "not_started", "In Progress": "in_progress", "Completed": "completed"}


class UnreadableError(Exception):
    """The message completes the sentence "The program printed ..."."""


def parse(output: str) -> Answer:
    log = _document(output)
    answer = Answer(
        source="nvidia-smi",
        version=text.first_match(rf"^({text.VERSION})$", _text(log, "driver_version")),
        cuda_version=text.first_match(r"^(\d{1,3}\.\d{1,2})$", _text(log, "cuda_version")),
    )
    for gpu in log.iterfind("gpu"):
        device = _device(gpu)
        if not device.pci_address:
            raise UnreadableError("a GPU with no PCI address")
        fault = _fault(gpu, device)
        if fault:
            answer.gpu_faults[device.pci_address] = fault
        else:
            answer.devices.append(device)
    return answer


def _document(output: str) -> ET.Element:
    # Starting at the root element leaves out warnings, and the DOCTYPE with any entities it might declare.
    start, end = output.find(_START), output.rfind(_END)
    if start < 0 or end < start:
        raise UnreadableError("no report" if start < 0 else "a report that is cut short")
    # Jobs choose their process names, so only the ids are kept.
    first, *rest = output[start : end + len(_END)].split("<processes>")
    document = first + "".join(_only_pids(part) for part in rest if "</processes>" in part)
    try:
        return ET.fromstring(re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", " ", document))
    except ET.ParseError as error:
        raise UnreadableError(f"invalid XML ({error})") from error


def _only_pids(part: str) -> str:
    processes, _end, rest = part.rpartition("</processes>")
    pids = re.findall(r"<pid>([0-9]{1,10})</pid>\s*<type>[GM+]*C", processes)
    return f"<processes>{' '.join(pids)}</processes>{rest}"


def _fault(gpu: ET.Element, device: Device) -> Fault | None:
    for element in gpu.iter():
        said = (element.text or "").strip("[] \t\n")
        if said in _GPU_FAULTS:
            return Fault(_GPU_FAULTS[said], said)
    return None if device.uuid else Fault("gpu_lost", "nvidia-smi gives no UUID for it")


def _device(gpu: ET.Element) -> Device:
    link = "pci/pci_gpu_link_info"
    compute_mode = (_text(gpu, "compute_mode") or "").lower()
    power_limit = _number(gpu, "gpu_power_readings/current_power_limit")
    return Device(
        uuid=text.uuid(_text(gpu, "uuid")),
        name=_text(gpu, "product_name"),
        pci_address=text.pci_address(gpu.get("id")),
        minor=_number(gpu, "minor_number"),
        memory_mib=_number(gpu, "fb_memory_usage/total") or None,
        mig=_mig(gpu),
        architecture=text.first_match(r"^([a-z]+)", (_text(gpu, "product_architecture") or "").lower()),
        serial=_text(gpu, "serial"),
        vbios=_text(gpu, "vbios_version"),
        pcie=Pcie(
            generation=_number(gpu, f"{link}/pcie_gen/current_link_gen"),
            max_generation=_number(gpu, f"{link}/pcie_gen/max_link_gen"),
            width=_number(gpu, f"{link}/link_widths/current_link_width"),
            max_width=_number(gpu, f"{link}/link_widths/max_link_width"),
        ),
        ecc=_ecc(gpu),
        retired_pages=RetiredPages(
            single_bit=_number(gpu, "retired_pages/multiple_single_bit_retirement/retired_count"),
            double_bit=_number(gpu, "retired_pages/double_bit_retirement/retired_count"),
            pending=_flag(gpu, "retired_pages/pending_retirement"),
        ),
        remapped_rows=RemappedRows(
            correctable=_number(gpu, "remapped_rows/remapped_row_corr"),
            uncorrectable=_number(gpu, "remapped_rows/remapped_row_unc"),
            pending=_flag(gpu, "remapped_rows/remapped_row_pending"),
            failed=_flag(gpu, "remapped_rows/remapped_row_failure"),
        ),
        temperature_c=_number(gpu, "temperature/gpu_temp"),
        power_limit_w=power_limit or _number(gpu, "power_readings/enforced_power_limit"),
        persistence_mode=_flag(gpu, "persistence_mode"),
        compute_mode=compute_mode if compute_mode in _COMPUTE_MODES else None,
        fabric_state=_fabric_state(gpu),
        recovery_action=_recovery_action(gpu),
        processes=sorted({*map(int, pids.split())}) if (pids := gpu.findtext("processes")) is not None else None,
    )


def _recovery_action(gpu: ET.Element) -> str | None:
    """Drivers before 565 have two flags instead."""
    flags = {"reset_required": recovery.RESET, "drain_and_reset_recommended": recovery.DRAIN_AND_RESET}
    raised = (action for name, action in flags.items() if _flag(gpu, f"gpu_reset_status/{name}"))
    return recovery.from_words(_text(gpu, "gpu_recovery_action")) or next(raised, None)


def _mig(gpu: ET.Element) -> Mig:
    current, pending = (bool(_flag(gpu, f"mig_mode/{which}_mig")) for which in ("current", "pending"))
    instances = [
        MigInstance(
            memory_mib=_number(instance, "fb_memory_usage/total"),
            gpu_instance_id=_number(instance, "gpu_instance_id"),
            compute_instance_id=_number(instance, "compute_instance_id"),
        )
        for instance in gpu.iterfind("mig_devices/mig_device")
    ]
    return Mig(current, instances, current != pending)


def _ecc(gpu: ET.Element) -> Ecc:
    def total(period: str, kind: str, before_turing: str) -> int | None:
        # Newer drivers split sram_uncorrectable into _parity and _secded.
        counters = gpu.iterfind(f"ecc_errors/{period}/*")
        counts = [text.integer(counter.text) for counter in counters if f"ram_{kind}" in counter.tag]
        known = [count for count in counts if count is not None]
        return sum(known) if known else _number(gpu, f"ecc_errors/{period}/{before_turing}/total")

    return Ecc(
        enabled=_flag(gpu, "ecc_mode/current_ecc"),
        corrected=total("volatile", "correctable", "single_bit"),
        uncorrected=total("volatile", "uncorrectable", "double_bit"),
        corrected_lifetime=total("aggregate", "correctable", "single_bit"),
        uncorrected_lifetime=total("aggregate", "uncorrectable", "double_bit"),
    )


def _fabric_state(gpu: ET.Element) -> str | None:
    state = _FABRIC_STATES.get(_text(gpu, "fabric/state") or "")
    succeeded = (gpu.findtext("fabric/status") or "N/A").strip() in {"Success", "N/A"}
    return "failed" if state == "completed" and not succeeded else state


def _text(element: ET.Element, path: str) -> str | None:
    return text.clean(element.findtext(path))


def _number(element: ET.Element, path: str) -> int | None:
    return text.integer(_text(element, path))


def _flag(element: ET.Element, path: str) -> bool | None:
    return _FLAGS.get(_text(element, path) or "")

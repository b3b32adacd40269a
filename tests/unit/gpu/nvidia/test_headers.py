"""The emulator's interface, and every number that we have from NVIDIA, against the real nvml.h and cuda.h."""

import importlib

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu import answer, nvml_device, nvml_fabric
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu_settings import nvml_card
from ansible_collections.gpufleet.htcondor.plugins.module_utils._mig import nvml_gpu
from ansible_collections.gpufleet.htcondor.plugins.module_utils._selftest import verdict


def named(module, **names):
    return [(real, getattr(module, ours)) for real, ours in names.items()]


def worded(prefix, words):
    return [(prefix + word.upper(), value) for value, word in words.items()]


def test_the_emulators_functions(library, headers):
    ours = {name: shapes for name, shapes in library.functions().items() if name.startswith(("nvml", "cu"))}
    real = headers.signatures(ours)
    assert len(ours) > 10
    for name, shapes in ours.items():
        assert len(shapes) == len(real[name]), name
        assert all(map(headers.fits, shapes, real[name])), f"{name}: {shapes} against {real[name]}"


def test_the_emulators_constants(library, headers):
    ours = {name: value for name, value in library.constants().items() if name.startswith(("nvml", "NVML", "CU"))}
    assert len(ours) > 10
    headers.assert_constants(ours.items())


def test_the_numbers_in_the_emulators_state(headers, checkout, monkeypatch):
    monkeypatch.syspath_prepend(checkout / "molecule/lab/emulator")
    catalog, control, state = map(importlib.import_module, ("catalog", "mig_control", "library_state"))
    errors = "INVALID_ARGUMENT", "NOT_SUPPORTED", "RESET_REQUIRED", "IN_USE", "INSUFFICIENT_RESOURCES"
    generations = {"v100": "VOLTA", "t4": "TURING", "a100": "AMPERE", "l40s": "ADA", "h100": "HOPPER"}
    generations |= {"rtx3080": "AMPERE", "b200": "BLACKWELL"}
    revisions = {"1g.5gb+me": "_REV1", "1g.10gb": "_REV2"}
    headers.assert_constants(
        [
            *named(control, **{f"NVML_ERROR_{error}": error for error in errors}),
            *named(state, NVML_ERROR_GPU_IS_LOST="_GPU_IS_LOST", NVML_ERROR_UNKNOWN="_UNKNOWN_ERROR"),
            *((f"NVML_DEVICE_ARCH_{word}", catalog.MODELS[model].architecture) for model, word in generations.items()),
            *(
                (f"NVML_GPU_INSTANCE_PROFILE_{profile.slices}_SLICE{revisions.get(name, '')}", profile.index)
                for name, profile in catalog.MODELS["a100"].mig_profiles.items()
            ),
        ]
    )


def test_the_numbers_in_the_product(headers):
    errors = "DRIVER_NOT_LOADED LIBRARY_NOT_FOUND LIB_RM_VERSION_MISMATCH"
    gpu_errors = "NO_PERMISSION NOT_FOUND TIMEOUT RESET_REQUIRED MEMORY INSUFFICIENT_RESOURCES NOT_READY"
    headers.assert_constants(
        [
            *worded("NVML_DEVICE_ARCH_", nvml_device._ARCHITECTURES),
            *worded("NVML_COMPUTEMODE_", nvml_device._COMPUTE_MODES),
            *worded("NVML_GPU_FABRIC_STATE_", nvml_fabric.STATES),
            *worded("NVML_ERROR_", dict(zip(sorted(answer._NODE_ERRORS), errors.split()))),
            *worded("NVML_ERROR_", dict(zip(sorted(answer._GPU_ERRORS), gpu_errors.split()))),
            *named(nvml_fabric, nvmlGpuFabricInfo_v2="VERSION_2"),
            *named(
                nvml_device,
                NVML_ERROR_GPU_IS_LOST="_GPU_IS_LOST",
                NVML_ERROR_RESET_REQUIRED="_RESET_REQUIRED",
                NVML_MEMORY_ERROR_TYPE_CORRECTED="_CORRECTED",
                NVML_MEMORY_ERROR_TYPE_UNCORRECTED="_UNCORRECTED",
                NVML_VOLATILE_ECC="_SINCE_DRIVER_LOAD",
                NVML_AGGREGATE_ECC="_LIFETIME",
                NVML_PAGE_RETIREMENT_CAUSE_MULTIPLE_SINGLE_BIT_ECC_ERRORS="_SINGLE_BIT",
                NVML_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR="_DOUBLE_BIT",
                NVML_TEMPERATURE_GPU="_DIE_SENSOR",
                NVML_NVLINK_MAX_LINKS="_MAX_NVLINKS",
            ),
            *named(
                nvml_gpu,
                NVML_ERROR_INVALID_ARGUMENT="_INVALID_ARGUMENT",
                NVML_ERROR_NOT_SUPPORTED="_NOT_SUPPORTED",
                NVML_ERROR_FUNCTION_NOT_FOUND="_FUNCTION_NOT_FOUND",
                NVML_DEVICE_ARCH_AMPERE="_AMPERE",
                NVML_GPU_VIRTUALIZATION_MODE_PASSTHROUGH="_PASSTHROUGH",
                NVML_COMPUTE_INSTANCE_ENGINE_PROFILE_SHARED="_SHARED_ENGINES",
            ),
            *worded("NVML_COMPUTEMODE_", dict(enumerate(nvml_card._COMPUTE_MODES))),
            *named(
                nvml_card,
                NVML_ERROR_NOT_SUPPORTED="_NOT_SUPPORTED",
                NVML_ERROR_FUNCTION_NOT_FOUND="_FUNCTION_NOT_FOUND",
                NVML_CLOCK_GRAPHICS="_GRAPHICS_CLOCK",
            ),
            *named(
                verdict,
                CUDA_ERROR_OUT_OF_MEMORY="_OUT_OF_MEMORY",
                CUDA_ERROR_DEVICE_UNAVAILABLE="_UNAVAILABLE",
                CUDA_ERROR_NO_DEVICE="_NO_DEVICE",
                CUDA_ERROR_JIT_COMPILER_NOT_FOUND="_NO_JIT_COMPILER",
            ),
        ]
    )


def test_a_wrong_number_is_noticed(headers):
    with pytest.raises(AssertionError, match="NVML_SUCCESS is not 1"):
        headers.assert_constants([("NVML_SUCCESS", 1)])


@pytest.mark.parametrize(
    "wrong",
    [
        {"size": 8, "members": {"start": [4, 4], "size": [0, 4]}},
        {"size": 12, "members": {"start": [0, 4], "size": [4, 4]}},
        {"size": 8, "members": {"first": [0, 4]}},
        8,
    ],
)
def test_a_wrong_layout_is_noticed(headers, wrong):
    (real,) = headers.shapes(["nvmlGpuInstancePlacement_t"]).values()
    assert headers.fits({"to": {"size": 8, "members": {"start": [0, 4], "size": [4, 4]}}}, {"to": real})
    assert not headers.fits({"to": wrong}, {"to": real})

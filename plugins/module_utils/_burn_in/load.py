"""Loads the first GPU that CUDA shows: computes a pattern into most of its memory, and checks it, again and again.

Like the self-test's probe, its source is piped to a bare Python. It follows that source, whose driver it uses.
"""

from __future__ import annotations

import ctypes
import os
import time
from typing import Callable

WRONG, PASSED = "wrong", "passed"
_ROUNDS, _FACTOR = 8, 2654435761
_THREADS, _WORD = 256, 4
_BLOCK_BYTES, _LARGEST_CHUNK, _SHARE = _THREADS * _WORD, 1 << 30, 0.9

# Each round uses the integer and the floating-point units. A square of 12 bits is exact in a float.
_ROUND = f"""
    shr.u32 %part, %value, 20;
    cvt.rn.f32.u32 %real, %part;
    mul.rn.f32 %real, %real, %real;
    cvt.rzi.u32.f32 %part, %real;
    mad.lo.u32 %value, %value, {_FACTOR}, %part;"""
_KERNEL = """
.visible .entry {name}(.param .u64 memory, .param .u32 seed, .param .u32 mask, .param .u64 errors)
{{
    .reg .u32 %block, %size, %thread, %index, %value, %part;
    .reg .f32 %real;
    .reg .u64 %start, %distance, %address;
    .reg .pred %differs;

    mov.u32 %block, %ctaid.x;
    mov.u32 %size, %ntid.x;
    mov.u32 %thread, %tid.x;
    mad.lo.u32 %index, %block, %size, %thread;
    ld.param.u32 %part, [seed];
    mad.lo.u32 %value, %index, {factor}, %part;{rounds}
    ld.param.u32 %part, [mask];
    xor.b32 %value, %value, %part;
    ld.param.u64 %start, [memory];
    cvta.to.global.u64 %start, %start;
    mul.wide.u32 %distance, %index, 4;
    add.u64 %address, %start, %distance;{ending}
    ret;
}}
"""
_ENDINGS = {
    "write": """
    st.global.u32 [%address], %value;""",
    "check": """
    ld.global.u32 %part, [%address];
    setp.ne.u32 %differs, %part, %value;
    ld.param.u64 %start, [errors];
    cvta.to.global.u64 %start, %start;
    @%differs red.global.add.u32 [%start], 1;""",
}
PTX = (
    ".version 6.0\n.target sm_30\n.address_size 64\n"
    + "".join(
        _KERNEL.format(name=name, factor=_FACTOR, rounds=_ROUND * _ROUNDS, ending=end) for name, end in _ENDINGS.items()
    )
).encode()

# Calls a function of CUDA, and ends the program if that fails.
Call = Callable[..., None]


def expected(index: int, seed: int, mask: int) -> int:
    value = (index * _FACTOR + seed) % 2**32
    for _round in range(_ROUNDS):
        value = (value * _FACTOR + (value >> 20) ** 2) % 2**32
    return value ^ mask


class _Gpu:
    def __init__(self, call: Call) -> None:
        self._call = call
        device, context, module = ctypes.c_int(), ctypes.c_void_p(), ctypes.c_void_p()
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        self._kernels = {name: ctypes.c_void_p() for name in _ENDINGS}
        call("cuInit", 0)
        call("cuDeviceGet", ctypes.byref(device), 0)
        call("cuCtxCreate_v2", ctypes.byref(context), 0, device)
        call("cuModuleLoadData", ctypes.byref(module), PTX)
        for name, kernel in self._kernels.items():
            call("cuModuleGetFunction", ctypes.byref(kernel), module, name.encode())
        self._errors = self._allocate(_WORD)
        call("cuMemsetD32_v2", self._errors, 0, ctypes.c_size_t(1))
        call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
        wanted = int(free.value * _SHARE) // _BLOCK_BYTES * _BLOCK_BYTES
        sizes = (min(_LARGEST_CHUNK, wanted - start) for start in range(0, wanted, _LARGEST_CHUNK))
        self._chunks = [(self._allocate(size), size) for size in sizes]
        self.bytes = wanted

    def count_errors(self, seed: int, mask: int) -> int:
        """All is written before any is checked, so that a write to the wrong place shows."""
        for kernel in self._kernels.values():
            for number, (start, size) in enumerate(self._chunks):
                arguments = (start, ctypes.c_uint32(seed + number), ctypes.c_uint32(mask), self._errors)
                addresses = (ctypes.c_void_p * len(arguments))(*map(ctypes.addressof, arguments))
                self._call(
                    "cuLaunchKernel", kernel, size // _BLOCK_BYTES, 1, 1, _THREADS, 1, 1, 0, None, addresses, None
                )
        self._call("cuCtxSynchronize")
        # A card could make the same mistake in both kernels, so the CPU computes a sample too.
        number = seed % len(self._chunks)
        start, size = self._chunks[number]
        first = seed % (size // _BLOCK_BYTES) * _THREADS
        sample = enumerate(self._read(start.value + first * _WORD, _THREADS), first)
        miscomputed = sum(value != expected(index, seed + number, mask) for index, value in sample)
        return self._read(self._errors.value, 1)[0] or miscomputed

    def _allocate(self, size: int) -> ctypes.c_uint64:
        address = ctypes.c_uint64()
        self._call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(size))
        return address

    def _read(self, address: int, count: int) -> list[int]:
        values = (ctypes.c_uint32 * count)()
        self._call("cuMemcpyDtoH_v2", values, ctypes.c_uint64(address), ctypes.c_size_t(count * _WORD))
        return list(values)


def burn(call: Call, seconds: float) -> str:
    """Returns its verdict as the probe would print it. Each pattern is followed by its inverse."""
    gpu, end, rounds = _Gpu(call), time.monotonic() + seconds, 0
    while not rounds or time.monotonic() < end:
        seed, rounds = int.from_bytes(os.urandom(4), "little"), rounds + 1
        if wrong := gpu.count_errors(seed, 0) or gpu.count_errors(seed, 2**32 - 1):
            return f"{WRONG} {wrong} of {gpu.bytes // _WORD}"
    return f"{PASSED} {rounds} rounds over {gpu.bytes >> 20} MiB"

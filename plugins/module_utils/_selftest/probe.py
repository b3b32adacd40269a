"""Runs one kernel on the first GPU that CUDA shows, and prints how far it got.

Its source is piped to a bare Python, also in containers, so it imports next to nothing.
"""

from __future__ import annotations

import ctypes
import os

# The first word of each line that it prints.
CALLING, NO_LIBRARY, ERROR, WRONG, PASSED = "calling", "no-library", "error", "wrong", "passed"

# The driver compiles this for whatever GPU it has, so the oldest target serves them all.
PTX = b"""
.version 6.0
.target sm_30
.address_size 64

.visible .entry fill(.param .u64 output, .param .u32 factor, .param .u32 offset)
{
    .reg .u32 %block, %size, %thread, %index, %factor, %offset, %value;
    .reg .u64 %start, %distance, %address;

    mov.u32 %block, %ctaid.x;
    mov.u32 %size, %ntid.x;
    mov.u32 %thread, %tid.x;
    mad.lo.u32 %index, %block, %size, %thread;
    ld.param.u32 %factor, [factor];
    ld.param.u32 %offset, [offset];
    mad.lo.u32 %value, %index, %factor, %offset;
    ld.param.u64 %start, [output];
    cvta.to.global.u64 %start, %start;
    mul.wide.u32 %distance, %index, 4;
    add.u64 %address, %start, %distance;
    st.global.u32 [%address], %value;
    ret;
}
"""
_BLOCKS, _THREADS = 8, 128


class Driver:
    def __init__(self, announces: bool = True) -> None:
        self._library, self._announces = ctypes.CDLL("libcuda.so.1"), announces

    def call(self, function: str, *arguments: object) -> None:
        if self._announces:
            _say(CALLING, function)
        status = getattr(self._library, function)(*arguments)
        if status:
            name = ctypes.c_char_p()
            self._library.cuGetErrorName(status, ctypes.byref(name))
            if not self._announces:
                _say(CALLING, function)
            _say(ERROR, status, (name.value or b"no name").decode(errors="replace"))
            raise SystemExit(1)


def _say(*words: object) -> None:
    os.write(1, f"{' '.join(map(str, words))}\n".encode(errors="replace"))


def _fill(driver: Driver, factor: int, offset: int) -> list[int]:
    device, output = ctypes.c_int(), ctypes.c_uint64()
    context, module, kernel = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    values = (ctypes.c_uint32 * (_BLOCKS * _THREADS))()
    size = ctypes.c_size_t(ctypes.sizeof(values))
    arguments = (output, ctypes.c_uint32(factor), ctypes.c_uint32(offset))
    addresses = (ctypes.c_void_p * len(arguments))(*map(ctypes.addressof, arguments))

    driver.call("cuInit", 0)
    driver.call("cuDeviceGet", ctypes.byref(device), 0)
    driver.call("cuCtxCreate_v2", ctypes.byref(context), 0, device)
    driver.call("cuModuleLoadData", ctypes.byref(module), PTX)
    driver.call("cuModuleGetFunction", ctypes.byref(kernel), module, b"fill")
    driver.call("cuMemAlloc_v2", ctypes.byref(output), size)
    driver.call("cuLaunchKernel", kernel, _BLOCKS, 1, 1, _THREADS, 1, 1, 0, None, addresses, None)
    driver.call("cuCtxSynchronize")
    driver.call("cuMemcpyDtoH_v2", values, output, size)
    driver.call("cuCtxDestroy_v2", context)
    return list(values)


def main() -> int:
    _say(CALLING, "dlopen")
    try:
        driver = Driver()
    except OSError as error:
        _say(NO_LIBRARY, error)
        return 1
    # New numbers each time, so that what an earlier run left in the GPU's memory cannot pass.
    factor, offset = (int.from_bytes(os.urandom(4), "little") | 1 for _number in range(2))
    values = _fill(driver, factor, offset)
    wrong = sum(value != (index * factor + offset) % 2**32 for index, value in enumerate(values))
    _say(f"{WRONG} {wrong} of {len(values)}" if wrong else PASSED)
    return 1 if wrong else 0


if __name__ == "__main__":
    raise SystemExit(main())

/* libcuda.so.1: one context, its memory, and kernels. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "cuda.h"
#include "faults.h"
#include "ptx.h"
#include "state.h"

#define MAX_ALLOCATIONS 16
/* Kernels are interpreted, so a card has little memory to give. Its faulty cell lies beyond a small allocation. */
#define FREE_BYTES (8 << 10)
#define FAULTY_BYTE (6 << 10)

static struct {
    bool exists;
    int device;
    int error; /* a kernel's failure shows only in later calls */
    struct {
        char *start;
        size_t size;
    } memory[MAX_ALLOCATIONS];
    int allocations;
} context;

static int check_context(void)
{
    return context.exists ? context.error : CUDA_ERROR_INVALID_CONTEXT;
}

static bool has_fault(int device, const char *kind)
{
    const char *fault = property(device, "compute_fault");
    return fault && !strcmp(fault, kind);
}

static bool is_allocated(const void *address, size_t size)
{
    for (int at = 0; at < context.allocations; at++) {
        uintptr_t offset = (uintptr_t)address - (uintptr_t)context.memory[at].start;
        if (offset <= context.memory[at].size && size <= context.memory[at].size - offset)
            return true;
    }
    return false;
}

EXPORT int cuCtxCreate_v2(void **handle, unsigned flags, int device)
{
    (void)flags;
    int error = check_ordinal(device);
    if (error)
        return error;
    if (has_fault(device, "in_use"))
        return CUDA_ERROR_DEVICE_UNAVAILABLE;
    context.exists = true;
    context.device = device;
    *handle = &context;
    return CUDA_SUCCESS;
}

EXPORT int cuCtxSynchronize(void)
{
    if (context.exists)
        suffer(property(context.device, "compute_fault"));
    return check_context();
}

EXPORT int cuCtxDestroy_v2(void *handle)
{
    if (handle != &context || !context.exists)
        return CUDA_ERROR_INVALID_CONTEXT;
    while (context.allocations)
        free(context.memory[--context.allocations].start);
    memset(&context, 0, sizeof context);
    return CUDA_SUCCESS;
}

EXPORT int cuMemAlloc_v2(uint64_t *address, size_t size)
{
    int error = check_context();
    if (error)
        return error;
    char *start = context.allocations < MAX_ALLOCATIONS ? calloc(size, 1) : NULL;
    if (!start)
        return CUDA_ERROR_OUT_OF_MEMORY;
    context.memory[context.allocations].start = start;
    context.memory[context.allocations++].size = size;
    *address = (uintptr_t)start;
    return CUDA_SUCCESS;
}

EXPORT int cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes)
{
    int error = check_context();
    if (error)
        return error;
    *free_bytes = FREE_BYTES;
    *total_bytes = number(property(context.device, "cuda_memory_mib")) << 20;
    return CUDA_SUCCESS;
}

EXPORT int cuMemsetD32_v2(uint64_t address, unsigned value, size_t count)
{
    int error = check_context();
    if (error)
        return error;
    if (!is_allocated((void *)(uintptr_t)address, count * sizeof value))
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t at = 0; at < count; at++)
        ((unsigned *)(uintptr_t)address)[at] = value;
    return CUDA_SUCCESS;
}

EXPORT int cuMemcpyDtoH_v2(void *to, uint64_t from, size_t size)
{
    int error = check_context();
    if (error)
        return error;
    if (!is_allocated((void *)(uintptr_t)from, size))
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(to, (void *)(uintptr_t)from, size);
    return CUDA_SUCCESS;
}

EXPORT int cuModuleLoadData(char **module, const char *text)
{
    int error = check_context();
    if (error || (error = initialization_fault("jit")))
        return error;
    const char *entry = ptx_find_entry(text, NULL);
    if (!entry || ptx_run(entry, &(struct ptx_thread){0}) != PTX_DONE)
        return CUDA_ERROR_INVALID_PTX;
    return (*module = strdup(text)) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

EXPORT int cuModuleGetFunction(const char **function, const char *module, const char *name)
{
    return (*function = ptx_find_entry(module, name)) ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

EXPORT int cuLaunchKernel(const char *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                          unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, void **parameters,
                          void **extra)
{
    int error = check_context();
    if (error)
        return error;
    if (grid_y != 1 || grid_z != 1 || block_y != 1 || block_z != 1 || shared_bytes || stream || !parameters || extra)
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned index = 0; index < grid_x * block_x && !context.error; index++) {
        struct ptx_thread thread = {index / block_x, block_x, index % block_x, parameters, is_allocated};
        enum ptx_outcome outcome = ptx_run(function, &thread);
        if (outcome != PTX_DONE)
            context.error = outcome == PTX_ILLEGAL_ADDRESS ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_ERROR_INVALID_PTX;
    }
    if (has_fault(context.device, "launch_failed"))
        context.error = CUDA_ERROR_LAUNCH_FAILED;
    int last = context.allocations - 1;
    if (has_fault(context.device, "wrong_result") && last >= 0)
        context.memory[last].start[context.memory[last].size / 2] ^= 1;
    if (has_fault(context.device, "bad_memory") && last >= 0 && context.memory[last].size > FAULTY_BYTE)
        context.memory[last].start[FAULTY_BYTE] |= 1;
    return CUDA_SUCCESS;
}

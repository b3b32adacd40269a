/* libcuda.so.1: initialization and device enumeration. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cuda.h"
#include "faults.h"
#include "state.h"

#define ERROR(code, text) {code, #code, text}
static const struct {
    int code;
    const char *name, *text;
} errors[] = {
    ERROR(CUDA_SUCCESS, "no error"),
    ERROR(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
    ERROR(CUDA_ERROR_NOT_INITIALIZED, "initialization error"),
    ERROR(CUDA_ERROR_NO_DEVICE, "no CUDA-capable device is detected"),
    ERROR(CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"),
    ERROR(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
    ERROR(CUDA_ERROR_DEVICE_UNAVAILABLE, "CUDA-capable device(s) is/are busy or unavailable"),
    ERROR(CUDA_ERROR_INVALID_CONTEXT, "invalid device context"),
    ERROR(CUDA_ERROR_INVALID_PTX, "a PTX JIT compilation failed"),
    ERROR(CUDA_ERROR_JIT_COMPILER_NOT_FOUND, "PTX JIT compiler library not found"),
    ERROR(CUDA_ERROR_NOT_FOUND, "named symbol not found"),
    ERROR(CUDA_ERROR_ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
    ERROR(CUDA_ERROR_LAUNCH_FAILED, "unspecified launch failure"),
    ERROR(CUDA_ERROR_SYSTEM_NOT_READY, "system not yet initialized"),
    ERROR(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "driver and library versions differ"),
    ERROR(CUDA_ERROR_UNKNOWN, "unknown error"),
};

struct devices {
    struct device list[MAX_GPUS];
    int count;
};

static struct devices visible;

static struct device whole(struct device device)
{
    return (struct device){device.gpu, WHOLE_GPU};
}

static bool starts_with(const char *text, const char *prefix)
{
    return text && !strncmp(text, prefix, strlen(prefix));
}

static struct devices working_gpus(void)
{
    struct devices working = {0};
    int gpus[MAX_GPUS];
    int count = reachable_gpus(gpus);
    for (int index = 0; index < count; index++)
        if (!state_text("gpu%d.fault", gpus[index]))
            working.list[working.count++] = (struct device){gpus[index], WHOLE_GPU};
    return working;
}

/* An entry is an index, or a prefix that fits exactly one UUID. */
static bool resolve(const char *entry, const struct devices *gpus, struct device *found)
{
    if (isdigit((unsigned char)*entry)) {
        if (number(entry) >= (unsigned)gpus->count)
            return false;
        *found = gpus->list[number(entry)];
        return true;
    }
    int matches = 0;
    for (int index = 0; index < gpus->count && strlen(entry) > strlen("GPU-"); index++) {
        for (int instance = WHOLE_GPU; instance < MAX_INSTANCES; instance++) {
            struct device device = {gpus->list[index].gpu, instance};
            if (starts_with(device_text(device, "uuid"), entry)) {
                *found = device;
                matches++;
            }
        }
    }
    return matches == 1;
}

/* The list ends silently at the first invalid entry, but a repeated one is an error. */
static int apply_visible_devices(struct devices *gpus)
{
    const char *variable = getenv("CUDA_VISIBLE_DEVICES");
    if (!variable)
        return CUDA_SUCCESS;

    char entries[8192], *rest = entries;
    snprintf(entries, sizeof entries, "%s", variable);
    struct devices chosen = {0};
    struct device device;
    for (char *entry; chosen.count < MAX_GPUS && (entry = strsep(&rest, ","));) {
        if (!resolve(entry + strspn(entry, " "), gpus, &device))
            break;
        for (int index = 0; index < chosen.count; index++)
            if (chosen.list[index].gpu == device.gpu && chosen.list[index].instance == device.instance)
                return CUDA_ERROR_INVALID_DEVICE;
        chosen.list[chosen.count++] = device;
    }
    *gpus = chosen;
    return CUDA_SUCCESS;
}

/* A process gets one MIG instance and nothing else. A GPU in MIG mode with no instance is of no use. */
static struct devices apply_mig(const struct devices *chosen)
{
    struct devices usable = {0};
    for (int index = 0; index < chosen->count; index++) {
        struct device device = chosen->list[index];
        if (!number(device_text(whole(device), "mig_enabled"))) {
            usable.list[usable.count++] = device;
            continue;
        }
        if (device.instance == WHOLE_GPU)
            device.instance = 0;
        if (device_text(device, "uuid"))
            return (struct devices){{device}, 1};
    }
    return usable;
}

EXPORT int cuInit(unsigned flags)
{
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (visible.count)
        return CUDA_SUCCESS;
    state_load();
    int error = initialization_fault("cuda");
    if (error)
        return error;
    const char *loaded = state_text("driver.loaded");
    if (!loaded)
        return CUDA_ERROR_NO_DEVICE;
    if (strcmp(loaded, library_version()))
        return CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;

    struct devices gpus = working_gpus();
    if ((error = apply_visible_devices(&gpus)))
        return error;
    visible = apply_mig(&gpus);
    return visible.count ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

int check_ordinal(int ordinal)
{
    if (!visible.count)
        return CUDA_ERROR_NOT_INITIALIZED;
    return ordinal >= 0 && ordinal < visible.count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

const char *property(int ordinal, const char *key)
{
    const char *own = device_text(visible.list[ordinal], key);
    return own ? own : device_text(whole(visible.list[ordinal]), key);
}

static void parse_uuid(const char *text, struct cuda_uuid *uuid)
{
    text += strlen("GPU-");
    for (int byte = 0; byte < 16; byte++, text += 2) {
        text += *text == '-';
        sscanf(text, "%2hhx", &uuid->bytes[byte]);
    }
}

EXPORT int cuDriverGetVersion(int *version)
{
    *version = number(state_text("driver.cuda"));
    return CUDA_SUCCESS;
}

EXPORT int cuDeviceGetCount(int *count)
{
    int error = check_ordinal(0);
    if (!error)
        *count = visible.count;
    return error;
}

EXPORT int cuDeviceGet(int *device, int ordinal)
{
    int error = check_ordinal(ordinal);
    if (!error)
        *device = ordinal;
    return error;
}

EXPORT int cuDeviceGetName(char *name, int size, int device)
{
    int error = check_ordinal(device);
    if (!error)
        snprintf(name, size, "%s", property(device, "name"));
    return error;
}

/* For a MIG instance this is its GPU's UUID. Only the second version names the instance. */
EXPORT int cuDeviceGetUuid(struct cuda_uuid *uuid, int device)
{
    int error = check_ordinal(device);
    if (!error)
        parse_uuid(device_text(whole(visible.list[device]), "uuid"), uuid);
    return error;
}

EXPORT int cuDeviceGetUuid_v2(struct cuda_uuid *uuid, int device)
{
    int error = check_ordinal(device);
    if (!error)
        parse_uuid(property(device, "uuid"), uuid);
    return error;
}

EXPORT int cuDeviceGetPCIBusId(char *bus_id, int size, int device)
{
    int error = check_ordinal(device);
    if (error)
        return error;
    snprintf(bus_id, size, "%s", property(device, "pci_address"));
    for (; *bus_id; bus_id++)
        *bus_id = toupper((unsigned char)*bus_id);
    return CUDA_SUCCESS;
}

EXPORT int cuDeviceTotalMem_v2(size_t *bytes, int device)
{
    int error = check_ordinal(device);
    if (!error)
        *bytes = number(property(device, "cuda_memory_mib")) << 20;
    return error;
}

EXPORT int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    int error = check_ordinal(device);
    if (error)
        return error;
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: *value = 32; break;
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: *value = number(property(device, "clock_mhz")) * 1000; break;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = number(property(device, "multiprocessors")); break;
    case CU_DEVICE_ATTRIBUTE_ECC_ENABLED: *value = number(property(device, "ecc_enabled")); break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = number(property(device, "capability_major")); break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = number(property(device, "capability_minor")); break;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

EXPORT int cuDeviceComputeCapability(int *major, int *minor, int device)
{
    int error = cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    return error ? error : cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}

static int describe_error(int code, bool by_name, const char **text)
{
    *text = NULL;
    for (size_t index = 0; index < sizeof errors / sizeof *errors; index++)
        if (errors[index].code == code)
            *text = by_name ? errors[index].name : errors[index].text;
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

EXPORT int cuGetErrorName(int code, const char **name)
{
    return describe_error(code, true, name);
}

EXPORT int cuGetErrorString(int code, const char **text)
{
    return describe_error(code, false, text);
}

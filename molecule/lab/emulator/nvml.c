/* libnvidia-ml.so.1: initialization, versions and device handles. */
#include "nvml.h"

#include <stdio.h>
#include <string.h>

#include "faults.h"
#include "state.h"

static int users;
static int gpus[MAX_GPUS];
static unsigned gpu_count;
static struct device handles[MAX_GPUS][1 + MAX_INSTANCES];

int copy_text(const char *text, char *buffer, unsigned size)
{
    if (!text)
        return NVML_ERROR_NOT_SUPPORTED;
    if (strlen(text) >= size)
        return NVML_ERROR_INSUFFICIENT_SIZE;
    strcpy(buffer, text);
    return NVML_SUCCESS;
}

int check_handle(nvml_handle device)
{
    if (!users)
        return NVML_ERROR_UNINITIALIZED;
    if (!device)
        return NVML_ERROR_INVALID_ARGUMENT;
    suffer(state_text("gpu%d.fault", device->gpu));
    return number(state_text("gpu%d.query_error", device->gpu));
}

static int open_handle(struct device device, nvml_handle *handle)
{
    int error = number(state_text("gpu%d.handle_error", device.gpu));
    if (error)
        return error;
    handles[device.gpu][1 + device.instance] = device;
    *handle = &handles[device.gpu][1 + device.instance];
    return NVML_SUCCESS;
}

static int find_handle(const char *key, const char *value, nvml_handle *handle)
{
    if (!users)
        return NVML_ERROR_UNINITIALIZED;
    for (unsigned index = 0; index < gpu_count; index++) {
        for (int instance = WHOLE_GPU; instance < MAX_INSTANCES; instance++) {
            struct device device = {gpus[index], instance};
            const char *text = device_text(device, key);
            if (text && !strcasecmp(text, value))
                return open_handle(device, handle);
        }
    }
    return NVML_ERROR_NOT_FOUND;
}

EXPORT int nvmlInitWithFlags(unsigned flags)
{
    (void)flags;
    if (!users)
        state_load();
    int error = initialization_fault("nvml");
    if (error)
        return error;
    const char *loaded = state_text("driver.loaded");
    if (!loaded)
        return NVML_ERROR_DRIVER_NOT_LOADED;
    if (strcmp(loaded, library_version()))
        return NVML_ERROR_LIB_RM_VERSION_MISMATCH;
    gpu_count = reachable_gpus(gpus);
    users++;
    return NVML_SUCCESS;
}

EXPORT int nvmlInit_v2(void)
{
    return nvmlInitWithFlags(0);
}

EXPORT int nvmlShutdown(void)
{
    if (!users)
        return NVML_ERROR_UNINITIALIZED;
    users--;
    return NVML_SUCCESS;
}

EXPORT const char *nvmlErrorString(int error)
{
    switch (error) {
    case NVML_SUCCESS: return "Success";
    case NVML_ERROR_UNINITIALIZED: return "Uninitialized";
    case NVML_ERROR_INVALID_ARGUMENT: return "Invalid Argument";
    case NVML_ERROR_NOT_SUPPORTED: return "Not Supported";
    case NVML_ERROR_NO_PERMISSION: return "Insufficient Permissions";
    case NVML_ERROR_NOT_FOUND: return "Not Found";
    case NVML_ERROR_INSUFFICIENT_SIZE: return "Insufficient Size";
    case NVML_ERROR_DRIVER_NOT_LOADED: return "Driver Not Loaded";
    case NVML_ERROR_GPU_IS_LOST: return "GPU is lost";
    case NVML_ERROR_RESET_REQUIRED: return "GPU requires reset";
    case NVML_ERROR_LIB_RM_VERSION_MISMATCH: return "Driver/library version mismatch";
    case NVML_ERROR_IN_USE: return "In use by another client";
    case NVML_ERROR_INSUFFICIENT_RESOURCES: return "Insufficient Resources";
    default: return "Unknown Error";
    }
}

EXPORT int nvmlSystemGetDriverVersion(char *version, unsigned size)
{
    return users ? copy_text(state_text("driver.loaded"), version, size) : NVML_ERROR_UNINITIALIZED;
}

/* Needs no initialization, which is how nvidia-smi names the library after a mismatch. */
EXPORT int nvmlSystemGetNVMLVersion(char *version, unsigned size)
{
    char text[80];
    if (!library_version())
        return NVML_ERROR_UNKNOWN;
    snprintf(text, sizeof text, "%llu.%s", number(state_text("driver.cuda")) / 1000, library_version());
    return copy_text(text, version, size);
}

EXPORT int nvmlSystemGetCudaDriverVersion(int *version)
{
    *version = number(state_text("driver.cuda"));
    return NVML_SUCCESS;
}

EXPORT int nvmlSystemGetCudaDriverVersion_v2(int *version)
{
    return nvmlSystemGetCudaDriverVersion(version);
}

EXPORT int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = gpu_count;
    return users ? NVML_SUCCESS : NVML_ERROR_UNINITIALIZED;
}

EXPORT int nvmlDeviceGetHandleByIndex_v2(unsigned index, nvml_handle *handle)
{
    if (!users)
        return NVML_ERROR_UNINITIALIZED;
    if (index >= gpu_count)
        return NVML_ERROR_INVALID_ARGUMENT;
    return open_handle((struct device){gpus[index], WHOLE_GPU}, handle);
}

EXPORT int nvmlDeviceGetHandleByUUID(const char *uuid, nvml_handle *handle)
{
    return find_handle("uuid", uuid, handle);
}

EXPORT int nvmlDeviceGetHandleByPciBusId_v2(const char *bus_id, nvml_handle *handle)
{
    unsigned domain, bus, slot, function;
    char address[40];
    if (sscanf(bus_id, "%x:%x:%x.%x", &domain, &bus, &slot, &function) != 4)
        return NVML_ERROR_INVALID_ARGUMENT;
    snprintf(address, sizeof address, "%04x:%02x:%02x.%x", domain, bus, slot, function);
    return find_handle("pci_address", address, handle);
}

EXPORT int nvmlDeviceGetIndex(nvml_handle device, unsigned *index)
{
    int error = check_handle(device);
    for (unsigned candidate = 0; !error && candidate < gpu_count; candidate++)
        if (gpus[candidate] == device->gpu)
            *index = candidate;
    return error;
}

EXPORT int nvmlDeviceGetMaxMigDeviceCount(nvml_handle device, unsigned *count)
{
    int error = check_handle(device);
    if (!error)
        *count = number(device_text(*device, "mig_enabled")) ? MAX_INSTANCES : 0;
    return error;
}

EXPORT int nvmlDeviceGetMigDeviceHandleByIndex(nvml_handle device, unsigned index, nvml_handle *handle)
{
    int error = check_handle(device);
    if (error)
        return error;
    if (index >= MAX_INSTANCES)
        return NVML_ERROR_INVALID_ARGUMENT;
    struct device instance = {device->gpu, index};
    return device_text(instance, "uuid") ? open_handle(instance, handle) : NVML_ERROR_NOT_FOUND;
}

/* libnvidia-ml.so.1: power limit, clocks and modes. It checks each value, and leaves the change to settings_control.py. */
#include <unistd.h>

#include "nvml.h"
#include "state.h"

#define CLOCK_STEP_MHZ 15

enum {
    NVML_COMPUTEMODE_EXCLUSIVE_THREAD = 1,
    NVML_COMPUTEMODE_COUNT = 4,
    NVML_DEVICE_ARCH_VOLTA = 5,
};

static unsigned reading(nvml_handle device, const char *key)
{
    return number(device_text(*device, key));
}

/* A GPU supports a setting if it has the reading `key`. */
static int check_setter(nvml_handle device, const char *key)
{
    int error = check_key(device, key);
    if (!error && geteuid())
        return NVML_ERROR_NO_PERMISSION;
    return error ? error : (int)reading(device, "setter_error");
}

static int set(nvml_handle device, const char *verb, unsigned count, const unsigned *numbers, bool is_valid)
{
    return is_valid ? run_control("settings", device, verb, count, numbers) : NVML_ERROR_INVALID_ARGUMENT;
}

EXPORT int nvmlDeviceSetPersistenceMode(nvml_handle device, unsigned mode)
{
    int error = check_setter(device, "persistence_mode");
    return error ? error : set(device, "persistence", 1, &mode, mode <= 1);
}

EXPORT int nvmlDeviceSetEccMode(nvml_handle device, unsigned mode)
{
    int error = check_setter(device, "ecc_enabled");
    return error ? error : set(device, "ecc", 1, &mode, mode <= 1);
}

EXPORT int nvmlDeviceSetPowerManagementLimit(nvml_handle device, unsigned milliwatts)
{
    int error = check_setter(device, "power_min_mw");
    if (error)
        return error;
    bool fits = reading(device, "power_min_mw") <= milliwatts && milliwatts <= reading(device, "power_max_mw");
    return set(device, "power", 1, &milliwatts, fits);
}

EXPORT int nvmlDeviceSetComputeMode(nvml_handle device, unsigned mode)
{
    int error = check_setter(device, "compute_mode");
    if (error)
        return error;
    if (reading(device, "mig_enabled") || mode == NVML_COMPUTEMODE_EXCLUSIVE_THREAD)
        return NVML_ERROR_NOT_SUPPORTED;
    return set(device, "compute", 1, &mode, mode < NVML_COMPUTEMODE_COUNT);
}

EXPORT int nvmlDeviceSetGpuLockedClocks(nvml_handle device, unsigned lowest, unsigned highest)
{
    int error = check_setter(device, "clock_mhz");
    if (error)
        return error;
    if (reading(device, "architecture") < NVML_DEVICE_ARCH_VOLTA)
        return NVML_ERROR_NOT_SUPPORTED;
    return set(device, "clocks", 2, (unsigned[]){lowest, highest}, lowest <= highest);
}

EXPORT int nvmlDeviceResetGpuLockedClocks(nvml_handle device)
{
    return nvmlDeviceSetGpuLockedClocks(device, 0, 0);
}

/* From the highest down. */
static int list_clocks(unsigned lowest, unsigned highest, unsigned *count, unsigned *clocks)
{
    unsigned room = *count;
    *count = (highest - lowest) / CLOCK_STEP_MHZ + 1;
    if (room < *count)
        return NVML_ERROR_INSUFFICIENT_SIZE;
    for (unsigned step = 0; step < *count; step++)
        clocks[step] = highest - step * CLOCK_STEP_MHZ;
    return NVML_SUCCESS;
}

EXPORT int nvmlDeviceGetSupportedMemoryClocks(nvml_handle device, unsigned *count, unsigned *clocks)
{
    int error = check_key(device, "memory_clock_mhz");
    if (error)
        return error;
    return list_clocks(reading(device, "memory_clock_mhz"), reading(device, "memory_clock_mhz"), count, clocks);
}

EXPORT int nvmlDeviceGetSupportedGraphicsClocks(nvml_handle device, unsigned memory, unsigned *count, unsigned *clocks)
{
    int error = check_key(device, "memory_clock_mhz");
    if (error)
        return error;
    if (memory != reading(device, "memory_clock_mhz"))
        return NVML_ERROR_NOT_FOUND;
    return list_clocks(reading(device, "min_clock_mhz"), reading(device, "clock_mhz"), count, clocks);
}

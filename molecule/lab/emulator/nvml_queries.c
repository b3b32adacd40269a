/* libnvidia-ml.so.1: questions about one device. What the state lacks is "not supported". */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "nvml.h"
#include "state.h"

#define SAMPLE_BUFFER_LENGTH 120

int check_key(nvml_handle device, const char *key)
{
    int error = check_handle(device);
    return error ? error : device_text(*device, key) ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

static int get_number(nvml_handle device, const char *key, unsigned *value)
{
    int error = check_key(device, key);
    if (!error)
        *value = number(device_text(*device, key));
    return error;
}

static int get_pair(nvml_handle device, const char *key, unsigned *value, const char *other_key, unsigned *other)
{
    int error = get_number(device, key, value);
    return error ? error : get_number(device, other_key, other);
}

#define TEXT_QUERY(function, key)                                                  \
    EXPORT int function(nvml_handle device, char *buffer, unsigned size)           \
    {                                                                              \
        int error = check_handle(device);                                          \
        return error ? error : copy_text(device_text(*device, key), buffer, size); \
    }

#define NUMBER_QUERY(function, key) \
    EXPORT int function(nvml_handle device, unsigned *value) { return get_number(device, key, value); }

#define PAIR_QUERY(function, key, other_key)                                  \
    EXPORT int function(nvml_handle device, unsigned *value, unsigned *other) \
    {                                                                         \
        return get_pair(device, key, value, other_key, other);                \
    }

TEXT_QUERY(nvmlDeviceGetName, "name")
TEXT_QUERY(nvmlDeviceGetUUID, "uuid")
TEXT_QUERY(nvmlDeviceGetSerial, "serial")
TEXT_QUERY(nvmlDeviceGetVbiosVersion, "vbios")
NUMBER_QUERY(nvmlDeviceGetMinorNumber, "minor")
NUMBER_QUERY(nvmlDeviceGetArchitecture, "architecture")
NUMBER_QUERY(nvmlDeviceGetPersistenceMode, "persistence_mode")
NUMBER_QUERY(nvmlDeviceGetComputeMode, "compute_mode")
NUMBER_QUERY(nvmlDeviceGetFanSpeed, "fan_percent")
NUMBER_QUERY(nvmlDeviceGetPowerUsage, "power_mw")
NUMBER_QUERY(nvmlDeviceGetPowerManagementLimit, "power_limit_mw")
NUMBER_QUERY(nvmlDeviceGetPowerManagementDefaultLimit, "power_default_mw")
NUMBER_QUERY(nvmlDeviceGetEnforcedPowerLimit, "power_limit_mw")
NUMBER_QUERY(nvmlDeviceGetCurrPcieLinkGeneration, "pcie_generation")
NUMBER_QUERY(nvmlDeviceGetMaxPcieLinkGeneration, "pcie_max_generation")
NUMBER_QUERY(nvmlDeviceGetCurrPcieLinkWidth, "pcie_width")
NUMBER_QUERY(nvmlDeviceGetMaxPcieLinkWidth, "pcie_max_width")
NUMBER_QUERY(nvmlDeviceGetRetiredPagesPendingStatus, "retired_pending")
NUMBER_QUERY(nvmlDeviceGetGpuInstanceId, "gpu_instance")
NUMBER_QUERY(nvmlDeviceGetComputeInstanceId, "compute_instance")
NUMBER_QUERY(nvmlDeviceGetVirtualizationMode, "virtualization")
PAIR_QUERY(nvmlDeviceGetCudaComputeCapability, "capability_major", "capability_minor")
PAIR_QUERY(nvmlDeviceGetEccMode, "ecc_enabled", "ecc_pending")
PAIR_QUERY(nvmlDeviceGetPowerManagementLimitConstraints, "power_min_mw", "power_max_mw")
PAIR_QUERY(nvmlDeviceGetMigMode, "mig_enabled", "mig_pending")

EXPORT int nvmlDeviceGetTemperature(nvml_handle device, unsigned sensor, unsigned *celsius)
{
    return sensor == NVML_TEMPERATURE_GPU ? get_number(device, "temperature_c", celsius) : NVML_ERROR_INVALID_ARGUMENT;
}

EXPORT int nvmlDeviceGetTemperatureV(nvml_handle device, struct nvml_temperature *reading)
{
    if (reading->version != nvmlTemperature_v1)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    return nvmlDeviceGetTemperature(device, reading->sensorType, (unsigned *)&reading->temperature);
}

EXPORT int nvmlDeviceGetMaxClockInfo(nvml_handle device, unsigned clock, unsigned *megahertz)
{
    (void)clock;
    return get_number(device, "clock_mhz", megahertz);
}

EXPORT int nvmlDeviceGetPciInfo_v3(nvml_handle device, struct nvml_pci *pci)
{
    int error = check_key(device, "pci_address");
    if (error)
        return error;
    memset(pci, 0, sizeof *pci);
    sscanf(device_text(*device, "pci_address"), "%x:%x:%x", &pci->domain, &pci->bus, &pci->device);
    snprintf(pci->busIdLegacy, sizeof pci->busIdLegacy, "%04X:%02X:%02X.0", pci->domain, pci->bus, pci->device);
    snprintf(pci->busId, sizeof pci->busId, "%08X:%02X:%02X.0", pci->domain, pci->bus, pci->device);
    pci->pciDeviceId = number(device_text(*device, "pci_device_id")) << 16 | 0x10de;
    return NVML_SUCCESS;
}

EXPORT int nvmlDeviceGetMemoryInfo(nvml_handle device, struct nvml_memory *memory)
{
    unsigned long long mebibytes;
    int error = check_key(device, "memory_mib");
    if (error)
        return error;
    mebibytes = number(device_text(*device, "memory_mib"));
    *memory = (struct nvml_memory){.total = mebibytes << 20, .free = mebibytes << 20};
    return NVML_SUCCESS;
}

EXPORT int nvmlDeviceGetAttributes_v2(nvml_handle device, struct nvml_attributes *attributes)
{
    int error = check_key(device, "slices");
    if (error)
        return error;
    *attributes = (struct nvml_attributes){
        .multiprocessorCount = number(device_text(*device, "multiprocessors")),
        .gpuInstanceSliceCount = number(device_text(*device, "slices")),
        .computeInstanceSliceCount = number(device_text(*device, "slices")),
        .memorySizeMB = number(device_text(*device, "memory_mib")),
    };
    return NVML_SUCCESS;
}

/* The first version of the structure ends before the slice counts. */
EXPORT int nvmlDeviceGetAttributes(nvml_handle device, struct nvml_attributes *attributes)
{
    int error = check_key(device, "slices");
    return error ? error : get_number(device, "multiprocessors", &attributes->multiprocessorCount);
}

EXPORT int nvmlDeviceGetTotalEccErrors(nvml_handle device, unsigned uncorrected, unsigned lifetime,
                                       unsigned long long *count)
{
    static const char *const keys[2][2] = {
        {"ecc_corrected", "ecc_corrected_lifetime"},
        {"ecc_uncorrected", "ecc_uncorrected_lifetime"},
    };
    if (uncorrected > 1 || lifetime > 1)
        return NVML_ERROR_INVALID_ARGUMENT;
    int error = check_key(device, keys[uncorrected][lifetime]);
    if (!error)
        *count = number(device_text(*device, keys[uncorrected][lifetime]));
    return error;
}

EXPORT int nvmlDeviceGetRetiredPages(nvml_handle device, unsigned double_bit, unsigned *count,
                                     unsigned long long *addresses)
{
    unsigned room = *count;
    int error = get_number(device, double_bit ? "retired_double_bit" : "retired_single_bit", count);
    if (error)
        return error;
    if (*count > room)
        return NVML_ERROR_INSUFFICIENT_SIZE;
    for (unsigned page = 0; page < *count; page++)
        addresses[page] = 0x1000ull * (page + 1);
    return NVML_SUCCESS;
}

EXPORT int nvmlDeviceGetRemappedRows(nvml_handle device, unsigned *correctable, unsigned *uncorrectable,
                                     unsigned *pending, unsigned *failed)
{
    int error = get_pair(device, "remapped_correctable", correctable, "remapped_uncorrectable", uncorrectable);
    return error ? error : get_pair(device, "remapped_pending", pending, "remapped_failed", failed);
}

EXPORT int nvmlDeviceGetNvLinkState(nvml_handle device, unsigned link, unsigned *active)
{
    unsigned links, active_links;
    int error = get_pair(device, "nvlinks", &links, "nvlinks_active", &active_links);
    if (error)
        return error;
    *active = link < active_links;
    return link < links ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

EXPORT int nvmlDeviceGetGpuFabricInfo(nvml_handle device, struct nvml_fabric *fabric)
{
    unsigned state, status;
    int error = get_pair(device, "fabric_state", &state, "fabric_status", &status);
    if (!error)
        *fabric = (struct nvml_fabric){.state = state, .status = status};
    return error;
}

EXPORT int nvmlDeviceGetGpuFabricInfoV(nvml_handle device, struct nvml_fabric_v3 *fabric)
{
    struct nvml_fabric first;
    if (fabric->version != nvmlGpuFabricInfo_v2 && fabric->version != nvmlGpuFabricInfo_v3)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    int error = nvmlDeviceGetGpuFabricInfo(device, &first);
    if (error)
        return error;
    struct nvml_fabric_v3 answer = {.version = fabric->version, .state = first.state, .status = first.status};
    memcpy(fabric, &answer, SIZE_IN(fabric->version));
    return NVML_SUCCESS;
}

/* One process at most. */
EXPORT int nvmlDeviceGetComputeRunningProcesses_v3(nvml_handle device, unsigned *count, struct nvml_process *processes)
{
    unsigned room = *count;
    int error = check_handle(device);
    *count = !error && device_text(*device, "process");
    if (error || !*count)
        return error;
    return room ? get_number(device, "process", &processes->pid) : NVML_ERROR_INSUFFICIENT_SIZE;
}

EXPORT int nvmlDeviceGetFieldValues(nvml_handle device, int count, struct nvml_field *fields)
{
    int error = check_handle(device);
    for (int at = 0; !error && at < count; at++) {
        unsigned value = 0;
        int is_known = fields[at].fieldId == NVML_FI_DEV_GET_GPU_RECOVERY_ACTION;
        fields[at].nvmlReturn = is_known ? get_number(device, "recovery_action", &value) : NVML_ERROR_NOT_SUPPORTED;
        fields[at].valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
        fields[at].value = value;
    }
    return error;
}

/* One sample, taken now. */
EXPORT int nvmlDeviceGetSamples(nvml_handle device, unsigned kind, unsigned long long since, unsigned *value_type,
                                unsigned *count, struct nvml_sample *samples)
{
    (void)kind, (void)since;
    int error = check_handle(device);
    if (error)
        return error;
    if (device->instance != WHOLE_GPU || number(device_text(*device, "mig_enabled")))
        return NVML_ERROR_NOT_SUPPORTED;
    if (samples && !*count)
        return NVML_ERROR_INSUFFICIENT_SIZE;

    *value_type = NVML_VALUE_TYPE_UNSIGNED_INT;
    *count = samples ? 1 : SAMPLE_BUFFER_LENGTH;
    if (samples) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        samples[0] = (struct nvml_sample){.timeStamp = now.tv_sec * 1000000ull + now.tv_nsec / 1000};
        samples[0].sampleValue = number(device_text(*device, "utilization_percent"));
    }
    return NVML_SUCCESS;
}

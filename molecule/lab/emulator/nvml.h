/* The parts of NVML's binary interface that the emulator speaks.
   Constants and members have NVIDIA's names, by which a unit test compares them with the real nvml.h. */
#ifndef NVML_H
#define NVML_H

#include <stddef.h>

enum {
    NVML_SUCCESS = 0,
    NVML_ERROR_UNINITIALIZED = 1,
    NVML_ERROR_INVALID_ARGUMENT = 2,
    NVML_ERROR_NOT_SUPPORTED = 3,
    NVML_ERROR_NO_PERMISSION = 4,
    NVML_ERROR_NOT_FOUND = 6,
    NVML_ERROR_INSUFFICIENT_SIZE = 7,
    NVML_ERROR_DRIVER_NOT_LOADED = 9,
    NVML_ERROR_FUNCTION_NOT_FOUND = 13,
    NVML_ERROR_GPU_IS_LOST = 15,
    NVML_ERROR_RESET_REQUIRED = 16,
    NVML_ERROR_LIB_RM_VERSION_MISMATCH = 18,
    NVML_ERROR_IN_USE = 19,
    NVML_ERROR_INSUFFICIENT_RESOURCES = 23,
    NVML_ERROR_ARGUMENT_VERSION_MISMATCH = 25,
    NVML_ERROR_UNKNOWN = 999,
};

enum {
    NVML_TEMPERATURE_GPU = 0,
    NVML_FI_DEV_GET_GPU_RECOVERY_ACTION = 230,
    NVML_VALUE_TYPE_UNSIGNED_INT = 1,
    NVML_GPU_FABRIC_STATE_COMPLETED = 3,
};

typedef const struct device *nvml_handle;

struct nvml_pci {
    char busIdLegacy[16];
    unsigned domain, bus, device, pciDeviceId, pciSubSystemId;
    char busId[32];
};

struct nvml_memory {
    unsigned long long total, free, used;
};

struct nvml_attributes {
    unsigned multiprocessorCount, unused[5], gpuInstanceSliceCount, computeInstanceSliceCount;
    unsigned long long memorySizeMB;
};

struct nvml_temperature {
    unsigned version, sensorType;
    int temperature;
};

struct nvml_fabric {
    unsigned char clusterUuid[16];
    unsigned status, cliqueId;
    unsigned char state;
};

/* The second version ends before healthSummary. */
struct nvml_fabric_v3 {
    unsigned version;
    unsigned char clusterUuid[16];
    unsigned status, cliqueId;
    unsigned char state;
    unsigned healthMask;
    unsigned char healthSummary;
};

struct nvml_process {
    unsigned pid;
    unsigned long long usedGpuMemory;
    unsigned gpuInstanceId, computeInstanceId;
};

struct nvml_field {
    unsigned fieldId, scopeId;
    long long timestamp, latencyUsec;
    unsigned valueType, nvmlReturn;
    unsigned long long value;
};

struct nvml_sample {
    unsigned long long timeStamp, sampleValue;
};

/* What a caller puts in a structure's `version`. */
#define VERSIONED(size, number) ((size) | (number) << 24)
#define SIZE_IN(version) ((version) & 0xffffff)
enum {
    nvmlTemperature_v1 = VERSIONED(sizeof(struct nvml_temperature), 1),
    nvmlGpuFabricInfo_v2 = VERSIONED(offsetof(struct nvml_fabric_v3, healthSummary), 2),
    nvmlGpuFabricInfo_v3 = VERSIONED(sizeof(struct nvml_fabric_v3), 3),
};

/* Shared by the library's source files; not exported. */
int check_handle(nvml_handle device);
int check_key(nvml_handle device, const char *key);
/* Has the script that the state names as control.SCRIPT make a change, and returns its exit status. */
int run_control(const char *script, nvml_handle device, const char *verb, unsigned count, const unsigned *numbers);
int copy_text(const char *text, char *buffer, unsigned size);

#endif

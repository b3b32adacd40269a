/* libnvidia-ml.so.1: MIG management. It reads the state itself, and leaves every change to mig_control.py. */
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "faults.h"
#include "nvml.h"
#include "state.h"

#define GPU_INSTANCES 15
#define FIRST_BRANCH_TO_LIST_WHILE_OFF 550
#define LENGTH(array) (sizeof(array) / sizeof *(array))

struct placement {
    unsigned start, size;
};

struct profile_info {
    unsigned version, id, isP2pSupported, sliceCount, instanceCount, multiprocessorCount, unused[5];
    unsigned long long memorySizeMB;
    char name[96];
};

struct compute_profile_info {
    unsigned version, id, sliceCount, instanceCount, multiprocessorCount, unused[5];
    char name[96];
};

struct instance_info {
    nvml_handle device;
    unsigned id, profileId;
    struct placement placement;
};

enum {
    NVML_GPU_INSTANCE_PROFILE_COUNT = 18,
    nvmlGpuInstanceProfileInfo_v2 = VERSIONED(sizeof(struct profile_info), 2),
    nvmlComputeInstanceProfileInfo_v2 = VERSIONED(sizeof(struct compute_profile_info), 2),
};

struct profile {
    struct profile_info info;
    unsigned size;
    char starts[9]; /* a digit each */
};

/* The handle of a GPU instance, or of a compute instance in it. */
struct instance {
    nvml_handle device;
    unsigned id, compute_id;
};

static struct instance handles[MAX_GPUS][GPU_INSTANCES][1 + MAX_INSTANCES];
/* By NVML_COMPUTE_INSTANCE_PROFILE_*, which is also the profile's id. */
static const unsigned compute_slices[] = {1, 2, 3, 4, 7, 8, 6, 0, 0};

static const struct instance *open_instance(nvml_handle device, unsigned id, int compute_id)
{
    struct instance *handle = &handles[device->gpu][id][1 + compute_id];
    *handle = (struct instance){device, id, compute_id};
    return handle;
}

static int check_capable(nvml_handle device)
{
    int error = check_handle(device);
    return error ? error : device_text(*device, "mig_enabled") ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

static int check_privileged(nvml_handle device)
{
    int error = check_capable(device);
    return error ? error : geteuid() ? NVML_ERROR_NO_PERMISSION : NVML_SUCCESS;
}

static bool is_enabled(nvml_handle device)
{
    return number(device_text(*device, "mig_enabled"));
}

int run_control(const char *script, nvml_handle device, const char *verb, unsigned count, const unsigned *numbers)
{
    int status;
    char words[3][12];
    const char *argv[10] = {state_text("control.python"), "-BS", state_text("control.%s", script),
                            state_text("control.root"), device_text(*device, "uuid"), verb};
    for (unsigned index = 0; index < count; index++) {
        snprintf(words[index], sizeof words[index], "%u", numbers[index]);
        argv[6 + index] = words[index];
    }
    pid_t child;
    if (posix_spawn(&child, argv[0], NULL, NULL, (char **)argv, environ) || waitpid(child, &status, 0) < 0)
        return NVML_ERROR_UNKNOWN;
    state_load();
    return WIFEXITED(status) && WEXITSTATUS(status) != 1 ? WEXITSTATUS(status) : NVML_ERROR_UNKNOWN;
}

static int control(nvml_handle device, const char *verb, unsigned count, const unsigned *numbers)
{
    int error = check_privileged(device);
    return error ? error : run_control("mig", device, verb, count, numbers);
}

static bool read_profile(nvml_handle device, unsigned index, struct profile *profile)
{
    const char *text = state_text("gpu%d.profile%u", device->gpu, index);
    if (!text || (!is_enabled(device) && number(library_version()) < FIRST_BRANCH_TO_LIST_WHILE_OFF))
        return false;
    *profile = (struct profile){0};
    struct profile_info *info = &profile->info;
    return sscanf(text, "%u %u %u %u %llu %u %8s %95[^\n]", &info->id, &info->sliceCount, &info->instanceCount,
                  &info->multiprocessorCount, &info->memorySizeMB, &profile->size, profile->starts, info->name) == 8;
}

static bool find_profile(nvml_handle device, unsigned id, struct profile *profile)
{
    for (unsigned index = 0; index < NVML_GPU_INSTANCE_PROFILE_COUNT; index++)
        if (read_profile(device, index, profile) && profile->info.id == id)
            return true;
    return false;
}

static bool read_instance(nvml_handle device, unsigned id, struct instance_info *info)
{
    const char *text = state_text("gpu%d.instance%u", device->gpu, id);
    *info = (struct instance_info){.device = device, .id = id};
    return text && sscanf(text, "%u %u %u", &info->profileId, &info->placement.start, &info->placement.size) == 3;
}

/* 0 if there is no such compute instance. */
static unsigned slices_of(const struct instance *instance, unsigned compute_id)
{
    return number(state_text("gpu%d.instance%u.compute%u", instance->device->gpu, instance->id, compute_id));
}

EXPORT int nvmlDeviceSetMigMode(nvml_handle device, unsigned mode, int *activation)
{
    int error = mode > 1 ? NVML_ERROR_INVALID_ARGUMENT : check_privileged(device);
    if (!error)
        *activation = control(device, "set_mode", 1, &mode);
    return error;
}

/* NVML has no public function for this; the emulated nvidia-smi calls it. */
EXPORT int emulatorResetGpu(nvml_handle device)
{
    return control(device, "reset", 0, NULL);
}

EXPORT int nvmlDeviceGetGpuInstanceProfileInfoV(nvml_handle device, unsigned index, struct profile_info *info)
{
    struct profile profile;
    if (info->version != nvmlGpuInstanceProfileInfo_v2)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    int error = index >= NVML_GPU_INSTANCE_PROFILE_COUNT ? NVML_ERROR_INVALID_ARGUMENT : check_capable(device);
    if (error || !read_profile(device, index, &profile))
        return error ? error : NVML_ERROR_NOT_SUPPORTED;
    profile.info.version = info->version;
    *info = profile.info;
    return NVML_SUCCESS;
}

EXPORT int nvmlDeviceGetGpuInstancePossiblePlacements_v2(nvml_handle device, unsigned id, struct placement *placements,
                                                         unsigned *count)
{
    struct profile profile;
    int error = check_privileged(device);
    if (error || !find_profile(device, id, &profile))
        return error ? error : NVML_ERROR_NOT_SUPPORTED;
    *count = strlen(profile.starts);
    for (unsigned index = 0; placements && index < *count; index++)
        placements[index] = (struct placement){profile.starts[index] - '0', profile.size};
    return NVML_SUCCESS;
}

EXPORT int nvmlDeviceGetGpuInstances(nvml_handle device, unsigned profile, const struct instance **found,
                                     unsigned *count)
{
    struct instance_info info;
    int error = check_privileged(device);
    if (error || !is_enabled(device))
        return error ? error : NVML_ERROR_NOT_SUPPORTED;
    *count = 0;
    for (unsigned id = 0; id < GPU_INSTANCES; id++)
        if (read_instance(device, id, &info) && info.profileId == profile)
            found[(*count)++] = open_instance(device, id, -1);
    return NVML_SUCCESS;
}

EXPORT int nvmlDeviceCreateGpuInstanceWithPlacement(nvml_handle device, unsigned id, const struct placement *placement,
                                                    const struct instance **created)
{
    struct profile profile;
    struct instance_info info;
    if (!check_capable(device) && find_profile(device, id, &profile))
        suffer(state_text("gpu%d.mig_fault.%s", device->gpu, profile.info.name + strlen("MIG ")));
    int error = control(device, "create", 3, (unsigned[]){id, placement->start, placement->size});
    for (unsigned candidate = 0; !error && candidate < GPU_INSTANCES; candidate++)
        if (read_instance(device, candidate, &info) && info.placement.start == placement->start)
            *created = open_instance(device, candidate, -1);
    return error;
}

EXPORT int nvmlGpuInstanceGetInfo(const struct instance *instance, struct instance_info *info)
{
    return read_instance(instance->device, instance->id, info) ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

EXPORT int nvmlGpuInstanceDestroy(const struct instance *instance)
{
    return control(instance->device, "destroy", 1, &instance->id);
}

EXPORT int nvmlGpuInstanceGetComputeInstanceProfileInfoV(const struct instance *instance, unsigned index,
                                                         unsigned engines, struct compute_profile_info *info)
{
    struct instance_info parent;
    struct profile profile;
    if (info->version != nvmlComputeInstanceProfileInfo_v2)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    if (index >= LENGTH(compute_slices) || engines || !read_instance(instance->device, instance->id, &parent) ||
        !find_profile(instance->device, parent.profileId, &profile))
        return NVML_ERROR_INVALID_ARGUMENT;
    unsigned slices = compute_slices[index], room = profile.info.sliceCount;
    if (!slices || slices > room || slices == 6)
        return NVML_ERROR_NOT_SUPPORTED;
    *info = (struct compute_profile_info){
        .version = info->version,
        .id = index,
        .sliceCount = slices,
        .instanceCount = room / slices,
        .multiprocessorCount = profile.info.multiprocessorCount / room * slices,
    };
    return NVML_SUCCESS;
}

EXPORT int nvmlGpuInstanceGetComputeInstances(const struct instance *instance, unsigned profile,
                                              const struct instance **found, unsigned *count)
{
    if (profile >= LENGTH(compute_slices) || !compute_slices[profile])
        return NVML_ERROR_INVALID_ARGUMENT;
    *count = 0;
    for (unsigned id = 0; id < MAX_INSTANCES; id++)
        if (slices_of(instance, id) == compute_slices[profile])
            found[(*count)++] = open_instance(instance->device, instance->id, id);
    return NVML_SUCCESS;
}

EXPORT int nvmlGpuInstanceCreateComputeInstance(const struct instance *instance, unsigned profile,
                                                const struct instance **created)
{
    if (profile >= LENGTH(compute_slices) || !compute_slices[profile])
        return NVML_ERROR_INVALID_ARGUMENT;
    unsigned id = 0;
    while (slices_of(instance, id))
        id++;
    int error = control(instance->device, "create_compute", 3, (unsigned[]){instance->id, id, compute_slices[profile]});
    if (!error)
        *created = open_instance(instance->device, instance->id, id);
    return error;
}

EXPORT int nvmlComputeInstanceDestroy(const struct instance *compute)
{
    return control(compute->device, "destroy_compute", 2, (unsigned[]){compute->id, compute->compute_id});
}

/* nvidia-smi, as far as the collection uses it. Everything comes through NVML, so NVML's faults apply. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "nvml.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))

static void *library;

/* Calls an NVML function by name, since an older library may lack it. */
#define NVML(function, ...) \
    (dlsym(library, #function) ? ((int (*)())dlsym(library, #function))(__VA_ARGS__) : NVML_ERROR_FUNCTION_NOT_FOUND)

static const char *const on_off[] = {"Disabled", "Enabled"};
static const char *const yes_no[] = {"No", "Yes"};
static const char *const compute_modes[] = {"Default", "Exclusive_Thread", "Prohibited", "Exclusive_Process"};
static const char *const fabric_states[] = {"N/A", "Not Started", "In Progress", "Completed"};
static const char *const architectures[] = {
    "Unknown", "Unknown", "Kepler", "Maxwell", "Pascal", "Volta", "Turing", "Ampere", "Ada Lovelace", "Hopper",
    "Blackwell",
};

static const char *error_text(int error)
{
    return ((const char *(*)(int))dlsym(library, "nvmlErrorString"))(error);
}

static void element(const char *tag, int error, const char *text)
{
    if (error)
        text = error == NVML_ERROR_NOT_SUPPORTED || error == NVML_ERROR_FUNCTION_NOT_FOUND ? "N/A" : error_text(error);
    printf("\t\t<%s>", tag);
    for (; *text; text++) {
        if (*text == '<' || *text == '&')
            fputs(*text == '<' ? "&lt;" : "&amp;", stdout);
        else
            putchar(*text);
    }
    printf("</%s>\n", tag);
}

static void number_element(const char *tag, int error, unsigned long long value, const char *unit)
{
    char text[40];
    snprintf(text, sizeof text, "%llu%s", value, unit);
    element(tag, error, text);
}

/* The call comes first, because it fills the variable that is printed. */
#define TEXT(tag, function) \
    do { char text[96] = ""; element(tag, NVML(function, gpu, text, 96u), text); } while (0)
#define NUMBER(tag, call, value, unit) \
    do { int failed = call; number_element(tag, failed, value, unit); } while (0)
#define WORD(tag, call, value, words) \
    do { int failed = call; element(tag, failed, value < LENGTH(words) ? words[value] : "Unknown"); } while (0)

static void print_memory(nvml_handle device)
{
    struct nvml_memory memory = {0};
    puts("\t\t<fb_memory_usage>");
    NUMBER("total", NVML(nvmlDeviceGetMemoryInfo, device, &memory), memory.total >> 20, " MiB");
    puts("\t\t</fb_memory_usage>");
}

static void print_mig(nvml_handle gpu)
{
    unsigned current = 0, pending = 0, value = 0, index = 0;
    int error = NVML(nvmlDeviceGetMigMode, gpu, &current, &pending);
    puts("\t\t<mig_mode>");
    WORD("current_mig", error, current, on_off);
    WORD("pending_mig", error, pending, on_off);
    puts("\t\t</mig_mode>\n\t\t<mig_devices>");
    for (nvml_handle instance; !NVML(nvmlDeviceGetMigDeviceHandleByIndex, gpu, index, &instance); index++) {
        puts("\t\t<mig_device>");
        number_element("index", 0, index, "");
        NUMBER("gpu_instance_id", NVML(nvmlDeviceGetGpuInstanceId, instance, &value), value, "");
        NUMBER("compute_instance_id", NVML(nvmlDeviceGetComputeInstanceId, instance, &value), value, "");
        print_memory(instance);
        puts("\t\t</mig_device>");
    }
    printf("%s\t\t</mig_devices>\n", index ? "" : "\t\t\tNone\n");
}

static void print_pci(nvml_handle gpu, const struct nvml_pci *pci)
{
    unsigned value = 0;
    printf("\t\t<pci>\n\t\t<pci_device_id>%08X</pci_device_id>\n", pci->pciDeviceId);
    element("pci_bus_id", 0, pci->busId);
    puts("\t\t<pci_gpu_link_info>\n\t\t<pcie_gen>");
    NUMBER("max_link_gen", NVML(nvmlDeviceGetMaxPcieLinkGeneration, gpu, &value), value, "");
    NUMBER("current_link_gen", NVML(nvmlDeviceGetCurrPcieLinkGeneration, gpu, &value), value, "");
    puts("\t\t</pcie_gen>\n\t\t<link_widths>");
    NUMBER("max_link_width", NVML(nvmlDeviceGetMaxPcieLinkWidth, gpu, &value), value, "x");
    NUMBER("current_link_width", NVML(nvmlDeviceGetCurrPcieLinkWidth, gpu, &value), value, "x");
    puts("\t\t</link_widths>\n\t\t</pci_gpu_link_info>\n\t\t</pci>");
}

static void print_ecc(nvml_handle gpu)
{
    static const char *const periods[] = {"volatile", "aggregate"};
    unsigned current = 0, pending = 0;
    unsigned long long count = 0;
    puts("\t\t<ecc_mode>");
    WORD("current_ecc", NVML(nvmlDeviceGetEccMode, gpu, &current, &pending), current, on_off);
    puts("\t\t</ecc_mode>\n\t\t<ecc_errors>");
    for (unsigned period = 0; period < LENGTH(periods); period++) {
        int error = NVML(nvmlDeviceGetTotalEccErrors, gpu, 0u, period, &count);
        printf("\t\t<%s>\n", periods[period]);
        number_element("sram_correctable", error, 0, "");
        number_element("sram_uncorrectable", error, 0, "");
        number_element("dram_correctable", error, count, "");
        NUMBER("dram_uncorrectable", NVML(nvmlDeviceGetTotalEccErrors, gpu, 1u, period, &count), count, "");
        printf("\t\t</%s>\n", periods[period]);
    }
    puts("\t\t</ecc_errors>");
}

static void print_memory_repairs(nvml_handle gpu)
{
    static const char *const causes[] = {"multiple_single_bit_retirement", "double_bit_retirement"};
    unsigned correctable, uncorrectable, pending = 0, failure;
    puts("\t\t<retired_pages>");
    for (unsigned cause = 0; cause < LENGTH(causes); cause++) {
        unsigned count = 0;
        int error = NVML(nvmlDeviceGetRetiredPages, gpu, cause, &count, NULL);
        printf("\t\t<%s>\n", causes[cause]);
        number_element("retired_count", error == NVML_ERROR_INSUFFICIENT_SIZE ? 0 : error, count, "");
        printf("\t\t</%s>\n", causes[cause]);
    }
    WORD("pending_retirement", NVML(nvmlDeviceGetRetiredPagesPendingStatus, gpu, &pending), pending, yes_no);
    puts("\t\t</retired_pages>");

    int error = NVML(nvmlDeviceGetRemappedRows, gpu, &correctable, &uncorrectable, &pending, &failure);
    if (error) {
        element("remapped_rows", error, "");
        return;
    }
    puts("\t\t<remapped_rows>");
    number_element("remapped_row_corr", 0, correctable, "");
    number_element("remapped_row_unc", 0, uncorrectable, "");
    WORD("remapped_row_pending", 0, pending, yes_no);
    WORD("remapped_row_failure", 0, failure, yes_no);
    puts("\t\t</remapped_rows>");
}

static void print_fabric(nvml_handle gpu)
{
    struct nvml_fabric fabric = {0};
    puts("\t\t<fabric>");
    WORD("state", NVML(nvmlDeviceGetGpuFabricInfo, gpu, &fabric), fabric.state, fabric_states);
    bool completed = fabric.state == NVML_GPU_FABRIC_STATE_COMPLETED;
    element("status", completed ? 0 : NVML_ERROR_NOT_SUPPORTED, error_text(fabric.status));
    puts("\t\t</fabric>");
}

static void print_recovery_action(nvml_handle gpu)
{
    static const char *const actions[] = {"None", "Reset", "Reboot", "Drain P2P", "Drain and Reset"};
    struct nvml_field field = {.fieldId = NVML_FI_DEV_GET_GPU_RECOVERY_ACTION};
    int error = NVML(nvmlDeviceGetFieldValues, gpu, 1, &field);
    if (!error && !field.nvmlReturn && field.value < LENGTH(actions))
        element("gpu_recovery_action", 0, actions[field.value]);
}

static void print_processes(nvml_handle gpu)
{
    struct nvml_process process;
    unsigned count = 1;
    puts("\t\t<processes>");
    if (!NVML(nvmlDeviceGetComputeRunningProcesses_v3, gpu, &count, &process) && count)
        printf("\t\t\t<process_info>\n\t\t\t\t<pid>%u</pid>\n\t\t\t\t<type>C</type>\n\t\t\t</process_info>\n", process.pid);
    puts("\t\t</processes>");
}

static void print_xml(nvml_handle gpu, const struct nvml_pci *pci)
{
    unsigned value = 0;
    printf("\t<gpu id=\"%s\">\n", pci->busId);
    TEXT("product_name", nvmlDeviceGetName);
    WORD("product_architecture", NVML(nvmlDeviceGetArchitecture, gpu, &value), value, architectures);
    WORD("persistence_mode", NVML(nvmlDeviceGetPersistenceMode, gpu, &value), value, on_off);
    print_mig(gpu);
    TEXT("serial", nvmlDeviceGetSerial);
    TEXT("uuid", nvmlDeviceGetUUID);
    NUMBER("minor_number", NVML(nvmlDeviceGetMinorNumber, gpu, &value), value, "");
    TEXT("vbios_version", nvmlDeviceGetVbiosVersion);
    print_pci(gpu, pci);
    print_memory(gpu);
    WORD("compute_mode", NVML(nvmlDeviceGetComputeMode, gpu, &value), value, compute_modes);
    print_ecc(gpu);
    print_memory_repairs(gpu);
    puts("\t\t<temperature>");
    NUMBER("gpu_temp", NVML(nvmlDeviceGetTemperature, gpu, 0u, &value), value, " C");
    puts("\t\t</temperature>\n\t\t<gpu_power_readings>");
    NUMBER("current_power_limit", NVML(nvmlDeviceGetEnforcedPowerLimit, gpu, &value), value / 1000, ".00 W");
    puts("\t\t</gpu_power_readings>");
    print_fabric(gpu);
    print_recovery_action(gpu);
    print_processes(gpu);
    puts("\t</gpu>\n");
}

static void print_xml_header(unsigned count)
{
    char version[80] = "";
    int cuda = 0;
    (void)NVML(nvmlSystemGetDriverVersion, version, 80u);
    (void)NVML(nvmlSystemGetCudaDriverVersion, &cuda);
    puts("<?xml version=\"1.0\" ?>\n<!DOCTYPE nvidia_smi_log SYSTEM \"nvsmi_device_v12.dtd\">\n<nvidia_smi_log>");
    printf("\t<driver_version>%s</driver_version>\n", version);
    printf("\t<cuda_version>%d.%d</cuda_version>\n", cuda / 1000, cuda % 1000 / 10);
    printf("\t<attached_gpus>%u</attached_gpus>\n", count);
}

static void print_listing(nvml_handle gpu, const struct nvml_pci *pci)
{
    (void)pci;
    char name[96] = "", uuid[96] = "";
    unsigned index = 0;
    nvml_handle instance;
    (void)NVML(nvmlDeviceGetIndex, gpu, &index);
    (void)NVML(nvmlDeviceGetName, gpu, name, 96u);
    (void)NVML(nvmlDeviceGetUUID, gpu, uuid, 96u);
    printf("GPU %u: %s (UUID: %s)\n", index, name, uuid);
    for (index = 0; !NVML(nvmlDeviceGetMigDeviceHandleByIndex, gpu, index, &instance); index++) {
        (void)NVML(nvmlDeviceGetName, instance, name, 96u);
        (void)NVML(nvmlDeviceGetUUID, instance, uuid, 96u);
        const char *profile = strrchr(name, ' ');
        printf("  MIG %-11s Device %2u: (UUID: %s)\n", profile ? profile + 1 : "", index, uuid);
    }
}

static void print_capability(nvml_handle gpu, const struct nvml_pci *pci)
{
    int major, minor;
    unsigned index = 0;
    (void)NVML(nvmlDeviceGetIndex, gpu, &index);
    if (NVML(nvmlDeviceGetCudaComputeCapability, gpu, &major, &minor))
        printf("%s, %u, [N/A]\n", pci->busId, index);
    else
        printf("%s, %u, %d.%d\n", pci->busId, index, major, minor);
}

static int initialize(void)
{
    char version[80] = "";
    int branch, release;
    if (!(library = dlopen("libnvidia-ml.so.1", RTLD_NOW))) {
        puts("NVIDIA-SMI couldn't find libnvidia-ml.so library in your system.");
        return 12;
    }
    int error = NVML(nvmlInit_v2);
    if (error == NVML_ERROR_DRIVER_NOT_LOADED)
        puts("NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.");
    else if (error)
        printf("Failed to initialize NVML: %s\n", error_text(error));
    if (error == NVML_ERROR_LIB_RM_VERSION_MISMATCH && !NVML(nvmlSystemGetNVMLVersion, version, 80u) &&
        sscanf(version, "%*d.%d.%d", &branch, &release) == 2)
        printf("NVML library version: %d.%d\n", branch, release);
    return error > 255 ? 255 : error;
}

/* One GPU that does not answer ends the whole query. */
static int report(void (*print)(nvml_handle, const struct nvml_pci *), const char *only)
{
    nvml_handle gpus[64];
    struct nvml_pci addresses[64];
    unsigned attached = 0;
    (void)NVML(nvmlDeviceGetCount_v2, &attached);
    unsigned count = only && attached ? 1 : attached;
    int error = count ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
    for (unsigned index = 0; !error && index < count; index++) {
        error = only ? NVML(nvmlDeviceGetHandleByPciBusId_v2, only, &gpus[index])
                     : NVML(nvmlDeviceGetHandleByIndex_v2, index, &gpus[index]);
        if (!error)
            error = NVML(nvmlDeviceGetPciInfo_v3, gpus[index], &addresses[index]);
        if (error && error != NVML_ERROR_NOT_FOUND) {
            printf("Unable to determine the device handle for GPU%u: %s\n", index, error_text(error));
            return error > 255 ? 255 : error;
        }
    }
    if (error) {
        puts("No devices were found");
        return error;
    }

    if (print == print_xml)
        print_xml_header(attached);
    for (unsigned index = 0; index < count; index++)
        print(gpus[index], &addresses[index]);
    if (print == print_xml)
        puts("</nvidia_smi_log>");
    return 0;
}

static int reset(const char *address)
{
    nvml_handle gpu;
    int error = NVML(nvmlDeviceGetHandleByPciBusId_v2, address, &gpu);
    if (error || (error = NVML(emulatorResetGpu, gpu)))
        printf("The following GPUs could not be reset:\n  GPU %s: %s\n", address, error_text(error));
    else
        printf("GPU %s was successfully reset.\nAll done.\n", address);
    return error ? 255 : 0;
}

static bool given(char **argv, const char *option)
{
    while (*++argv)
        if (!strcmp(*argv, option))
            return true;
    return false;
}

int main(int argc, char **argv)
{
    const char *only = NULL;
    for (int index = 1; index + 1 < argc; index++)
        if (!strcmp(argv[index], "-i"))
            only = argv[index + 1];

    void (*print)(nvml_handle, const struct nvml_pci *) = NULL;
    if (given(argv, "-q") && given(argv, "-x"))
        print = print_xml;
    else if (given(argv, "--query-gpu=pci.bus_id,index,compute_cap") && given(argv, "--format=csv,noheader"))
        print = print_capability;
    else if (given(argv, "-L") || argc == 1)
        print = print_listing;
    else if (!given(argv, "--gpu-reset") || !only) {
        puts("The emulated nvidia-smi does not know these arguments; see the emulator's README.");
        return 2;
    }

    int status = initialize();
    return status ? status : print ? report(print, only) : reset(only);
}

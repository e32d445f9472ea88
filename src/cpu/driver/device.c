#include "cpu/driver/device.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static atomic_bool initialized;

#define IS(name, value) [CU_DEVICE_ATTRIBUTE_##name] = (value)
/* Those left out are features that the device lacks. */
static const int attributes[CU_DEVICE_ATTRIBUTE_MAX] = {
    IS(WARP_SIZE, 32),
    IS(MAX_THREADS_PER_BLOCK, DEVICE_MAX_THREADS),
    IS(MAX_BLOCK_DIM_X, DEVICE_MAX_THREADS),
    IS(MAX_BLOCK_DIM_Y, DEVICE_MAX_THREADS),
    IS(MAX_BLOCK_DIM_Z, MAX_BLOCK_DEPTH),
    IS(MAX_GRID_DIM_X, INT_MAX),
    IS(MAX_GRID_DIM_Y, MAX_GRID_HEIGHT),
    IS(MAX_GRID_DIM_Z, MAX_GRID_HEIGHT),
    IS(MAX_THREADS_PER_MULTIPROCESSOR, MULTIPROCESSOR_THREADS),
    IS(MAX_BLOCKS_PER_MULTIPROCESSOR, MULTIPROCESSOR_BLOCKS),
    IS(MAX_REGISTERS_PER_BLOCK, 65536),
    IS(MAX_REGISTERS_PER_MULTIPROCESSOR, 65536),
    IS(MAX_SHARED_MEMORY_PER_BLOCK, DEFAULT_MAX_SHARED),
    IS(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, DEVICE_MAX_SHARED),
    IS(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, MULTIPROCESSOR_SHARED),
    IS(RESERVED_SHARED_MEMORY_PER_BLOCK, RESERVED_SHARED),
    IS(TOTAL_CONSTANT_MEMORY, 65536),
    IS(MAX_PITCH, INT_MAX),
    IS(TEXTURE_ALIGNMENT, 512),
    IS(TEXTURE_PITCH_ALIGNMENT, 32),
    IS(SURFACE_ALIGNMENT, 512),
    IS(CLOCK_RATE, 1000000),
    IS(MEMORY_CLOCK_RATE, 1000000),
    IS(GLOBAL_MEMORY_BUS_WIDTH, 64),
    IS(L2_CACHE_SIZE, 1 << 20),
    IS(SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, 2),
    IS(ASYNC_ENGINE_COUNT, 2),
    IS(GPU_OVERLAP, 1),
    IS(CONCURRENT_KERNELS, 1),
    IS(COOPERATIVE_LAUNCH, 1),
    IS(COMPUTE_PREEMPTION_SUPPORTED, 1),
    IS(STREAM_PRIORITIES_SUPPORTED, 1),
    IS(GLOBAL_L1_CACHE_SUPPORTED, 1),
    IS(LOCAL_L1_CACHE_SUPPORTED, 1),
    IS(UNIFIED_ADDRESSING, 1),
    IS(CAN_MAP_HOST_MEMORY, 1),
    IS(HOST_REGISTER_SUPPORTED, 1),
    IS(CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, 1),
    IS(MANAGED_MEMORY, 1),
    IS(CONCURRENT_MANAGED_ACCESS, 1),
    IS(MEMORY_POOLS_SUPPORTED, 1),
    IS(VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 1),
    IS(CAN_USE_64_BIT_STREAM_MEM_OPS, 1),
};

CUresult device_check(CUdevice device)
{
    REQUIRE(initialized, CUDA_ERROR_NOT_INITIALIZED);
    return device ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult location_check(CUmemLocation location)
{
    VALID(location.type != CU_MEM_LOCATION_TYPE_INVALID);
    if (location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return not_supported("virtual memory or pools on the host");
    return device_check(location.id);
}

CodeTarget device_target(void)
{
    const char *named = getenv(ARCH_VARIABLE);
    unsigned sm = named ? (unsigned)strtoul(named, NULL, 10) : 0;
    return (CodeTarget){sm ? sm : DEVICE_USUAL_SM, .runs_any_cubin = !sm};
}

/* Not CUDA's: the agent calls it, to choose the same code from an image. */
bool cuWarpsanRunsAnyCubin(void)
{
    return device_target().runs_any_cubin;
}

size_t device_memory_size(void)
{
    return (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE) / 2;
}

CUresult cuInit(unsigned flags)
{
    VALID(!flags);
    initialized = true;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
    return ANSWER(version, CUDA_VERSION);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    TRY(device_check(ordinal));
    return ANSWER(device, 0);
}

CUresult cuDeviceGetCount(int *count)
{
    TRY(device_check(0));
    return ANSWER(count, 1);
}

static CUresult give_text(char *buffer, int size, CUdevice device, const char *text)
{
    TRY(device_check(device));
    VALID(buffer && size > 0);
    snprintf(buffer, (size_t)size, "%s", text);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    return give_text(name, size, device, "warpsan CPU device");
}

CUresult cuDeviceGetPCIBusId(char *id, int size, CUdevice device)
{
    return give_text(id, size, device, "0000:00:00.0");
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
    TRY(device_check(device));
    return ANSWER(uuid, (CUuuid){"warpsan-cpu"});
}

CUresult cuDeviceTotalMem(size_t *size, CUdevice device)
{
    TRY(device_check(device));
    return ANSWER(size, device_memory_size());
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    TRY(device_check(device));
    VALID(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX);
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        return ANSWER(value, (int)device_target().sm / 10);
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
        return ANSWER(value, (int)device_target().sm % 10);
    if (attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
        return ANSWER(value, (int)device_multiprocessors());
    if (attribute == CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH ||
        attribute == CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED)
        return ANSWER(value, device_target().sm == HOPPER_SM);
    return ANSWER(value, attributes[attribute]);
}

CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice device)
{
    TRY(cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    return cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer)
{
    TRY(device_check(device));
    TRY(device_check(peer));
    return ANSWER(can, 0);
}

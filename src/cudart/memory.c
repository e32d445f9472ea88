/* Allocations, and questions about them. */
#include "cudart/registry.h"

enum {
    PITCH_ALIGNMENT = 512
};

/* Unlike the driver, the runtime answers a request for no bytes with a null pointer. */
#define ALLOCATE(pointer, size, ...)                                                               \
    REQUIRE(pointer, cudaErrorInvalidValue);                                                       \
    *(pointer) = NULL;                                                                             \
    return (size) ? IN_CONTEXT(__VA_ARGS__) : enter_context()

cudaError_t cudaMalloc(void **pointer, size_t size)
{
    ALLOCATE(pointer, size, cuMemAlloc, (CUdeviceptr *)pointer, size);
}

cudaError_t cudaMallocManaged(void **pointer, size_t size, unsigned flags)
{
    ALLOCATE(pointer, size, cuMemAllocManaged, (CUdeviceptr *)pointer, size, flags);
}

cudaError_t cudaMallocAsync(void **pointer, size_t size, cudaStream_t stream)
{
    ALLOCATE(pointer, size, cuMemAllocAsync, (CUdeviceptr *)pointer, size, stream);
}

cudaError_t cudaHostAlloc(void **pointer, size_t size, unsigned flags)
{
    ALLOCATE(pointer, size, cuMemHostAlloc, pointer, size, flags);
}

cudaError_t cudaMallocHost(void **pointer, size_t size)
{
    return cudaHostAlloc(pointer, size, cudaHostAllocDefault);
}

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height)
{
    size_t size = 0;
    REQUIRE(pitch, cudaErrorInvalidValue);
    *pitch = (width + PITCH_ALIGNMENT - 1) / PITCH_ALIGNMENT * PITCH_ALIGNMENT;
    REQUIRE(*pitch >= width && !__builtin_mul_overflow(*pitch, height, &size),
            cudaErrorMemoryAllocation);
    return cudaMalloc(pointer, size);
}

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *out, struct cudaExtent extent)
{
    size_t rows = 0;
    REQUIRE(out, cudaErrorInvalidValue);
    REQUIRE(!__builtin_mul_overflow(extent.height, extent.depth, &rows), cudaErrorMemoryAllocation);
    *out = (struct cudaPitchedPtr){.xsize = extent.width, .ysize = extent.height};
    return cudaMallocPitch(&out->ptr, &out->pitch, extent.width, rows);
}

cudaError_t cudaFree(void *pointer)
{
    return pointer ? IN_CONTEXT(cuMemFree, device_address(pointer)) : enter_context();
}

cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream)
{
    return pointer ? IN_CONTEXT(cuMemFreeAsync, device_address(pointer), stream) : enter_context();
}

cudaError_t cudaFreeHost(void *pointer)
{
    return pointer ? IN_CONTEXT(cuMemFreeHost, pointer) : enter_context();
}

cudaError_t cudaHostRegister(void *pointer, size_t size, unsigned flags)
{
    return IN_CONTEXT(cuMemHostRegister, pointer, size, flags);
}

cudaError_t cudaHostUnregister(void *pointer)
{
    return IN_CONTEXT(cuMemHostUnregister, pointer);
}

cudaError_t cudaHostGetDevicePointer(void **device, void *host, unsigned flags)
{
    return IN_CONTEXT(cuMemHostGetDevicePointer, (CUdeviceptr *)device, host, flags);
}

cudaError_t cudaHostGetFlags(unsigned *flags, void *host)
{
    return IN_CONTEXT(cuMemHostGetFlags, flags, host);
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total)
{
    return IN_CONTEXT(cuMemGetInfo, available, total);
}

cudaError_t cudaGetSymbolAddress(void **pointer, const void *symbol)
{
    REQUIRE(pointer, cudaErrorInvalidValue);
    return find_variable(symbol, pointer, &(size_t){0});
}

cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol)
{
    REQUIRE(size, cudaErrorInvalidValue);
    return find_variable(symbol, &(void *){NULL}, size);
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *out, const void *pointer)
{
    REQUIRE(out, cudaErrorInvalidValue);
    unsigned type = 0, managed = 0;
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED};
    void *answers[] = {&type, &managed};
    TRY(IN_CONTEXT(cuPointerGetAttributes, 2, asked, answers, device_address(pointer)));
    *out = (struct cudaPointerAttributes){
        .type = managed ? cudaMemoryTypeManaged : (enum cudaMemoryType)type,
        .device = type ? 0 : cudaInvalidDeviceId,
        .devicePointer = type ? (void *)pointer : NULL,
        .hostPointer = managed || type != CU_MEMORYTYPE_DEVICE ? (void *)pointer : NULL,
    };
    return cudaSuccess;
}

/* Host and device share one memory, so a valid hint about placement is already met. */
static cudaError_t accept_placement(const void *pointer)
{
    struct cudaPointerAttributes attributes = {0};
    TRY(cudaPointerGetAttributes(&attributes, pointer));
    REQUIRE(attributes.type == cudaMemoryTypeManaged, cudaErrorInvalidValue);
    return cudaSuccess;
}

cudaError_t cudaMemPrefetchAsync(const void *pointer, size_t size, struct cudaMemLocation location,
                                 unsigned flags, cudaStream_t stream)
{
    (void)size, (void)location, (void)flags, (void)stream;
    return accept_placement(pointer);
}

cudaError_t cudaMemAdvise(const void *pointer, size_t size, enum cudaMemoryAdvise advice,
                          struct cudaMemLocation location)
{
    (void)size, (void)advice, (void)location;
    return accept_placement(pointer);
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *pointer, size_t size,
                                     unsigned flags)
{
    (void)stream, (void)size, (void)flags;
    return accept_placement(pointer);
}

struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                   enum cudaChannelFormatKind kind)
{
    return (struct cudaChannelFormatDesc){x, y, z, w, kind};
}

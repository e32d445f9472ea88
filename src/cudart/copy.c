/* Copies and fills. */
#include "cudart/copy.h"

#include "cudart/registry.h"

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind)
{
    REQUIRE(kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
    TRY(enter_context());
    if (!size)
        return cudaSuccess;
    if (kind == cudaMemcpyHostToDevice)
        return DRIVER(cuMemcpyHtoD, device_address(to), from, size);
    if (kind == cudaMemcpyDeviceToHost)
        return DRIVER(cuMemcpyDtoH, to, device_address(from), size);
    if (kind == cudaMemcpyDeviceToDevice)
        return DRIVER(cuMemcpyDtoD, device_address(to), device_address(from), size);
    return DRIVER(cuMemcpy, device_address(to), device_address(from), size);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    REQUIRE(kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
    TRY(enter_context());
    if (!size)
        return cudaSuccess;
    if (kind == cudaMemcpyHostToDevice)
        return DRIVER(cuMemcpyHtoDAsync, device_address(to), from, size, stream);
    if (kind == cudaMemcpyDeviceToHost)
        return DRIVER(cuMemcpyDtoHAsync, to, device_address(from), size, stream);
    if (kind == cudaMemcpyDeviceToDevice)
        return DRIVER(cuMemcpyDtoDAsync, device_address(to), device_address(from), size, stream);
    return DRIVER(cuMemcpyAsync, device_address(to), device_address(from), size, stream);
}

cudaError_t cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t size)
{
    REQUIRE(!to_device && !from_device, cudaErrorInvalidDevice);
    return cudaMemcpy(to, from, size, cudaMemcpyDeviceToDevice);
}

/* `host_kind` is the one direction with a host side that the call allows. */
static cudaError_t part_of_symbol(const void *symbol, size_t offset, size_t size,
                                  enum cudaMemcpyKind kind, enum cudaMemcpyKind host_kind,
                                  void **part)
{
    size_t whole = 0;
    REQUIRE(kind == host_kind || kind == cudaMemcpyDeviceToDevice || kind == cudaMemcpyDefault,
            cudaErrorInvalidMemcpyDirection);
    TRY(find_variable(symbol, part, &whole));
    REQUIRE(offset <= whole && size <= whole - offset, cudaErrorInvalidValue);
    *part = (char *)*part + offset;
    return cudaSuccess;
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t size, size_t offset,
                               enum cudaMemcpyKind kind)
{
    void *to = NULL;
    TRY(part_of_symbol(symbol, offset, size, kind, cudaMemcpyHostToDevice, &to));
    return cudaMemcpy(to, from, size, kind);
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t size,
                                    size_t offset, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    void *to = NULL;
    TRY(part_of_symbol(symbol, offset, size, kind, cudaMemcpyHostToDevice, &to));
    return cudaMemcpyAsync(to, from, size, kind, stream);
}

cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t size, size_t offset,
                                 enum cudaMemcpyKind kind)
{
    void *from = NULL;
    TRY(part_of_symbol(symbol, offset, size, kind, cudaMemcpyDeviceToHost, &from));
    return cudaMemcpy(to, from, size, kind);
}

cudaError_t cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t size, size_t offset,
                                      enum cudaMemcpyKind kind, cudaStream_t stream)
{
    void *from = NULL;
    TRY(part_of_symbol(symbol, offset, size, kind, cudaMemcpyDeviceToHost, &from));
    return cudaMemcpyAsync(to, from, size, kind, stream);
}

static CUmemorytype side_type(enum cudaMemcpyKind kind, enum cudaMemcpyKind kind_with_host_here)
{
    if (kind == cudaMemcpyDefault)
        return CU_MEMORYTYPE_UNIFIED;
    return kind == cudaMemcpyHostToHost || kind == kind_with_host_here ? CU_MEMORYTYPE_HOST
                                                                       : CU_MEMORYTYPE_DEVICE;
}

cudaError_t describe_copy(const struct cudaMemcpy3DParms *copy, CUDA_MEMCPY3D *out)
{
    REQUIRE(copy && !copy->srcArray && !copy->dstArray, cudaErrorInvalidValue);
    REQUIRE(copy->kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
    REQUIRE(copy->extent.width <= copy->srcPtr.pitch && copy->extent.width <= copy->dstPtr.pitch,
            cudaErrorInvalidPitchValue);
    *out = (CUDA_MEMCPY3D){
        .srcXInBytes = copy->srcPos.x,
        .srcY = copy->srcPos.y,
        .srcZ = copy->srcPos.z,
        .srcMemoryType = side_type(copy->kind, cudaMemcpyHostToDevice),
        .srcHost = copy->srcPtr.ptr,
        .srcDevice = device_address(copy->srcPtr.ptr),
        .srcPitch = copy->srcPtr.pitch,
        .srcHeight = copy->srcPtr.ysize,
        .dstXInBytes = copy->dstPos.x,
        .dstY = copy->dstPos.y,
        .dstZ = copy->dstPos.z,
        .dstMemoryType = side_type(copy->kind, cudaMemcpyDeviceToHost),
        .dstHost = copy->dstPtr.ptr,
        .dstDevice = device_address(copy->dstPtr.ptr),
        .dstPitch = copy->dstPtr.pitch,
        .dstHeight = copy->dstPtr.ysize,
        .WidthInBytes = copy->extent.width,
        .Height = copy->extent.height,
        .Depth = copy->extent.depth,
    };
    return cudaSuccess;
}

cudaError_t cudaMemcpy3D(const struct cudaMemcpy3DParms *copy)
{
    CUDA_MEMCPY3D described;
    return describe_copy(copy, &described) ?: IN_CONTEXT(cuMemcpy3D, &described);
}

cudaError_t cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *copy, cudaStream_t stream)
{
    CUDA_MEMCPY3D described;
    return describe_copy(copy, &described) ?: IN_CONTEXT(cuMemcpy3DAsync, &described, stream);
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                         size_t width, size_t height, enum cudaMemcpyKind kind)
{
    struct cudaMemcpy3DParms copy =
        copy_of_rows(to, to_pitch, from, from_pitch, width, height, kind);
    return cudaMemcpy3D(&copy);
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream)
{
    struct cudaMemcpy3DParms copy =
        copy_of_rows(to, to_pitch, from, from_pitch, width, height, kind);
    return cudaMemcpy3DAsync(&copy, stream);
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t size, cudaStream_t stream)
{
    return size ? IN_CONTEXT(cuMemsetD8Async, device_address(to), value, size, stream)
                : enter_context();
}

cudaError_t cudaMemset(void *to, int value, size_t size)
{
    return size ? IN_CONTEXT(cuMemsetD8, device_address(to), value, size) : enter_context();
}

cudaError_t cudaMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream)
{
    return IN_CONTEXT(cuMemsetD2D8Async, device_address(to), pitch, value, width, height, stream);
}

cudaError_t cudaMemset2D(void *to, size_t pitch, int value, size_t width, size_t height)
{
    return IN_CONTEXT(cuMemsetD2D8, device_address(to), pitch, value, width, height);
}

cudaError_t cudaMemset3DAsync(struct cudaPitchedPtr to, int value, struct cudaExtent extent,
                              cudaStream_t stream)
{
    for (size_t z = 0; z < extent.depth; z++)
        TRY(cudaMemset2DAsync((char *)to.ptr + z * to.ysize * to.pitch, to.pitch, value,
                              extent.width, extent.height, stream));
    return cudaSuccess;
}

cudaError_t cudaMemset3D(struct cudaPitchedPtr to, int value, struct cudaExtent extent)
{
    return cudaMemset3DAsync(to, value, extent, NULL) ?: cudaStreamSynchronize(NULL);
}

/* Questions and hints about an address. */
#include "cpu/driver/memory/allocation.h"
#include "cpu/driver/memory/graph_memory.h"
#include "cpu/driver/work/stream.h"
#include "cpu/memory.h"

#include <string.h>

/* Its size is 0 if the address is not the device's. */
static Allocation describe(uint64_t address)
{
    const Allocation *known = allocation_find(address);
    if (known)
        return *known;
    const GraphMemory *planned = graph_memory_find(address);
    if (planned)
        return (Allocation){planned->params.dptr, planned->params.bytesize, ALLOCATED_DEVICE,
                            .context = planned->context};
    Region variable = memory_find(address);
    if (!variable.size)
        return (Allocation){0};
    Allocation described = {variable.start, variable.size, ALLOCATED_DEVICE};
    context_resolve(&described.context);
    return described;
}

static CUresult put_wide(void *data, uint64_t value)
{
    memcpy(data, &value, sizeof value);
    return CUDA_SUCCESS;
}

static CUresult put_int(void *data, int value)
{
    memcpy(data, &value, sizeof value);
    return CUDA_SUCCESS;
}

static CUresult get_attribute(void *data, CUpointer_attribute attribute, uint64_t address)
{
    VALID(data);
    Allocation found = describe(address);
    bool on_host = found.kind == ALLOCATED_HOST || found.kind == REGISTERED_HOST;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return put_wide(data, (uintptr_t)found.context);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return put_int(data, !found.size ? 0 : on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return put_wide(data, found.size ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return put_wide(data, found.size && found.kind == ALLOCATED_DEVICE ? 0 : address);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        return put_wide(data, found.id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return put_int(data, found.kind == ALLOCATED_MANAGED);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return put_int(data, found.size ? 0 : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return put_wide(data, found.start);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return put_wide(data, found.size);
    case CU_POINTER_ATTRIBUTE_MAPPED:
        return put_int(data, found.size != 0);
    default:
        return not_supported("this attribute of cuPointerGetAttribute");
    }
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr address)
{
    LOCKED;
    VALID(range_is_on_device(address, 1));
    return get_attribute(data, attribute, address);
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **data,
                                CUdeviceptr address)
{
    LOCKED;
    VALID(attributes && data);
    for (unsigned i = 0; i < count; i++)
        TRY(get_attribute(data[i], attributes[i], address));
    return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr *start, size_t *size, CUdeviceptr address)
{
    Region region = memory_find(address);
    REQUIRE(region.size, CUDA_ERROR_NOT_FOUND);
    if (start)
        *start = region.start;
    if (size)
        *size = region.size;
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *pointer, unsigned flags)
{
    LOCKED;
    VALID(!flags && describe((uintptr_t)pointer).kind != ALLOCATED_DEVICE);
    return ANSWER(address, (uintptr_t)pointer);
}

CUresult cuMemHostGetFlags(unsigned *flags, void *pointer)
{
    LOCKED;
    Allocation found = describe((uintptr_t)pointer);
    VALID(found.kind == ALLOCATED_HOST || found.kind == REGISTERED_HOST);
    return ANSWER(flags, found.flags | CU_MEMHOSTALLOC_DEVICEMAP);
}

/* Host and device share their memory, so a valid hint about placement is already fulfilled. */

static CUresult check_place(CUdeviceptr address, size_t size, CUmemLocation location)
{
    VALID(range_is_on_device(address, size));
    return device_check(location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : 0);
}

CUresult cuMemAdvise(CUdeviceptr address, size_t size, CUmem_advise advice, CUmemLocation location)
{
    VALID(advice >= CU_MEM_ADVISE_SET_READ_MOSTLY && advice <= CU_MEM_ADVISE_UNSET_ACCESSED_BY);
    return check_place(address, size, location);
}

CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t size, CUmemLocation location,
                            unsigned flags, CUstream stream)
{
    LOCKED;
    VALID(!flags);
    TRY(stream_resolve(&stream));
    return check_place(address, size, location);
}

CUresult cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, size_t size, unsigned flags)
{
    LOCKED;
    VALID(range_is_on_device(address, size) &&
          (flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST ||
           flags == CU_MEM_ATTACH_SINGLE));
    return stream_resolve(&stream);
}

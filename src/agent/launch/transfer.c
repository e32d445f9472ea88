#include "agent/launch/transfer.h"

#include "agent/session.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

/* The driver does not know a graph's own memory until the graph runs, just as it does not know
   pageable memory. But the host cannot read the former. */
static bool is_unreadable(uint64_t address)
{
    uint8_t byte;
    struct iovec to = {&byte, 1}, from = {(void *)address, 1};
    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) < 0 && errno == EFAULT;
}

Side transfer_side(uint64_t start, uint64_t row_step, uint64_t slice_step)
{
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED};
    unsigned type = 0, is_managed = 0;
    CUresult result =
        driver.cuPointerGetAttributes(COUNT(asked), asked, (void *[]){&type, &is_managed}, start);
    if (result || (!type && is_unreadable(start)))
        type = CU_MEMORYTYPE_DEVICE;
    MemoryKind memory = is_managed || type == CU_MEMORYTYPE_DEVICE ? MEMORY_DEVICE
                        : type == CU_MEMORYTYPE_HOST               ? MEMORY_PINNED
                                                                   : MEMORY_PAGEABLE;
    return (Side){memory, start, row_step, slice_step};
}

static Side side_of(CUmemorytype type, const void *host, CUdeviceptr device, size_t x, size_t y,
                    size_t z, size_t pitch, size_t height)
{
    if (type == CU_MEMORYTYPE_ARRAY)
        return (Side){MEMORY_ARRAY};
    uint64_t base = type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : device;
    return transfer_side(base + x + (y + z * height) * pitch, pitch, pitch * height);
}

Transfer transfer_of_copy(const CUDA_MEMCPY3D *copy)
{
#define SIDE(end)                                                                                  \
    side_of(copy->end##MemoryType, copy->end##Host, copy->end##Device, copy->end##XInBytes,        \
            copy->end##Y, copy->end##Z, copy->end##Pitch, copy->end##Height)
    return (Transfer){false, SIDE(dst), SIDE(src), copy->WidthInBytes, copy->Height, copy->Depth};
#undef SIDE
}

Transfer transfer_of_fill(const CUDA_MEMSET_NODE_PARAMS *fill)
{
    uint64_t mask = ((uint64_t)1 << 8 * fill->elementSize) - 1;
    return (Transfer){.is_fill = true,
                      .to = {MEMORY_DEVICE, fill->dst, fill->pitch},
                      .width = fill->width * fill->elementSize,
                      .height = fill->height,
                      .depth = 1,
                      .pattern = mask ? (fill->value & mask) * (UINT64_MAX / mask) : 0};
}

void transfer_note(const Transfer *transfer, Note call, CUstream stream, bool is_done)
{
    if (transfer->width && transfer->height && transfer->depth &&
        transfer->to.memory != MEMORY_ARRAY && session_tool()->transferred)
        session_tool()->transferred(transfer, call, stream, is_done);
}

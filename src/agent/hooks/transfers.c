/* The driver's copies and fills, in each of their versions. */
#include "agent/journal.h"
#include "agent/launch/transfer.h"
#include "agent/session.h"
#include "agent/stream_capture.h"

typedef struct {
    CUstream stream;
    enum {
        WAITS,
        WAITS_IF_PAGEABLE,
        NEVER_WAITS
    } manner; /* for data that goes to the host */
} Order;

static void note(Transfer transfer, Order order)
{
    bool is_done = order.manner == WAITS ||
                   (order.manner == WAITS_IF_PAGEABLE && transfer.to.memory == MEMORY_PAGEABLE);
    transfer_note(&transfer, journal_note_here(), order.stream, is_done);
}

static void note_linear(Order order, uint64_t to, uint64_t from, size_t size)
{
    note((Transfer){false, transfer_side(to, 0, 0), transfer_side(from, 0, 0), size, 1, 1}, order);
}

static void note_volume(Order order, const CUDA_MEMCPY3D *copy)
{
    note(transfer_of_copy(copy), order);
}

#define SAME(member) .member = copy->member
#define SAME_PLANE(end)                                                                            \
    SAME(end##XInBytes), SAME(end##Y), SAME(end##MemoryType), SAME(end##Host), SAME(end##Device),  \
        SAME(end##Pitch)
#define SAME_PLANES SAME_PLANE(src), SAME_PLANE(dst), SAME(WidthInBytes), SAME(Height)

static void note_plane(Order order, const CUDA_MEMCPY2D *copy)
{
    note_volume(order, &(CUDA_MEMCPY3D){SAME_PLANES, .Depth = 1});
}

static void note_peer_volume(Order order, const CUDA_MEMCPY3D_PEER *copy)
{
    note_volume(order, &(CUDA_MEMCPY3D){SAME_PLANES, SAME(srcZ), SAME(srcHeight), SAME(dstZ),
                                        SAME(dstHeight), SAME(Depth)});
}

static void note_fill(Order order, CUdeviceptr to, size_t pitch, unsigned value, unsigned element,
                      size_t width, size_t height)
{
    note(transfer_of_fill(&(CUDA_MEMSET_NODE_PARAMS){to, pitch, value, element, width, height}),
         order);
}

static void note_batch(Order order, const CUdeviceptr *to, const CUdeviceptr *from,
                       const size_t *sizes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        note_linear(order, to[i], from[i], sizes[i]);
}

static Side side_of_operand(const CUmemcpy3DOperand *operand, CUextent3D extent)
{
    if (operand->type != CU_MEMCPY_OPERAND_TYPE_POINTER)
        return (Side){MEMORY_ARRAY};
    size_t row = MAX(operand->op.ptr.rowLength, extent.width);
    return transfer_side(operand->op.ptr.ptr, row,
                         row * MAX(operand->op.ptr.layerHeight, extent.height));
}

static void note_volume_batch(Order order, const CUDA_MEMCPY3D_BATCH_OP *copies, size_t count)
{
    for (const CUDA_MEMCPY3D_BATCH_OP *copy = copies; copy < copies + count; copy++)
        note((Transfer){false, side_of_operand(&copy->dst, copy->extent),
                        side_of_operand(&copy->src, copy->extent), copy->extent.width,
                        copy->extent.height, copy->extent.depth},
             order);
}

/* For data that no address holds as it arrives: an array's, or what was decompressed. */
static void note_arrival(Order order, uint64_t to, size_t size)
{
    note((Transfer){false, transfer_side(to, 0, 0), {MEMORY_ARRAY}, size, 1, 1}, order);
}

static void note_decompressed(Order order, const CUmemDecompressParams *list, size_t count)
{
    for (const CUmemDecompressParams *each = list; each < list + count; each++) {
        note_arrival(order, (uintptr_t)each->dst, each->dstNumBytes);
        note_arrival(order, (uintptr_t)each->dstActBytes, sizeof *each->dstActBytes);
    }
}

static void note_value(Order order, CUdeviceptr to, uint64_t value, size_t size)
{
    session_note_order(CUDA_SUCCESS, ORDER_UNKNOWN, order.stream, NULL);
    uint64_t pattern = size == sizeof value ? value : value << 32 | value;
    note((Transfer){true, transfer_side(to, 0, 0), {0}, size, 1, 1, pattern}, order);
}

static void note_values(Order order, const CUstreamBatchMemOpParams *list, size_t count)
{
    session_note_order(CUDA_SUCCESS, ORDER_UNKNOWN, order.stream, NULL);
    for (const CUstreamBatchMemOpParams *each = list; each < list + count; each++) {
        if (each->operation == CU_STREAM_MEM_OP_WRITE_VALUE_32)
            note_value(order, each->writeValue.address, each->writeValue.value, sizeof(uint32_t));
        if (each->operation == CU_STREAM_MEM_OP_WRITE_VALUE_64)
            note_value(order, each->writeValue.address, each->writeValue.value64, sizeof(uint64_t));
    }
}

#define LIST(...) __VA_ARGS__

/* `noting` is a statement about `order` and the parameters. Both lists come in parentheses. */
#define TRANSFER_HOOK(name, meant, manner, parameters, arguments, noting)                          \
    HOOK(name, LIST parameters)                                                                    \
    {                                                                                              \
        CUresult result = real_##name(LIST arguments);                                             \
        Order order = {meant, manner};                                                             \
        if (!result && journal_is_kept() && !stream_is_captured(order.stream))                     \
            (noting);                                                                              \
        return result;                                                                             \
    }

#define WAITING_HOOKS(name, ...)                                                                   \
    TRANSFER_HOOK(name, CU_STREAM_LEGACY, WAITS, __VA_ARGS__)                                      \
    TRANSFER_HOOK(name##_ptds, CU_STREAM_PER_THREAD, WAITS, __VA_ARGS__)

#define STREAM_HOOKS(name, manner, parameters, arguments, noting)                                  \
    TRANSFER_HOOK(name, legacy_stream(stream), manner, (LIST parameters, CUstream stream),         \
                  (LIST arguments, stream), noting)                                                \
    TRANSFER_HOOK(name##_ptsz, per_thread_stream(stream), manner,                                  \
                  (LIST parameters, CUstream stream), (LIST arguments, stream), noting)

#define ALL_HOOKS(name, async_name, ...)                                                           \
    WAITING_HOOKS(name, __VA_ARGS__)                                                               \
    STREAM_HOOKS(async_name, WAITS_IF_PAGEABLE, __VA_ARGS__)

/* The header would rename these to their latest version. */
#undef cuMemcpyBatchAsync
#undef cuMemcpy3DBatchAsync
#undef cuStreamWriteValue32
#undef cuStreamWriteValue64
#undef cuStreamBatchMemOp

/* NOLINTBEGIN(bugprone-macro-parentheses) */
/* clang-format off */
#define LINEAR_HOOKS(name, async_name, To, From)                                                   \
    ALL_HOOKS(name, async_name, (To to, From from, size_t size), (to, from, size),                 \
              note_linear(order, (uint64_t)to, (uint64_t)from, size))

LINEAR_HOOKS(cuMemcpy, cuMemcpyAsync, CUdeviceptr, CUdeviceptr)
LINEAR_HOOKS(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, CUdeviceptr, const void *)
LINEAR_HOOKS(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, void *, CUdeviceptr)
LINEAR_HOOKS(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, CUdeviceptr, CUdeviceptr)

ALL_HOOKS(cuMemcpyPeer, cuMemcpyPeerAsync,
          (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
           size_t size),
          (to, to_context, from, from_context, size), note_linear(order, to, from, size))
ALL_HOOKS(cuMemcpy2D_v2, cuMemcpy2DAsync_v2, (const CUDA_MEMCPY2D *copy), (copy),
          note_plane(order, copy))
WAITING_HOOKS(cuMemcpy2DUnaligned_v2, (const CUDA_MEMCPY2D *copy), (copy), note_plane(order, copy))
ALL_HOOKS(cuMemcpy3D_v2, cuMemcpy3DAsync_v2, (const CUDA_MEMCPY3D *copy), (copy),
          note_volume(order, copy))
ALL_HOOKS(cuMemcpy3DPeer, cuMemcpy3DPeerAsync, (const CUDA_MEMCPY3D_PEER *copy), (copy),
          note_peer_volume(order, copy))

#define BATCH_PARAMETERS                                                                           \
    CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count, CUmemcpyAttributes *hints,    \
    size_t *hinted, size_t hint_count
#define BATCH_ARGUMENTS to, from, sizes, count, hints, hinted, hint_count

STREAM_HOOKS(cuMemcpyBatchAsync, NEVER_WAITS, (BATCH_PARAMETERS, size_t *failed),
             (BATCH_ARGUMENTS, failed), note_batch(order, to, from, sizes, count))
STREAM_HOOKS(cuMemcpyBatchAsync_v2, NEVER_WAITS, (BATCH_PARAMETERS), (BATCH_ARGUMENTS),
             note_batch(order, to, from, sizes, count))
STREAM_HOOKS(cuMemcpy3DBatchAsync, NEVER_WAITS,
             (size_t count, CUDA_MEMCPY3D_BATCH_OP *list, size_t *failed, unsigned long long flags),
             (count, list, failed, flags), note_volume_batch(order, list, count))
STREAM_HOOKS(cuMemcpy3DBatchAsync_v2, NEVER_WAITS,
             (size_t count, CUDA_MEMCPY3D_BATCH_OP *list, unsigned long long flags),
             (count, list, flags), note_volume_batch(order, list, count))

/* A program may be built with a later toolkit than the agent, whose header may lack these two. */
STREAM_HOOKS(cuMemcpyWithAttributesAsync, NEVER_WAITS,
             (CUdeviceptr to, CUdeviceptr from, size_t size, CUmemcpyAttributes *hints),
             (to, from, size, hints), note_linear(order, to, from, size))
STREAM_HOOKS(cuMemcpy3DWithAttributesAsync, NEVER_WAITS,
             (CUDA_MEMCPY3D_BATCH_OP *copy, unsigned long long flags), (copy, flags),
             note_volume_batch(order, copy, 1))

WAITING_HOOKS(cuMemcpyAtoD_v2, (CUdeviceptr to, CUarray from, size_t offset, size_t size),
              (to, from, offset, size), note_arrival(order, to, size))

/* For calls whose stream is not the last parameter. */
#define ORDERED_HOOKS(name, ...)                                                                   \
    TRANSFER_HOOK(name, legacy_stream(stream), NEVER_WAITS, __VA_ARGS__)                           \
    TRANSFER_HOOK(name##_ptsz, per_thread_stream(stream), NEVER_WAITS, __VA_ARGS__)

STREAM_HOOKS(cuMemBatchDecompressAsync, NEVER_WAITS,
             (CUmemDecompressParams *list, size_t count, unsigned flags, size_t *failed),
             (list, count, flags, failed), note_decompressed(order, list, count))

#define VALUE_HOOK(name, Value)                                                                    \
    ORDERED_HOOKS(name, (CUstream stream, CUdeviceptr to, Value value, unsigned flags),            \
                  (stream, to, value, flags), note_value(order, to, value, sizeof value))
#define VALUE_HOOKS(version)                                                                       \
    VALUE_HOOK(cuStreamWriteValue32##version, cuuint32_t)                                          \
    VALUE_HOOK(cuStreamWriteValue64##version, cuuint64_t)                                          \
    ORDERED_HOOKS(cuStreamBatchMemOp##version,                                                     \
                  (CUstream stream, unsigned count, CUstreamBatchMemOpParams *list,                \
                   unsigned flags),                                                                \
                  (stream, count, list, flags), note_values(order, list, count))

VALUE_HOOKS()
VALUE_HOOKS(_v2)

#define FILL_HOOKS(bits, Value)                                                                    \
    ALL_HOOKS(cuMemsetD##bits##_v2, cuMemsetD##bits##Async,                                        \
              (CUdeviceptr to, Value value, size_t count), (to, value, count),                     \
              note_fill(order, to, 0, value, sizeof value, count, 1))                              \
    ALL_HOOKS(cuMemsetD2D##bits##_v2, cuMemsetD2D##bits##Async,                                    \
              (CUdeviceptr to, size_t pitch, Value value, size_t width, size_t height),            \
              (to, pitch, value, width, height),                                                   \
              note_fill(order, to, pitch, value, sizeof value, width, height))

FILL_HOOKS(8, unsigned char)
FILL_HOOKS(16, unsigned short)
FILL_HOOKS(32, unsigned)
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */

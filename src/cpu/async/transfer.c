/* The bytes that a copy moves. They go in batches of equal pieces, which observers see as they see
   the lanes of a load or a store. */
#include "cpu/async/backlog.h"

typedef struct Batch {
    RunningWarp *warp;
    Copy *copy;
    void (*handle)(struct Batch *batch);
    uint8_t *to[LANES], *from[LANES];
    unsigned count, size;
    uint32_t loaded; /* the pieces that come from memory */
} Batch;

static void flush(Batch *batch)
{
    if (batch->count)
        batch->handle(batch);
    batch->count = batch->loaded = 0;
}

static void add_piece(Batch *batch, uint64_t to, uint64_t from, unsigned size, bool is_loaded)
{
    if (batch->count == LANES || batch->size != size)
        flush(batch);
    batch->size = size;
    batch->loaded |= (uint32_t)is_loaded << batch->count;
    batch->to[batch->count] = (uint8_t *)to;
    batch->from[batch->count++] = (uint8_t *)from;
}

/* Outside the tensor, a load gives zeros and a store does nothing. */
static void add_tensor_piece(Batch *batch, uint64_t shared, uint64_t global, unsigned size,
                             bool is_inside)
{
    const Copy *copy = batch->copy;
    if (copy->kind == COPY_TO_TENSOR) {
        if (is_inside)
            add_piece(batch, global, shared, size, true);
        return;
    }
    if (!is_inside && copy->tensor.fills_with_nan)
        refuse(batch->warp, &copy->deferred.node->step, copy->deferred.thread % LANES,
               "a tensor copy that fills with NaNs");
    add_piece(batch, shared, global, size, is_inside);
}

static void add_row(Batch *batch, uint32_t row)
{
    const Copy *copy = batch->copy;
    const TensorMap *map = &copy->tensor;
    uint32_t element = (uint32_t)map->strides[0], length = map->box[0] * element;
    uint64_t start, window = (uint64_t)(copy->to ? copy->to : copy->from) - copy->box_address;
    uint64_t end = tensor_find_row(map, copy->corner, row, &start) ? map->sizes[0] * element : 0;
    for (uint32_t offset = 0; offset < length; offset += PIECE) {
        uint32_t address = swizzled(copy->box_address + row * length + offset, map->swizzle);
        uint64_t at = (uint64_t)copy->corner[0] * element + offset;
        unsigned size = at < end && end - at < PIECE ? element : PIECE;
        for (unsigned part = 0; part < PIECE; part += size)
            add_tensor_piece(batch, window + address + part, start + at + part, size,
                             at + part < end);
    }
}

static void walk(RunningWarp *warp, Copy *copy, void (*handle)(Batch *batch))
{
    Batch batch = {warp, copy, handle};
    if (copy->kind == COPY_VALUE) {
        add_piece(&batch, (uint64_t)copy->to, 0, copy->size, false);
    } else if (copy->kind == COPY_RANGE) {
        for (uint32_t offset = 0; offset < copy->size; offset += PIECE)
            add_piece(&batch, (uint64_t)copy->to + offset, (uint64_t)copy->from + offset, PIECE,
                      true);
    } else {
        for (uint32_t row = 0; row < copy->size / (copy->tensor.box[0] * copy->tensor.strides[0]);
             row++)
            add_row(&batch, row);
    }
    flush(&batch);
}

static Access reading(Batch *batch)
{
    const Deferred *deferred = &batch->copy->deferred;
    return (Access){deferred->node, ACCESS_LOAD, batch->size, batch->loaded, 0,
                    batch->from,    deferred};
}

static Access writing(Batch *batch)
{
    const Copy *copy = batch->copy;
    uint32_t pieces = (uint32_t)((1ULL << batch->count) - 1);
    return (Access){copy->deferred.node,
                    copy->update.size ? ACCESS_UPDATE : ACCESS_STORE,
                    batch->size,
                    pieces,
                    pieces,
                    batch->to,
                    &copy->deferred};
}

/* A swizzle may lead a little beyond the box, so shared memory is checked here too. */
static void announce(Batch *batch, Access access)
{
    RunningWarp *warp = batch->warp;
    const Step *step = &access.node->step;
    unsigned lane = access.deferred->thread % LANES;
    EACH_ACTIVE (i, access.lanes) {
        uint8_t *piece = access.pointers[i];
        const ThreadBlock *home = block_sharing(warp->block, piece);
        if (home)
            shared_pointer(warp, step, lane, home, (uint32_t)(piece - home->shared), access.size,
                           access.size);
        else if (generic_pointer(warp, step, lane, (uint64_t)piece, access.size) != piece)
            raise_fault(warp, step, lane, FAULT_ADDRESS,
                        "a copy at %p, which is not in global memory", (void *)piece);
    }
    OBSERVE(warp->block->launch, access_announced, warp, &access);
}

static void announce_both(Batch *batch)
{
    announce(batch, reading(batch));
    announce(batch, writing(batch));
}

void copy_announce(RunningWarp *warp, Copy *copy)
{
    OBSERVE(warp->block->launch, deferred_starts, warp, &copy->deferred);
    walk(warp, copy, announce_both);
}

/* To the nearest, and to even at a tie. An Inf or a NaN stays as it is. */
static void round_to_tf32(uint8_t *words, unsigned size)
{
    const uint32_t exponent = 0x7f800000, dropped = 0x1fff;
    for (uint8_t *word = words; word < words + size; word += 4) {
        uint32_t bits = (uint32_t)load_le(word, 4);
        if ((bits & exponent) != exponent)
            store_le(word, 4, (bits + dropped / 2 + (bits >> 13 & 1)) & ~dropped);
    }
}

static void move(Batch *batch)
{
    const Copy *copy = batch->copy;
    const Launch *launch = batch->warp->block->launch;
    uint8_t values[LANES][PIECE] = {0};
    memcpy(values[0], copy->value, PIECE);
    Access access = reading(batch);
    OBSERVE(launch, access_begins, batch->warp, &access);
    EACH_ACTIVE (i, access.lanes)
        memcpy(values[i], batch->from[i], batch->size);
    OBSERVE(launch, access_ends, batch->warp, &access);
    access = writing(batch);
    OBSERVE(launch, access_begins, batch->warp, &access);
    EACH_ACTIVE (i, access.lanes) {
        if (copy->tensor.rounds_to_tf32)
            round_to_tf32(values[i], batch->size);
        if (!copy->update.size)
            memcpy(batch->to[i], values[i], batch->size);
        for (unsigned at = 0; copy->update.size && at < batch->size; at += copy->update.size)
            atomic_reduce(copy->update, batch->to[i] + at,
                          load_le(values[i] + at, copy->update.size));
    }
    OBSERVE(launch, access_ends, batch->warp, &access);
}

void copy_perform(RunningWarp *warp, Copy *copy)
{
    walk(warp, copy, move);
}

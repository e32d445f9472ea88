/* The instructions that start copies. A bulk or tensor copy is one for the whole warp, and takes
   its arguments from runs of uniform registers. */
#include "cpu/async/backlog.h"

enum {
    BOX_ALIGNMENT = 128,
    MULTICAST_SHIFT = 16 /* of the mask of ranks, in the last operand */
};

/* OPTION_SPACE. */
enum {
    TO_SHARED = 1,
    FROM_SHARED = 2,
    MULTICAST = 4
};

static uint32_t uniform_word(const Warp *warp, unsigned first, unsigned word)
{
    return first + word < URZ ? warp->uregs[first + word] : 0;
}

static uint64_t uniform_pair(const Warp *warp, unsigned first)
{
    return uniform_word(warp, first, 0) | (uint64_t)uniform_word(warp, first, 1) << 32;
}

static Copy new_copy(const Warp *warp, const Step *step, unsigned lane, CopyKind kind)
{
    const RunningWarp *own = running((Warp *)warp);
    return (Copy){{(const Node *)step, own->block->rank, own->first_thread + lane},
                  kind,
                  .update = {step->options[OPTION_MODE], step->options[OPTION_FORMAT],
                             step->options[OPTION_SIZE]}};
}

static void send(RunningWarp *warp, Copy copy, uint32_t to, uint32_t mbarrier, unsigned alignment)
{
    const Step *step = &copy.deferred.node->step;
    unsigned lane = copy.deferred.thread % LANES;
    ThreadBlock *home = block_named(warp, step, lane, to);
    if ((to ^ mbarrier) >> RANK_SHIFT)
        refuse(warp, step, lane, "a copy whose mbarrier is not in the block that it writes to");
    copy.to = shared_pointer(warp, step, lane, home, to, copy.size, alignment);
    copy.deferred.mbarrier = shared_pointer(warp, step, lane, home, mbarrier, 8, 8);
    copy.box_address = (uint32_t)(copy.to - home->shared);
    copy_start(warp, home, copy);
}

/* The first operand has the destination, and then the mbarrier. */
static void send_to_all(Warp *warp, const Step *step, const Copy *copy, unsigned alignment)
{
    const Operand *operands = step->insn.operands;
    uint32_t to = uniform_word(warp, operands[0].ureg, 0),
             mbarrier = uniform_word(warp, operands[0].ureg, 1);
    uint32_t offsets = (1U << RANK_SHIFT) - 1;
    if (!(step->options[OPTION_SPACE] & MULTICAST)) {
        send(running(warp), *copy, to, mbarrier, alignment);
        return;
    }
    EACH_ACTIVE (rank, uniform_word(warp, operands[2].reg, 0) >> MULTICAST_SHIFT)
        send(running(warp), *copy, (to & offsets) | rank << RANK_SHIFT,
             (mbarrier & offsets) | rank << RANK_SHIFT, alignment);
}

static void copy_range(Warp *warp, const Step *step, uint32_t mask)
{
    const Operand *operands = step->insn.operands;
    RunningWarp *own = running(warp);
    unsigned lane = (unsigned)__builtin_ctz(mask);
    Copy copy = new_copy(warp, step, lane, COPY_RANGE);
    copy.size = (uint16_t)uniform_word(warp, operands[2].reg, 0) * PIECE;
    copy.from = step->options[OPTION_SPACE] & FROM_SHARED
                    ? shared_pointer(own, step, lane, own->block,
                                     uniform_word(warp, operands[1].ureg, 0), copy.size, PIECE)
                    : (uint8_t *)uniform_pair(warp, operands[1].ureg);
    if (step->options[OPTION_SPACE] & TO_SHARED) {
        send_to_all(warp, step, &copy, PIECE);
        return;
    }
    copy.to = (uint8_t *)uniform_pair(warp, operands[0].ureg);
    copy_start(own, own->block, copy);
}

static void read_tensor_map(RunningWarp *warp, Copy *copy)
{
    const Step *step = &copy->deferred.node->step;
    unsigned lane = copy->deferred.thread % LANES;
    uint8_t *pointers[LANES], bytes[TENSOR_MAP_USED];
    uint8_t *map =
        generic_pointer(warp, step, lane, uniform_pair(&warp->warp, step->insn.operands[1].ureg),
                        TENSOR_MAP_ALIGNMENT);
    Access access = {
        copy->deferred.node, ACCESS_LOAD, PIECE, (1U << TENSOR_MAP_USED / PIECE) - 1, 0, pointers,
        &copy->deferred};
    EACH_ACTIVE (i, access.lanes)
        pointers[i] = map + (size_t)i * PIECE;
    OBSERVE(warp->block->launch, access_begins, warp, &access);
    EACH_ACTIVE (i, access.lanes)
        memcpy(bytes + (size_t)i * PIECE, pointers[i], PIECE);
    end_access(&warp->warp, access, 0);
    if (!tensor_map_read(bytes, &copy->tensor))
        refuse(warp, step, lane, "a tensor map of this type, swizzle or interleaved layout");
}

static Update update_of_tensor(Atomic operation, TensorType type)
{
    static const AtomicFormat formats[TENSOR_TYPES] = {
        AS_UNSIGNED, AS_UNSIGNED, AS_UNSIGNED,    AS_SIGNED, AS_UNSIGNED, AS_SIGNED,
        AS_F16,      AS_F32,      AS_F32_FLUSHED, AS_F64,    AS_BF16};
    return (Update){operation, formats[type], tensor_element_size(type)};
}

static bool is_known_update(Update update)
{
    bool is_integer = update.format == AS_SIGNED || update.format == AS_UNSIGNED;
    return is_integer ? update.size >= 4 : update.operation == ATOMIC_ADD;
}

/* Null if its meaning is known. */
static const char *unknown_in(const Copy *copy)
{
    const TensorMap *map = &copy->tensor;
    uint64_t row = map->box[0] * map->strides[0];
    if (row % PIECE || (map->swizzle && row != map->swizzle))
        return "a tensor copy whose rows are not as long as its swizzle, or no multiple of 16 "
               "bytes";
    if ((map->address + (uint64_t)copy->corner[0] * map->strides[0]) % PIECE)
        return "a tensor copy whose rows do not start at a multiple of 16 bytes";
    if (map->rounds_to_tf32 && (map->type != TENSOR_F32 || copy->kind == COPY_TO_TENSOR))
        return "a tensor copy that stores or flushes tf32";
    for (unsigned axis = 0; copy->kind == COPY_TO_TENSOR && axis < map->rank; axis++)
        if (copy->corner[axis] < 0)
            return "a tensor store at a negative coordinate";
    return copy->update.size && !is_known_update(copy->update) ? "this reduction of a tensor"
                                                               : NULL;
}

/* The coordinates follow the box's address and, in a load, the mbarrier's. */
static void copy_tensor(Warp *warp, const Step *step, uint32_t mask)
{
    RunningWarp *own = running(warp);
    unsigned lane = (unsigned)__builtin_ctz(mask), first = step->insn.operands[0].ureg;
    bool loads = step->insn.op == OP_UTMALDG;
    Copy copy = new_copy(warp, step, lane, loads ? COPY_FROM_TENSOR : COPY_TO_TENSOR);
    read_tensor_map(own, &copy);
    if (copy.tensor.rank != step->options[OPTION_FORMAT])
        refuse(own, step, lane, "a tensor copy whose map has another number of dimensions");
    uint64_t size = copy.tensor.strides[0];
    for (unsigned axis = 0; axis < copy.tensor.rank; axis++) {
        copy.corner[axis] = (int32_t)uniform_word(warp, first, 1 + loads + axis);
        size *= tensor_box_count(&copy.tensor, axis);
    }
    copy.size = (uint32_t)MIN(size, UINT32_MAX);
    if (step->insn.op == OP_UTMAREDG)
        copy.update = update_of_tensor(copy.update.operation, copy.tensor.type);
    if (unknown_in(&copy))
        refuse(own, step, lane, unknown_in(&copy));
    if (loads) {
        send_to_all(warp, step, &copy, BOX_ALIGNMENT);
        return;
    }
    copy.from = shared_pointer(own, step, lane, own->block, uniform_word(warp, first, 0), copy.size,
                               BOX_ALIGNMENT);
    copy.box_address = (uint32_t)(copy.from - own->block->shared);
    copy_start(own, own->block, copy);
}

/* Each lane has a pair of registers, with the destination and the mbarrier. */
static void copy_values(Warp *warp, const Step *step, uint32_t mask)
{
    const Operand *place = &step->insn.operands[0], *data = place + 1;
    EACH_ACTIVE (lane, mask) {
        Copy copy = new_copy(warp, step, lane, COPY_VALUE);
        copy.size = 4 * data->width;
        for (unsigned word = 0; word < data->width; word++)
            store_le(copy.value + 4 * (size_t)word, 4, pair_of(warp, data, word, lane, 4));
        uint64_t addresses = pair_of(warp, place, 0, lane, 8);
        send(running(warp), copy, (uint32_t)addresses, (uint32_t)(addresses >> 32), copy.size);
    }
}

static Update update_of_range(const Insn *insn)
{
    static const Update updates[] = {
        {0, AS_SIGNED, 4},      {0, AS_SIGNED, 8},  {0, AS_UNSIGNED, 8}, {0, AS_UNSIGNED, 8},
        {0, AS_F32_FLUSHED, 4}, {0, AS_F32, 4},     {0, AS_F64, 8},      {0, AS_F16, 2},
        {0, AS_BF16, 2},        {0, AS_UNSIGNED, 4}};
    Update update =
        updates[WHICH(insn, "S32", "S64", "U64", "64", "FTZ", "F32", "F64", "F16", "BF16")];
    update.operation = atomic_operation(insn);
    return update;
}

Handler prepare_copy(Step *step)
{
    const Insn *insn = &step->insn;
    const Operand *place = &insn->operands[0];
    char text[INSN_TEXT_SIZE];
    insn_spelling(insn, text);
    bool reduces = insn->op == OP_UBLKRED || insn->op == OP_REDAS;
    Update update = reduces ? update_of_range(insn) : (Update){atomic_operation(insn)};
    bool is_within_shared = strstr(text, ".S.S");
    step->options[OPTION_SPACE] = (is_within_shared || strstr(text, ".S.G") ? TO_SHARED : 0) |
                                  (is_within_shared || strstr(text, ".G.S") ? FROM_SHARED : 0) |
                                  (insn_has(insn, "MULTICAST") ? MULTICAST : 0);
    step->options[OPTION_MODE] = update.operation;
    step->options[OPTION_FORMAT] = update.format;
    step->options[OPTION_SIZE] = update.size;
    if ((reduces && !is_known_update(update)) || insn_has(insn, "IM2COL"))
        return NULL;
    if (insn->op == OP_STAS || insn->op == OP_REDAS)
        return place->width == 2 && place->ureg == URZ && !place->value &&
                       WHICH(insn, "U8", "S8", "U16", "S16") == 4
                   ? copy_values
                   : NULL;
    if (insn->op == OP_UBLKCP || insn->op == OP_UBLKRED)
        return step->options[OPTION_SPACE] & (TO_SHARED | FROM_SHARED) ? copy_range : NULL;
    step->options[OPTION_FORMAT] = 1 + WHICH(insn, "1D", "2D", "3D", "4D");
    return copy_tensor;
}

/* The bytes that asynchronous copies read and write. */
#include "machine/tensor_map.h"
#include "tools/race/agent/replay/state.h"
#include "tools/race/analysis/shortage.h"

enum {
    RANKS_SHIFT = 16, /* of a multicast's mask, in its last operand */
    LARGEST_COPY = 256 << 10
};

void replay_small_copy(const Step *step)
{
    const Operand *operands = step->insn->operands;
    Started started =
        deferred_start(step->runners, first_thread_of(step->runners), CHANNEL_OF_SMALL_COPIES);
    Sighting seen;
    uint32_t sources[LANES];
    sighting_start(&seen, step, ACCESS_STORE,
                   insn_has(step->insn, "128")  ? 16
                   : insn_has(step->insn, "64") ? 8
                                                : 4);
    seen.deferred = started.stamp;
    seen.values = sources;
    EACH_ACTIVE (lane, step->record->lanes) {
        const uint32_t *item = item_of(step, lane);
        sighting_add(&seen, lane, step->block,
                     shared_offset(item[0] + (uint32_t)operands[0].value));
        sources[lane] = item[1] + (uint32_t)operands[1].value;
    }
    sighting_flush(&seen, step);
    backlog_add(&step->warp->small_copies, started, 0);
    step->warp->last_small_copy = started;
}

/* The words of the first lane's copy so far. Null after a shortage. */
static const uint32_t *take_operands(const Step *step)
{
    TracedWarp *warp = step->warp;
    if (!warp->operands && !(warp->operands = race_alloc(LANES, sizeof *warp->operands)))
        return NULL;
    uint32_t *words = warp->operands[first_lane(step)];
    memcpy(words + (size_t)step->tag.part * ITEM_WORDS, item_of(step, first_lane(step)),
           step->tag.words * sizeof *words);
    return words;
}

void replay_operands(const Step *step)
{
    take_operands(step);
}

/* One copy to one destination, as pieces go by. */
typedef struct {
    const Step *step;
    TracedBlock *home; /* of its mbarrier, or null */
    uint32_t mbarrier;
    Started started;
    Sighting sides[2]; /* what it reads, and what it writes */
    unsigned pieces[2];
} Copy;

static bool reduces(const Insn *insn)
{
    return insn->op == OP_UBLKRED || insn->op == OP_UTMAREDG || insn->op == OP_REDAS;
}

static void copy_start(Copy *copy, const Step *step, unsigned lane, TracedBlock *home,
                       uint32_t mbarrier)
{
    copy->step = step;
    copy->home = home;
    copy->mbarrier = shared_offset(mbarrier);
    uint64_t channel =
        home ? channel_of_gate((GatePlace){home->state, copy->mbarrier}) : CHANNEL_OF_STORES;
    copy->started = deferred_start(step->runners, step->runners.warp * LANES + lane, channel);
    for (unsigned writes = 0; writes < 2; writes++) {
        sighting_start(&copy->sides[writes], step,
                       !writes               ? ACCESS_LOAD
                       : reduces(step->insn) ? ACCESS_UPDATE
                                             : ACCESS_STORE,
                       PIECE);
        copy->sides[writes].deferred = copy->started.stamp;
        copy->pieces[writes] = 0;
    }
}

static void copy_piece(Copy *copy, bool writes, const TracedBlock *home, uint64_t address)
{
    sighting_add(&copy->sides[writes], copy->pieces[writes]++ % LANES, home, address);
    if (copy->pieces[writes] % LANES == 0)
        sighting_flush(&copy->sides[writes], copy->step);
}

/* `bytes` is negative if they are not known. */
static void copy_finish(Copy *copy, int64_t bytes)
{
    sighting_flush(&copy->sides[false], copy->step);
    sighting_flush(&copy->sides[true], copy->step);
    if (!copy->home) {
        backlog_add(&copy->step->warp->stores, copy->started, 0);
        return;
    }
    deferred_end_at((GatePlace){copy->home->state, copy->mbarrier}, deferred_ending(copy->started));
    mbarrier_count_bytes(copy->home, copy->mbarrier, bytes);
}

/* Each of these gives the bytes that it moves, or -1. `words` are as the probes lay them out. */

static int64_t move_range(Copy *copy, const uint32_t *words, bool is_from_shared)
{
    const uint32_t *to = words + (size_t)MAP_PARTS * ITEM_WORDS, *from = to + 2;
    uint32_t size = (uint16_t)to[ITEM_WORDS] * PIECE;
    uint64_t source = is_from_shared ? shared_offset(*from) : load_le(from, sizeof source);
    uint64_t destination = copy->home ? shared_offset(*to) : load_le(to, sizeof destination);
    for (uint32_t offset = 0; offset < size; offset += PIECE) {
        copy_piece(copy, false, is_from_shared ? copy->step->block : NULL, source + offset);
        copy_piece(copy, true, copy->home, destination + offset);
    }
    return size;
}

/* Outside the tensor, a load gives zeros and a store does nothing. A piece that lies only partly
   inside is taken to lie outside. */
static int64_t move_box(Copy *copy, const uint32_t *words)
{
    const uint32_t *operands = words + (size_t)MAP_PARTS * ITEM_WORDS;
    bool loads = copy->home;
    TensorMap map;
    if (insn_has(copy->step->insn, "IM2COL") || !tensor_map_read((const uint8_t *)words, &map))
        return -1;
    uint64_t element = map.strides[0], length = map.box[0] * element, rows = 1;
    int32_t corner[TENSOR_RANKS];
    memcpy(corner, operands + 1 + loads, sizeof corner);
    for (unsigned axis = 1; axis < map.rank; axis++)
        rows *= tensor_box_count(&map, axis);
    if (length % PIECE || (map.swizzle && length != map.swizzle) || rows * length > LARGEST_COPY)
        return -1;
    for (uint32_t row = 0; row < rows; row++) {
        uint64_t start,
            end = tensor_find_row(&map, corner, row, &start) ? map.sizes[0] * element : 0;
        for (uint32_t offset = 0; offset < length; offset += PIECE) {
            uint64_t at = (uint64_t)corner[0] * element + offset;
            bool is_inside = at < end && end - at >= PIECE;
            if (is_inside)
                copy_piece(copy, !loads, NULL, start + at);
            if (is_inside || loads)
                copy_piece(copy, loads, loads ? copy->home : copy->step->block,
                           swizzled(shared_offset(*operands) + row * (uint32_t)length + offset,
                                    map.swizzle));
        }
    }
    return (int64_t)(rows * length);
}

static void copy_to(const Step *step, const uint32_t *words, TracedBlock *home, bool is_from_shared)
{
    Copy copy;
    bool is_range = step->insn->op == OP_UBLKCP || step->insn->op == OP_UBLKRED;
    copy_start(&copy, step, first_lane(step), home, words[MAP_PARTS * ITEM_WORDS + 1]);
    int64_t bytes = is_range ? move_range(&copy, words, is_from_shared) : move_box(&copy, words);
    if (bytes < 0)
        step->replay->traced->subject.mark.kernel->gaps |= GAP_TENSORS;
    copy_finish(&copy, bytes);
}

void replay_copy(const Step *step)
{
    const Insn *insn = step->insn;
    const uint32_t *words = take_operands(step);
    if (!words)
        return;
    deferred_gather_lanes(step->runners);
    char text[INSN_TEXT_SIZE];
    insn_spelling(insn, text);
    bool is_within = strstr(text, ".S.S"), is_from_shared = is_within || strstr(text, ".G.S");
    const uint32_t *operands = words + (size_t)MAP_PARTS * ITEM_WORDS;
    if (insn->op != OP_UTMALDG && !is_within && !strstr(text, ".S.G")) {
        copy_to(step, words, NULL, true);
        return;
    }
    uint32_t ranks = 1U << (*operands >> RANK_SHIFT) % MOST_CLUSTER_BLOCKS;
    if (insn_has(insn, "MULTICAST"))
        ranks = operands[insn->op == OP_UTMALDG ? 2 * ITEM_WORDS - 1 : ITEM_WORDS] >> RANKS_SHIFT;
    EACH_ACTIVE (rank, ranks) {
        TracedBlock *home = block_at(step, rank << RANK_SHIFT);
        if (home)
            copy_to(step, words, home, is_from_shared);
    }
}

void replay_remote_copy(const Step *step)
{
    unsigned size = 4 * step->insn->operands[1].width;
    EACH_ACTIVE (lane, step->record->lanes) {
        const uint32_t *item = item_of(step, lane);
        TracedBlock *home = block_at(step, item[0]);
        if (!home)
            continue;
        Copy copy;
        copy_start(&copy, step, lane, home, item[1]);
        copy.sides[true].size = size;
        copy_piece(&copy, true, home,
                   shared_offset(item[0] + (uint32_t)step->insn->operands[0].value));
        copy_finish(&copy, size);
    }
}

/* Loads, stores, atomic operations and fences. */
#include "tools/race/agent/replay/state.h"

const AccessSite *site_of_step(const Step *step, AccessKind kind)
{
    const Traced *traced = step->replay->traced;
    const SiteRecord *sites = traced->sites->sites, *record = &sites[step->record->site];
    /* An instruction's first site keeps it for all of them. */
    while (record > sites && !memcmp(&record[-1].place, &record->place, sizeof record->place))
        record--;
    _Atomic uint32_t *cached = &traced->kernel->access_sites[record - sites];
    if (!*cached) {
        size_t part = traced_part(traced, record->place.section);
        sites_make(cached,
                   &(SiteSource){record, traced->code[part], traced->kernel->parts[part].attributes,
                                 record->place.section, record->place.offset, true},
                   kind);
    }
    return site_of_kind(*cached, kind);
}

TracedBlock *block_at(const Step *step, uint32_t address)
{
    uint32_t rank = address >> RANK_SHIFT, size = step->replay->traced->subject.cluster_size;
    return size == 1 ? step->block : rank < size ? step->block->cluster->blocks[rank] : NULL;
}

void sighting_start(Sighting *seen, const Step *step, AccessKind kind, unsigned size)
{
    seen->runners = step->runners;
    seen->site = site_of_step(step, kind);
    seen->size = size;
    seen->lanes = 0;
    seen->changed = kind == ACCESS_LOAD ? 0 : ALL_LANES;
    seen->values = NULL;
    seen->deferred = (Stamp){0};
    seen->aspect = SEEN_WHOLE;
}

void sighting_add(Sighting *seen, unsigned lane, const TracedBlock *home, uint64_t address)
{
    if (address & (seen->size - 1) || (home && address >= home->state->shared_lines * LINE_BYTES))
        return;
    seen->homes[lane] = home ? home->state : NULL;
    seen->addresses[lane] = address;
    seen->lanes |= 1U << lane;
}

void sighting_flush(Sighting *seen, const Step *step)
{
    step->replay->work += (unsigned)__builtin_popcount(seen->lanes);
    if (seen->lanes)
        check_access(seen);
    seen->lanes = 0;
}

static AccessKind kind_of(Op op)
{
    if (op == OP_ATOM || op == OP_ATOMG || op == OP_ATOMS || op == OP_REDG)
        return ACCESS_UPDATE;
    return op == OP_ST || op == OP_STG || op == OP_STS || op == OP_STSM ? ACCESS_STORE
                                                                        : ACCESS_LOAD;
}

/* Wider accesses than the detector's widest cell are checked in their first half. */
static unsigned size_of(const Insn *insn)
{
    static const uint8_t sizes[] = {1, 1, 2, 2, 8, 16, 16, 4};
    const Operand *data = insn_operand(insn, OPERAND_REG);
    if (insn->op == OP_LDSM || insn->op == OP_STSM)
        return 16;
    return kind_of(insn->op) == ACCESS_UPDATE
               ? 4 * MAX(data->width, 1U)
               : sizes[WHICH(insn, "U8", "S8", "U16", "S16", "64", "128", "256")];
}

/* From the result of a swap, an exchange or an operation with 0, and its operand. */
static bool has_changed(const Insn *insn, const uint32_t pair[2])
{
    return insn_has(insn, "CAST")   ? pair[0]
           : insn_has(insn, "CAS")  ? pair[0] == pair[1]
           : insn_has(insn, "EXCH") ? pair[0] != pair[1]
                                    : WHICH(insn, "AND", "MIN", "MAX") < 3 && pair[0];
}

static void add_lane(Sighting *seen, const Step *step, unsigned lane, int64_t offset)
{
    const uint32_t *item = item_of(step, lane);
    bool is_generic_shared = step->tag.form == GENERIC_ADDRESS && item[1] == SHARED_MARK;
    uint32_t address = item[0] + (uint32_t)offset;
    const TracedBlock *home = is_generic_shared ? block_at(step, address) : step->block;
    if (step->tag.form != SHARED_ADDRESS && !is_generic_shared)
        sighting_add(seen, lane, NULL, load_le(item, sizeof(uint64_t)) + (uint64_t)offset);
    else if (home)
        sighting_add(seen, lane, home, shared_offset(address));
}

void replay_access(const Step *step)
{
    const Insn *insn = step->insn;
    const Operand *global = insn_global_address(insn);
    int64_t offset = step->tag.base_is_offset
                         ? 0
                         : (global ? global : insn_operand(insn, OPERAND_ADDRESS))->value;
    bool moves_matrices = insn->op == OP_LDSM || insn->op == OP_STSM;
    uint32_t lanes = step->record->lanes, values[LANES];
    /* Eight lanes name the rows of each matrix, which all the lanes then share. */
    if (moves_matrices) {
        lanes &= ALL_LANES >> (LANES - 8 * insn_operand(insn, OPERAND_REG)->width);
        replay_meeting(step);
    }
    Sighting seen;
    sighting_start(&seen, step, kind_of(insn->op), size_of(insn));
    seen.aspect = step->tag.act == ACT_SENDING     ? SEEN_SENDING
                  : step->tag.act == ACT_RECEIVING ? SEEN_RECEIVING
                                                   : SEEN_WHOLE;
    seen.values = step->tag.hashes ? values : NULL;
    EACH_ACTIVE (lane, lanes) {
        const uint32_t *rest = item_of(step, lane) + address_words(step->tag);
        add_lane(&seen, step, lane, offset);
        if (step->tag.hashes)
            values[lane] = seen.size < 4 ? *rest & ((1U << 8 * seen.size) - 1) : *rest;
        if (step->tag.act == ACT_SWAPPED && !has_changed(insn, rest))
            seen.changed &= ~(1U << lane);
    }
    sighting_flush(&seen, step);
    if (moves_matrices)
        replay_meeting(step);
}

void replay_fence(const Step *step)
{
    Runners runners = step->runners;
    const AccessSite *site = step->insn->op == OP_MEMBAR ? site_of_step(step, ACCESS_STORE) : NULL;
    if (step->insn->op == OP_CCTL)
        see_acquire(runners);
    else if (step->insn->op == OP_FENCE)
        order_fence_proxies(order_of(runners), runners.warp, runners.lanes);
    else if (site)
        see_release(runners, site);
}

/* The phases of mbarriers. Arrivals and copies are told before they happen, so the counts here are
   never behind the device's, and at most one phase ahead of a thread that passes. */
#include "tools/race/agent/replay/state.h"
#include "tools/race/analysis/shortage.h"

enum {
    COUNT_MASK = (1 << 20) - 1
};

/* Null if no record has initialised it. */
static Phases *phases_of(const TracedBlock *home, uint32_t offset)
{
    for (size_t i = 0; home && i < home->phase_count; i++)
        if (home->phases[i].offset == offset)
            return &home->phases[i];
    return NULL;
}

static uint32_t address_of(const Step *step, unsigned lane)
{
    return *item_of(step, lane) + (uint32_t)insn_operand(step->insn, OPERAND_ADDRESS)->value;
}

/* The state has the negated count above its lowest bit, and the parity in its highest. */
void replay_mbarrier_init(const Step *step)
{
    TracedBlock *block = step->block;
    uint32_t offset = shared_offset(address_of(step, first_lane(step)));
    const uint32_t *state = item_of(step, first_lane(step)) + 1;
    uint32_t count = -(state[0] >> 1) & COUNT_MASK;
    Phases *phases = phases_of(block, offset);
    if (!phases) {
        Phases *more = realloc(block->phases, (block->phase_count + 1) * sizeof *more);
        race_shortages += !more;
        if (!more)
            return;
        block->phases = more;
        *(phases = &more[block->phase_count++]) = (Phases){0};
    }
    arrivals_assign(&phases->before, (Arrivals){0});
    *phases = (Phases){offset, count, count, .parity = state[1] >> 31};
    see_mbarrier_made(step->runners, site_of_step(step, ACCESS_STORE), offset);
}

static void count(TracedBlock *home, Phases *phases, uint32_t arrivals, int64_t bytes)
{
    phases->is_doubtful |= arrivals > phases->pending;
    phases->pending -= arrivals;
    phases->bytes += bytes;
    Gate *gate = phases->is_doubtful || phases->pending || phases->bytes
                     ? NULL
                     : gate_of(&home->state->gates, phases->offset);
    if (!gate)
        return;
    arrivals_assign(&phases->before, gate->opened);
    gate_open(gate);
    phases->pending = phases->expected;
    phases->parity = !phases->parity;
}

void mbarrier_count_bytes(TracedBlock *home, uint32_t offset, int64_t bytes)
{
    Phases *phases = phases_of(home, offset);
    if (phases) {
        phases->is_doubtful |= bytes < 0;
        count(home, phases, 0, -bytes);
    }
}

/* Takes out of *left the first lane and all that name the same mbarrier, and gives them. */
static uint32_t next_lanes(const Step *step, uint32_t *left, uint32_t *address)
{
    uint32_t same = 0;
    *address = address_of(step, (unsigned)__builtin_ctz(*left));
    EACH_ACTIVE (lane, *left)
        same |= (uint32_t)(address_of(step, lane) == *address) << lane;
    *left &= ~same;
    return same;
}

typedef struct {
    uint32_t arrivals;
    int64_t bytes;
} Effect;

/* cp.async.mbarrier.arrive either counts as an arrival, or takes back a byte that it announced. */
static Effect effect_of(const Insn *insn, uint32_t operand)
{
    int64_t bytes = operand & COUNT_MASK;
    const Effect effects[] = {{1, 0},       {0, 1}, {0, bytes}, {0, -bytes},
                              {operand, 0}, {1, 0}, {0, -1},    {1, bytes}};
    return effects[WHICH(insn, "A1T0", "A0T1", "A0TR", "A0TX", "ART0", "ARVCNT", "TRANSCNT")];
}

static void arrive(const Step *step, uint32_t lanes, TracedBlock *home, uint32_t offset)
{
    GatePlace place = {home->state, offset};
    Phases *phases = phases_of(home, offset);
    if (step->insn->op == OP_ARRIVES)
        deferred_end_at(place, small_copies_ending(step->warp));
    Gate *gate = see_mbarrier_used(step->runners, site_of_step(step, ACCESS_LOAD), place);
    if (gate)
        order_hand_over(&step->block->state->order, step->runners.warp, step->runners.lanes,
                        &gate->arrived);
    EACH_ACTIVE (lane, phases ? lanes : 0) {
        Effect effect = effect_of(step->insn, item_of(step, lane)[1]);
        if (insn_has(step->insn, "OPTOUT"))
            phases->expected -= effect.arrivals;
        count(home, phases, effect.arrivals, effect.bytes);
    }
}

void replay_mbarrier_arrival(const Step *step)
{
    bool may_be_remote = insn_has(step->insn, "RED");
    for (uint32_t left = step->record->lanes, address; left;) {
        uint32_t lanes = next_lanes(step, &left, &address);
        TracedBlock *home = may_be_remote ? block_at(step, address) : step->block;
        if (home)
            arrive(step, lanes, home, shared_offset(address));
    }
}

/* The operand's top bit is the parity of the phase that has ended. Where the bytes alone hold that
   phase up here, they are not trusted. */
static const Arrivals *passed(const Phases *phases, const Gate *gate, uint32_t operand)
{
    if (!phases || phases->is_doubtful)
        return &gate->arrived;
    return operand >> 31 != phases->parity ? &gate->opened
           : phases->pending               ? &phases->before
                                           : &gate->arrived;
}

void replay_mbarrier_pass(const Step *step)
{
    for (uint32_t left = step->record->lanes, address; left;) {
        uint32_t lanes = next_lanes(step, &left, &address), offset = shared_offset(address);
        const Gate *gate = see_mbarrier_used(step->runners, site_of_step(step, ACCESS_LOAD),
                                             (GatePlace){step->block->state, offset});
        uint32_t operand = item_of(step, (unsigned)__builtin_ctz(lanes))[1];
        if (gate)
            order_take_over(&step->block->state->order, step->runners.warp, step->runners.lanes,
                            passed(phases_of(step->block, offset), gate, operand));
    }
}

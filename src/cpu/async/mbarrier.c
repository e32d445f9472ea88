/* An mbarrier's phase ends when all its arrivals and all announced bytes are in. */
#include "cpu/async/backlog.h"

/* One lane's use of one. */
typedef struct {
    RunningWarp *warp;
    const Node *node;
    unsigned lane;
    ThreadBlock *home;
    uint8_t *at;
    const Deferred *deferred;
    uint32_t fellows; /* lanes that poll it at the same time */
} Use;

/* Loads it, and stores *replacement unless that is null. */
static uint64_t exchange(const Use *use, const uint64_t *replacement)
{
    uint8_t *pointers[LANES];
    uint32_t lanes = 1U << use->lane | use->fellows;
    EACH_ACTIVE (lane, lanes)
        pointers[lane] = use->at;
    Access access = {
        use->node,    replacement ? ACCESS_UPDATE : ACCESS_LOAD, MBARRIER_SIZE, lanes, 0, pointers,
        use->deferred};
    OBSERVE(use->warp->block->launch, access_begins, use->warp, &access);
    uint64_t old = load_le(pointers[use->lane], MBARRIER_SIZE);
    if (replacement)
        store_le(pointers[use->lane], MBARRIER_SIZE, *replacement);
    end_access(&use->warp->warp, access, replacement && *replacement != old ? access.lanes : 0);
    return old;
}

/* True if that ended the phase. */
static bool update(const Use *use, Mbarrier state)
{
    bool ends = !state.pending && !state.bytes;
    if (ends)
        state = (Mbarrier){state.expected, state.expected, 0, !state.parity};
    exchange(use, &(uint64_t){mbarrier_bits(state)});
    if (ends)
        OBSERVE(use->warp->block->launch, mbarrier_phase_ends, use->home, use->at);
    return ends;
}

void mbarrier_count_bytes(RunningWarp *warp, const Deferred *copy, uint32_t bytes)
{
    Use use = {warp,
               copy->node,
               copy->thread % LANES,
               block_sharing(warp->block, copy->mbarrier),
               copy->mbarrier,
               copy};
    Mbarrier state = mbarrier_read(exchange(&use, NULL));
    state.bytes -= (int32_t)bytes;
    update(&use, state);
}

/* Copies can be put off no longer once they are all that the phase lacks. */
static uint64_t settle(const Use *use)
{
    uint64_t bits = exchange(use, NULL);
    while (!mbarrier_read(bits).pending && copies_deliver(use->home, use->at))
        bits = exchange(use, NULL);
    return bits;
}

static uint32_t address_in(const Warp *warp, const Operand *place, unsigned lane)
{
    return (uint32_t)place->value + (place->reg == RZ ? 0 : warp->regs[place->reg].lane[lane]) +
           (place->ureg == URZ ? 0 : warp->uregs[place->ureg]);
}

/* Takes out of *left the first lane and all that name the same mbarrier, and gives them. */
static uint32_t next_use(Warp *warp, const Step *step, uint32_t *left, Use *use)
{
    const Operand *place = insn_operand(&step->insn, OPERAND_ADDRESS);
    unsigned first = (unsigned)__builtin_ctz(*left);
    uint32_t address = address_in(warp, place, first), same = 0;
    EACH_ACTIVE (lane, *left)
        same |= (uint32_t)(address_in(warp, place, lane) == address) << lane;
    *left &= ~same;
    RunningWarp *own = running(warp);
    ThreadBlock *home =
        step->options[OPTION_SPACE] ? block_named(own, step, first, address) : own->block;
    *use = (Use){own, (const Node *)step, first, home,
                 shared_pointer(own, step, first, home, address, MBARRIER_SIZE, MBARRIER_SIZE)};
    return same;
}

static Announcement *place_of_announcement(Backlog *backlog, const uint8_t *mbarrier)
{
    return &backlog->announcements[(uintptr_t)mbarrier / MBARRIER_SIZE % ANNOUNCEMENTS];
}

const Announcement *mbarrier_announcement(const ThreadBlock *home, const uint8_t *mbarrier)
{
    const Announcement *last =
        home->backlog ? place_of_announcement(home->backlog, mbarrier) : NULL;
    return last && last->mbarrier == mbarrier ? last : NULL;
}

/* What an instruction adds for each lane, in the order of the modifiers that say so. */
typedef enum {
    ONE_ARRIVAL,
    ONE_BYTE_MORE,
    BYTES_MORE,
    BYTES_LESS,
    ARRIVALS,
    ONE_ARRIVAL_AND_BYTES,
    ONE_BYTE_LESS, /* cp.async.mbarrier.arrive takes back the byte that it announced */
} Effect;

/* Gives the state before. *is_told says whether the observer knows of these lanes in this phase. */
static uint64_t apply(const Use *use, uint32_t operand, bool *is_told)
{
    const Step *step = &use->node->step;
    Effect effect = step->options[OPTION_MODE];
    uint32_t arrivals =
        effect == ARRIVALS ? operand : effect == ONE_ARRIVAL || effect == ONE_ARRIVAL_AND_BYTES;
    int32_t bytes = (int32_t)(operand & MBARRIER_COUNT_MASK);
    const int32_t added[] = {0, 1, bytes, -bytes, 0, bytes, -1};
    uint64_t old = arrivals ? settle(use) : exchange(use, NULL);
    Mbarrier state = mbarrier_read(old);
    if (arrivals > state.pending)
        refuse(use->warp, step, use->lane,
               "more arrivals than an mbarrier's phase expects, which have no defined effect");
    if (!*is_told && (arrivals || effect == ONE_BYTE_LESS)) {
        OBSERVE(use->warp->block->launch, mbarrier_reached, use->warp, use->node, use->at);
        *is_told = true;
    }
    if (effect == BYTES_MORE || effect == ONE_ARRIVAL_AND_BYTES)
        *place_of_announcement(backlog_of(use->home), use->at) =
            (Announcement){use->at, use->node, use->warp->block->rank,
                           use->warp->first_thread + use->lane, operand};
    state.expected -= step->options[OPTION_FORMAT] ? arrivals : 0;
    state.pending -= arrivals;
    state.bytes += added[effect];
    *is_told &= !update(use, state);
    return old;
}

static void arrive(Warp *warp, const Step *step, uint32_t mask)
{
    const Insn *insn = &step->insn;
    bool has_registers = insn->op == OP_SYNCS;
    Lanes spare, states[2] = {0};
    const Lanes *operands =
        has_registers ? read_source(warp, last_operand(insn), 0, &spare) : &zero_lanes;
    for (uint32_t left = mask; left;) {
        Use use;
        bool is_told = false;
        EACH_ACTIVE (lane, next_use(warp, step, &left, &use)) {
            use.lane = lane;
            uint64_t old = apply(&use, operands->lane[lane], &is_told);
            states[0].lane[lane] = (uint32_t)old;
            states[1].lane[lane] = (uint32_t)(old >> 32);
        }
    }
    for (unsigned word = 0; has_registers && word < 2; word++)
        write_result(warp, &insn->operands[0], word, mask, &states[word]);
}

/* The operand's top bit is the parity of the phase that the lane waits for. */
static void test_phase(Warp *warp, const Step *step, uint32_t mask)
{
    Lanes spare;
    const Lanes *operands = read_source(warp, last_operand(&step->insn), 0, &spare);
    uint32_t odd = 0, passed = 0;
    EACH_LANE (i)
        odd |= operands->lane[i] >> 31 << i;
    for (uint32_t left = mask; left;) {
        Use use;
        uint32_t lanes = next_use(warp, step, &left, &use);
        use.fellows = lanes;
        uint32_t ended = lanes & (mbarrier_read(exchange(&use, NULL)).parity ? ~odd : odd);
        if (ended != lanes)
            ended |= lanes & (mbarrier_read(settle(&use)).parity ? ~odd : odd);
        if (ended)
            OBSERVE(use.home->launch, mbarrier_passed, use.warp, use.node, use.at);
        passed |= ended;
    }
    write_predicate(warp, &step->insn.operands[0], mask, passed);
    running(warp)->waits_in_vain |= !passed;
    running(warp)->block->polled |= passed != mask;
}

static void load_state(Warp *warp, const Step *step, uint32_t mask)
{
    Lanes states[2] = {0};
    for (uint32_t left = mask; left;) {
        Use use;
        uint32_t lanes = next_use(warp, step, &left, &use);
        use.fellows = lanes;
        uint64_t bits = exchange(&use, NULL);
        EACH_ACTIVE (lane, lanes) {
            states[0].lane[lane] = (uint32_t)bits;
            states[1].lane[lane] = (uint32_t)(bits >> 32);
        }
    }
    for (unsigned word = 0; word < 2; word++)
        write_result(warp, &step->insn.operands[0], word, mask, &states[word]);
}

static void initialise(Warp *warp, const Step *step, uint32_t mask)
{
    const Operand *value = last_operand(&step->insn);
    Use use;
    next_use(warp, step, &mask, &use);
    exchange(&use, &(uint64_t){value->reg == URZ ? 0 : load_le(&warp->uregs[value->reg], 8)});
    OBSERVE(use.home->launch, mbarrier_made, use.warp, use.node, use.at);
}

/* Its bytes are ordinary memory here all along, so only the address is checked. */
static void invalidate(Warp *warp, const Step *step, uint32_t mask)
{
    while (mask && step->insn.operand_count)
        next_use(warp, step, &mask, &(Use){0});
}

Handler prepare_mbarrier(Step *step)
{
    const Insn *insn = &step->insn;
    step->options[OPTION_SPACE] = insn_has(insn, "RED"); /* it may be another block's */
    step->options[OPTION_FORMAT] = insn_has(insn, "OPTOUT");
    if (insn->op == OP_ARRIVES) {
        step->options[OPTION_MODE] = insn_has(insn, "ARVCNT") ? ONE_ARRIVAL : ONE_BYTE_LESS;
        return WHICH(insn, "ARVCNT", "TRANSCNT") < 2 ? arrive : NULL;
    }
    step->options[OPTION_MODE] = WHICH(insn, "A1T0", "A0T1", "A0TR", "A0TX", "ART0");
    /* With TMASK, the result is no plain state. */
    if (insn_has(insn, "ARRIVE"))
        return insn_has(insn, "TMASK") && insn->operands[0].reg != RZ ? NULL : arrive;
    if (insn_has(insn, "LD"))
        return insn->operands[0].kind == OPERAND_REG && !insn_has(insn, "WATCH") ? load_state
                                                                                 : NULL;
    if (insn_has(insn, "EXCH"))
        return insn->operands[0].reg == URZ ? initialise : NULL;
    return insn_has(insn, "PHASECHK") ? test_phase : insn_has(insn, "CCTL") ? invalidate : NULL;
}

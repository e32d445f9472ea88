/* Which instructions a trace tells of, and when. */
#include "tools/race/probes/draft.h"
#include "tools/race/race.h"

#include "machine/factor.h"

enum {
    HOPPER = 90
};

typedef struct {
    Job *job;
    const Program *program;
    Selection selection;
    bool has_fence; /* so any store may be a flag */
    uint32_t index;
    const Insn *insn;
} Chooser;

static SiteDraft start(const Chooser *c, Act act, Moment moment)
{
    return draft_start(c->program, c->index, act, moment);
}

static void finish(Chooser *c, SiteDraft draft)
{
    draft_finish(c->job, &c->selection.sites, draft);
}

static void add_plain(Chooser *c, Act act, Moment moment)
{
    finish(c, start(c, act, moment));
}

static void add_unknown(Chooser *c)
{
    c->selection.gaps |= GAP_SYNCHRONISATION;
    add_plain(c, ACT_UNKNOWN, BEFORE);
}

static const Operand *last_operand(const Insn *insn)
{
    return &insn->operands[insn->operand_count - 1];
}

static SiteDraft start_access(const Chooser *c, Act act, Moment moment)
{
    Op op = c->insn->op;
    const Operand *global = insn_global_address(c->insn);
    SiteDraft draft = start(c, act, moment);
    draft_address(&draft, global ? global : insn_operand(c->insn, OPERAND_ADDRESS),
                  !global                                       ? SHARED_ADDRESS
                  : op == OP_LD || op == OP_ST || op == OP_ATOM ? GENERIC_ADDRESS
                                                                : GLOBAL_ADDRESS);
    return draft;
}

static bool is_strong(const Insn *insn)
{
    return WHICH(insn, "STRONG", "MMIO") < 2;
}

/* Taking its result makes the record wait for a load that may be a poll. */
static void add_load(Chooser *c)
{
    const Operand *last = last_operand(c->insn);
    bool may_poll = is_strong(c->insn) && c->insn->op != OP_LDGSTS;
    SiteDraft draft = start_access(c, ACT_ACCESS, may_poll ? WITH_RESULTS : AFTER);
    if (may_poll)
        draft_result(&draft, *insn_operand(c->insn, OPERAND_REG));
    draft_condition(&draft, last->kind == OPERAND_PRED ? last : NULL);
    finish(c, draft);
}

static void add_store(Chooser *c)
{
    SiteDraft draft =
        start_access(c, ACT_ACCESS, c->has_fence || is_strong(c->insn) ? BEFORE : AFTER);
    if (c->insn->op != OP_STSM) /* whose lanes name rows that others fill */
        draft_hash(&draft, insn_operand(c->insn, OPERAND_REG));
    finish(c, draft);
}

static void add_update(Chooser *c)
{
    const Insn *insn = c->insn;
    const Operand *place = insn_operand(insn, OPERAND_ADDRESS);
    bool has_result = place > insn->operands && place[-1].reg != RZ;
    bool may_wait = has_result &&
                    (WHICH(insn, "CAS", "CAST", "EXCH") < 3 || operand_is_zero(last_operand(insn)));
    finish(c, start_access(c, may_wait ? ACT_SENDING : ACT_ACCESS, BEFORE));
    if (!has_result)
        return;
    SiteDraft draft = start_access(c, may_wait ? ACT_SWAPPED : ACT_RECEIVING, WITH_RESULTS);
    draft_result(&draft, place[-1]);
    if (may_wait)
        draft_input(&draft, place[1]);
    finish(c, draft);
}

static void add_small_copy(Chooser *c)
{
    add_load(c);
    SiteDraft draft = start(c, ACT_SMALL_COPY, AFTER);
    draft_address(&draft, &c->insn->operands[0], SHARED_ADDRESS);
    draft_input(&draft, reg(c->insn->operands[1].reg));
    finish(c, draft);
}

static SiteDraft start_part(const Chooser *c, unsigned part)
{
    SiteDraft draft = start(c, part + 1 == COPY_PARTS ? ACT_COPY : ACT_OPERANDS, BEFORE);
    draft.tag.part = part;
    return draft;
}

static void add_bulk_copy(Chooser *c)
{
    const Operand *operands = c->insn->operands;
    SiteDraft sides = start_part(c, MAP_PARTS), size = start_part(c, MAP_PARTS + 1);
    draft_uniforms(&sides, operands[0].ureg, 2);
    draft_uniforms(&sides, operands[1].ureg, 2);
    draft_input(&size, operands[2]);
    finish(c, sides);
    finish(c, size);
}

/* After the map: the box's address, a load's mbarrier and the coordinates, and last the ranks. */
static void add_tensor_copy(Chooser *c)
{
    const Operand *operands = c->insn->operands;
    for (unsigned part = 0; part < MAP_PARTS; part++) {
        SiteDraft piece = start_part(c, part);
        draft_address(&piece, &operands[1], MAP_ADDRESS);
        finish(c, piece);
    }
    SiteDraft first = start_part(c, MAP_PARTS), rest = start_part(c, MAP_PARTS + 1);
    draft_uniforms(&first, operands[0].ureg, ITEM_WORDS);
    draft_uniforms(&rest, operands[0].ureg + ITEM_WORDS, ITEM_WORDS - 1);
    draft_input(&rest, insn_has(c->insn, "MULTICAST") ? operands[2] : reg(RZ));
    finish(c, first);
    finish(c, rest);
}

static void add_remote_copy(Chooser *c)
{
    const Operand *place = &c->insn->operands[0];
    if (place->width != 2 || place->ureg != URZ || place->reg == RZ) {
        add_unknown(c);
        return;
    }
    SiteDraft draft = start(c, ACT_REMOTE_COPY, BEFORE);
    draft_input(&draft, reg(place->reg));
    draft_input(&draft, reg(place->reg + 1U));
    finish(c, draft);
}

static void add_product(Chooser *c)
{
    SiteDraft draft = start(c, ACT_PRODUCT, AFTER);
    unsigned first = descriptors_of(c->insn)->reg;
    if (has_a_in_registers(c->insn))
        draft_uniforms(&draft, URZ, 2);
    else
        draft_uniforms(&draft, first, 2);
    draft_uniforms(&draft, first + 2, 2);
    finish(c, draft);
}

/* A test that its own result guards repeats an earlier one, so that result alone decides. */
static void add_mbarrier(Chooser *c)
{
    const Insn *insn = c->insn;
    bool tests = insn_has(insn, "PHASECHK"), initialises = insn_has(insn, "EXCH");
    if (insn_has(insn, "CCTL"))
        return;
    if (c->program->arch->sm != HOPPER || insn_has(insn, "LD")) {
        add_unknown(c);
        return;
    }
    SiteDraft draft = start_access(c,
                                   tests         ? ACT_MBARRIER_PASS
                                   : initialises ? ACT_MBARRIER_INIT
                                                 : ACT_MBARRIER_ARRIVAL,
                                   tests ? WITH_RESULTS : BEFORE);
    draft_input(&draft, insn->op == OP_ARRIVES ? reg(RZ) : *last_operand(insn));
    if (initialises)
        draft_uniforms(&draft, last_operand(insn)->reg + 1U, 1);
    if (tests && insn->operands[0].reg == PT)
        return;
    if (tests && insn->guard.reg == insn->operands[0].reg)
        draft.site.guard = pred(PT);
    draft_condition(&draft, tests ? &insn->operands[0] : NULL);
    finish(c, draft);
}

static void add_barrier(Chooser *c, uint32_t barrier)
{
    const Insn *insn = &c->program->insns[barrier];
    SiteDraft draft = start(c, ACT_BARRIER, BEFORE);
    draft.site.blamed = barrier;
    if (insn_operand(insn, OPERAND_REG)) {
        draft_input(&draft, insn->operands[0]);
        draft_input(&draft, insn->operands[1]);
    }
    finish(c, draft);
}

/* No code can go into a collective region, so a barrier there is told at its start. */
static void add_region(Chooser *c)
{
    RegSet written = {0};
    for (uint32_t i = c->index + 1;
         i < c->program->count && c->program->insns[i].op != OP_ENDCOLLECTIVE; i++) {
        const Insn *insn = &c->program->insns[i];
        bool is_known =
            insn->op == OP_BAR && is_true(insn->guard) && !regset_meets(&insn->uses, &written);
        if (is_known)
            add_barrier(c, i);
        else if (insn->op == OP_BAR || insn->op == OP_UCGABAR_ARV || insn->op == OP_UCGABAR_WAIT ||
                 insn->op == OP_SYNCS || insn->op == OP_MEMBAR || insn->op == OP_WARPGROUP)
            add_plain(c, ACT_UNKNOWN, BEFORE);
        regset_merge(&written, &insn->defs);
    }
}

static void add_warpsync(Chooser *c)
{
    const Operand *named = insn_named_lanes(c->insn);
    SiteDraft draft = start(c, ACT_MEETING, BEFORE);
    draft_input(&draft, named ? *named : imm(ALL_LANES));
    finish(c, draft);
    if (insn_has(c->insn, "COLLECTIVE"))
        add_region(c);
}

/* A __syncwarp() of lanes that are together is a NOP. Of several in a row, one is enough. */
static void add_exchange(Chooser *c)
{
    const Sites *sites = &c->selection.sites;
    const Site *last = sites->count ? &sites->items[sites->count - 1] : NULL;
    bool repeats = last && (TraceTag){last->tag}.act == ACT_MEETING && !last->precedes &&
                   is_true(last->guard) &&
                   c->program->block_of[last->index] == c->program->block_of[c->index];
    if (!repeats)
        add_plain(c, ACT_MEETING, AFTER);
}

static void add_exit(Chooser *c)
{
    SiteDraft draft = start(c, ACT_EXIT, BEFORE);
    draft_condition(&draft, insn_operand(c->insn, OPERAND_PRED));
    finish(c, draft);
}

/* False for any other instruction. */
static bool add_memory_sites(Chooser *c)
{
    switch (c->insn->op) {
    case OP_LD:
    case OP_LDG:
    case OP_LDS:
    case OP_LDSM:
        add_load(c);
        return true;
    case OP_ST:
    case OP_STG:
    case OP_STS:
    case OP_STSM:
        add_store(c);
        return true;
    case OP_ATOM:
    case OP_ATOMG:
    case OP_ATOMS:
    case OP_REDG:
        add_update(c);
        return true;
    case OP_LDGSTS:
        add_small_copy(c);
        return true;
    case OP_TEX:
    case OP_TLD:
    case OP_TLD4:
    case OP_SULD:
    case OP_SUST:
    case OP_LDGMC:
        c->selection.gaps |= GAP_TEXTURES;
        return true;
    default:
        return false;
    }
}

static bool add_asynchronous_sites(Chooser *c)
{
    void (*add)(Chooser * c);
    switch (c->insn->op) {
    case OP_UBLKCP:
    case OP_UBLKRED:
        add = add_bulk_copy;
        break;
    case OP_UTMALDG:
    case OP_UTMASTG:
    case OP_UTMAREDG:
        add = add_tensor_copy;
        break;
    case OP_STAS:
    case OP_REDAS:
        add = add_remote_copy;
        break;
    case OP_HGMMA:
    case OP_QGMMA:
    case OP_IGMMA:
        add = add_product;
        break;
    case OP_SYNCS:
    case OP_ARRIVES:
        add = add_mbarrier;
        break;
    case OP_UTCBAR:
    case OP_UTCCP:
    case OP_UTCMMA:
    case OP_UMEMSETS:
    case OP_UGETNEXTWORKID:
        add = add_unknown;
        break;
    default:
        return false;
    }
    (c->program->arch->sm == HOPPER ? add : add_unknown)(c);
    return true;
}

static void add_ordering_sites(Chooser *c)
{
    switch (c->insn->op) {
    case OP_LDGDEPBAR:
    case OP_UTMACMDFLUSH:
        add_plain(c, ACT_COMMIT, AFTER);
        break;
    case OP_WARPGROUP:
        add_plain(c, is_group_arrival(c->insn) ? ACT_GROUP_ARRIVAL : ACT_GROUP_WAIT, BEFORE);
        break;
    case OP_CCTL:
    case OP_MEMBAR:
    case OP_FENCE:
        if (c->insn->op != OP_CCTL || insn_has(c->insn, "IVALL"))
            add_plain(c, ACT_FENCE, BEFORE);
        break;
    case OP_NOP:
    case OP_SHFL:
    case OP_VOTE:
    case OP_VOTEU:
    case OP_MATCH:
    case OP_REDUX:
        add_exchange(c);
        break;
    case OP_WARPSYNC:
        add_warpsync(c);
        break;
    case OP_BAR:
        add_barrier(c, c->index);
        break;
    case OP_UCGABAR_ARV:
        add_plain(c, ACT_CLUSTER_ARRIVAL, BEFORE);
        break;
    case OP_UCGABAR_WAIT:
        add_plain(c, ACT_CLUSTER_WAIT, BEFORE);
        break;
    case OP_ACQBULK:
    case OP_PREEXIT:
        add_plain(c, ACT_GRID_CONTROL, BEFORE);
        break;
    case OP_EXIT:
        add_exit(c);
        break;
    default:
        break;
    }
}

static unsigned counting_after(const Insn *insn, unsigned before)
{
    unsigned drained = is_true(insn->guard) ? drained_scoreboards(insn) : insn->control.wait;
    if (waits_for_some(insn) && is_true(insn->guard) && !insn->operands[1].value)
        drained |= 1U << insn->operands[0].value;
    return (before & ~drained) | committed_scoreboards(insn);
}

static bool flow_into(uint8_t *counting, const Indices *blocks, unsigned scoreboards)
{
    bool has_grown = false;
    VEC_EACH (block, blocks) {
        has_grown |= (scoreboards & ~counting[*block]) != 0;
        counting[*block] |= (uint8_t)scoreboards;
    }
    return has_grown;
}

/* For each block, the scoreboards that may count groups of copies at its start. */
static uint8_t *find_counting(Job *job, const Program *program)
{
    uint8_t *counting = NEW(job, uint8_t, program->blocks.count);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t b = 0; b < program->blocks.count; b++) {
            const Block *block = &program->blocks.items[b];
            unsigned after = counting[b];
            for (uint32_t i = block->first; i < block->end; i++)
                after = counting_after(&program->insns[i], after);
            has_grown |= flow_into(counting, &block->successors, after);
            has_grown |= flow_into(counting, &block->callees, after);
            if (block_last(program, block)->flow == FLOW_RETURN)
                has_grown |= flow_into(counting, &program->return_points, after);
        }
    }
    return counting;
}

/* Any instruction can wait for a scoreboard, whatever its guard says. */
static void add_wait(Chooser *c, unsigned counting)
{
    const Insn *insn = c->insn;
    if (!(insn->control.wait & counting) && insn->op != OP_DEPBAR)
        return;
    SiteDraft draft = start(c, ACT_WAIT, BEFORE);
    if (insn->control.wait & counting)
        draft.site.guard = pred(PT);
    finish(c, draft);
}

Selection race_select(Job *job, const Program *program, const Liveness *liveness,
                      const void *settings)
{
    (void)liveness, (void)settings;
    Chooser c = {job, program};
    for (uint32_t i = 0; i < program->count; i++)
        c.has_fence |= program->insns[i].op == OP_MEMBAR;
    const uint8_t *at_start = find_counting(job, program);
    unsigned counting = 0;
    bool is_in_region = false;
    for (; c.index < program->count; c.index++) {
        c.insn = &program->insns[c.index];
        uint32_t block = program->block_of[c.index];
        if (program->blocks.items[block].first == c.index)
            counting = at_start[block];
        if (!is_in_region && program->blocks.items[block].reachable)
            add_wait(&c, counting);
        if (!is_in_region && program_may_run(program, c.index) && !add_memory_sites(&c) &&
            !add_asynchronous_sites(&c))
            add_ordering_sites(&c);
        counting = counting_after(c.insn, counting);
        if (c.insn->op == OP_WARPSYNC || c.insn->op == OP_ENDCOLLECTIVE)
            is_in_region = insn_has(c.insn, "COLLECTIVE");
    }
    return c.selection;
}

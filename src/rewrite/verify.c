#include "rewrite/verify.h"

#include "sass/inflight.h"
#include "sass/table/operands.h"
#include "sass/timeline.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    MAX_SLOTS = 64,
    NOTHING = RZ
};

/* What inserted code has done to the program's state. */
typedef struct {
    RegSet clobbered;
    uint8_t slots[MAX_SLOTS]; /* the register whose true value each spill slot holds */
    uint8_t predicate_copy;   /* the register that holds true predicates */
    uint8_t copied_predicates;
} Damage;

typedef struct {
    Damage damage;
    RegSet voted; /* predicates that are equal in all active lanes */
    RegSet known; /* registers that hold `values` in all active lanes */
    uint32_t values[RZ];
    InFlight flight;
    Timeline timeline;
    unsigned own_scoreboards; /* set by inserted instructions and not yet waited on */
    RegSet own_busy;          /* what those read or write */
    unsigned waited;          /* since the last original instruction */
    const Insn *next_original;
    const Insn *id_read; /* the last original instruction, if its result may be renumbered */
    RegSet reread;       /* its results, if they may be read again */
} State;

typedef struct {
    uint32_t offset;
    RegSet reads, writes;
    uint64_t slots; /* a mask of those that it stores to */
    uint8_t link;
} Routine;

typedef enum {
    IN_HOT_CODE,
    IN_STUB,
    IN_ROUTINE
} Place;

typedef struct {
    Job *job;
    const NewCode *code;
    const Allowance *allowance;
    Program *program;   /* the original, with the scheduling bits that it has now */
    uint32_t *landings; /* where a jump to each instruction arrives */
    uint32_t hot_end;
    bool has_stack;
    uint32_t stack_setup;
    uint32_t spare_setup; /* an offset in the new code, or 0 */
    RegSet own_uregs;
    VEC(Routine) routines;
} Verifier;

__attribute__((format(printf, 3, 4))) _Noreturn static void
reject(const Verifier *v, uint32_t offset, const char *format, ...)
{
    char fault[160];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);
    fail(v->job, REASON_VERIFIER, "at 0x%x of the rewritten code, %s", offset, fault);
}

static void reject_overlap(const Verifier *v, uint32_t offset, const RegSet *a, const RegSet *b,
                           const char *fault)
{
    char name[16];
    if (!regset_meets(a, b))
        return;
    REGSET_EACH (id, a) {
        if (regset_has(b, id))
            reject(v, offset, "%s %s", register_name(id, name), fault);
    }
}

static Insn fetch(const Verifier *v, int64_t offset)
{
    Insn insn;
    if (offset < 0 || offset % INSN_SIZE || (size_t)offset + INSN_SIZE > v->code->text.size ||
        !insn_decode(v->program->arch, v->code->text.data + offset, (uint32_t)offset, &insn))
        reject(v, (uint32_t)offset, "control reaches no instruction");
    return insn;
}

static bool is_plain_branch(const Insn *insn)
{
    Insn unguarded = *insn;
    unguarded.guard = pred(PT);
    return insn->op == OP_BRA && !insn_is_conditional(&unguarded) && !insn->modifiers[1];
}

static int64_t target_of(const Insn *insn)
{
    return insn_operand(insn, OPERAND_TARGET)->value;
}

/* The originals */

static bool follows_old_offsets(const Insn *insn)
{
    return !insn_reads_own_address(insn) && (insn->flow <= FLOW_BRANCH || insn->flow == FLOW_CALL ||
                                             insn->flow == FLOW_RETURN || insn->flow >= FLOW_EXIT);
}

static void read_landings(Verifier *v)
{
    const Program *program = v->program;
    const uint32_t *moved = v->code->moved.items;
    if (v->code->moved.count != program->count)
        reject(v, 0, "an instruction is missing");
    v->landings = NEW(v->job, uint32_t, program->count);
    uint32_t old = v->code->old_offsets;
    v->hot_end = old ? 0 : program->count * INSN_SIZE;
    for (uint32_t i = 0; i < program->count; i++) {
        if (moved[i] < v->hot_end)
            reject(v, moved[i], "an instruction is out of order");
        if (old && !follows_old_offsets(&program->insns[i]))
            reject(v, moved[i], "an instruction needs the old offsets in their place");
        /* One that reads its own address has changed places with its jump. */
        bool stays = insn_reads_own_address(&program->insns[i]);
        Insn jump = fetch(v, stays ? moved[i] : old + i * INSN_SIZE);
        if (!is_plain_branch(&jump) || !is_true(jump.guard) || (old && !i && target_of(&jump)) ||
            (stays ? target_of(&jump) != (int64_t)i * INSN_SIZE || i + 1 == program->count
                   : target_of(&jump) < v->hot_end || target_of(&jump) > moved[i]))
            reject(v, old + i * INSN_SIZE, "an old offset does not lead to its instruction");
        v->landings[i] = stays ? moved[i] : (uint32_t)target_of(&jump);
        v->hot_end = moved[i] + INSN_SIZE;
    }
}

static bool keeps_mark(uint8_t now, uint8_t before)
{
    return now == before || before == NO_SCOREBOARD;
}

static bool is_as_careful(const Control *now, const Control *before)
{
    return keeps_mark(now->write_scoreboard, before->write_scoreboard) &&
           keeps_mark(now->read_scoreboard, before->read_scoreboard) && now->wait == before->wait &&
           (before->stall ? now->stall >= before->stall : !now->stall) &&
           (!now->reuse || now->reuse == before->reuse);
}

static void compare_originals(Verifier *v)
{
    for (uint32_t i = 0; i < v->program->count; i++) {
        Insn *original = &v->program->insns[i];
        uint32_t offset =
            insn_reads_own_address(original) ? i * INSN_SIZE : v->code->moved.items[i];
        Insn now = fetch(v, offset), expected = *original;
        Operand *named = (Operand *)insn_operand(&expected, OPERAND_TARGET);
        if (named)
            named->value = v->landings[named->value / INSN_SIZE];
        Operand *base = (Operand *)insn_operand(&expected, OPERAND_BASE);
        if (base)
            base->value += v->code->old_offsets;
        expected.control = now.control;
        uint8_t bytes[INSN_SIZE];
        if (!insn_encode(&expected, offset, bytes) ||
            memcmp(bytes, v->code->text.data + offset, INSN_SIZE) != 0)
            reject(v, offset, "an instruction differs from the original");
        if (!is_as_careful(&now.control, &original->control))
            reject(v, offset, "an instruction lost a stall, wait or scoreboard");
        original->control = now.control;
    }
}

static bool moves_one_word(const Insn *insn, OperandKind data)
{
    return insn_operand(insn, data)->width == 1 && !insn_has(insn, "U8") && !insn_has(insn, "S8") &&
           !insn_has(insn, "U16") && !insn_has(insn, "S16");
}

/* Where the new code, before all else, loads the program's spare stack pointer; 0 if it does not.
 */
static uint32_t find_spare_setup(const Verifier *v)
{
    if (v->program->spare_stack == URZ)
        return 0;
    uint32_t offset = v->landings[0];
    Insn first = fetch(v, offset);
    while (first.op == OP_NOP && offset < v->code->moved.items[0])
        first = fetch(v, offset += INSN_SIZE);
    bool is_setup = first.op == OP_ULDC && insn_always_writes(&first) &&
                    moves_one_word(&first, OPERAND_UREG) &&
                    first.operands[0].reg == v->program->spare_stack &&
                    first.operands[1].ureg == URZ && insn_reads_stack_top(v->program->arch, &first);
    return is_setup ? offset : 0;
}

/* The effects of one instruction */

static unsigned stack_pointer(const Verifier *v)
{
    return v->program->spare_stack == URZ ? STACK_POINTER : FIRST_UREG + v->program->spare_stack;
}

static void forget_copies(const Verifier *v, Damage *damage, const RegSet *written, bool by_program)
{
    if (regset_has(written, damage->predicate_copy))
        damage->copied_predicates = 0;
    if (!by_program)
        return;
    damage->copied_predicates &= (uint8_t)~written->words[FIRST_PRED / 64];
    for (unsigned i = 0; i < MAX_SLOTS; i++)
        if (damage->slots[i] != NOTHING &&
            (regset_has(written, damage->slots[i]) || regset_has(written, stack_pointer(v))))
            damage->slots[i] = NOTHING;
}

static void issue(const Verifier *v, State *state, const Insn *insn, uint32_t offset, bool inserted)
{
    if (timeline_delay(&state->timeline, insn, inserted))
        reject(v, offset, "%s issues before a stall has covered its operands", op_name(insn->op));
    timeline_issue(&state->timeline, insn, inserted);
    (inserted ? inflight_insert : inflight_issue)(&state->flight, insn);
    regset_remove(&state->voted, &insn->defs);
    regset_remove(&state->known, &insn->defs);
    forget_copies(v, &state->damage, &insn->defs, !inserted);
}

static bool renumbers(const State *state, unsigned id)
{
    return state->id_read && regset_has(&state->id_read->defs, id);
}

static bool may_replace(const Verifier *v, const State *state, unsigned id)
{
    return regset_has(&v->own_uregs, id) || regset_has(&state->reread, id);
}

static void check_access(const Verifier *v, const State *state, uint32_t offset, RegSet reads,
                         const RegSet *writes)
{
    const Insn *next = state->next_original;
    if (next && !(next->control.wait & ~state->waited)) {
        RegSet arrived = inflight_proven(&state->flight, next, &next->uses);
        regset_remove(&reads, &arrived);
    }
    if (inflight_conflicts(&state->flight, &reads, &(RegSet){0}))
        reject(v, offset, "a register is read while its value is in flight");
    RegSet busy = inflight_busy(&state->flight, 0);
    reject_overlap(v, offset, writes, &busy, "is written while in flight");

    unsigned count = state->flight.owned ? state->flight.owned : v->allowance->registers;
    char name[16];
    REGSET_EACH (id, writes) {
        if ((id >= FIRST_UPRED && !renumbers(state, id) && !may_replace(v, state, id) &&
             offset != v->spare_setup) ||
            (id == STACK_POINTER && !v->spare_setup))
            reject(v, offset, "%s is not a probe's to write", register_name(id, name));
        if (id < RZ && id + v->program->arch->reserved_registers >= count)
            reject(v, offset, "R%u lies beyond the register count", id);
    }
}

static bool has_spill_area(const Verifier *v, const State *state)
{
    if (v->spare_setup)
        return true;
    return v->has_stack && (!v->program->listing->is_kernel || !state->next_original ||
                            state->next_original > &v->program->insns[v->stack_setup]);
}

static uint8_t *spill_slot_of(const Verifier *v, State *state, const Insn *insn, uint32_t offset)
{
    const Operand *place = insn_operand(insn, OPERAND_ADDRESS);
    int64_t depth = -place->value;
    bool is_on_stack = v->spare_setup ? place->reg == RZ && place->ureg == v->program->spare_stack
                                      : place->reg == STACK_POINTER && place->ureg == URZ;
    if (!has_spill_area(v, state) || !is_on_stack || depth <= 0 || depth % 4 ||
        depth > MIN(v->allowance->spill_bytes, 4 * MAX_SLOTS) || !moves_one_word(insn, OPERAND_REG))
        reject(v, offset, "local memory is used outside the spill area");
    return &state->damage.slots[depth / 4 - 1];
}

static void check_memory(const Verifier *v, const Insn *insn, uint32_t offset, Place place)
{
    bool is_local = insn->op == OP_STL || (insn->op == OP_LDL && place != IN_ROUTINE);
    bool is_global = insn->op == OP_STG || insn->op == OP_LDG || insn->op == OP_ATOMG ||
                     insn->op == OP_REDG || insn->op == OP_QSPC;
    bool sets_mood = v->allowance->has_mood && insn->op == OP_LDG && offset < *v->code->moved.items;
    bool only_looks = insn->op == OP_SYNCS && insn_has(insn, "LD");
    if (insn_operand(insn, OPERAND_ADDRESS) && !is_local && !sets_mood &&
        (!(is_global || only_looks) || place == IN_HOT_CODE))
        reject(v, offset, "%s is not a probe's way to memory", op_name(insn->op));
    if (insn->flow != FLOW_NEXT || insn->pipe == PIPE_BRANCH || insn->op == OP_BMOV ||
        insn->op == OP_R2P)
        reject(v, offset, "%s is inserted", op_name(insn->op));
}

static bool restores_predicate(const Damage *damage, const Insn *insn)
{
    const Operand *operands = insn->operands;
    return insn->op == OP_ISETP && insn_has(insn, "NE") && insn_has(insn, "AND") &&
           !insn_has(insn, "EX") && operands[2].reg == damage->predicate_copy &&
           operand_is_zero(&operands[3]) && is_true(operands[4]) &&
           damage->copied_predicates == 1U << operands[0].reg;
}

static void track_damage(const Verifier *v, State *state, const Insn *insn, uint32_t offset)
{
    Damage *damage = &state->damage;
    const Operand *operands = insn->operands, *last = &operands[MAX(insn->operand_count, 1) - 1];
    bool everywhere = insn_always_writes(insn);
    bool by_mask = everywhere && last->kind == OPERAND_IMMEDIATE && !insn->modifiers[0];
    uint8_t intact = (uint8_t)~damage->clobbered.words[FIRST_PRED / 64];
    REGSET_EACH (id, &insn->defs) {
        if (may_replace(v, state, id))
            continue;
        if (!renumbers(state, id) ||
            !(is_true(state->id_read->guard) ? everywhere
                                             : same_predicate(insn->guard, state->id_read->guard)))
            regset_add(&damage->clobbered, id);
    }
    if (insn->op == OP_STL) {
        bool is_true_value = everywhere && !regset_has(&damage->clobbered, last->reg);
        *spill_slot_of(v, state, insn, offset) = is_true_value ? last->reg : NOTHING;
    } else if (insn->op == OP_LDL) {
        if (*spill_slot_of(v, state, insn, offset) == operands[0].reg && everywhere)
            regset_drop(&damage->clobbered, operands[0].reg);
    } else if (insn->op == OP_P2R && by_mask && operands[0].reg != RZ &&
               operand_is_zero(&operands[2])) {
        damage->predicate_copy = operands[0].reg;
        damage->copied_predicates = last->value & ~(int64_t)intact ? 0 : (uint8_t)last->value;
    } else if (everywhere && restores_predicate(damage, insn)) {
        regset_drop(&damage->clobbered, FIRST_PRED + operands[0].reg);
    }
}

static void track_uniformity(State *state, const Insn *insn)
{
    const Operand *moved = insn_moved_value(insn);
    if (!insn_always_writes(insn))
        return;
    if (insn->op == OP_VOTE)
        operand_collect(&insn->operands[1], &state->voted);
    bool is_zero = moved && moved->kind == OPERAND_REG && moved->reg == RZ;
    if (moved && (is_zero || moved->kind == OPERAND_IMMEDIATE) && insn->operands[0].reg != RZ) {
        regset_add(&state->known, insn->operands[0].reg);
        state->values[insn->operands[0].reg] = is_zero ? 0 : (uint32_t)moved->value;
    }
}

static void run_waits(State *state, const Insn *insn)
{
    inflight_wait(&state->flight, insn->control.wait);
    state->waited |= insn->control.wait;
    state->own_scoreboards &= ~(unsigned)insn->control.wait;
    if (!state->own_scoreboards)
        state->own_busy = (RegSet){0};
}

static bool is_part_of_fence(const Insn *insn)
{
    return insn->op == OP_MEMBAR || insn->op == OP_ERRBAR || insn->op == OP_CGAERRBAR ||
           (insn->op == OP_CCTL && insn_has(insn, "IVALL"));
}

static void run_inserted(const Verifier *v, State *state, const Insn *insn, uint32_t offset,
                         Place place)
{
    const Control *control = &insn->control;
    check_memory(v, insn, offset, place);
    run_waits(state, insn);
    check_access(v, state, offset, insn->uses, &insn->defs);
    if (insn->op == OP_STL) {
        /* What is spilled comes back into every lane, so no lane's value may be on its way. */
        for (unsigned s = 0; s <= UNMARKED; s++)
            reject_overlap(v, offset, &insn->uses, &state->flight.writing[s],
                           "is spilled while in flight");
    }
    bool marked =
        control->write_scoreboard != NO_SCOREBOARD ||
        (control->read_scoreboard != NO_SCOREBOARD && regset_next(&insn->defs, 0) == REG_ID_COUNT);
    if (insn->is_queued && !marked && !is_part_of_fence(insn))
        reject(v, offset, "%s sets no scoreboard", op_name(insn->op));
    if (control->reuse || (!control->stall && insn->op != OP_ERRBAR))
        reject(v, offset, "%s has scheduling bits that probes do not use", op_name(insn->op));
    issue(v, state, insn, offset, true);
    state->own_scoreboards |=
        (1U << control->write_scoreboard | 1U << control->read_scoreboard) & ~(1U << NO_SCOREBOARD);
    if (insn->is_queued) {
        regset_merge(&state->own_busy, &insn->uses);
        regset_merge(&state->own_busy, &insn->defs);
    }
    track_damage(v, state, insn, offset);
    track_uniformity(state, insn);
}

/* Inserted control flow */

static void check_settled(const Verifier *v, const State *state, uint32_t offset, bool everything)
{
    if (state->own_scoreboards || timeline_pending(&state->timeline, !everything))
        reject(v, offset, "control moves on before a stall or wait has covered a probe");
}

static void run_transfer(const Verifier *v, State *state, const Insn *insn, uint32_t offset)
{
    const Operand *condition = insn_operand(insn, OPERAND_PRED);
    bool uniform = insn->guard.reg == PT || regset_has(&state->voted, FIRST_PRED + insn->guard.reg);
    bool votes = insn->op == OP_BRA && insn_has(insn, "ANY") &&
                 !insn_operand(insn, OPERAND_UPRED) && !insn->modifiers[0];
    if (!is_true(*condition) ||
        (!votes && (!uniform || (insn->op == OP_BRA && !is_plain_branch(insn)))))
        reject(v, offset, "a branch could split the warp");
    run_waits(state, insn);
    check_settled(v, state, offset, insn->op != OP_BRA);
    if (insn->control.stall < v->program->arch->latencies->branch)
        reject(v, offset, "a branch has too short a stall");
    issue(v, state, insn, offset, true);
}

static void start_state(State *state, const Program *program)
{
    *state = (State){.damage.predicate_copy = NOTHING};
    memset(state->damage.slots, NOTHING, sizeof state->damage.slots);
    timeline_start(&state->timeline, program);
}

static void add_return(const Verifier *v, Routine *routine, unsigned link, int64_t offset)
{
    if (routine->link != NOTHING && routine->link != link)
        reject(v, (uint32_t)offset, "a routine does not come back where it was called");
    routine->link = (uint8_t)link;
}

/* A routine may return early or start again, and may end by jumping to one that lies before it. */
static Routine read_routine(Verifier *v, int64_t entry)
{
    VEC_EACH (known, &v->routines) {
        if (known->offset == entry)
            return *known;
    }
    Routine routine = {.offset = (uint32_t)entry, .link = NOTHING};
    State state;
    start_state(&state, v->program);
    /* The register count is checked at each call, where it is known. */
    state.flight.owned = RZ + v->program->arch->reserved_registers;
    for (int64_t offset = entry;; offset += INSN_SIZE) {
        Insn insn = fetch(v, offset);
        if (insn.op == OP_BRA && !is_true(insn.guard) && target_of(&insn) == entry) {
            check_settled(v, &state, (uint32_t)offset, true);
            run_transfer(v, &state, &insn, (uint32_t)offset);
            continue;
        }
        bool jumps = insn.op == OP_BRA && is_true(insn.guard) && target_of(&insn) < entry &&
                     target_of(&insn) >= v->hot_end;
        if (insn.flow != FLOW_RETURN && !jumps) {
            run_inserted(v, &state, &insn, (uint32_t)offset, IN_ROUTINE);
            if (insn.op == OP_STL)
                routine.slots |= (uint64_t)1 << (spill_slot_of(v, &state, &insn, (uint32_t)offset) -
                                                 state.damage.slots);
            regset_merge(&routine.reads, &insn.uses);
            regset_merge(&routine.writes, &insn.defs);
            continue;
        }
        if (jumps)
            check_settled(v, &state, (uint32_t)offset, true);
        run_transfer(v, &state, &insn, (uint32_t)offset);
        Routine rest = jumps ? read_routine(v, target_of(&insn))
                             : (Routine){.link = insn_operand(&insn, OPERAND_REG)->reg};
        add_return(v, &routine, rest.link, offset);
        regset_merge(&routine.reads, &rest.reads);
        regset_merge(&routine.writes, &rest.writes);
        routine.slots |= rest.slots;
        if ((!jumps && (insn_operand(&insn, OPERAND_BASE)->value || !insn_has(&insn, "NODEC"))) ||
            regset_has(&routine.writes, rest.link) || regset_has(&routine.writes, rest.link + 1U))
            reject(v, (uint32_t)offset, "a routine does not come back where it was called");
        if (is_true(insn.guard))
            return *VEC_ADD(v->job, &v->routines) = routine;
    }
}

static bool holds(const State *state, unsigned id, uint32_t value)
{
    return id < RZ && regset_has(&state->known, id) && state->values[id] == value;
}

static void run_call(Verifier *v, State *state, const Insn *insn, uint32_t offset)
{
    run_transfer(v, state, insn, offset);
    Routine routine = read_routine(v, target_of(insn));
    if (!insn_has(insn, "NOINC") || !holds(state, routine.link, offset + INSN_SIZE) ||
        !holds(state, routine.link + 1U, 0))
        reject(v, offset, "a routine does not come back where it was called");
    check_access(v, state, offset, routine.reads, &routine.writes);
    if (routine.slots && !has_spill_area(v, state))
        reject(v, offset, "local memory is used outside the spill area");
    for (unsigned i = 0; i < MAX_SLOTS; i++)
        if (routine.slots >> i & 1)
            state->damage.slots[i] = NOTHING;
    regset_merge(&state->damage.clobbered, &routine.writes);
    regset_remove(&state->voted, &routine.writes);
    regset_remove(&state->known, &routine.writes);
    forget_copies(v, &state->damage, &routine.writes, false);
}

static void merge_stub(State *state, const State *stub)
{
    Damage *damage = &state->damage;
    regset_merge(&damage->clobbered, &stub->damage.clobbered);
    for (unsigned i = 0; i < MAX_SLOTS; i++)
        if (damage->slots[i] != stub->damage.slots[i])
            damage->slots[i] = NOTHING;
    damage->copied_predicates &=
        damage->predicate_copy == stub->damage.predicate_copy ? stub->damage.copied_predicates : 0;
    state->voted = state->known = (RegSet){0};
}

/* Follows every way from `start` back to the hot code. A stub may skip one part of itself. */
static void run_stub_from(Verifier *v, State *state, State *stub, int64_t start, uint32_t back,
                          bool may_skip)
{
    for (int64_t offset = start;; offset += INSN_SIZE) {
        Insn insn = fetch(v, offset);
        if (insn.op == OP_BRA) {
            run_transfer(v, stub, &insn, (uint32_t)offset);
            if (may_skip && target_of(&insn) > offset) {
                State skipping = *stub;
                may_skip = false;
                run_stub_from(v, state, &skipping, target_of(&insn), back, false);
            } else if (target_of(&insn) == back) {
                merge_stub(state, stub);
            } else {
                reject(v, (uint32_t)offset, "a stub does not come back where it left");
            }
            if (is_true(insn.guard))
                return;
        } else if (insn.flow == FLOW_CALL) {
            run_call(v, stub, &insn, (uint32_t)offset);
        } else {
            run_inserted(v, stub, &insn, (uint32_t)offset, IN_STUB);
        }
    }
}

static void run_stub(Verifier *v, State *state, const Insn *branch, uint32_t from)
{
    run_transfer(v, state, branch, from);
    if (target_of(branch) < v->hot_end)
        reject(v, from, "a branch leads into the program's code");
    State stub = *state;
    run_stub_from(v, state, &stub, target_of(branch), from + INSN_SIZE, true);
}

/* The hot path */

static void run_gap(Verifier *v, State *state, uint32_t from, uint32_t to)
{
    for (uint32_t offset = from; offset < to; offset += INSN_SIZE) {
        Insn insn = fetch(v, offset);
        if (insn.op == OP_BRA)
            run_stub(v, state, &insn, offset);
        else
            run_inserted(v, state, &insn, offset, IN_HOT_CODE);
    }
}

static void run_original(const Verifier *v, State *state, const Insn *insn, uint32_t offset)
{
    reject_overlap(v, offset, &state->damage.clobbered, &insn->uses, "is live and was overwritten");
    run_waits(state, insn);
    RegSet touched = insn->uses;
    regset_drop(&touched, stack_pointer(v)); /* which a spill only reads */
    regset_merge(&touched, &insn->defs);
    reject_overlap(v, offset, &touched, &state->own_busy, "is in flight for a probe");
    issue(v, state, insn, offset, false);
    if (insn_always_writes(insn))
        regset_remove(&state->damage.clobbered, &insn->defs);
    state->voted = state->known = (RegSet){0};
    state->waited = 0;
    state->id_read = v->allowance->renumbers && insn_id_read(insn) != NO_ID ? insn : NULL;
    state->reread =
        v->allowance->uses_handle && insn_reads_user_bank_by_ureg(insn) ? insn->defs : (RegSet){0};
}

static void leave_block(const Verifier *v, const State *state, const RegSet *live, uint32_t offset)
{
    reject_overlap(v, offset, &state->damage.clobbered, live, "is live and was overwritten");
    check_settled(v, state, offset, false);
}

static void run_block(Verifier *v, State *state, const Liveness *liveness, uint32_t number)
{
    const Program *program = v->program;
    const Block *block = &program->blocks.items[number];
    const uint32_t *moved = v->code->moved.items;
    const RegSet *live = &liveness->after_block[number];
    uint32_t at = v->landings[block->first];
    for (uint32_t i = block->first; i < block->end; i++) {
        const Insn *insn = state->next_original = &program->insns[i];
        if (at < moved[i] && i && program->insns[i - 1].control.reuse &&
            program->insns[i - 1].op != OP_DEPBAR)
            reject(v, at, "a reuse flag reaches across inserted code");
        run_gap(v, state, at, moved[i]);
        if (insn->flow != FLOW_NEXT) {
            RegSet kept = *live;
            if (insn_always_writes(insn))
                regset_remove(&kept, &insn->defs);
            leave_block(v, state, &kept, moved[i]);
        }
        run_original(v, state, insn, moved[i]);
        at = moved[i] + INSN_SIZE;
    }
    uint32_t end = block->end < program->count ? v->landings[block->end] : at;
    if (at < end && block_last(program, block)->flow != FLOW_NEXT)
        reject(v, at, "inserted code follows the end of a block");
    state->next_original = NULL;
    run_gap(v, state, at, end);
    leave_block(v, state, live, end);
}

/* Lanes in a collective region run in step with lanes elsewhere in the code. */
static void check_collectives(const Verifier *v)
{
    const uint32_t *moved = v->code->moved.items;
    bool inside = false;
    for (uint32_t i = 0; i < v->program->count; i++) {
        const Insn *insn = &v->program->insns[i];
        if (inside && moved[i] != moved[i - 1] + INSN_SIZE)
            reject(v, moved[i], "code is inserted into a collective region");
        if (insn->op == OP_WARPSYNC || insn->op == OP_ENDCOLLECTIVE)
            inside = insn_has(insn, "COLLECTIVE");
    }
}

/* No function that the compiler wrote keeps a value in these, so no caller or callee does. */
static RegSet unnamed_uregs(const Program *program)
{
    RegSet unnamed = regset_range(FIRST_UREG, FIRST_UREG + FIRST_ALLOTTED_UREG);
    for (const Insn *insn = program->insns; insn < program->insns + program->count; insn++) {
        regset_remove(&unnamed, &insn->uses);
        regset_remove(&unnamed, &insn->defs);
    }
    return unnamed;
}

void verify_part(Job *job, const Arch *arch, const Listing *original, const NewCode *code,
                 const Allowance *allowance)
{
    Verifier v = {job, code, allowance, .program = program_decode(job, arch, original)};
    read_landings(&v);
    compare_originals(&v);
    check_collectives(&v);
    if (allowance->uses_handle || allowance->has_mood)
        v.own_uregs = unnamed_uregs(v.program);
    v.has_stack = program_has_stack(v.program, &v.stack_setup);
    v.spare_setup = find_spare_setup(&v);
    Liveness liveness = program_liveness(job, v.program);
    const InFlight *flights = program_inflight(job, v.program);
    State *state = NEW(job, State, 1);
    start_state(state, v.program);
    const Damage none = state->damage;
    for (uint32_t b = 0; b < v.program->blocks.count; b++) {
        state->flight = flights[b];
        state->damage = none;
        state->id_read = NULL;
        state->voted = state->known = state->reread = (RegSet){0};
        state->waited = 0;
        if (v.program->blocks.items[b].jumped_to)
            timeline_enter(&state->timeline);
        run_block(&v, state, &liveness, b);
    }
}

#include "sass/loops.h"

#include "sass/table/operands.h"

#include <stdlib.h>

/* Finding them */

/* A block's place in a depth-first search. */
typedef struct {
    uint32_t entered, left; /* from 1 */
    uint32_t next_successor;
    uint32_t loop; /* 1 + the latest that it was put into */
    Indices predecessors;
} Visit;

typedef struct {
    Job *job;
    const Program *program;
    Visit *visits;
    uint32_t time;
    Loops loops;
} Search;

static void search_from(Search *s, uint32_t root)
{
    Indices path = {0};
    *VEC_ADD(s->job, &path) = root;
    s->visits[root].entered = ++s->time;
    while (path.count) {
        uint32_t block = path.items[path.count - 1];
        const Indices *successors = &s->program->blocks.items[block].successors;
        if (s->visits[block].next_successor == successors->count) {
            s->visits[path.items[--path.count]].left = ++s->time;
            continue;
        }
        uint32_t next = successors->items[s->visits[block].next_successor++];
        *VEC_ADD(s->job, &s->visits[next].predecessors) = block;
        if (!s->visits[next].entered) {
            s->visits[next].entered = ++s->time;
            *VEC_ADD(s->job, &path) = next;
        } else if (!s->visits[next].left) {
            *VEC_ADD(s->job, &s->loops) = (Loop){next, block, .poll = NO_POLL};
        }
    }
}

static int by_last_left(const void *a, const void *b, void *visits)
{
    const Visit *all = visits;
    return all[*(const uint32_t *)a].left > all[*(const uint32_t *)b].left ? -1 : 1;
}

/* A loop with a second way in keeps only what was found through its header. */
static void find_blocks(Search *s, Loop *loop)
{
    uint32_t number = (uint32_t)(loop - s->loops.items) + 1;
    Visit *header = &s->visits[loop->header];
    *VEC_ADD(s->job, &loop->blocks) = loop->header;
    if (loop->latch != loop->header)
        *VEC_ADD(s->job, &loop->blocks) = loop->latch;
    header->loop = s->visits[loop->latch].loop = number;
    for (size_t i = 1; i < loop->blocks.count; i++) {
        VEC_EACH (block, &s->visits[loop->blocks.items[i]].predecessors) {
            Visit *visit = &s->visits[*block];
            if (visit->loop == number || visit->entered < header->entered ||
                visit->left > header->left)
                continue;
            visit->loop = number;
            *VEC_ADD(s->job, &loop->blocks) = *block;
        }
    }
    qsort_r(loop->blocks.items, loop->blocks.count, sizeof(uint32_t), by_last_left, s->visits);
}

bool loop_has_block(const Loop *loop, uint32_t block)
{
    VEC_EACH (own, &loop->blocks) {
        if (*own == block)
            return true;
    }
    return false;
}

bool loop_has(const Program *program, const Loop *loop, bool (*test)(const Insn *insn))
{
    VEC_EACH (number, &loop->blocks) {
        const Block *block = &program->blocks.items[*number];
        for (uint32_t i = block->first; i < block->end; i++)
            if (test(&program->insns[i]))
                return true;
    }
    return false;
}

bool loop_may_leave(const Program *program, const Loop *loop, uint32_t block)
{
    const Block *from = &program->blocks.items[block];
    Flow flow = block_last(program, from)->flow;
    bool leaves = flow == FLOW_EXIT || flow == FLOW_RETURN || flow == FLOW_FAR_RETURN;
    VEC_EACH (next, &from->successors)
        leaves |= !loop_has_block(loop, *next);
    return leaves;
}

/* Judging them */

static bool is_atomic(const Insn *insn)
{
    return insn->op == OP_ATOM || insn->op == OP_ATOMG || insn->op == OP_ATOMS;
}

static bool reads_memory(const Insn *insn)
{
    return insn_operand(insn, OPERAND_ADDRESS) && regset_next(&insn->defs, 0) < REG_ID_COUNT;
}

/* Whether it does something that neither the loop's registers nor its block's memory show. */
static bool has_effect(const Insn *insn)
{
    return insn->op == OP_CALL ||
           (insn_operand(insn, OPERAND_ADDRESS) && !reads_memory(insn) && insn->op != OP_STS);
}

static bool computes(const Insn *insn)
{
    static const uint8_t ops[] = {OP_FFMA,  OP_FADD, OP_FMUL, OP_MUFU,  OP_DFMA,  OP_DADD,
                                  OP_DMUL,  OP_HMMA, OP_IMMA, OP_DMMA,  OP_HGMMA, OP_IGMMA,
                                  OP_QGMMA, OP_QMMA, OP_OMMA, OP_UTCMMA};
    return memchr(ops, (int)insn->op, sizeof ops);
}

/* Whether its result may differ each time by itself: a clock, a counter in memory that it raises,
   or something that its operands do not show. */
static bool ticks(const Insn *insn)
{
    const Operand *special = insn_operand(insn, OPERAND_SPECIAL);
    if (special)
        return special->value >= SR_CLOCKLO && special->value <= SR_GLOBALTIMERLO + 1;
    if (insn->op == OP_USETMAXREG || insn->op == OP_TEX || insn->op == OP_TLD ||
        insn->op == OP_TLD4 || insn->op == OP_SULD)
        return true;
    return is_atomic(insn) &&
           (insn_has(insn, "INC") || insn_has(insn, "DEC") ||
            (insn_has(insn, "ADD") && !operand_is_zero(&insn->operands[insn->operand_count - 1])));
}

typedef struct {
    RegSet moving; /* may depend on the number of rounds so far */
    RegSet polled; /* may depend on memory that each round reads again */
} Taint;

typedef struct {
    bool moving_exit, polled_exit;
    bool shares; /* it stores to shared memory */
    bool writes_moving;
    uint32_t poll, size;
    RegSet unfed; /* no instruction has given them a moving value */
} Round;

static void taint_by(Taint *taint, const Insn *insn, uint32_t index, Round *round)
{
    enum {
        BARRIER_RESULT = REG_ID_COUNT - 1 /* no register has this id */
    };
    RegSet uses = insn->uses, defs = insn->defs;
    if (insn->op == OP_BAR || insn->op == OP_B2R)
        regset_add(insn->op == OP_BAR ? &defs : &uses, BARRIER_RESULT);
    if (reads_memory(insn) && insn->guard.kind == OPERAND_PRED)
        regset_drop(&uses, FIRST_PRED + insn->guard.reg);
    bool moves = regset_meets(&uses, &taint->moving) || ticks(insn) || insn->op == OP_CALL;
    /* An atomic that updates what was just read is a retry, and fails only if another got on. */
    moves |= is_atomic(insn) && regset_meets(&uses, &taint->polled);
    bool polls = reads_memory(insn) && insn->op != OP_LDL && !moves;
    bool is_polled = polls || regset_meets(&uses, &taint->polled);
    if (insn_always_writes(insn) || polls) {
        regset_remove(&taint->moving, &defs);
        regset_remove(&taint->polled, &defs);
    }
    if (moves) {
        regset_merge(&taint->moving, &defs);
        regset_remove(&round->unfed, &defs);
    }
    if (is_polled)
        regset_merge(&taint->polled, &defs);
    if (polls && (round->poll == NO_POLL || insn_can_poll(insn)))
        round->poll = index;
    round->shares |= insn->op == OP_STS;
    round->writes_moving |= (insn->op == OP_STS || is_atomic(insn)) && moves;
    round->size++;
}

/* Takes `carried` from the header round to the latch. `before` is scratch, by block. */
static Round run_round(const Program *program, const Loop *loop, Taint *before, Taint *carried)
{
    Round round = {.poll = NO_POLL, .unfed = carried->moving};
    VEC_EACH (number, &loop->blocks)
        before[*number] = *number == loop->header ? *carried : (Taint){0};
    VEC_EACH (number, &loop->blocks) {
        const Block *block = &program->blocks.items[*number];
        Taint taint = before[*number];
        for (uint32_t i = block->first; i < block->end; i++)
            taint_by(&taint, &program->insns[i], i, &round);
        VEC_EACH (next, &block->successors) {
            regset_merge(&before[*next].moving, &taint.moving);
            regset_merge(&before[*next].polled, &taint.polled);
        }
        if (*number == loop->latch)
            *carried = taint;
        if (loop_may_leave(program, loop, *number)) {
            round.moving_exit |= regset_meets(&block_last(program, block)->uses, &taint.moving);
            round.polled_exit |= regset_meets(&block_last(program, block)->uses, &taint.polled);
        }
    }
    regset_remove(&carried->moving, &round.unfed);
    return round;
}

/* Everything that the loop writes starts as moving. What is only left over from the round before
   washes out, and what feeds itself does not. */
static void judge(const Program *program, Loop *loop, Taint *before)
{
    enum {
        ROUNDS = 4,
        LARGEST_IDLE_LOOP = 48
    };
    Taint carried = {0};
    bool has_exit = false;
    VEC_EACH (number, &loop->blocks) {
        const Block *block = &program->blocks.items[*number];
        for (uint32_t i = block->first; i < block->end; i++)
            regset_merge(&carried.moving, &program->insns[i].defs);
        has_exit |= loop_may_leave(program, loop, *number);
    }
    Round round = {0};
    for (unsigned i = 0; i < ROUNDS; i++)
        round = run_round(program, loop, before, &carried);
    bool has_effects = round.writes_moving || loop_has(program, loop, has_effect);
    /* A spin may count its rounds, or have one thread poll and pass the value on to its block. */
    bool is_idle = round.size <= LARGEST_IDLE_LOOP && !loop_has(program, loop, computes);
    const Insn *poll = round.poll == NO_POLL ? NULL : &program->insns[round.poll];
    bool is_meant =
        is_idle && poll && (insn_can_poll(poll) || poll->op == OP_SYNCS || poll->op == OP_ATOMS);
    if (round.polled_exit && !has_effects && (is_meant || (!round.shares && !round.moving_exit)))
        *loop = (Loop){loop->header, loop->latch, loop->blocks, LOOP_SPINS, round.poll};
    else if (!has_exit ||
             (!round.moving_exit && !round.polled_exit && !has_effects && loop->blocks.count == 1))
        loop->kind = LOOP_ENDLESS;
}

Loops program_loops(Job *job, const Program *program)
{
    Search s = {job, program, NEW(job, Visit, program->blocks.count)};
    search_from(&s, 0);
    VEC_EACH (block, &program->blocks) {
        for (size_t i = 0; block->reachable && i < block->callees.count; i++)
            if (!s.visits[block->callees.items[i]].entered)
                search_from(&s, block->callees.items[i]);
    }
    Taint *before = NEW(job, Taint, program->blocks.count);
    VEC_EACH (loop, &s.loops) {
        find_blocks(&s, loop);
        judge(program, loop, before);
    }
    VEC_EACH (outer, &s.loops) {
        for (size_t i = 0; outer->kind != LOOP_WORKS && i < s.loops.count; i++) {
            Loop *inner = &s.loops.items[i];
            if (inner->kind == LOOP_WORKS && loop_has_block(outer, inner->latch))
                *inner =
                    (Loop){inner->header, inner->latch, inner->blocks, outer->kind, outer->poll};
        }
    }
    return s.loops;
}

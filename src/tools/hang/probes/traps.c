/* A release is a write to the address that a loop polls. Two shapes are known: lanes of a warp that
   leave the loop one by one and must meet before they release it, and a word of shared memory that
   is released behind a barrier which the spinning threads have yet to reach. */
#include "tools/hang/probes/traps.h"

#include "base/hash.h"
#include "sass/loops.h"
#include "sass/table/operands.h"
#include "sass/values.h"
#include "tools/hang/probes/sites.h"

enum {
    DEEPEST_VALUE = 6,
    NOWHERE = INT32_MAX
};

typedef struct {
    Job *job;
    const Program *program;
    Values values;
    const Loop *loop;
    bool *leads_to_loop; /* by block */
} Finder;

/* Values */

static uint64_t fingerprint(const Finder *f, uint32_t index, const Operand *operand,
                            unsigned depth);

/* Equal for values that are computed alike. Sums stay sums, so an offset may be added anywhere. */
static uint64_t fingerprint_of_source(const Finder *f, Source source, unsigned depth)
{
    const Insn *insn = source.node < f->program->count ? &f->program->insns[source.node] : NULL;
    if (!insn || !depth || insn_operand(insn, OPERAND_ADDRESS))
        return hash_add(source.node, source.part);
    const Operand *moved = insn->op == OP_LDC || insn->op == OP_ULDC || insn->op == OP_R2UR
                               ? &insn->operands[insn->operand_count - 1]
                               : insn_moved_value(insn);
    if (moved && !source.part)
        return fingerprint(f, source.node, moved, depth - 1);
    bool adds = insn->op == OP_IADD3 || insn->op == OP_VIADD || insn->op == OP_UIADD3;
    uint64_t result = adds ? 0 : hash_add(insn->op, source.part);
    for (unsigned i = 0; i < insn->operand_count; i++) {
        const Operand *operand = &insn->operands[i];
        if (operand->written || operand->kind == OPERAND_PRED || operand->kind == OPERAND_UPRED)
            continue;
        uint64_t term = fingerprint(f, source.node, operand, depth - 1);
        term = operand->negated ? -term : term;
        result = adds ? result + term : hash_add(result, term);
    }
    return result;
}

static uint64_t fingerprint(const Finder *f, uint32_t index, const Operand *operand, unsigned depth)
{
    uint64_t result = (uint64_t)operand->value;
    bool is_indexed = operand->kind == OPERAND_ADDRESS || operand->kind == OPERAND_CONSTANT;
    unsigned uniform = operand->kind == OPERAND_UREG        ? operand->reg
                       : is_indexed && !operand->descriptor ? operand->ureg
                                                            : URZ;
    if ((is_indexed || operand->kind == OPERAND_REG) && operand->reg != RZ)
        result += fingerprint_of_source(f, values_read(&f->values, index, operand->reg), depth);
    if (uniform != URZ)
        result +=
            fingerprint_of_source(f, values_read(&f->values, index, FIRST_UREG + uniform), depth);
    return operand->kind == OPERAND_CONSTANT || operand->kind == OPERAND_SPECIAL
               ? hash_add(result, operand->kind + 256U * operand->bank)
               : result;
}

static uint64_t address_of(const Finder *f, uint32_t index)
{
    return fingerprint(f, index, insn_operand(&f->program->insns[index], OPERAND_ADDRESS),
                       DEEPEST_VALUE);
}

/* Whether an instruction reads the thread's index, other than through memory. */
static bool depends_on_thread(const Finder *f, uint32_t node, unsigned depth)
{
    const Insn *insn = node < f->program->count ? &f->program->insns[node] : NULL;
    const Operand *special = insn ? insn_operand(insn, OPERAND_SPECIAL) : NULL;
    if (special)
        return special->value == SR_LANEID ||
               (special->value >= SR_TID_X && special->value < SR_TID_X + 3);
    if (!depth || (insn && insn_operand(insn, OPERAND_ADDRESS)))
        return false;
    SOURCES_EACH (source, &f->values, node) {
        if (depends_on_thread(f, source->node, depth - 1))
            return true;
    }
    return false;
}

/* Whether the guard is like `threadIdx.x == 0` or its opposite. */
static bool singles_out(const Finder *f, uint32_t index)
{
    Operand guard = f->program->insns[index].guard;
    uint32_t node =
        guard.reg == PT ? NO_NODE : values_read(&f->values, index, FIRST_PRED + guard.reg).node;
    if (node >= f->program->count)
        return false;
    const Insn *test = &f->program->insns[node];
    bool is_order = test->op == OP_ISETP && !insn_has(test, "EQ") && !insn_has(test, "NE");
    return test->op == OP_ELECT || (!is_order && depends_on_thread(f, node, DEEPEST_VALUE));
}

/* Paths */

static const Block *block_at(const Finder *f, uint32_t number)
{
    return &f->program->blocks.items[number];
}

typedef bool (*Obstacle)(const Finder *f, uint32_t block);

/* Gives each block that can be reached from `start` the first obstacle that every way to it passes,
   as that block's last instruction; NOWHERE if there is a free way; and UINT32_MAX if there is
   none. */
static uint32_t *explore(const Finder *f, uint32_t start, Obstacle is_obstacle)
{
    uint32_t *behind = NEW(f->job, uint32_t, f->program->blocks.count);
    memset(behind, 0xff, f->program->blocks.count * sizeof *behind);
    Indices work = {0};
    behind[*VEC_ADD(f->job, &work) = start] = NOWHERE;
    while (work.count) {
        uint32_t block = work.items[--work.count], passed = behind[block];
        if (passed == NOWHERE && is_obstacle(f, block))
            passed = block_at(f, block)->end - 1;
        VEC_EACH (next, &block_at(f, block)->successors) {
            if (behind[*next] == UINT32_MAX || (passed == NOWHERE && behind[*next] != NOWHERE))
                behind[*VEC_ADD(f->job, &work) = *next] = passed;
        }
    }
    return behind;
}

static void find_ways_to_loop(Finder *f)
{
    f->leads_to_loop = NEW(f->job, bool, f->program->blocks.count);
    f->leads_to_loop[f->loop->header] = true;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t b = f->program->blocks.count; b--;) {
            VEC_EACH (next, &block_at(f, (uint32_t)b)->successors) {
                changed |= f->leads_to_loop[*next] && !f->leads_to_loop[b];
                f->leads_to_loop[b] |= f->leads_to_loop[*next];
            }
        }
    }
}

static bool yields(const Insn *insn)
{
    return insn->op == OP_YIELD || insn->op == OP_NANOSLEEP;
}

/* Before sm_90, this stands in front of a meeting of the whole warp, and sends lanes that have
   diverged to a helper where they wait. */
static bool tests_whole_warp(const Insn *insn)
{
    const Operand *lanes = insn_operand(insn, OPERAND_UREG);
    return insn->op == OP_BRA && (insn_has(insn, "DIV") || insn_has(insn, "CONV")) &&
           is_true(insn->guard) && (!lanes || (lanes->reg == URZ && lanes->negated));
}

/* A vote on a constant only asks who is there, as Turing's code does around each YIELD. */
static bool takes_vote(const Insn *insn)
{
    return insn->op == OP_VOTE && insn->operands[insn->operand_count - 1].reg != PT;
}

static bool gathers_warp(const Insn *insn)
{
    return tests_whole_warp(insn) || insn->op == OP_WARPSYNC || takes_vote(insn) ||
           insn->op == OP_SHFL || (insn->op == OP_BAR && !insn_has(insn, "ARV"));
}

static bool is_meeting(const Finder *f, uint32_t block)
{
    const Insn *last = block_last(f->program, block_at(f, block));
    return last->op == OP_BSYNC      ? !loop_has(f->program, f->loop, yields)
           : last->op == OP_WARPSYNC ? !insn_named_lanes(last)
                                     : gathers_warp(last);
}

static bool is_later_barrier(const Finder *f, uint32_t block)
{
    const Insn *last = block_last(f->program, block_at(f, block));
    return is_whole_barrier(last) && is_true(last->guard) && !f->leads_to_loop[block];
}

/* A test of the thread that decides whether the loop is reached, and not only how. */
static bool picks_one_thread(const Finder *f, uint32_t block)
{
    const Block *own = block_at(f, block);
    Flow flow = block_last(f->program, own)->flow;
    return !loop_has_block(f->loop, block) && (flow == FLOW_BRANCH || flow == FLOW_EXIT) &&
           singles_out(f, own->end - 1);
}

/* The shapes */

static bool is_shared(const Insn *insn)
{
    return insn->op == OP_LDS || insn->op == OP_STS || insn->op == OP_ATOMS;
}

static bool writes(const Insn *insn)
{
    static const uint8_t ops[] = {OP_ST, OP_STG, OP_STS, OP_ATOM, OP_ATOMG, OP_ATOMS, OP_REDG};
    return memchr(ops, (int)insn->op, sizeof ops);
}

static bool lanes_leave_in_turn(const Finder *f)
{
    const Loop *loop = f->loop;
    const Insn *poll = &f->program->insns[loop->poll];
    bool differs = insn_has(poll, "CAS") || insn_has(poll, "EXCH");
    VEC_EACH (block, &loop->blocks) {
        differs |= loop_may_leave(f->program, loop, *block) &&
                   depends_on_thread(f, block_at(f, *block)->end - 1, DEEPEST_VALUE);
    }
    return differs && !loop_has(f->program, loop, gathers_warp) && !singles_out(f, loop->poll) &&
           explore(f, 0, picks_one_thread)[loop->header] == NOWHERE;
}

/* False unless there are releases, and each lies behind an obstacle. */
static bool find_trap(const Finder *f, uint32_t start, Obstacle is_obstacle, Trap *trap)
{
    const Program *program = f->program;
    const uint32_t *behind = explore(f, start, is_obstacle);
    uint32_t poll = f->loop->poll;
    bool found = false;
    for (uint32_t i = 0; i < program->count; i++) {
        uint32_t block = program->block_of[i];
        bool comes_before = !start && f->leads_to_loop[block];
        if (!writes(&program->insns[i]) || behind[block] == UINT32_MAX || comes_before ||
            loop_has_block(f->loop, block) ||
            is_shared(&program->insns[i]) != is_shared(&program->insns[poll]) ||
            address_of(f, i) != address_of(f, poll))
            continue;
        if (behind[block] == NOWHERE)
            return false;
        if (!found)
            *trap = (Trap){poll, behind[block], i};
        found = true;
    }
    return found;
}

Traps hang_traps(Job *job, const Program *program)
{
    Traps traps = {0};
    Loops loops = program_loops(job, program);
    Finder f = {job, program};
    VEC_EACH (loop, &loops) {
        bool is_repeated = traps.count && traps.items[traps.count - 1].poll == loop->poll;
        if (loop->kind != LOOP_SPINS || is_repeated || program->insns[loop->poll].op == OP_SYNCS)
            continue;
        if (!f.values.count) {
            Liveness liveness = program_liveness(job, program);
            f.values = program_values(job, program, &liveness, NEW(job, bool, program->count));
        }
        f.loop = loop;
        find_ways_to_loop(&f);
        Trap trap;
        if ((lanes_leave_in_turn(&f) && find_trap(&f, loop->header, is_meeting, &trap)) ||
            (is_shared(&program->insns[loop->poll]) && find_trap(&f, 0, is_later_barrier, &trap)))
            *VEC_ADD(job, &traps) = trap;
    }
    return traps;
}

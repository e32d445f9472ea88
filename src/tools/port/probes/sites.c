/* The accesses to global memory whose lanes may have different addresses. */
#include "cubin/gcc.h"
#include "sass/loops.h"
#include "tools/port/port.h"

#include <stdlib.h>

static uint8_t size_shift(const Insn *insn)
{
    if (insn_has(insn, "U8") || insn_has(insn, "S8"))
        return 0;
    if (insn_has(insn, "U16") || insn_has(insn, "S16"))
        return 1;
    unsigned words = insn_has(insn, "256")   ? 8
                     : insn_has(insn, "128") ? 4
                     : insn_has(insn, "64")  ? 2
                                             : 1;
    for (unsigned i = 0; i < insn->operand_count; i++)
        if (insn->operands[i].kind == OPERAND_REG)
            words = MAX(words, insn->operands[i].width);
    return (uint8_t)(2 + __builtin_ctz(words));
}

static Direction direction_of(Op op)
{
    if (op == OP_LD || op == OP_LDG || op == OP_LDGSTS)
        return ACCESS_LOADS;
    return op == OP_ST || op == OP_STG ? ACCESS_STORES : ACCESS_UPDATES;
}

/* The inputs are the address's low word, its high word and a uniform addend, as far as needed. */
static Site site_for(const Insn *insn, uint32_t index)
{
    const Operand *place = insn_global_address(insn);
    AccessTag tag = {0};
    tag.size_shift = size_shift(insn);
    tag.direction = direction_of(insn->op);
    tag.offset = place->value & (SECTOR - 1);
    tag.adds_uniform = place->ureg != URZ && !place->descriptor;
    tag.is_generic = (insn->op == OP_LD || insn->op == OP_ST || insn->op == OP_ATOM) &&
                     place->width == 2 && !tag.adds_uniform;
    Site site = {index,         insn->guard,  {reg(place->reg)}, 1,
                 EXAMINE_ALONE, .watched = 1, .blamed = index,   .tag = tag.bits};
    if (tag.is_generic)
        site.inputs[site.input_count++] = reg(place->reg + 1U);
    if (tag.adds_uniform)
        site.inputs[site.input_count++] =
            (Operand){.kind = OPERAND_UREG, .reg = place->ureg, .width = 1};
    return site;
}

/* By block, 1 + the header of the smallest loop that holds it. */
static uint32_t *innermost_loops(Job *job, const Program *program)
{
    uint32_t *loop_of = NEW(job, uint32_t, program->blocks.count);
    size_t *size_of = NEW(job, size_t, program->blocks.count);
    Loops loops = program_loops(job, program);
    VEC_EACH (loop, &loops) {
        VEC_EACH (block, &loop->blocks) {
            if (loop_of[*block] && size_of[*block] <= loop->blocks.count)
                continue;
            loop_of[*block] = loop->header + 1;
            size_of[*block] = loop->blocks.count;
        }
    }
    return loop_of;
}

/* The next load by the same pointer, if it reads other bytes of what may be the same sector. */
static const Site *next_in_sector(const Program *program, const Site *site, const Site *end)
{
    enum {
        REACH = 256 /* instructions */
    };
    const Operand *place = insn_global_address(&program->insns[site->index]);
    const Site *next = site + 1;
    for (uint32_t i = site->index; next < end && i < site->index + REACH; i++) {
        const Operand *other = insn_global_address(&program->insns[i]);
        if (i == next->index && (AccessTag){next++->tag}.direction == ACCESS_LOADS &&
            other->reg == place->reg && other->value != place->value &&
            labs(other->value - place->value) < SECTOR)
            return next - 1;
        if (regset_has(&program->insns[i].defs, place->reg))
            break;
    }
    return NULL;
}

static Bytes describe_contexts(Job *job, const Program *program, const Sites *sites)
{
    AccessContext *contexts = NEW(job, AccessContext, sites->count);
    const uint32_t *loop_of = innermost_loops(job, program);
    for (size_t i = 0; i < sites->count; i++) {
        const Site *site = &sites->items[i];
        const Site *next = (AccessTag){site->tag}.direction == ACCESS_LOADS
                               ? next_in_sector(program, site, sites->items + sites->count)
                               : NULL;
        contexts[i].loop = loop_of[program->block_of[site->index]];
        if (next)
            contexts[i].shares_sector = contexts[next - sites->items].shares_sector = true;
    }
    return (Bytes){(const uint8_t *)contexts, sites->count * sizeof *contexts};
}

Selection port_select(Job *job, const Program *program, const Liveness *liveness,
                      const void *settings)
{
    (void)liveness;
    (void)settings;
    Selection selection = {0};
    for (uint32_t i = 0; i < program->count; i++) {
        const Insn *insn = &program->insns[i];
        const Operand *place = insn_global_address(insn);
        if (place && place->reg != RZ && program_may_run(program, i))
            *VEC_ADD(job, &selection.sites) = site_for(insn, i);
    }
    selection.for_report = describe_contexts(job, program, &selection.sites);
    return selection;
}

static bool reads_lane(const Insn *insn)
{
    const Operand *read = insn_operand(insn, OPERAND_SPECIAL);
    return read && read->value == SR_LANEID;
}

/* Outside `simd` loops, GCC only masks and compares the lane's number, to pick one for atomics. */
static bool computes_with_lane(Job *job, const Program *program)
{
    const Definitions *definitions = program_definitions(job, program);
    for (uint32_t i = 0; i < program->count; i++) {
        const Insn *insn = &program->insns[i];
        if (insn->op == OP_LOP3 || insn->op == OP_ISETP || insn_moved_value(insn))
            continue;
        for (unsigned o = 0; o < insn->operand_count; o++) {
            int32_t source = definitions[i].of[o];
            if (!insn->operands[o].written && source >= 0 && reads_lane(&program->insns[source]))
                return true;
        }
    }
    return false;
}

unsigned port_traits(Job *job, const Kernel *kernel, const Rewritten *rewritten)
{
    bool has_teams = false, uses_lanes = false, loops = false;
    for (size_t i = 0; i < kernel->parts.count; i++) {
        const KernelPart *part = &kernel->parts.items[i];
        const Program *program = rewritten->parts[i].program;
        has_teams |= gcc_starts_teams(part->listing.name);
        if (kernel_part_is_runtime(kernel, part) || part->escapes)
            continue;
        uses_lanes |= kernel->parts.count > 1 && computes_with_lane(job, program);
        loops = loops || program_loops(job, program).count;
    }
    return TRAIT_KNOWN | (loops ? TRAIT_LOOPS : 0) |
           (has_teams && !uses_lanes ? TRAIT_ONE_LANE : 0);
}

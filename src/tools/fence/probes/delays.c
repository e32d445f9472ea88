#include "tools/fence/probes/delays.h"

#include "base/hardware.h"
#include "sass/loops.h"
#include "tools/emit.h"
#include "tools/fence/settings.h"

/* A site's shape. */
typedef enum {
    AT_START = 1,
    AFTER_MEETING = 2,
    AFTER_TRIGGER = 4, /* of a dependent launch, which takes long to start */
    BEFORE_COPY = 8
} Occasion;

/* Choosing the places */

static bool meets_others(const Insn *insn)
{
    static const uint8_t ops[] = {OP_BAR, OP_UCGABAR_ARV, OP_UCGABAR_WAIT, OP_ACQBULK};
    return memchr(ops, (int)insn->op, sizeof ops) ||
           (insn->op == OP_SYNCS && insn_has(insn, "A1T0"));
}

/* Where threads go on when the test of an mbarrier at `index` has passed, or the program's end. */
static uint32_t after_phase(const Program *program, uint32_t index)
{
    const Block *block = &program->blocks.items[program->block_of[index]];
    const Insn *branch = block_last(program, block);
    if (branch->op != OP_BRA || branch->guard.kind != OPERAND_PRED ||
        branch->guard.reg != program->insns[index].operands[0].reg)
        return program->count;
    return branch->guard.negated
               ? block->end
               : (uint32_t)(insn_operand(branch, OPERAND_TARGET)->value / INSN_SIZE);
}

static void choose_for_warps(Job *job, const Program *program, uint8_t *delays)
{
    for (uint32_t i = 0; i < program->count; i++) {
        const Insn *insn = &program->insns[i];
        if (insn->op == OP_PREEXIT)
            delays[i + 1] |= AFTER_TRIGGER;
        else if (meets_others(insn))
            delays[i + 1] |= AFTER_MEETING;
        else if (insn->op == OP_SYNCS && insn_has(insn, "PHASECHK"))
            delays[after_phase(program, i)] |= AFTER_MEETING;
    }
    /* A worker that takes tasks or locks may never meet a barrier. */
    Loops loops = program_loops(job, program);
    VEC_EACH (loop, &loops) {
        if (loop->kind == LOOP_WORKS && loop_has(program, loop, insn_can_poll))
            delays[program->blocks.items[loop->header].first] |= AFTER_MEETING;
    }
}

/* A thread's cp.async instructions come in runs, which are held up as one. */
static void choose_for_copies(const Program *program, uint8_t *delays)
{
    static const uint8_t bulk[] = {OP_UBLKCP,   OP_UBLKRED, OP_UTMALDG, OP_UTMASTG,
                                   OP_UTMAREDG, OP_STAS,    OP_REDAS};
    VEC_EACH (block, &program->blocks) {
        bool is_in_run = false;
        for (uint32_t i = block->first; i < block->end; i++) {
            Op op = program->insns[i].op;
            if (memchr(bulk, (int)op, sizeof bulk) || (op == OP_LDGSTS && !is_in_run))
                delays[i] |= BEFORE_COPY;
            is_in_run = op == OP_LDGSTS || (is_in_run && op != OP_LDGDEPBAR);
        }
    }
}

const uint8_t *choose_delays(Job *job, const Program *program, unsigned kinds)
{
    uint8_t *delays = NEW(job, uint8_t, program->count + 1);
    /* A site before the stack is set up would leave all of them no way to spill. */
    uint32_t setup = 0;
    bool is_kernel = program->listing->is_kernel;
    uint32_t first = is_kernel && program_has_stack(program, &setup) ? setup + 1 : 0;
    if (kinds & DELAY_WARPS)
        choose_for_warps(job, program, delays);
    if (kinds & DELAY_WARPS && is_kernel && !delays[first])
        delays[first] = AT_START;
    if (kinds & DELAY_COPIES)
        choose_for_copies(program, delays);
    bool is_collective = false; /* nothing may be inserted there */
    for (uint32_t i = 0; i < program->count; i++) {
        const Insn *insn = &program->insns[i];
        if (i < first || is_collective || !program->blocks.items[program->block_of[i]].reachable)
            delays[i] = 0;
        if (insn->op == OP_WARPSYNC || insn->op == OP_ENDCOLLECTIVE)
            is_collective = insn_has(insn, "COLLECTIVE");
    }
    return delays;
}

void add_delay_sites(Job *job, Sites *sites, uint32_t index, unsigned delays)
{
    for (; delays; delays &= delays - 1)
        *VEC_ADD(job, sites) = (Site){index,
                                      pred(PT),
                                      .examining = EXAMINE_ALWAYS,
                                      .precedes = true,
                                      .blamed = index,
                                      .shape = delays & -delays};
}

/* The code */

#define FACTOR 0x9e3779b1U

enum {
    DRAW_BITS = 16,    /* a delay lasts up to so many of nanoseconds */
    TRIGGER_SHIFT = 2, /* and after a trigger so many more */
    HAMMERING = 0x30,  /* a delayed warp makes stress if these bits of its hash are clear */
    WARP_IN_VIRTID = 8
};

/* What a delay keeps while it lasts, and one more word. */
typedef struct {
    Emitter *e;
    Operand p;
    Operand began, length;
    Operand loads, stores, word;
    Operand hash, scratch;
} Delay;

static Delay delay_in(const Routine *routine)
{
    const Frame *frame = routine->frame;
    return (Delay){routine->e,
                   pred(frame->predicate),
                   .began = reg(frame->result),
                   .length = reg(frame->result + 1U),
                   .loads = reg(frame->inputs[0]),
                   .stores = reg(frame->inputs[0] + 1U),
                   .word = reg(frame->inputs[1]),
                   .hash = reg(frame->value),
                   .scratch = reg(frame->value + 1U)};
}

#define ASKED(routine, member)                                                                     \
    constant(0, (routine)->parameter + offsetof(FenceParameter, delays.member))

static void shift_down(Emitter *e, Operand result, Operand value, Operand bits)
{
    EMIT(e, "SHF.R.U32.HI", result, reg(RZ), bits, value);
}

static void mix(const Delay *d, Operand more)
{
    EMIT(d->e, "IMAD", d->hash, d->hash, imm(FACTOR), more);
    EMIT(d->e, "IMAD", d->hash, d->hash, imm(FACTOR), reg(RZ));
    shift_down(d->e, d->scratch, d->hash, imm(15));
    emit_logic(d->e, d->hash, d->hash, d->scratch, reg(RZ), LUT_A ^ LUT_B);
}

/* Half of the draws give no delay. The rest are even up to a bound that all warps share for an
   epoch, so that some epochs have many short delays, and others a few long ones. */
static void draw_length(const Routine *routine, const Delay *d, Occasion occasion)
{
    Emitter *e = d->e;
    Operand shortening = d->loads, warp = d->stores, unit = d->word;
    EMIT(e, "LDC", d->hash, ASKED(routine, seed));
    EMIT(e, "S2R", warp, special(SR_VIRTID));
    EMIT(e, "S2R", unit, special(SR_VIRTUALSMID));
    shift_down(e, d->length, d->began, imm(EPOCH_SHIFT));
    mix(d, d->length);
    emit_logic(e, shortening, d->hash, imm(occasion == AFTER_TRIGGER ? 2 : 6), reg(RZ),
               LUT_A & LUT_B);
    shift_down(e, warp, warp, imm(WARP_IN_VIRTID));
    mix(d, warp);
    mix(d, unit);
    mix(d, occasion == BEFORE_COPY ? d->began : reg(routine->frame->site));
    EMIT(e, "VIMNMX", d->length, d->hash, reg(RZ), negate(pred(PT)));
    shift_down(e, d->length, d->length,
               imm(31 - DRAW_BITS - (occasion == AFTER_TRIGGER ? TRIGGER_SHIFT : 0)));
    shift_down(e, d->length, d->length, shortening);
    EMIT(e, "ISETP.NE.AND", d->p, pred(PT), d->length, reg(RZ), pred(PT));
}

/* Leaves the masks of the warp's sequence, and in frame->address each lane's word. */
static void prepare_stress(const Routine *routine, const Delay *d)
{
    Emitter *e = d->e;
    unsigned base = routine->frame->address;
    Operand patch = d->word, amount = d->scratch, seed = reg(d->word.reg + 1U);
    EMIT(e, "LDC.64", reg(base), ASKED(routine, scratch));
    EMIT(e, "LDC", d->loads, ASKED(routine, loads));
    EMIT(e, "LDC", d->stores, ASKED(routine, stores));
    EMIT(e, "LDC", amount, ASKED(routine, spread));
    EMIT(e, "LDC", seed, ASKED(routine, seed));
    EMIT(e, "S2R", patch, special(SR_LANEID));
    emit_has_any(e, d->p, d->hash, HAMMERING);
    EMIT(e, "SEL", d->loads, d->loads, reg(RZ), negate(d->p));
    EMIT(e, "SEL", d->stores, d->stores, reg(RZ), negate(d->p));
    emit_logic(e, d->hash, d->loads, d->stores, reg(RZ), LUT_A | LUT_B);
    EMIT(e, "ISETP.NE.AND", d->p, pred(PT), d->hash, reg(RZ), pred(PT));
    EMIT_IF(e, d->p, "STG.E.STRONG.GPU", address(base, DELAY_SCRATCH_SIZE), d->hash);
    EMIT(e, "IMAD", patch, patch, amount, reg(RZ));
    EMIT(e, "LDC", amount, ASKED(routine, patch_size));
    shift_down(e, patch, patch, imm(__builtin_ctz(WARP_SIZE)));
    EMIT(e, "IMAD", patch, patch, imm(PATCH_STEP), seed);
    emit_logic(e, patch, patch, imm(STRESS_PATCHES - 1), reg(RZ), LUT_A & LUT_B);
    EMIT(e, "IMAD.WIDE.U32", reg(base), patch, amount, reg(base));
    EMIT(e, "ISETP.EQ.AND", d->p, pred(PT), reg(RZ), reg(RZ), pred(PT));
}

void emit_delay(const Routine *routine, const Site *site, const Insn *insn)
{
    (void)insn;
    Delay d = delay_in(routine);
    EMIT(d.e, "CS2R.32", d.began, special(SR_GLOBALTIMERLO));
    EMIT(d.e, "MOV", d.scratch,
         site->shape == AT_START ? ASKED(routine, rest_at_start) : imm(1U << EPOCH_SHIFT));
    emit_logic(d.e, d.scratch, d.scratch, d.began, reg(RZ), LUT_A & LUT_B);
    EMIT(d.e, "ISETP.EQ.AND", d.p, pred(PT), d.scratch, reg(RZ), pred(PT));
    emit_return_if_none(routine);
    draw_length(routine, &d, (Occasion)site->shape);
    emit_return_if_none(routine);
    prepare_stress(routine, &d);
}

/* It does not sleep: that would let lanes go on without these, where the compiler counts on them.
 */
void emit_waiting(const Routine *routine)
{
    Delay d = delay_in(routine);
    Operand place = address(routine->frame->address, 0);
    for (unsigned i = 0; i < MAX_SEQUENCE; i++) {
        emit_has_any(d.e, d.p, d.loads, 1U << i);
        EMIT_IF(d.e, d.p, "LDG.E.STRONG.GPU", d.word, place);
        emit_has_any(d.e, d.p, d.stores, 1U << i);
        EMIT_IF(d.e, d.p, "STG.E.STRONG.GPU", place, d.word);
    }
    EMIT(d.e, "CS2R.32", d.scratch, special(SR_GLOBALTIMERLO));
    EMIT(d.e, "IADD3", d.scratch, d.scratch, negate(d.began), reg(RZ));
    EMIT(d.e, "ISETP.LT.U32.AND", d.p, pred(PT), d.scratch, d.length, pred(PT));
    emit_repeat_if_any(routine);
}

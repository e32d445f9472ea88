/* In a flood, a stub meets the same classes of values over and over. Its digest is a 64-bit sum of
   them, each with a factor of its own, and of the kernel and the time for which it holds. A digest
   is remembered once its outcomes are sent, and none was a birth or traced. */
#include "tools/fp/probes/probes.h"
#include "tools/fp/probes/screen/screen.h"

/* value * TINY + LARGE is LARGE for a finite value, and keeps -Inf, Inf and NaN apart. */
enum {
    LARGE = 0x78017801, /* in every format */
    TINY_F16 = 0x04000400,
    TINY = 0x00800080,
    MAX_TERMS = MAX_GROUP_SITES * (MAX_SITE_INPUTS + 2)
};

typedef struct {
    Operand value, guard;
    FpFormat format; /* in which its class is taken; none for its bits */
} Term;

typedef struct {
    const Routine *routine;
    Term *terms;
    unsigned count;
} Digest;

bool fp_can_digest(const Site *site)
{
    if (site->examining == EXAMINE_TALLY)
        return true;
    bool is_uniform = site->guard.kind == OPERAND_UPRED || site->result > RZ;
    for (unsigned i = 0; i < site->input_count; i++)
        is_uniform |= site->inputs[i].kind == OPERAND_UPRED;
    /* The shape of a boundary asks where a generic address leads. */
    return site->examining == EXAMINE_IF_TRIPPED && !is_uniform &&
           !(fp_is_boundary((FpTag){site->tag}.operation) && site->shape);
}

static FpFormat classed_format(FpFormat format)
{
    return format == FP_F32 || format == FP_TF32   ? FP_F32
           : format == FP_F16 || format == FP_BF16 ? format
                                                   : FP_NO_FORMAT;
}

/* Odd, and with no simple relation to the others. */
static Operand factor(unsigned number)
{
    uint64_t mixed = (number + 1) * 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9U;
    return imm((uint32_t)(mixed >> 32) | 1U << 31 | 1);
}

static bool has_term(const Digest *digest, Term term)
{
    for (const Term *t = digest->terms; t < digest->terms + digest->count; t++)
        if (term.value.kind != OPERAND_CONSTANT && t->value.kind == term.value.kind &&
            t->value.reg == term.value.reg && (!t->format || t->format == term.format) &&
            (is_true(t->guard) || same_predicate(t->guard, term.guard)))
            return true;
    return false;
}

static void add_term(Digest *digest, Term term)
{
    Emitter *e = digest->routine->e;
    const Frame *frame = digest->routine->frame;
    Operand sum = reg(frame->site), word = term.value, temporary = reg(frame->value);
    if (word.kind == OPERAND_IMMEDIATE || operand_is_zero(&word) || has_term(digest, term))
        return;
    if (word.kind != OPERAND_REG) {
        emit_copy_input(digest->routine, temporary, word);
        word = temporary;
    }
    if (term.format && (term.format != FP_BF16 || e->assembly->program->arch->sm >= 80)) {
        EMIT(e, fp_fma_spelling(term.format), temporary, word,
             imm(term.format == FP_F16 ? TINY_F16 : TINY), reg(frame->value + 1U));
        word = temporary;
    }
    digest->terms[digest->count++] = term;
    EMIT_IF(e, term.guard, "IMAD.WIDE.U32", sum, word, factor(digest->count), sum);
}

/* Classes decide the outcomes if the result's is among them. Otherwise the bits do. */
static void add_site(Digest *digest, const StubSite *seen)
{
    const Site *site = seen->site;
    FpTag tag = {site->tag};
    bool has_result = site->watched >> WATCHED_RESULT & 1;
    bool is_sequence = tag.operation >= FP_DIVIDE && tag.operation <= FP_EXP;
    bool by_class = !is_sequence && !tag.moved && classed_format(tag.source) &&
                    (!has_result || (seen->result != RESULT_LOST && classed_format(tag.result)));
    unsigned operands = fp_operand_count(tag.operation);
    for (unsigned i = 0; i < (tag.operation >= FP_TO_SHARED ? 1 : seen->input_count); i++) {
        FpFormat format = i < operands && fp_pick(tag, i) == FP_PICK_F32 ? FP_F32 : tag.source;
        add_term(digest, (Term){seen->inputs[i], site->guard,
                                by_class && i < operands ? classed_format(format) : FP_NO_FORMAT});
    }
    if (by_class && has_result && seen->result == RESULT_IN_PLACE)
        add_term(digest, (Term){reg(site->result), site->guard, classed_format(tag.result)});
    add_term(digest, (Term){is_true(site->guard) ? reg(RZ) : site->guard, pred(PT)});
}

/* Leaves the slot of the digest in frame->address, less this offset. It overwrites frame->value. */
static Operand find_slot(const Routine *routine)
{
    const Frame *frame = routine->frame;
    Operand pointer = reg(frame->address), slot = reg(frame->value);
    LOAD_PARAMETER(routine, pointer, cursor);
    emit_logic(routine->e, slot, reg(frame->site), imm(FP_DIGEST_SLOTS - 1), reg(frame->site + 1U),
               (LUT_A ^ LUT_C) & LUT_B);
    EMIT(routine->e, "IMAD.WIDE.U32", pointer, slot, imm(sizeof(uint64_t)), pointer);
    return address(frame->address, SHARED_STATE + FP_DIGESTS_START);
}

/* Otherwise a digest holds until the trace is renewed, which spares attention's masks. */
static bool holds_for_one_launch(const StubSite *sites, unsigned count)
{
    for (const StubSite *seen = sites; seen < sites + count; seen++) {
        FpTag tag = {seen->site->tag};
        if (tag.signal || (fp_is_boundary(tag.operation) && !fp_is_masked_matrix(tag)))
            return true;
    }
    return false;
}

void fp_emit_recall(const Routine *routine, uint32_t number, const StubSite *sites, unsigned count)
{
    Emitter *e = routine->e;
    const Frame *frame = routine->frame;
    Operand sum = reg(frame->site), launch = reg(frame->address), known = reg(frame->value);
    LOAD_PARAMETER(routine, launch, base);
    EMIT(e, "MOV", sum, imm(number));
    EMIT(e, "MOV", reg(frame->site + 1U), imm(1)); /* an empty slot is no digest */
    EMIT(e, "MOV", reg(frame->value + 1U), imm(LARGE));
    EMIT(e, "LDG.E", launch, address(frame->address, offsetof(LaunchBase, launches_before)));

    Term terms[MAX_TERMS];
    Digest *digest = &(Digest){routine, terms};
    for (const StubSite *seen = sites; seen < sites + count; seen++) {
        if (seen->site->examining == EXAMINE_TALLY)
            add_term(digest, (Term){seen->inputs[0], pred(PT), screen_summary_format(seen->site)});
        else
            add_site(digest, seen);
    }
    EMIT(e, "LDC", known, constant(0, routine->parameter + offsetof(ProbeParameter, launch)));
    EMIT(e, "IADD3", launch, launch, known, reg(RZ));
    if (!holds_for_one_launch(sites, count)) {
        emit_logic(e, launch, launch, imm(-(uint32_t)FP_TRACE_RENEWAL), reg(RZ), LUT_A & LUT_B);
        EMIT(e, "LDC", known, constant(0, routine->parameter + offsetof(ProbeParameter, sites)));
        EMIT(e, "IMAD.WIDE.U32", sum, known, factor(MAX_TERMS + 1), sum);
    }
    EMIT(e, "IMAD.WIDE.U32", sum, launch, factor(0), sum);

    Operand unknown = pred(frame->predicate), slot = find_slot(routine);
    EMIT(e, "LDG.E.64", known, slot);
    EMIT(e, "ISETP.NE.AND", unknown, pred(PT), known, sum, pred(PT));
    EMIT(e, "ISETP.NE.OR", unknown, pred(PT), reg(frame->value + 1U), reg(frame->site + 1U),
         unknown);
}

void fp_emit_remember(const Routine *routine)
{
    Operand slot = find_slot(routine);
    EMIT_IF(routine->e, pred(routine->frame->predicate), "STG.E.64", slot,
            reg(routine->frame->site));
}

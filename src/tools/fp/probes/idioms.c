/* Division and square root are sequences of instructions. Inside them Inf and NaN come
   and go for harmless operands (sqrt(0) starts from rsqrt(0)), and true ones are often made by
   moving a constant. So each is judged as one operation, at one place, by its operands.

   Each is an inline Newton iteration, plus a call to one of the compiler's helpers
   when that is not valid. Whatever is not recognised keeps its ordinary checks. */
#include "tools/fp/probes/finder.h"
#include "tools/fp/probes/pattern.h"

#include <fnmatch.h>

#define REFINED_RCP32 "s=f(r,e,r) e=f(_,r,_) r=r"
#define REFINED_RCP64 "s=f(t,g,t) g=f(_,t,_) t=f(r,h,r) h=f(e,e,e) e=f(B,r,_) r=r"
#define REFINED_RSQ64 "y=f(p,t,r) p=f(e,_,_) t=m(r,e) e=f(B,s,_) s=m(r,r) r=q"
#define QUOTIENT "z=f(s,d,q) d=f(B,q,A) q=m(_,s)"

typedef struct {
    const char *helpers;    /* their names, after the prefix */
    const char *pattern;    /* null where there is only the helper */
    const char *reciprocal; /* a division's step s */
    FpOperation operation;
    bool wide;
    char judged_at; /* the step that sees the operands, or 0 to judge at the helper's call */
    bool is_unary;
} Idiom;

/* Longer patterns come before those that they contain. */
static const Idiom idioms[] = {
    {"div_rn_?(no)ftz_f32*", QUOTIENT, REFINED_RCP32, FP_DIVIDE, false, 'd'},
    {"div_@(rn_f64|f64_slowpath)*", QUOTIENT, REFINED_RCP64, FP_DIVIDE, true, 'd'},
    {"dblrcp_rn_*", REFINED_RCP64, NULL, FP_DIVIDE, true, 'e', true},
    {"dsqrt_rn_*", "z=f(d,_,g) d=f(g,g,_) g=m(_,y) " REFINED_RSQ64, NULL, FP_SQRT, true, 'e', true},
    {"drsqrt_f64_*", REFINED_RSQ64, NULL, FP_RSQRT, true, 'e', true},
    {"rcp_r?_?(ftz_)f32_*", REFINED_RCP32, NULL, FP_DIVIDE, false, 0, true},
    {"sqrt_r?_?(ftz_)f32_*", "z=f(d,h,g) d=f(g,g,_) g=m(_,r) h=m(r,_) r=q", NULL, FP_SQRT, false, 0,
     true},
    {"div_r[zdu]_?(ftz_)f32*", NULL, NULL, FP_DIVIDE, false, 0},
    {"div_r[zdu]_f64*", NULL, NULL, FP_DIVIDE, true, 0},
    {"rcp_r[zdu]_f64*", NULL, NULL, FP_DIVIDE, true, 0, true},
    {"dsqrt_r[zdu]_f64*", NULL, NULL, FP_SQRT, true, 0, true},
};

static bool is_helper(const Idiom *idiom, const char *name)
{
    static const char prefix[] = "__cuda_sm";
    const char *rest = name ? strstr(name, prefix) : NULL;
    rest = rest ? strchr(rest + strlen(prefix), '_') : NULL;
    return rest && !fnmatch(idiom->helpers, rest + 1, FNM_EXTMATCH);
}

/* The helper that instruction `index` calls, or null. One in another section has size 0. */
static const Subroutine *called_helper(const Program *program, const Idiom *idiom, uint32_t index)
{
    const Insn *insn = &program->insns[index];
    if (insn->flow == FLOW_CALL) {
        VEC_EACH (callee, &program->listing->subroutines) {
            if (callee->offset == insn_operand(insn, OPERAND_TARGET)->value)
                return is_helper(idiom, callee->name) ? callee : NULL;
        }
    } else if (insn->flow == FLOW_FAR_CALL) {
        VEC_EACH (call, &program->listing->far_calls) {
            if (call->offset == index * INSN_SIZE)
                return is_helper(idiom, call->name) ? call : NULL;
        }
    }
    return NULL;
}

static Site unary_site(const Finder *finder, uint32_t index, const Idiom *idiom, Operand operand)
{
    Operand quotient[] = {idiom->wide ? f64(1) : f32(1), operand};
    return idiom_site(finder, index, idiom->operation,
                      idiom->operation == FP_DIVIDE ? quotient : &operand, idiom->wide);
}

/* A helper starts by testing the bits of its operands in order, perhaps after moves. Gives how
   many it found. */
static unsigned helper_arguments(const Program *program, const Subroutine *helper, bool wide,
                                 Operand arguments[2])
{
    enum {
        ABI_FIRST_ARGUMENT = 4
    };
    uint8_t entered_in[RZ + 1];
    for (unsigned id = 0; id <= RZ; id++)
        entered_in[id] = (uint8_t)id;
    unsigned count = 0;
    for (; !helper->size && count < 2; count++)
        arguments[count] = reg(ABI_FIRST_ARGUMENT + (count << wide));
    for (uint32_t i = helper->offset / INSN_SIZE;
         count < 2 && program->insns[i].flow == FLOW_NEXT && i + 1 < program->count; i++) {
        const Insn *insn = &program->insns[i];
        if (regset_has(&insn->uses, STACK_POINTER)) /* it makes a frame, if called by pointer */
            continue;
        const Operand *moved = insn_moved_value(insn);
        uint8_t source = moved && moved->kind == OPERAND_REG ? entered_in[moved->reg] : RZ;
        for (unsigned id = regset_next(&insn->uses, 0); !moved && id < RZ && count < 2;
             id = regset_next(&insn->uses, id + 1)) {
            unsigned first = entered_in[id] & ~(unsigned)wide;
            if (entered_in[id] != RZ && (!count || arguments[0].reg != first))
                arguments[count++] = reg(first);
        }
        for (unsigned id = regset_next(&insn->defs, 0); id < RZ;
             id = regset_next(&insn->defs, id + 1))
            entered_in[id] = source;
    }
    arguments[0].width = arguments[1].width = 1 + wide;
    return count;
}

/* The order of those tests varies. An f32 division adds its operands in order, to pass on a NaN; an
   f64 one takes the divisor's fraction by itself. */
static bool divisor_comes_first(const Program *program, const Subroutine *helper,
                                const Operand *first)
{
    uint64_t end = MIN(((uint64_t)helper->offset + helper->size) / INSN_SIZE, program->count);
    for (uint32_t i = helper->offset / INSN_SIZE; i < end; i++) {
        const Insn *insn = &program->insns[i];
        const Operand *operands = insn->operands;
        if (insn->op == OP_FADD)
            return operands[2].reg == first->reg;
        if (insn->op == OP_LOP3 && first->width == 2 && operands[3].value == 0x800fffff &&
            operand_is_zero(&operands[4]))
            return operands[2].reg == first->reg + 1;
    }
    return false;
}

static bool judge_call(const Finder *finder, const Idiom *idiom, uint32_t index,
                       const Subroutine *helper)
{
    Operand arguments[2] = {0};
    if (helper_arguments(finder->program, helper, idiom->wide, arguments) < 2U - idiom->is_unary)
        return false;
    if (!idiom->is_unary && divisor_comes_first(finder->program, helper, arguments))
        memcpy(arguments, (const Operand[]){arguments[1], arguments[0]}, sizeof arguments);
    Site site = idiom->is_unary ? unary_site(finder, index, idiom, arguments[0])
                                : idiom_site(finder, index, FP_DIVIDE, arguments, idiom->wide);
    FpTag tag = {site.tag};
    tag.flush = strstr(helper->name, "_ftz_") != NULL;
    site.tag = tag.bits;
    site.examining = EXAMINE_ALWAYS;
    set_site(finder, site);
    return true;
}

static void claim(const Finder *finder, const Match *match)
{
    for (unsigned letter = 0; letter < COUNT(match->steps); letter++)
        if (match->matched >> letter & 1)
            finder->roles[match->steps[letter]].internal = true;
}

/* Whether `operands` hold at instruction `to` what they held before instruction `from`. */
static bool stay_until(const Program *program, const Operand operands[2], uint32_t from,
                       uint32_t to)
{
    RegSet held = {0};
    operand_collect(&operands[0], &held);
    operand_collect(&operands[1], &held);
    if (from > to || program->block_of[from] != program->block_of[to])
        return false;
    while (from < to)
        if (regset_meets(&program->insns[from++].defs, &held))
            return false;
    return true;
}

static void judge_inline(const Finder *finder, const Idiom *idiom, const Match *match)
{
    uint32_t index = match_step(match, idiom->judged_at);
    Operand operands[] = {match->captures[0], match->captures[1]};
    /* The iteration subtracts the product, so a sign that is left is the program's own. */
    operands[1].negated = idiom->operation == FP_DIVIDE && !match->product_negated;
    uint32_t reads_at = index, result_at = match_step(match, idiom->pattern[0]);
    /* A quotient within one ulp of the limit overflows only in the last step. */
    if (idiom->reciprocal && stay_until(finder->program, operands, index, result_at))
        index = result_at;
    set_site(finder, idiom->reciprocal ? idiom_site(finder, index, FP_DIVIDE, operands, idiom->wide)
                                       : unary_site(finder, index, idiom, operands[1]));
    finder->roles[index].reads_at = reads_at;
    finder->roles[index].result_at = result_at;
    Match reciprocal;
    if (idiom->reciprocal && match->steps['s' - 'a'] >= 0 &&
        pattern_match(finder->program, finder->definitions, idiom->reciprocal,
                      match_step(match, 's'), &reciprocal))
        claim(finder, &reciprocal);
}

static unsigned find_inline_parts(const Finder *finder, const Idiom *idiom)
{
    const Program *program = finder->program;
    unsigned found = 0;
    for (uint32_t i = 0; i < program->count; i++) {
        Match match;
        if (program->insns[i].op != (idiom->wide ? OP_DFMA : OP_FFMA) ||
            finder->roles[i].internal ||
            !pattern_match(program, finder->definitions, idiom->pattern, i, &match))
            continue;
        claim(finder, &match);
        if (idiom->judged_at)
            judge_inline(finder, idiom, &match);
        found++;
    }
    return found;
}

static void set_helpers(const Finder *finder, const Idiom *idiom, FpRole role)
{
    const Program *program = finder->program;
    VEC_EACH (helper, &program->listing->subroutines) {
        uint64_t end = MIN(((uint64_t)helper->offset + helper->size) / INSN_SIZE, program->count);
        for (uint32_t i = helper->offset / INSN_SIZE; is_helper(idiom, helper->name) && i < end;
             i++)
            finder->roles[i] = role;
    }
}

/* True if every use of the idiom is judged outside its helpers. */
static bool find_idiom(const Finder *finder, const Idiom *idiom)
{
    unsigned calls = 0, judged = 0;
    for (uint32_t i = 0; i < finder->program->count; i++) {
        const Subroutine *helper = called_helper(finder->program, idiom, i);
        if (!helper || finder->roles[i].internal)
            continue;
        calls++;
        judged += !idiom->judged_at && judge_call(finder, idiom, i, helper);
    }
    unsigned inline_parts = calls && idiom->pattern ? find_inline_parts(finder, idiom) : 0;
    return (idiom->judged_at ? inline_parts : judged) >= calls;
}

/* The min and max of doubles make a NaN quiet where their compare finds that both operands are one.
 */
static bool quiets_extreme(const Program *program, uint32_t index)
{
    const Insn *insn = &program->insns[index], *before = insn;
    const Insn *first = &program->insns[program->blocks.items[program->block_of[index]].first];
    if (is_true(insn->guard) || insn->operands[3].kind != OPERAND_IMMEDIATE ||
        insn->operands[3].value != 1 << 19)
        return false;
    while (before > first && !regset_has(&(--before)->defs, FIRST_PRED + insn->guard.reg)) {
    }
    return insn_has(before, "MIN") || insn_has(before, "MAX");
}

static bool is_not_arithmetic(const Finder *finder, uint32_t index)
{
    const Insn *insn = &finder->program->insns[index];
    const Insn *source = defining(finder, index, insn->op == OP_MUFU ? 1 : 3);
    /* An integer division starts from a reciprocal, and may be hoisted above its test for 0. */
    if (insn->op == OP_MUFU)
        return insn_has(insn, "RCP") && source && source->op == OP_I2F && insn_has(source, "RP");

    if (insn->op == OP_LOP3)
        return quiets_extreme(finder->program, index);
    /* An f64 division tests the high halves of its operands as if they were f32. */
    return insn->op == OP_FFMA && source && source->op == OP_DFMA;
}

/* A hardware function is made to work near the ends of the range by a compare that turns on a
   multiplication before it and another after. */
static bool chooses_scaling(const Program *program, uint32_t index)
{
    const Insn *insn = &program->insns[index];
    const Operand *limit = &insn->operands[3];
    bool is_limit = limit->value == f32(-126).value || limit->value == f32(0x1p-126F).value ||
                    limit->value == f32(0x1p126F).value;
    if (insn->op != OP_FSETP || limit->kind != OPERAND_IMMEDIATE || !is_limit)
        return false;
    const Insn *end = &program->insns[program->blocks.items[program->block_of[index]].end],
               *user = insn + 1;
    while (user < end && !regset_has(&user->uses, FIRST_PRED + insn->operands[0].reg))
        user++;
    return user < end && (user->op == OP_FMUL || user->op == OP_FADD || user->op == OP_FSEL);
}

/* Those two multiplications, for a root or an exponential. A division's may overflow. */
static void find_rescalings(const Finder *finder, uint32_t compare)
{
    const Program *program = finder->program;
    const Insn *insns = program->insns, *function = NULL;
    unsigned predicate = FIRST_PRED + insns[compare].operands[0].reg;
    uint32_t before = 0, end = program->blocks.items[program->block_of[compare]].end;
    for (uint32_t i = compare + 1; i < end && !regset_has(&insns[i].defs, predicate); i++) {
        const Insn *insn = &insns[i];
        const Operand *operands = insn->operands;
        if (before && !function && insn->op == OP_MUFU &&
            operands[1].reg == insns[before].operands[0].reg && !insn_has(insn, "RCP"))
            function = insn;
        if (insn->op != OP_FMUL || !regset_has(&insn->uses, predicate) ||
            operands[0].reg != operands[1].reg)
            continue;
        bool is_constant = operands[2].kind == OPERAND_IMMEDIATE;
        if (!before && is_constant && operands[0].reg == insns[compare].operands[2].reg) {
            before = i;
        } else if (function && defining(finder, i, 1) == function &&
                   same_predicate(insn->guard, insns[before].guard) &&
                   (is_constant || operands[2].reg == operands[1].reg)) {
            finder->roles[before].rescales = finder->roles[i].rescales = true;
            return;
        }
    }
}

/* The factors that make powers of 2 of exp(x), of exp(2x) as in tanh, and of exp10(x). */
static bool changes_base(const Operand *operand)
{
    return operand->kind == OPERAND_IMMEDIATE &&
           (operand->value == f32(1.44269504F).value || operand->value == f32(2.88539008F).value ||
            operand->value == f32(3.32192809F).value);
}

/* An f32 exponential clamps a power of two, and multiplies it with that of the rest. Its argument
   goes on by way of the rest. */
static void find_exponential_step(const Finder *finder, uint32_t index)
{
    const Insn *insns = finder->program->insns, *insn = &insns[index];
    if (insn->op != OP_FFMA && insn->op != OP_FMUL)
        return;
    for (unsigned i = 1; i <= 2; i++) {
        const Insn *factor = defining(finder, index, i), *other = defining(finder, index, 3 - i);
        if (factor && insn_has(insn, "RM") && insn_has(factor, "SAT"))
            finder->roles[factor - insns].internal = true;
        finder->roles[index].in_exponential |=
            changes_base(&insn->operands[i]) || (factor && other && insn_has(factor, "EX2") &&
                                                 (other->op == OP_IMAD || other->op == OP_SHF));
    }
}

FpRole *fp_find_idioms(Job *job, const Program *program)
{
    Finder finder = {program, program_definitions(job, program), NEW(job, FpRole, program->count)};
    const FpRole internal = {.internal = true};
    for (size_t i = 0; i < COUNT(idioms); i++) {
        for (uint32_t k = 0; is_helper(&idioms[i], program->listing->name) && k < program->count;
             k++)
            finder.roles[k] = internal;
        set_helpers(&finder, &idioms[i], internal);
    }
    bool complete[COUNT(idioms)];
    for (size_t i = 0; i < COUNT(idioms); i++)
        complete[i] = find_idiom(&finder, &idioms[i]);
    for (size_t i = 0; i < COUNT(idioms); i++) {
        set_helpers(&finder, &idioms[i], complete[i] ? internal : (FpRole){0});
        for (uint32_t k = 0; k < program->count; k++) {
            if (complete[i] && called_helper(program, &idioms[i], k))
                finder.roles[k].helper = idioms[i].wide ? FP_F64 : FP_F32;
        }
    }
    for (uint32_t i = 0; i < program->count; i++) {
        if (!finder.roles[i].internal)
            fp_find_library_result(&finder, i);
        finder.roles[i].internal |= is_not_arithmetic(&finder, i) || chooses_scaling(program, i);
        if (chooses_scaling(program, i))
            find_rescalings(&finder, i);
        find_exponential_step(&finder, i);
    }
    return finder.roles;
}

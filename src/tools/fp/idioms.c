/* Division and square root are sequences of instructions. Inside them Inf and NaN come
   and go for harmless operands (sqrt(0) starts from rsqrt(0)), and true ones are often made by
   moving a constant. So each is judged as one operation, at one place, by its operands.

   Each is an inline Newton iteration, plus a call to one of the compiler's helpers
   when that is not valid. Whatever is not recognised keeps its ordinary checks. */
#include "tools/fp/finder.h"
#include "tools/fp/pattern.h"

#define REFINED_RCP32 "s=f(r,e,r) e=f(_,r,_) r=r"
#define REFINED_RCP64 "s=f(t,g,t) g=f(_,t,_) t=f(r,h,r) h=f(e,e,e) e=f(B,r,_) r=r"
#define REFINED_RSQ64 "y=f(p,t,r) p=f(e,_,_) t=m(r,e) e=f(B,s,_) s=m(r,r) r=q"
#define QUOTIENT "z=f(s,d,q) d=f(B,q,A) q=m(_,s)"

typedef struct {
    const char *helpers[2]; /* parts of the helpers' names */
    const char *pattern;
    const char *reciprocal; /* a division's step s */
    FpOperation operation;
    bool wide;
    char judged_at; /* the step that sees the operands, or 0 to judge at the helper's call */
} Idiom;

/* Longer patterns come before those that they contain. */
static const Idiom idioms[] = {
    {{"_div_rn_noftz_f32", "_div_rn_ftz_f32"}, QUOTIENT, REFINED_RCP32, FP_DIVIDE, false, 'd'},
    {{"_div_rn_f64", "_div_f64_slowpath"}, QUOTIENT, REFINED_RCP64, FP_DIVIDE, true, 'd'},
    {{"_dblrcp_rn_"}, REFINED_RCP64, NULL, FP_DIVIDE, true, 'e'},
    {{"_dsqrt_rn_"}, "z=f(d,_,g) d=f(g,g,_) g=m(_,y) " REFINED_RSQ64, NULL, FP_SQRT, true, 'e'},
    {{"_drsqrt_f64_"}, REFINED_RSQ64, NULL, FP_RSQRT, true, 'e'},
    {{"_rcp_rn_f32_", "_rcp_rn_ftz_f32_"}, REFINED_RCP32, NULL, FP_DIVIDE, false, 0},
    {{"_sqrt_rn_f32_", "_sqrt_rn_ftz_f32_"},
     "z=f(d,h,g) d=f(g,g,_) g=m(_,r) h=m(r,_) r=q",
     NULL,
     FP_SQRT,
     false,
     0},
};

static bool is_helper(const Idiom *idiom, const char *name)
{
    if (!name || !strstr(name, "__cuda_sm"))
        return false;
    return strstr(name, idiom->helpers[0]) ||
           (idiom->helpers[1] && strstr(name, idiom->helpers[1]));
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

/* A helper of one operand starts by testing its bits, perhaps after a move. RZ if it does not. */
static unsigned helper_argument(const Program *program, const Subroutine *helper)
{
    enum {
        ABI_FIRST_ARGUMENT = 4
    };
    if (!helper->size)
        return ABI_FIRST_ARGUMENT;
    uint32_t first = helper->offset / INSN_SIZE, i = first;
    uint32_t end = program->blocks.items[program->block_of[first]].end;
    while (i < end &&
           (insn_moved_value(&program->insns[i]) || regset_next(&program->insns[i].uses, 0) >= RZ))
        i++;
    unsigned argument = i < end ? regset_next(&program->insns[i].uses, 0) : RZ;
    while (argument != RZ && i-- > first) {
        const Operand *moved = insn_moved_value(&program->insns[i]);
        if (regset_has(&program->insns[i].defs, argument))
            argument = moved && moved->kind == OPERAND_REG ? moved->reg : RZ;
    }
    return argument;
}

static bool judge_call(const Finder *finder, const Idiom *idiom, uint32_t index,
                       const Subroutine *helper)
{
    unsigned argument = helper_argument(finder->program, helper);
    if (argument == RZ)
        return false;
    Site site = unary_site(finder, index, idiom, reg(argument));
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
    if (idiom->reciprocal && match->steps['s' - 'a'] != NO_DEFINITION &&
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
    unsigned inline_parts = calls ? find_inline_parts(finder, idiom) : 0;
    return (idiom->judged_at ? inline_parts : judged) >= calls;
}

static bool is_not_arithmetic(const Finder *finder, uint32_t index)
{
    const Insn *insn = &finder->program->insns[index];
    const Insn *source = defining(finder, index, insn->op == OP_MUFU ? 1 : 3);
    /* An integer division starts from a reciprocal, and may be hoisted above its test for 0. */
    if (insn->op == OP_MUFU)
        return insn_has(insn, "RCP") && source && source->op == OP_I2F && insn_has(source, "RP");
    /* An f64 division tests the high halves of its operands as if they were f32. */
    return insn->op == OP_FFMA && source && source->op == OP_DFMA;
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
        for (uint32_t k = 0; complete[i] && k < program->count; k++)
            if (called_helper(program, &idioms[i], k))
                finder.roles[k].helper = idioms[i].wide ? FP_F64 : FP_F32;
    }
    for (uint32_t i = 0; i < program->count; i++) {
        if (!finder.roles[i].internal)
            fp_find_library_result(&finder, i);
        finder.roles[i].internal |= is_not_arithmetic(&finder, i);
        /* An f32 exponential clamps its power of two, and passes its argument on another way. */
        const Insn *clamp = program->insns[i].op == OP_FFMA ? defining(&finder, i, 1) : NULL;
        if (clamp && insn_has(&program->insns[i], "RM") && insn_has(clamp, "SAT"))
            finder.roles[clamp - program->insns].internal = true;
    }
    return finder.roles;
}

/* Masks, and what lies in the padding of attention's tiles, are Inf and NaN that a healthy kernel
   meets all the time. Once they have used up its credit, the launcher knows them well, and later
   warps stay out of the stubs for them. */
#include "tools/fp/probes/probes.h"

enum {
    LARGEST_F32 = 0x7f7fffff
};

void fp_emit_strict_mood(Emitter *e)
{
    EMIT(e, "UMOV", fp_mood(MOOD_MASK_FACTOR), imm(0));
    EMIT(e, "UMOV", fp_mood(MOOD_SUM_LIMIT), imm(LARGEST_F32));
    EMIT(e, "UMOV", fp_mood(MOOD_SUMMARY_LIMIT), imm(0));
}

static void set_mood(const Routine *routine, Operand scratch, FpMood which, Operand lenient,
                     uint32_t strict)
{
    EMIT(routine->e, "MOV", scratch, imm(strict));
    EMIT_IF(routine->e, pred(routine->frame->predicate), "MOV", scratch, lenient);
    EMIT(routine->e, "R2UR", fp_mood(which), scratch);
}

static void ask_if_spent(const Routine *routine, Operand spent, Operand floor, Operand before)
{
    EMIT(routine->e, "IADD3", spent, spent, negate(floor), reg(RZ));
    EMIT(routine->e, "ISETP.GE.AND", pred(routine->frame->predicate), pred(PT), spent,
         imm(FP_TRACE_CREDIT), before);
}

/* Padding is never stored, so a kernel that has once stored such a value is hushed no more. */
void fp_emit_mood(const Routine *routine)
{
    Emitter *e = routine->e;
    const Frame *frame = routine->frame;
    Operand floor = reg(frame->address), has_stored = reg(frame->address + 1U);
    Operand for_inf = reg(frame->value), for_nan = reg(frame->value + 1U);
    Operand holds = pred(frame->predicate);
    LOAD_PARAMETER(routine, floor, base);
    LOAD_PARAMETER(routine, for_inf, state);
    EMIT(e, "LDG.E", floor, address(frame->address, offsetof(LaunchBase, launches_before)));
    EMIT(e, "LDG.E", has_stored, address(frame->value, offsetof(FpKernelState, has_stored)));
    EMIT(e, "LDG.E.64", for_inf, address(frame->value, offsetof(FpKernelState, spent)));
    EMIT(e, "ISETP.EQ.AND", holds, pred(PT), has_stored, reg(RZ), pred(PT));
    Operand scratch = has_stored;
    EMIT(e, "LDC", scratch, constant(0, routine->parameter + offsetof(ProbeParameter, launch)));
    EMIT(e, "IADD3", floor, floor, scratch, reg(RZ));
    fp_emit_credit_floor(e, floor);
    ask_if_spent(routine, for_nan, floor, holds);
    set_mood(routine, scratch, MOOD_SUM_LIMIT, imm(INT32_MAX), LARGEST_F32);
    set_mood(routine, for_nan, MOOD_SUMMARY_LIMIT, imm(UINT32_MAX), 0);
    ask_if_spent(routine, for_inf, floor, pred(PT));
    set_mood(routine, for_inf, MOOD_MASK_FACTOR, imm((uint32_t)f32(1).value), 0);
}

void fp_emit_note_store(const Routine *routine, Operand outcomes)
{
    const Frame *frame = routine->frame;
    LOAD_PARAMETER(routine, reg(frame->address), state);
    EMIT_IF(routine->e, pred(frame->predicate), "STG.E",
            address(frame->address, offsetof(FpKernelState, has_stored)), outcomes);
}

/* The sum is finite or -Inf while all is well. An Inf makes it +Inf, or the NaN above that. */
void fp_emit_group_test(Emitter *e, const GroupCheck *test)
{
    Operand fails = pred(test->predicate);
    bool tests_summary = test->gauge || test->summary != RZ || test->sum == RZ;
    if (test->gauge)
        fp_emit_gauged_test(e, test->predicate, test->summary, test->gauge);
    else if (tests_summary)
        EMIT(e, "ISETP.GT.U32.AND", fails, pred(PT), reg(test->summary),
             test->may_hush ? fp_mood(MOOD_SUMMARY_LIMIT) : reg(RZ), pred(PT));
    if (test->sum != RZ)
        EMIT(e, "ISETP.GT.OR", fails, pred(PT), reg(test->sum),
             test->may_hush ? fp_mood(MOOD_SUM_LIMIT) : imm(LARGEST_F32),
             tests_summary ? fails : negate(pred(PT)));
}

/* A small rewriting by hand that passes, and one change to it for each fault. */
#include "support.h"

#include "rewrite/rewrite.h"
#include "rewrite/verify.h"
#include "sass/table/operands.h"
#include "tools/fp/probes/probes.h"

/* The lines of the rewritten code. Those up to EXIT are the hot path. */
enum {
    SET_STACK,
    COMPARE,
    STORE,
    LOAD,
    ADD,
    FOLD,
    TEST_IT,
    VOTE,
    TO_STUB,
    KEEP,
    JUMP,
    EXIT,
    SPILL,
    LINK_LOW,
    LINK_HIGH,
    CALL,
    REFILL,
    SETTLE,
    COME_BACK,
    REPORT,
    RETURN,
    LINES
};

static const uint8_t originals[] = {SET_STACK, COMPARE, STORE, LOAD, ADD, KEEP, JUMP, EXIT};
enum {
    ORIGINALS = COUNT(originals),
    REGISTERS = 24
};

typedef struct {
    Insn lines[LINES];
    Insn landings[ORIGINALS];
    uint32_t moved[ORIGINALS];
    Allowance allowance;
    Insn original[ORIGINALS];
} Sample;

static uint32_t offset_of(unsigned line)
{
    return (ORIGINALS + line) * INSN_SIZE;
}

static Insn timed(Insn insn, uint8_t stall, uint8_t wait, uint8_t scoreboard)
{
    bool writes = regset_next(&insn.defs, 0) < REG_ID_COUNT;
    insn.control.stall = stall;
    insn.control.wait = wait;
    *(writes ? &insn.control.write_scoreboard : &insn.control.read_scoreboard) = scoreboard;
    return insn;
}

static Insn slow(Insn insn)
{
    return timed(insn, MAX_STALL, 0, NO_SCOREBOARD);
}

static Insn guarded(Insn insn, unsigned predicate)
{
    insn_set_guard(&insn, pred(predicate));
    return insn;
}

/* After ADD: R2 to R4 are dead but in flight, R6 and R7 live, R8 being loaded, P0 live. */
static Sample sample(void)
{
    Sample s = {.allowance = {REGISTERS, 16}};
    Insn *lines = s.lines;
    lines[SET_STACK] = timed(INSN("LDC", reg(1), constant(0, 0x28)), 2, 0, 0);
    lines[COMPARE] = timed(INSN("ISETP.EQ.AND", pred(0), pred(PT), reg(6), reg(RZ), pred(PT)), 15,
                           1, NO_SCOREBOARD);
    lines[STORE] = slow(INSN("STG.E", address(2, 0), reg(4)));
    lines[LOAD] = timed(INSN("LDL", reg(8), address(1, 0)), 2, 0, 1);
    lines[ADD] = timed(INSN("FADD", reg(7), reg(6), reg(6)), 4, 0, NO_SCOREBOARD);
    lines[FOLD] = timed(INSN("FFMA", reg(10), reg(7), reg(RZ), reg(RZ)), 5, 0, NO_SCOREBOARD);
    lines[TEST_IT] = slow(INSN("FSETP.NAN.AND", pred(1), pred(PT), reg(10), reg(10), pred(PT)));
    lines[VOTE] = slow(INSN("VOTE.ANY", pred(1), pred(1)));
    lines[TO_STUB] = guarded(slow(INSN("BRA", target(offset_of(SPILL)))), 1);
    lines[KEEP] = guarded(timed(INSN("STL.64", address(1, 0), reg(6)), 5, 2, NO_SCOREBOARD), 0);
    lines[JUMP] = slow(INSN("BRA", target(offset_of(EXIT))));
    lines[EXIT] = slow(assembled("EXIT", NULL, 0));
    lines[SPILL] = timed(INSN("STL", address(1, -4), reg(6)), 2, 0, 5);
    lines[LINK_LOW] = timed(INSN("MOV", reg(12), imm(offset_of(REFILL))), 1, 1 << 5, NO_SCOREBOARD);
    lines[LINK_HIGH] = slow(INSN("MOV", reg(13), reg(RZ)));
    lines[CALL] = guarded(slow(INSN("CALL.REL.NOINC", target(offset_of(REPORT)))), 1);
    lines[REFILL] = timed(INSN("LDL", reg(6), address(1, -4)), 2, 0, 5);
    lines[SETTLE] = timed(assembled("NOP", NULL, 0), 1, 1 << 5, NO_SCOREBOARD);
    lines[COME_BACK] = slow(INSN("BRA", target(offset_of(KEEP))));
    lines[REPORT] = slow(INSN("MOV", reg(6), imm(1)));
    lines[RETURN] = slow(INSN("RET.REL.NODEC", reg(12), section_start()));
    for (unsigned i = 0; i < ORIGINALS; i++) {
        s.moved[i] = offset_of(originals[i]);
        s.landings[i] = slow(INSN("BRA", target(s.moved[i])));
        s.original[i] = originals[i] == JUMP ? slow(INSN("BRA", target((i + 1) * INSN_SIZE)))
                                             : lines[originals[i]];
    }
    return s;
}

static void encode_all(Buffer *text, const Insn *insns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t at = buffer_append(&test_job, text, NULL, INSN_SIZE);
        assert_true(insn_encode(&insns[i], (uint32_t)at, text->items + at));
    }
}

typedef struct {
    const Listing *listing;
    NewCode code;
    Allowance allowance;
} Claim;

static void verify(Job *job, void *argument)
{
    const Claim *claim = argument;
    verify_part(job, arch_find(90), claim->listing, &claim->code, &claim->allowance);
}

static const char *verdict_on(Claim claim)
{
    Job job = {0};
    bool passed = job_try(&job, verify, &claim);
    job_release(&job);
    assert_int_equal(job.failure.reason, passed ? REASON_NONE : REASON_VERIFIER);
    return job_format(&test_job, "%s", passed ? "passes" : job.failure.message);
}

static const char *verdict(Sample *s)
{
    Buffer before = {0}, after = {0};
    encode_all(&before, s->original, ORIGINALS);
    encode_all(&after, s->landings, ORIGINALS);
    encode_all(&after, s->lines, LINES);
    Listing listing = {.text = buffer_bytes(&before), .is_kernel = true, .registers = 12};
    return verdict_on(
        (Claim){&listing, {buffer_bytes(&after), {s->moved, ORIGINALS, 0}}, s->allowance});
}

#define REJECTS(change, fault)                                                                     \
    do {                                                                                           \
        Sample s = sample();                                                                       \
        change;                                                                                    \
        const char *said = verdict(&s);                                                            \
        assert_contains(said, fault);                                                              \
    } while (0)

/* Puts `insn` in place of one line, with that line's scheduling bits. */
static void replace(Sample *s, unsigned line, Insn insn)
{
    insn.control = s->lines[line].control;
    s->lines[line] = insn;
}

static Insn write_to(unsigned id)
{
    return INSN("FFMA", reg(id), reg(7), reg(RZ), reg(RZ));
}

TEST(the_sample_passes)
{
    Sample s = sample();
    assert_string_equal(verdict(&s), "passes");
}

TEST(originals_must_all_be_there_unchanged_and_in_order)
{
    REJECTS(replace(&s, ADD, assembled("NOP", NULL, 0)), "differs from the original");
    REJECTS(replace(&s, ADD, INSN("FADD.FTZ", reg(7), reg(6), reg(6))),
            "differs from the original");
    REJECTS(replace(&s, JUMP, INSN("BRA", target(offset_of(KEEP)))), "differs from the original");
    REJECTS(s.moved[3] = s.moved[2], "out of order");
    REJECTS(s.landings[2] = s.landings[3], "does not lead to its instruction");
    REJECTS(s.lines[KEEP].control.wait = 0, "lost a stall, wait or scoreboard");
    REJECTS(s.lines[STORE].control.stall = 1, "lost a stall, wait or scoreboard");
    REJECTS(s.lines[LOAD].control.write_scoreboard = 3, "lost a stall, wait or scoreboard");
}

TEST(live_registers_must_keep_their_values)
{
    REJECTS(replace(&s, FOLD, write_to(7)), "R7 is live");
    REJECTS(
        replace(&s, TEST_IT, INSN("FSETP.NAN.AND", pred(1), pred(0), reg(10), reg(10), pred(PT))),
        "P0 is live");
    REJECTS(replace(&s, REPORT, INSN("MOV", reg(7), imm(1))), "R7 is live");
    REJECTS(replace(&s, REFILL, INSN("LDL", reg(6), address(1, -8))), "R6 is live");
    REJECTS(s.lines[REFILL] = guarded(s.lines[REFILL], 0), "R6 is live");
    REJECTS(replace(&s, FOLD, write_to(1)), "R1 is");
    Operand uniform = {.kind = OPERAND_UREG, .reg = 4};
    REJECTS(replace(&s, REPORT, INSN("UMOV", uniform, imm(0))), "UR4 is not a probe's");
}

/* The stub saves P0, which the routine overwrites, and restores it by `restore`. */
static void borrow_predicate(Sample *s, unsigned mask, Insn restore)
{
    s->lines[SPILL] = slow(INSN("P2R", reg(11), all_predicates(), reg(RZ), imm(mask)));
    s->lines[REPORT] = slow(INSN("ISETP.EQ.AND", pred(0), pred(PT), reg(RZ), reg(RZ), pred(PT)));
    s->lines[REFILL] = slow(restore);
}

TEST(a_predicate_comes_back_by_itself)
{
    Insn compare = INSN("ISETP.NE.AND", pred(0), pred(PT), reg(11), reg(RZ), pred(PT));
    Sample good = sample();
    borrow_predicate(&good, 1, compare);
    assert_string_equal(verdict(&good), "passes");
    REJECTS(borrow_predicate(&s, 2, compare), "P0 is live");
    REJECTS(borrow_predicate(&s, 3, compare), "P0 is live");
    REJECTS(borrow_predicate(&s, 1,
                             INSN("ISETP.EQ.AND", pred(0), pred(PT), reg(11), reg(RZ), pred(PT))),
            "P0 is live");
    REJECTS(borrow_predicate(&s, 1, INSN("R2P", all_predicates(), reg(11), imm(1))),
            "R2P is inserted");
}

TEST(a_dead_register_is_not_a_free_one)
{
    REJECTS(replace(&s, FOLD, write_to(4)), "R4 is written while in flight");
    REJECTS((replace(&s, FOLD, write_to(3)), s.lines[FOLD].control.wait = 63),
            "R3 is written while in flight");
    REJECTS(replace(&s, FOLD, write_to(8)), "R8 is written while in flight");
    REJECTS(replace(&s, REPORT, INSN("MOV", reg(2), imm(1))), "R2 is written while in flight");
}

TEST(registers_and_memory_must_be_the_probes_own)
{
    REJECTS(replace(&s, FOLD, write_to(REGISTERS - 2)), "beyond the register count");
    REJECTS(replace(&s, REPORT, INSN("MOV", reg(REGISTERS), imm(1))), "beyond the register count");
    REJECTS(replace(&s, SPILL, INSN("STL", address(1, 0), reg(6))), "outside the spill area");
    REJECTS(s.allowance.spill_bytes = 0, "outside the spill area");
    REJECTS(replace(&s, SPILL, INSN("STS", address(10, 0), reg(6))), "not a probe's way to memory");
    REJECTS(replace(&s, SPILL, INSN("SYNCS.ARRIVE.TRANS64", reg(RZ), address(10, 0), reg(6))),
            "not a probe's way to memory");
    REJECTS(replace(&s, FOLD, INSN("LDG.E", reg(10), address(10, 0))),
            "not a probe's way to memory");
    REJECTS((replace(&s, REPORT, INSN("STL", address(1, 0), reg(RZ))),
             s.lines[REPORT].control.read_scoreboard = 5),
            "outside the spill area");
}

TEST(stalls_must_cover_inserted_dependencies)
{
    REJECTS(s.lines[ADD].control.stall = s.original[4].control.stall = 3,
            "FFMA issues before a stall");
    REJECTS(s.lines[FOLD].control.stall = 4, "FSETP issues before a stall");
    REJECTS(s.lines[TEST_IT].control.stall = 12, "VOTE issues before a stall");
    REJECTS(s.lines[VOTE].control.stall = 12, "before a stall");
    REJECTS(s.lines[REPORT].control.stall = 1, "before a stall");
    REJECTS(s.lines[SPILL].control.stall = 1, "MOV issues before a stall");
    REJECTS(s.lines[ADD].control.reuse = s.original[4].control.reuse = 1, "reuse flag");
}

TEST(scoreboards_must_cover_inserted_dependencies)
{
    REJECTS(replace(&s, FOLD, INSN("FFMA", reg(10), reg(8), reg(RZ), reg(RZ))),
            "read while its value is in flight");
    REJECTS(s.lines[REFILL].control.write_scoreboard = NO_SCOREBOARD, "LDL sets no scoreboard");
    REJECTS(s.lines[SETTLE].control.wait = 0, "before a stall or wait");
    REJECTS(s.lines[LINK_LOW].control.wait = 0, "before a stall or wait");
}

TEST(inserted_code_must_keep_the_warp_together)
{
    REJECTS(replace(&s, VOTE, assembled("NOP", NULL, 0)), "could split the warp");
    REJECTS(s.lines[CALL] = guarded(s.lines[CALL], 0), "could split the warp");
    REJECTS(s.lines[VOTE] = guarded(s.lines[VOTE], 0), "could split the warp");
    REJECTS(replace(&s, FOLD, assembled("WARPSYNC.ALL", NULL, 0)), "WARPSYNC is inserted");
    REJECTS(replace(&s, SETTLE, INSN("BAR.SYNC", imm(0))), "BAR is inserted");
    REJECTS(replace(&s, SETTLE, INSN("BSYNC", imm(0))), "BSYNC is inserted");
    REJECTS(replace(&s, COME_BACK, assembled("EXIT", NULL, 0)), "EXIT is inserted");
}

TEST(inserted_code_must_come_back_where_it_left)
{
    REJECTS(replace(&s, COME_BACK, INSN("BRA", target(offset_of(JUMP)))),
            "stub does not come back");
    REJECTS(s.lines[CALL] = guarded(slow(INSN("BRA", target(offset_of(JUMP)))), 1),
            "stub does not come back");
    REJECTS(replace(&s, LINK_LOW, INSN("MOV", reg(12), imm(offset_of(KEEP)))),
            "routine does not come back");
    REJECTS(replace(&s, REPORT, INSN("MOV", reg(13), imm(1))), "routine does not come back");
    REJECTS(replace(&s, TO_STUB, INSN("BRA", target(offset_of(EXIT)))),
            "leads into the program's code");
    REJECTS(replace(&s, TO_STUB, INSN("BRA", target(offset_of(LINES)))), "reaches no instruction");
}

/* The routine is a vote and a branch to its own start, which lines of the stub make room for. */
static void repeat_routine(Sample *s, Insn first, unsigned again)
{
    s->lines[SPILL] = slow(INSN("MOV", reg(12), imm(offset_of(CALL))));
    s->lines[LINK_LOW] = s->lines[LINK_HIGH];
    s->lines[LINK_HIGH] = slow(INSN("CALL.REL.NOINC", target(offset_of(SETTLE))));
    s->lines[CALL] = s->lines[COME_BACK];
    s->lines[SETTLE] = slow(first);
    s->lines[COME_BACK] = slow(assembled("NOP", NULL, 0));
    s->lines[REPORT] = guarded(slow(INSN("BRA", target(offset_of(again)))), 1);
}

TEST(a_routine_may_start_again_with_the_whole_warp)
{
    Insn vote = INSN("VOTE.ANY", pred(1), pred(1));
    Sample good = sample();
    repeat_routine(&good, vote, SETTLE);
    assert_string_equal(verdict(&good), "passes");
    REJECTS(repeat_routine(&s, assembled("NOP", NULL, 0), SETTLE), "could split the warp");
    REJECTS(repeat_routine(&s, vote, COME_BACK), "BRA is inserted");
}

enum {
    LENGTH = 5
};

/* Of a program with a write to register `id` added. */
static const char *verdict_on_addition(const Insn original[LENGTH], unsigned before, unsigned id)
{
    Insn lines[2 * LENGTH + 1];
    uint32_t moved[LENGTH];
    for (unsigned i = 0; i < LENGTH; i++) {
        moved[i] = (LENGTH + i + (i >= before)) * INSN_SIZE;
        lines[i] = slow(INSN("BRA", target(moved[i] - (i == before) * INSN_SIZE)));
    }
    for (unsigned i = 0; i < LENGTH; i++) {
        Insn *line = &lines[moved[i] / INSN_SIZE];
        *line = original[i];
        Operand *goal = (Operand *)insn_operand(line, OPERAND_TARGET);
        if (goal)
            goal->value = insn_operand(&lines[goal->value / INSN_SIZE], OPERAND_TARGET)->value;
    }
    lines[LENGTH + before] = slow(INSN("MOV", reg(id), imm(1)));
    Buffer old = {0}, new = {0};
    encode_all(&old, original, LENGTH);
    encode_all(&new, lines, COUNT(lines));
    Listing listing = {.text = buffer_bytes(&old), .is_kernel = true, .registers = REGISTERS};
    return verdict_on((Claim){&listing, {buffer_bytes(&new), {moved, LENGTH, 0}}, {REGISTERS}});
}

/* A probe writes R40, which only a request can give, before or after the branch that
   repeats a refused request. */
static const char *verdict_on_request(bool is_granted)
{
    Operand granted = {.kind = OPERAND_UPRED, .width = 1};
    Insn repeat = slow(INSN("BRA", target(0)));
    insn_set_guard(&repeat, negate(pred(0)));
    Insn request = timed(INSN("USETMAXREG.TRY_ALLOC.CTAPOOL", granted, imm(232)), 2, 0, 0);
    Insn test =
        timed(INSN("PLOP3.LUT", pred(0), pred(PT), pred(PT), pred(PT), granted, imm(0x80), imm(0)),
              MAX_STALL, 1, NO_SCOREBOARD);
    const Insn original[LENGTH] = {request, test, repeat, slow(assembled("NOP", NULL, 0)),
                                   slow(assembled("EXIT", NULL, 0))};
    return verdict_on_addition(original, is_granted ? 3 : 2, 40);
}

TEST(registers_that_were_asked_for_count_once_they_are_granted)
{
    assert_string_equal(verdict_on_request(true), "passes");
    assert_contains(verdict_on_request(false), "R40 lies beyond the register count");
}

/* A probe writes a dead register before one of these lines. The product's result is R8 to R11. */
static const char *verdict_near_product(unsigned written, unsigned before)
{
    Operand descriptors = {.kind = OPERAND_UREG, .reg = 4},
            adds = {.kind = OPERAND_UPRED, .reg = PT};
    const Insn original[LENGTH] = {
        slow(assembled("NOP", NULL, 0)), slow(assembled("WARPGROUP.ARRIVE", NULL, 0)),
        slow(INSN("BRA", target(3UL * INSN_SIZE))),
        slow(INSN("HGMMA.64x8x16.F32", reg(8), descriptors, reg(RZ), negate(adds), imm(0))),
        slow(assembled("EXIT", NULL, 0))};
    return verdict_on_addition(original, before, written);
}

TEST(the_registers_of_a_product_are_busy_from_the_arrival_before_it)
{
    assert_string_equal(verdict_near_product(9, 1), "passes");
    assert_string_equal(verdict_near_product(12, 2), "passes");
    assert_contains(verdict_near_product(11, 2), "R11 is written while in flight");
    assert_contains(verdict_near_product(9, 2), "R9 is written while in flight");
}

/* The rewriter waits no longer than it must, so any wait that goes from its code must be missed. */
TEST(real_rewritings_have_no_slack_that_the_verifier_overlooks)
{
    const Kernel *kernel = sample_kernel("crowded");
    Rewritten rewritten = rewrite_kernel(&test_job, kernel, &(RewriteOptions){&fp_probe, true});
    const NewCode *code = rewritten.changes.parts;
    uint32_t cold = code->moved.items[code->moved.count - 1] + INSN_SIZE;
    assert_true(rewritten.changes.added_stack);
    uint8_t *text = job_copy(&test_job, code->text.data, code->text.size);
    Claim claim = {&kernel->parts.items[0].listing,
                   {{text, code->text.size}, code->moved, .old_offsets = code->old_offsets},
                   {rewritten.changes.registers, rewritten.changes.added_stack}};
    for (unsigned tried = 0; tried < 150;) {
        uint32_t at = cold + INSN_SIZE * random_below((code->old_offsets - cold) / INSN_SIZE);
        Insn insn;
        assert_true(insn_decode(kernel->arch, text + at, at, &insn));
        if (insn.control.wait)
            insn.control.wait = 0;
        else if (insn.control.stall > 1 && insn.op != OP_MEMBAR)
            insn.control.stall--;
        else
            continue;
        assert_true(insn_encode(&insn, at, text + at));
        assert_string_not_equal(verdict_on(claim), "passes");
        memcpy(text + at, code->text.data + at, INSN_SIZE);
        tried++;
    }
    assert_string_equal(verdict_on(claim), "passes");
}

TEST(a_branch_may_vote_by_itself)
{
    Sample sound = sample();
    replace(&sound, VOTE, assembled("NOP", NULL, 0));
    replace(&sound, TO_STUB, guarded(INSN("BRA.U.ANY", target(offset_of(SPILL))), 1));
    replace(&sound, CALL, INSN("CALL.REL.NOINC", target(offset_of(REPORT))));
    assert_string_equal(verdict(&sound), "passes");
    replace(&sound, TO_STUB, guarded(INSN("BRA.DIV", target(offset_of(SPILL))), 1));
    assert_contains(verdict(&sound), "could split the warp");
}

TEST(only_a_mood_may_have_uniform_registers)
{
    const Insn set = INSN("UMOV", register_of(FIRST_UREG), imm(1));
    REJECTS(s.lines[FOLD] = slow(set), "UR0 is not a probe's to write");
    REJECTS((s.lines[FOLD] = slow(set), s.allowance.has_mood = true), "passes");
    REJECTS((replace(&s, FOLD, INSN("LDG.E", reg(10), address(6, 0))), s.allowance.has_mood = true),
            "LDG is not a probe's way to memory");
}

TEST(returns_must_follow_the_old_offsets_to_the_end)
{
    const Kernel *kernel = sample_kernel("divide32");
    Rewritten rewritten = rewrite_kernel(&test_job, kernel, &(RewriteOptions){&fp_probe});
    Claim claim = {&kernel->parts.items[0].listing,
                   *rewritten.changes.parts,
                   {rewritten.changes.registers, rewritten.changes.added_stack}};
    uint8_t *text = job_copy(&test_job, claim.code.text.data, claim.code.text.size);
    claim.code.text.data = text;
    assert_string_equal(verdict_on(claim), "passes");
    VEC_EACH (at, &claim.code.moved) {
        Insn insn;
        assert_true(insn_decode(kernel->arch, text + *at, *at, &insn));
        if (insn.op != OP_RET)
            continue;
        ((Operand *)insn_operand(&insn, OPERAND_BASE))->value = 0;
        assert_true(insn_encode(&insn, *at, text + *at));
    }
    assert_contains(verdict_on(claim), "differs from the original");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sample_passes),
        cmocka_unit_test(originals_must_all_be_there_unchanged_and_in_order),
        cmocka_unit_test(live_registers_must_keep_their_values),
        cmocka_unit_test(a_predicate_comes_back_by_itself),
        cmocka_unit_test(a_dead_register_is_not_a_free_one),
        cmocka_unit_test(registers_and_memory_must_be_the_probes_own),
        cmocka_unit_test(stalls_must_cover_inserted_dependencies),
        cmocka_unit_test(scoreboards_must_cover_inserted_dependencies),
        cmocka_unit_test(inserted_code_must_keep_the_warp_together),
        cmocka_unit_test(inserted_code_must_come_back_where_it_left),
        cmocka_unit_test(a_branch_may_vote_by_itself),
        cmocka_unit_test(only_a_mood_may_have_uniform_registers),
        cmocka_unit_test(returns_must_follow_the_old_offsets_to_the_end),
        cmocka_unit_test(a_routine_may_start_again_with_the_whole_warp),
        cmocka_unit_test(registers_that_were_asked_for_count_once_they_are_granted),
        cmocka_unit_test(the_registers_of_a_product_are_busy_from_the_arrival_before_it),
        cmocka_unit_test(real_rewritings_have_no_slack_that_the_verifier_overlooks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

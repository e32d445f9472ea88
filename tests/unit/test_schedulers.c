/* Habermaier and Knapp's theorem on random structured kernels, and their second example. */
#include "support.h"

#include "cpu/sched/stack.h"
#include "sass/table/operands.h"
#include "tools/hang/findings/schedule.h"
#include "tools/hang/observer/repeat.h"

enum {
    THREADS = 40,
    COMMON_WORDS = 4,
    KERNELS = 150,
    DEEPEST = 3,
    /* Registers */
    BASE = 2,
    TID = 4,
    TEMPORARY = 5,
    OWN = 6,
    DATA = 8,
    DATA_COUNT = 4,
    PLACE = 12,
    LINK = 14,
    COUNTERS = 16,
    REGISTERS = 32
};

typedef struct {
    uint32_t own[THREADS + 1], common[COMMON_WORDS];
} Memory;

typedef struct {
    Memory memory;
    uint32_t data[THREADS][DATA_COUNT];
} State;

static _Alignas(16) State now;

/* Writing kernels */

static VEC(Insn) code;

#define EMIT(...) emit(INSN(__VA_ARGS__))
#define EMIT_IF(...) emit_if(INSN(__VA_ARGS__))

static uint32_t emit(Insn insn)
{
    *VEC_ADD(&test_job, &code) = insn;
    return (uint32_t)code.count - 1;
}

static uint32_t emit_if(Insn insn)
{
    insn_set_guard(&insn, pred(0));
    return emit(insn);
}

static uint32_t here(void)
{
    return (uint32_t)code.count * INSN_SIZE;
}

static void point_here(uint32_t jump)
{
    Insn *insn = &code.items[jump];
    insn->operands[insn->operand_count - 1].value = here();
}

static Operand barrier(unsigned number)
{
    return imm(number);
}

static Operand any_data(void)
{
    return reg(DATA + random_below(DATA_COUNT));
}

static void mask_bits(unsigned to, Operand from, uint32_t mask)
{
    EMIT("LOP3.LUT", reg(to), from, imm(mask), reg(RZ), imm(0xc0), negate(pred(PT)));
}

static void compare(const char *spelling, unsigned left, Operand right)
{
    EMIT(spelling, pred(0), pred(PT), reg(left), right, pred(PT));
}

/* True in about one lane of 2 to the `bits`. */
static void condition(unsigned bits)
{
    mask_bits(TEMPORARY, any_data(), ((1U << bits) - 1) << random_below(6));
    compare("ISETP.EQ.AND", TEMPORARY, reg(RZ));
}

typedef struct {
    bool races, is_callee, calls_by_pointer;
    unsigned first_barrier, depth;
    unsigned loop_depth; /* that of the innermost loop's body, or 0 */
    Indices *breaks;
} Scope;

static void statements(Scope scope);

static void common_access(bool races)
{
    mask_bits(TEMPORARY, any_data(), COMMON_WORDS - 1);
    EMIT("IMAD.WIDE.U32", reg(PLACE), reg(TEMPORARY), imm(4), reg(BASE));
    Operand word = address(PLACE, offsetof(Memory, common));
    if (!races || !random_below(3))
        EMIT("REDG.E.ADD.STRONG.GPU", word, any_data());
    else if (random_below(2))
        EMIT("LDG.E", any_data(), word);
    else
        EMIT("STG.E", word, any_data());
}

static void choice(Scope scope)
{
    Operand own = barrier(scope.first_barrier + scope.depth++);
    uint32_t region = EMIT("BSSY", own, target(INSN_SIZE));
    condition(1);
    uint32_t to_else = EMIT_IF("BRA", target(0));
    statements(scope);
    uint32_t to_end = EMIT("BRA", target(0));
    point_here(to_else);
    if (random_below(2))
        statements(scope);
    point_here(to_end);
    EMIT("BSYNC", own);
    point_here(region);
}

static void loop(Scope scope)
{
    unsigned counter = COUNTERS + scope.first_barrier + scope.depth;
    Operand own = barrier(scope.first_barrier + scope.depth++);
    Indices breaks = {0};
    scope.breaks = &breaks;
    scope.loop_depth = scope.depth;
    uint32_t region = EMIT("BSSY", own, target(INSN_SIZE));
    mask_bits(counter, any_data(), 3);
    uint32_t head = here();
    statements(scope);
    compare("ISETP.NE.AND", counter, reg(RZ));
    EMIT("VIADD", reg(counter), reg(counter), imm(UINT32_MAX));
    EMIT_IF("BRA", target(head));
    VEC_EACH (jump, &breaks)
        point_here(*jump);
    EMIT("BSYNC", own);
    point_here(region);
}

/* A break, a return or an exit. */
static void leave_early(Scope scope)
{
    bool breaks = scope.loop_depth && random_below(3);
    condition(breaks || scope.is_callee ? 2 : 5);
    for (unsigned depth = breaks ? scope.loop_depth : 0; depth < scope.depth; depth++)
        EMIT_IF("BREAK", barrier(scope.first_barrier + depth));
    if (breaks)
        *VEC_ADD(&test_job, scope.breaks) = EMIT_IF("BRA", target(0));
    else if (scope.is_callee)
        EMIT_IF("RET.REL.NODEC", reg(LINK), section_start());
    else
        emit_if(assembled("EXIT", NULL, 0));
}

/* The callee follows the kernel's first instruction. */
static void call(Scope scope)
{
    EMIT("MOV", reg(PLACE), imm(INSN_SIZE));
    EMIT("MOV", reg(PLACE + 1), imm(0));
    EMIT("MOV", reg(LINK), imm(here() + 2 * INSN_SIZE));
    if (scope.calls_by_pointer)
        EMIT("CALL.REL.NOINC", reg(PLACE), section_start());
    else
        EMIT("CALL.REL.NOINC", target(INSN_SIZE));
}

static void statements(Scope scope)
{
    for (unsigned count = 1 + random_below(4); count--;) {
        unsigned kind = random_below(scope.depth < DEEPEST ? 9 : 5);
        if (kind == 0)
            EMIT("IMAD", any_data(), any_data(), imm(2 * random_below(1000) + 1), any_data());
        else if (kind == 1)
            EMIT("STG.E", address(OWN, 0), any_data());
        else if (kind == 2)
            common_access(scope.races);
        else if (kind == 3)
            leave_early(scope);
        else if (kind == 4 && !scope.is_callee)
            call(scope);
        else if (kind >= 7)
            loop(scope);
        else if (kind >= 5)
            choice(scope);
        EMIT("IMAD", any_data(), reg(TID), imm(random_below(1000)), any_data());
    }
}

static void start_kernel(void)
{
    EMIT("LDC.64", reg(BASE), constant(0, 0x210));
    EMIT("S2R", reg(TID), special(SR_TID_X));
    EMIT("IMAD.WIDE.U32", reg(OWN), reg(TID), imm(4), reg(BASE));
    EMIT("MOV", reg(LINK + 1), imm(0));
    for (unsigned i = 0; i < DATA_COUNT; i++)
        EMIT("IMAD", reg(DATA + i), reg(TID), imm(2 * random_below(1000) + 1), reg(RZ));
}

static Module *load_kernel(void)
{
    uint8_t *text = job_alloc(&test_job, code.count, INSN_SIZE);
    for (uint32_t i = 0; i < code.count; i++)
        assert_true(insn_encode(&code.items[i], i * INSN_SIZE, text + (size_t)i * INSN_SIZE));
    static const Kernel *sample;
    sample = sample ? sample : sample_kernel("first");
    NewCode part = {{text, here()}, {NEW(&test_job, uint32_t, 100), 100, 0}};
    code.count = 0;
    Module *module = module_load(
        kernel_extract(&test_job, sample, &(KernelChanges){&part, REGISTERS}), &(Failure){0});
    assert_non_null(module);
    return module;
}

/* Between two stretches of random code, each thread takes a value from its neighbour. */
static Module *random_kernel(bool races)
{
    uint32_t entry = EMIT("BRA", target(0));
    statements((Scope){races, true, .first_barrier = DEEPEST});
    EMIT("RET.REL.NODEC", reg(LINK), section_start());
    point_here(entry);
    start_kernel();
    Scope scope = {races, .calls_by_pointer = random_below(2)};
    statements(scope);
    EMIT("BAR.SYNC.DEFER_BLOCKING", imm(0));
    EMIT("LDG.E", any_data(), address(OWN, 4));
    EMIT("BAR.SYNC.DEFER_BLOCKING", imm(0));
    statements(scope);
    emit(assembled("EXIT", NULL, 0));
    return load_kernel();
}

/* Running them */

typedef struct {
    uint32_t warp, lanes;
    const Node *node;
} Taken;

static VEC(Taken) steps;
static unsigned seen_tokens, seen_disabled;

static void record(RunningWarp *warp, const Node *node, uint32_t lanes)
{
    const Stack *stack = warp_stack(warp);
    *VEC_ADD(&test_job, &steps) = (Taken){warp->first_thread / LANES, lanes, node};
    for (const Token *token = stack->tokens; token < stack->tokens + stack->depth; token++) {
        seen_tokens |= 1U << token->type;
        seen_disabled |= (unsigned)(token->waiting != 0) << token->type;
    }
}

/* Each step of the warp becomes one step of each active thread. */
static void interleave(ThreadBlock *block)
{
    VEC_EACH (step, &steps) {
        RunningWarp *warp = &block->warps[step->warp];
        EACH_ACTIVE (lane, step->lanes) {
            assert_true(fair_scheduler.choices(warp) >> lane & 1);
            assert_ptr_equal(warp_next(warp, lane).node, step->node);
            fair_scheduler.step(warp, lane);
        }
    }
    assert_int_equal(block->live_warps, 0);
}

static void keep_registers(ThreadBlock *block)
{
    for (unsigned thread = 0; thread < THREADS; thread++)
        for (unsigned i = 0; i < DATA_COUNT; i++)
            now.data[thread][i] =
                block->warps[thread / LANES].warp.regs[DATA + i].lane[thread % LANES];
}

static Fault launch(Module *module, unsigned threads, Scheduling scheduling, Observer observer)
{
    const void *parameter = &now.memory;
    now = (State){0};
    return execute_grid(&(Grid){module_function(module, "first"),
                                {1, 1, 1},
                                {threads, 1, 1},
                                .parameters = {(const uint8_t *)&parameter, sizeof parameter},
                                .scheduling = scheduling,
                                .observer = &observer});
}

static State final_state(Module *module, Scheduling scheduling, Observer observer)
{
    observer.block_ends = keep_registers;
    assert_int_equal(launch(module, THREADS, scheduling, observer), FAULT_NONE);
    return now;
}

static Scheduling any_stack(void)
{
    return (Scheduling){SCHEDULER_STACK, random_below(ORDER_FALLTHROUGH + 1),
                        random_below(REJOIN_NEVER + 1)};
}

TEST(every_stack_execution_is_an_interleaving)
{
    unsigned order_mattered = 0;
    for (unsigned round = 0; round < KERNELS; round++) {
        Module *module = random_kernel(true);
        steps.count = 0;
        State stacked = final_state(module, any_stack(), (Observer){.stepped = record});
        State replayed = final_state(module, (Scheduling){SCHEDULER_FAIR},
                                     (Observer){.block_begins = interleave});
        assert_memory_equal(&stacked, &replayed, sizeof stacked);
        State other = final_state(module, (Scheduling){SCHEDULER_FAIR}, (Observer){0});
        order_mattered += memcmp(&stacked, &other, sizeof other) != 0;
        module_unload(module);
    }
    assert_in_range(order_mattered, KERNELS / 2, KERNELS);
    assert_int_equal(seen_tokens, 15);
    assert_int_equal(seen_disabled, 15);
}

TEST(kernels_without_races_give_equal_results)
{
    for (unsigned round = 0; round < KERNELS; round++) {
        Module *module = random_kernel(false);
        State expected = final_state(module, (Scheduling){SCHEDULER_INDEPENDENT}, (Observer){0});
        const Scheduling others[] = {{SCHEDULER_FAIR}, {SCHEDULER_STACK}, any_stack(), any_stack()};
        for (size_t i = 0; i < COUNT(others); i++) {
            State state_now = final_state(module, others[i], (Observer){0});
            assert_memory_equal(&expected, &state_now, sizeof expected);
        }
        module_unload(module);
    }
}

static Course course;

static void run_ahead(Job *job, void *block)
{
    ThreadBlock *const blocks[] = {block};
    course =
        find_repeat(sandbox_open(job, (Scene){blocks[0]->launch, blocks, 1}, false), 1000000, false)
            .course;
}

static void foretell(ThreadBlock *block)
{
    Job job = {0};
    assert_true(job_try(&job, run_ahead, block));
    job_release(&job);
    assert_int_equal(now.memory.own[0], 0);
    block->launch->fault = FAULT_TRAP;
    block->live_warps = 0;
    block->warps->path_count = block->warps->alive = 0;
}

/* while (next != 32) { if (tid == next) ++next; }, where only the increment leads to the BSYNC. */
TEST(taking_turns_depends_on_the_order_and_on_where_sides_join)
{
    start_kernel();
    uint32_t head = here();
    EMIT("LDG.E", reg(DATA), address(BASE, 0));
    compare("ISETP.EQ.AND", DATA, imm(LANES));
    uint32_t to_end = EMIT_IF("BRA", target(0)),
             region = EMIT("BSSY", barrier(0), target(INSN_SIZE));
    compare("ISETP.NE.AND", DATA, reg(TID));
    EMIT_IF("BRA", target(head));
    EMIT("VIADD", reg(DATA), reg(DATA), imm(1));
    EMIT("STG.E", address(BASE, 0), reg(DATA));
    EMIT("BSYNC", barrier(0));
    point_here(region);
    EMIT("BRA", target(head));
    point_here(to_end);
    emit(assembled("EXIT", NULL, 0));
    Module *module = load_kernel();
    static const struct {
        Scheduling scheduling;
        Course course;
    } runs[] = {
        {{SCHEDULER_STACK, ORDER_FALLTHROUGH, REJOIN_COMPILER}, COURSE_ENDS},
        {{SCHEDULER_STACK, ORDER_TAKEN, REJOIN_COMPILER}, COURSE_REPEATS},
        {{SCHEDULER_STACK, ORDER_LOWEST, REJOIN_COMPILER}, COURSE_ENDS},
        {{SCHEDULER_STACK, ORDER_HIGHEST, REJOIN_COMPILER}, COURSE_REPEATS},
        {{SCHEDULER_STACK, ORDER_FALLTHROUGH, REJOIN_EARLIEST}, COURSE_ENDS},
        {{SCHEDULER_STACK, ORDER_TAKEN, REJOIN_EARLIEST}, COURSE_ENDS},
        {{SCHEDULER_STACK, ORDER_FALLTHROUGH, REJOIN_LOOP}, COURSE_REPEATS},
        {{SCHEDULER_STACK, ORDER_TAKEN, REJOIN_LOOP}, COURSE_REPEATS},
        {{SCHEDULER_FAIR}, COURSE_ENDS},
    };
    for (size_t i = 0; i < COUNT(runs); i++) {
        launch(module, LANES, runs[i].scheduling, (Observer){.block_begins = foretell});
        assert_int_equal(course, runs[i].course);
    }
    module_unload(module);
}

TEST(a_schedule_is_read_as_it_was_written)
{
    static const char *const wrong[] = {
        "",       "1",       "1//",     "1////",  "x///",           "1/,1//",
        "1/1,//", "1/3-2//", "1/1x0//", "1/1x//", "1/4294967296//", "1/0-4294967295//",
        "1/-1//"};
    Schedule read;
    for (size_t i = 0; i < COUNT(wrong); i++)
        assert_false(schedule_read(&test_job, wrong[i], &read));
    for (unsigned round = 0; round < 200; round++) {
        Schedule written = {random_below(1000)};
        for (unsigned count = 1 + random_below(30); count--;)
            *VEC_ADD(&test_job, &written.prefix) = random_below(3);
        assert_true(schedule_read(&test_job, schedule_text(&test_job, &written), &read));
        assert_true(read.launch == written.launch && !read.points.count && !read.cycle.count);
        assert_int_equal(read.prefix.count, written.prefix.count);
        assert_memory_equal(read.prefix.items, written.prefix.items,
                            read.prefix.count * sizeof(uint32_t));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_stack_execution_is_an_interleaving),
        cmocka_unit_test(kernels_without_races_give_equal_results),
        cmocka_unit_test(taking_turns_depends_on_the_order_and_on_where_sides_join),
        cmocka_unit_test(a_schedule_is_read_as_it_was_written),
    };
    memory_add((Region){(uint64_t)&now.memory, sizeof now.memory});
    return cmocka_run_group_tests(tests, NULL, NULL);
}

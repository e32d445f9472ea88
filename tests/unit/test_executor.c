/* Code written by hand for the faults, and rewritten kernels for the probes. All in strict mode. */
#include "support.h"

#include "cpu/executor.h"
#include "cpu/memory.h"
#include "record/record.h"
#include "rewrite/rewrite.h"
#include "sass/table/operands.h"
#include "tools/fp/fp.h"
#include "tools/fp/probes/probes.h"

#include <math.h>

enum {
    THREADS = 64,
    HELD = 70,
    VALUES = THREADS * HELD,
    SITES = 4096
};

static struct {
    _Alignas(16) float values[VALUES];
    uint64_t unmapped[2];
    FpKernelState kernel;
    FpState sites[SITES];
    uint8_t shared[SHARED_STATE + FP_SHARED_SIZE];
    LaunchBase base;
    DeviceWindow window;
} device;

static Fault run(Bytes image, const char *name, const void *first, Parameter added)
{
    Failure failure;
    Module *module = module_load(image, &failure);
    assert_non_null(module);
    uint8_t parameters[128] = {0};
    ProbeParameter probe = {(uint64_t)&device.kernel,
                            (uint64_t)&device.window,
                            (uint64_t)device.shared,
                            (uint64_t)&device.base,
                            .launch = 7,
                            .sites = 1};
    memcpy(parameters, &first, sizeof first);
    memcpy(parameters + added.offset, &probe, added.size);
    Fault fault = execute_grid(&(Grid){module_function(module, name),
                                       {1, 1, 1},
                                       {THREADS, 1, 1},
                                       .parameters = {parameters, sizeof parameters}});
    module_unload(module);
    return fault;
}

static Insn timed(Insn insn, uint8_t stall, uint8_t wait)
{
    insn.control.stall = stall;
    insn.control.wait = wait;
    return insn;
}

/* Runs `body` with the address of the values in R2 and R3. */
static Fault run_by_hand(const Insn *body, size_t count)
{
    Insn start = timed(INSN("LDC.64", reg(2), constant(0, 0x210)), 2, 0);
    start.control.write_scoreboard = 0;
    Insn all[16] = {start, timed(assembled("NOP", NULL, 0), 1, 1)};
    memcpy(all + 2, body, count * sizeof *body);
    all[count + 2] = assembled("EXIT", NULL, 0);
    uint8_t text[COUNT(all) * INSN_SIZE];
    for (size_t i = 0; i < count + 3; i++)
        assert_true(insn_encode(&all[i], 0, text + i * INSN_SIZE));
    NewCode code = {{text, (count + 3) * INSN_SIZE}, {NEW(&test_job, uint32_t, 100), 100, 0}};
    return run(
        kernel_extract(&test_job, sample_kernel("first"), &(KernelChanges){&code, .registers = 16}),
        "first", device.values, (Parameter){0});
}

#define BY_HAND(...)                                                                               \
    run_by_hand((const Insn[]){__VA_ARGS__}, sizeof((const Insn[]){__VA_ARGS__}) / sizeof(Insn))

TEST(a_dead_register_is_not_a_free_one)
{
    Insn store = timed(INSN("STG.E", address(2, 0), reg(4)), 2, 0), marked = store;
    Insn overwrite = timed(INSN("MOV", reg(2), imm(0)), 1, 63);
    marked.control.read_scoreboard = 3;
    assert_int_equal(BY_HAND(store, overwrite), FAULT_HAZARD);
    assert_int_equal(BY_HAND(marked, timed(overwrite, 1, 0)), FAULT_HAZARD);
    assert_int_equal(BY_HAND(marked, overwrite), FAULT_NONE);
}

TEST(a_value_must_have_arrived)
{
    Insn load = timed(INSN("LDG.E", reg(4), address(2, 0)), 2, 0),
         later = timed(INSN("LDG.E", reg(6), address(2, 4)), 2, 0);
    Insn add = INSN("FADD", reg(5), reg(4), reg(4)), use = INSN("FADD", reg(7), reg(5), reg(5));
    later.control.write_scoreboard = 1;
    assert_int_equal(BY_HAND(load, later, add), FAULT_HAZARD);
    assert_int_equal(BY_HAND(later, load, timed(add, 1, 2)), FAULT_HAZARD);
    assert_int_equal(BY_HAND(load, later, timed(add, 1, 2)), FAULT_NONE);
    assert_int_equal(BY_HAND(timed(add, 3, 0), use), FAULT_HAZARD);
    assert_int_equal(BY_HAND(timed(add, 4, 0), use), FAULT_NONE);
}

TEST(a_bad_access_is_a_fault_and_touches_nothing)
{
    assert_int_equal(BY_HAND(INSN("STG.E", address(2, -4), reg(4))), FAULT_ADDRESS);
    assert_int_equal(BY_HAND(INSN("STG.E", address(2, sizeof device.values), reg(4))),
                     FAULT_ADDRESS);
    assert_int_equal(BY_HAND(INSN("STG.E.64", address(2, 4), reg(4))), FAULT_MISALIGNED);
    assert_int_equal(BY_HAND(INSN("LDG.E", reg(4), address(RZ, 0))), FAULT_ADDRESS);
    assert_int_equal(BY_HAND(INSN("STS", address(RZ, 1024), reg(4))), FAULT_ADDRESS);
    assert_int_equal(BY_HAND(INSN("STL", address(RZ, -4), reg(4))), FAULT_ADDRESS);
    assert_int_equal(BY_HAND(INSN("BRA", target(0x1000))), FAULT_ADDRESS);
    assert_int_equal(BY_HAND(INSN("PMTRIG", imm(1))), FAULT_UNSUPPORTED);
}

/* What the fixture's `crowded` does, with its births counted. */
static void crowded_on_host(float *values, uint64_t births[FP_BIRTH_KINDS])
{
    for (float *held = values; held < values + VALUES; held += HELD) {
        for (int step = 0; step < 3 * HELD; step++) {
            float a = held[step % HELD], c = held[(step + 1) % HELD], result = fmaf(a, 1.5F, c);
            births[FP_BORN_NAN] += isnan(result) && !isnan(a) && !isnan(c);
            births[FP_BORN_INF] += isinf(result) && isfinite(a) && isfinite(c);
            held[step % HELD] = result;
        }
    }
}

TEST(probes_count_every_birth_and_change_no_result)
{
    static const float special[] = {3e38F, -3e38F, 1e38F, INFINITY, -INFINITY, NAN};
    static float expected[VALUES];
    const Kernel *kernel = sample_kernel("crowded");
    for (int round = 0; round < 8; round++) {
        Rewritten rewritten =
            rewrite_kernel(&test_job, kernel, &(RewriteOptions){&fp_probe, round % 2});
        memset(&device, 0, sizeof device);
        for (size_t i = 0; i < VALUES; i++)
            expected[i] = device.values[i] = random_below(round < 4 ? 500 : 6)
                                                 ? (float)random_below(100)
                                                 : special[random_below(COUNT(special))];
        uint64_t births[FP_BIRTH_KINDS] = {0}, counted[FP_BIRTH_KINDS] = {0}, raised = 0;
        crowded_on_host(expected, births);
        assert_int_equal(run(kernel_extract(&test_job, kernel, &rewritten.changes), "crowded",
                             device.values, rewritten.changes.added_parameter),
                         FAULT_NONE);
        for (size_t i = 0; i < VALUES; i++)
            assert_true(expected[i] == device.values[i] ||
                        (isnan(expected[i]) && isnan(device.values[i])));
        assert_in_range(rewritten.site_count, 1, SITES);
        for (size_t site = 0; site < SITES; site++) {
            for (FpBirth kind = 0; kind < FP_BIRTH_KINDS; kind++) {
                counted[kind] += device.sites[site].births[kind];
                raised += device.sites[site].births[kind] != 0;
            }
        }
        uint64_t told = 0;
        for (const Event *event = device.window.events; event->sequence; event++)
            told += event->outcomes & FP_BIRTHS && event->outcomes & FP_IS_FIRST;
        assert_memory_equal(counted, births, sizeof births);
        assert_in_range(told, raised, 4 * raised); /* once more for each new class of operand */
        assert_int_equal(device.window.events[0].launch, 7);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dead_register_is_not_a_free_one),
        cmocka_unit_test(a_value_must_have_arrived),
        cmocka_unit_test(a_bad_access_is_a_fault_and_touches_nothing),
        cmocka_unit_test(probes_count_every_birth_and_change_no_result),
    };
    setenv(STRICT_VARIABLE, "1", 1);
    memory_add((Region){(uint64_t)device.values, sizeof device.values});
    memory_add(
        (Region){(uint64_t)&device.kernel, (uint64_t)(&device + 1) - (uint64_t)device.sites});
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Runs each operation on the CPU device and compares it with what a GPU gave. */
#include "../unit/support.h"
#include "cpu/arith/format.h"
#include "cpu/executor.h"
#include "cpu/memory.h"
#include "operands.h"

#include <inttypes.h>

typedef struct {
    const char *name;
    Operands kind;
    Check check;
} Operation;

static Operation operations[] = {
#define OPERATION(name, kind, check, ptx) {#name, kind, check},
#include "operations.h"
};

/* How far MUFU may be from the GPU: in units of the last place, or else absolutely. */
static const struct {
    Format format;
    uint32_t last_places;
    double absolute;
} bounds[] = {
    [NEAR_F32] = {F32, 2, 0},    [NEAR_FIXED_POINT] = {F32, 2, 0x1p-21},
    [NEAR_TANH] = {F32, 128, 0}, [NEAR_HIGH_WORD] = {F64, 1, 0},
    [NEAR_F16] = {F16, 1, 0},    [NEAR_BF16] = {BF16, 1, 0},
};

static uint64_t operands[OPERAND_KINDS][THREADS * THREAD_OPERANDS], results[THREADS];
static Module *module;
static const char *recording;

static int set_up(void **state __attribute__((unused)))
{
    for (Operands kind = 0; kind < OPERAND_KINDS; kind++)
        make_operands(kind, operands[kind]);
    Bytes text = fixture("arith-sm90.txt");
    recording = job_format(&test_job, "\n%.*s", (int)text.size, (const char *)text.data);
    Failure failure;
    module = module_load(fixture("arith.cubin"), &failure);
    return !module || !memory_add((Region){(uintptr_t)operands, sizeof operands}) ||
           !memory_add((Region){(uintptr_t)results, sizeof results});
}

static int tear_down(void **state __attribute__((unused)))
{
    module_unload(module);
    return 0;
}

/* The text that follows the operation's name. */
static const char *find_recorded(const char *name)
{
    const char *line = strstr(recording, job_format(&test_job, "\n%s ", name));
    if (!line)
        line = strstr(recording, job_format(&test_job, "\n%s\n", name));
    assert_non_null(line);
    return line + 1 + strlen(name);
}

static uint64_t next_recorded(const char **text)
{
    char *end;
    uint64_t value = strtoull(*text, &end, 16);
    assert_ptr_not_equal(end, *text);
    *text = end;
    return value;
}

static bool is_near(Check check, uint64_t cpu_bits, uint64_t gpu_bits)
{
    Format format = bounds[check].format;
    unsigned shift = format == F64 ? 32 : 0;
    double cpu = widen(format, cpu_bits << shift), gpu = widen(format, gpu_bits << shift);
    if (!isfinite(cpu) || !isfinite(gpu))
        return cpu_bits == gpu_bits;
    if ((cpu == 0) != (gpu == 0) ||
        (flush_subnormal(format, cpu) == 0) != (flush_subnormal(format, gpu) == 0))
        return false;
    return MAX(cpu_bits, gpu_bits) - MIN(cpu_bits, gpu_bits) <= bounds[check].last_places ||
           fabs(cpu - gpu) < bounds[check].absolute;
}

static void matches_the_gpu(void **state)
{
    const Operation *operation = *state;
    uint64_t parameters[] = {(uintptr_t)operands[operation->kind], (uintptr_t)results};
    Grid grid = {
        .function = module_function(module, job_format(&test_job, "test_%s", operation->name)),
        .grid = {THREADS / BLOCK_THREADS, 1, 1},
        .block = {BLOCK_THREADS, 1, 1},
        .stack_limit = DEVICE_DEFAULT_STACK,
        .parameters = {(const uint8_t *)parameters, sizeof parameters},
    };
    assert_non_null(grid.function);
    memset(results, 0xa5, sizeof results);
    assert_int_equal(execute_grid(&grid), FAULT_NONE);

    const char *recorded = find_recorded(operation->name);
    if (operation->check == BIT_EXACT) {
        assert_int_equal(checksum(results), next_recorded(&recorded));
        return;
    }
    for (unsigned sample = 0; sample < SAMPLES; sample++) {
        size_t thread = sampled_thread(sample);
        uint64_t expected = next_recorded(&recorded);
        bool near = is_near(operation->check, results[thread], expected);
        if (!near)
            print_error("of %" PRIx64 ": %" PRIx64 ", and on the GPU %" PRIx64 "\n",
                        operands[operation->kind][thread * THREAD_OPERANDS], results[thread],
                        expected);
        assert_true(near);
    }
}

int main(void)
{
    struct CMUnitTest tests[sizeof operations / sizeof *operations];
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++)
        tests[i] = (struct CMUnitTest){.name = operations[i].name,
                                       .test_func = matches_the_gpu,
                                       .initial_state = &operations[i]};
    return cmocka_run_group_tests(tests, set_up, tear_down);
}

/* What the unit tests share. */
#pragma once

#include "cubin/kernel.h"

#include <setjmp.h>
#include <stdarg.h>

/* cmocka has a fail() of its own. */
#include <cmocka.h>
#undef fail

#include <stdio.h>
#include <stdlib.h>

/* Lives as long as the test program. */
static Job test_job;

/* A file that the build made from tests/fixtures. */
static inline Bytes fixture(const char *name)
{
    FILE *file = fopen(job_format(&test_job, "%s/%s", FIXTURES, name), "rbe");
    assert_non_null(file);
    Buffer contents = {0};
    uint8_t piece[4096];
    for (size_t size; (size = fread(piece, 1, sizeof piece, file));)
        buffer_append(&test_job, &contents, piece, size);
    fclose(file);
    return buffer_bytes(&contents);
}

static inline const Kernel *open_kernel(const Cubin *cubin, const char *name)
{
    uint32_t symbol = cubin_find_kernel(cubin, name);
    assert_int_not_equal(symbol, 0);
    return kernel_open(&test_job, cubin, symbol);
}

static inline const Kernel *sample_kernel(const char *name)
{
    return open_kernel(cubin_read(&test_job, fixture("samples.cubin")), name);
}

/* Seeded, so that a failure repeats. */
static inline uint32_t random_below(size_t bound)
{
    static uint64_t state = 0x9e3779b97f4a7c15;
    state = state * 6364136223846793005 + 1442695040888963407;
    return bound ? (uint32_t)((state >> 33) % bound) : 0;
}

static inline Insn assembled(const char *spelling, const Operand *operands, size_t count)
{
    Insn insn;
    assert_string_equal(insn_assemble(arch_find(90), spelling, operands, count, &insn) ? spelling
                                                                                       : "no form",
                        spelling);
    return insn;
}

#define INSN(spelling, ...)                                                                        \
    assembled(spelling, (const Operand[]){__VA_ARGS__},                                            \
              sizeof((const Operand[]){__VA_ARGS__}) / sizeof(Operand))

#define assert_contains(text, part)                                                                \
    assert_string_equal(strstr(text, part) ? (const char *)(part) : (const char *)(text), part)

#define TEST(name) static void name(void **state __attribute__((unused)))

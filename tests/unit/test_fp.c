#include "support.h"

#include "rewrite/rewrite.h"
#include "tools/fp/fp.h"
#include "tools/fp/probes/probes.h"

static Rewritten with_probes(const Kernel *kernel, bool keep_occupancy)
{
    return rewrite_kernel(&test_job, kernel, &(RewriteOptions){&fp_probe, keep_occupancy});
}

TEST(a_division_or_root_is_one_site_however_it_was_compiled)
{
    const char *const builds[] = {"samples.cubin", "flushed.cubin", "debug.cubin"};
    const struct {
        const char *kernel;
        FpOperation operation;
        bool wide;
    } cases[] = {
        {"divide32", FP_DIVIDE, false},
        {"divide64", FP_DIVIDE, true},
        {"reciprocal32", FP_DIVIDE, false},
        {"reciprocal64", FP_DIVIDE, true},
        {"root32", FP_SQRT, false},
        {"root64", FP_SQRT, true},
        {"reciprocal_root64", FP_RSQRT, true},
    };
    for (size_t b = 0; b < COUNT(builds); b++) {
        const Cubin *cubin = cubin_read(&test_job, fixture(builds[b]));
        for (size_t i = 0; i < COUNT(cases); i++) {
            const Kernel *kernel = open_kernel(cubin, cases[i].kernel);
            Rewritten rewritten = with_probes(kernel, false);
            unsigned judged = 0, births = 0;
            for (size_t p = 0; p < kernel->parts.count; p++) {
                VEC_EACH (site, &rewritten.parts[p].selection.sites) {
                    FpTag tag = {site->tag};
                    judged += tag.operation == cases[i].operation &&
                              (tag.source == FP_F64) == cases[i].wide;
                    births += tag.operation <= FP_EXP;
                }
            }
            assert_string_equal(job_format(&test_job, "%s %s: %u of %u", builds[b], cases[i].kernel,
                                           judged, births),
                                job_format(&test_job, "%s %s: 1 of 1", builds[b], cases[i].kernel));
        }
    }
}

static unsigned sites_of(const char *kernel, FpOperation operation)
{
    unsigned count = 0;
    const Sites *sites = &with_probes(sample_kernel(kernel), false).parts[0].selection.sites;
    VEC_EACH (site, sites)
        count += (FpTag){site->tag}.operation == operation;
    return count;
}

TEST(a_math_functions_constant_is_listed)
{
    assert_int_equal(sites_of("exponential64", FP_EXP), 1);
    assert_int_equal(sites_of("power32", FP_NAN_CONSTANT), 1);
    assert_true(sites_of("cosine64", FP_INF_CONSTANT) > 0);
}

TEST(an_integer_division_has_no_check)
{
    Rewritten rewritten = with_probes(sample_kernel("divide_integers"), false);
    VEC_EACH (site, &rewritten.parts[0].selection.sites)
        assert_int_equal(site->examining, EXAMINE_NEVER);
    assert_int_equal(rewritten.changes.added_stack, 0);
}

TEST(an_atomic_addition_is_a_site)
{
    assert_int_equal(sites_of("add_atomically", FP_ATOMIC), 1);
    assert_int_equal(with_probes(sample_kernel("add_atomically"), false).gaps, 0);
}

TEST(a_kernel_at_its_limit_spills_instead_of_growing)
{
    const Kernel *kernel = sample_kernel("crowded");
    Rewritten tight = with_probes(kernel, true), roomy = with_probes(kernel, false);
    assert_int_equal(kernel->registers, 64);
    assert_int_equal(tight.changes.registers, 64);
    assert_true(tight.changes.added_stack > 0);
    assert_true(roomy.changes.registers > 64);
    assert_true(tight.site_count >= 70);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_division_or_root_is_one_site_however_it_was_compiled),
        cmocka_unit_test(a_math_functions_constant_is_listed),
        cmocka_unit_test(an_integer_division_has_no_check),
        cmocka_unit_test(an_atomic_addition_is_a_site),
        cmocka_unit_test(a_kernel_at_its_limit_spills_instead_of_growing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* diverge's probes through the verifier, its reading of damaged records, and the benchmark's fit.
 */
#include "support.h"

#include "rewrite/rewrite.h"
#include "tools/diverge/diverge.h"
#include "tools/diverge/findings/serialised.h"
#include "tune/divergence.h"

enum {
    DAMAGES = 60
};

/* The records of a kernel, and counts that no run would give. */
static size_t survive_damage(const Kernel *kernel, const Rewritten *rewritten)
{
    Buffer flow = {0};
    for (size_t p = 0; p < kernel->parts.count; p++) {
        Bytes part = rewritten->parts[p].selection.for_report;
        buffer_append(&test_job, &flow, part.data, part.size);
    }
    size_t size = records_size(rewritten->site_count), accepted = 0;
    uint8_t *state = NEW(&test_job, uint8_t, size);
    for (size_t i = 0; i < size; i++)
        state[i] = random_below(64) ? 0 : (uint8_t)random_below(256);
    for (unsigned round = 0; round < DAMAGES; round++) {
        Job job = {0};
        Map map = {0};
        uint32_t *words = job_copy(&job, flow.items, flow.count);
        for (unsigned i = 0; i < round % 4; i++)
            words[random_below(flow.count / sizeof *words)] = random_below(12) - 1;
        bool is_read = map_read(&job, &map, (Bytes){(uint8_t *)words, flow.count},
                                (Bytes){state, size}, rewritten->site_count);
        assert_true(is_read || round % 4);
        const double *cycles = is_read ? serialised_cycles(&job, &map) : NULL;
        for (size_t b = 0; cycles && b < map.blocks.count; b++)
            assert_true(cycles[b] >= 0);
        accepted += is_read;
        job_release(&job);
    }
    return DAMAGES - accepted;
}

TEST(samples_pass_the_verifier_and_damaged_records_do_no_harm)
{
    static const char *const files[] = {"samples.cubin", "debug.cubin"};
    size_t sites = 0, refused = 0;
    for (size_t f = 0; f < COUNT(files); f++) {
        const Cubin *cubin = cubin_read(&test_job, fixture(files[f]));
        VEC_EACH (symbol, &cubin->kernels) {
            const Kernel *kernel = kernel_open(&test_job, cubin, *symbol);
            rewrite_kernel(&test_job, kernel, &(RewriteOptions){&diverge_probe, true});
            Rewritten rewritten =
                rewrite_kernel(&test_job, kernel, &(RewriteOptions){&diverge_probe});
            sites += rewritten.site_count;
            refused += survive_damage(kernel, &rewritten);
        }
    }
    assert_true(sites > 20 && refused > 20);
}

TEST(the_fit_finds_a_line_and_tells_of_a_step)
{
    LoopPoint points[LOOP_LANES];
    for (unsigned n = 0; n < LOOP_LANES; n++) {
        unsigned splits = n * (65 - n) / 2;
        points[n] = (LoopPoint){700 + 26 * splits, splits};
    }
    Fit fit = fit_cycles(points);
    assert_float_equal(fit.base, 700, 1e-3);
    assert_float_equal(fit.slope, 26, 1e-3);
    assert_float_equal(fit.worst_residual, 0, 1e-3);
    points[LOOP_LANES / 2].cycles += 100;
    assert_in_range((unsigned)fit_cycles(points).worst_residual, 90, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_pass_the_verifier_and_damaged_records_do_no_harm),
        cmocka_unit_test(the_fit_finds_a_line_and_tells_of_a_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What `fence` does on a GPU: other ids, fences in kernels, and the search among them. */
#include "support.h"

#include "cpu/executor.h"
#include "cpu/memory.h"
#include "rewrite/rewrite.h"
#include "tools/fence/findings/places.h"
#include "tools/fence/findings/search.h"
#include "tools/fence/probes/probes.h"
#include "tools/fence/probes/renumber.h"

static Perturbation settings = {.permutes = true, .mark_count = 1};

static uint32_t moved_thread(const Renumbering *r, const uint32_t *sizes, uint32_t thread)
{
    uint32_t x = permuted(r->ids[0], thread % sizes[0]);
    uint32_t y = permuted(r->ids[1], thread / sizes[0] % sizes[1]);
    uint32_t z = permuted(r->ids[2], thread / sizes[0] / sizes[1]);
    assert_true(x < sizes[0] && y < sizes[1] && z < sizes[2]);
    return x + sizes[0] * (y + sizes[1] * z);
}

TEST(ids_are_permuted_and_warps_stay_whole)
{
    unsigned with_moved_warps = 0;
    for (unsigned seed = 0; seed < 2000; seed++) {
        uint32_t sizes[ID_COUNT] = {(1 + random_below(6)) << random_below(7),
                                    1 + random_below(8),
                                    1 + random_below(4),
                                    1 + random_below(500),
                                    1,
                                    INT32_MAX};
        Renumbering r = choose_renumbering(sizes, THREAD_IDS | BLOCK_IDS, seed);
        bool threads[192 * 2 * 8 * 4] = {0}, blocks[500] = {0}, has_moved = false;
        for (uint32_t t = 0; t < sizes[0] * sizes[1] * sizes[2]; t++) {
            uint32_t moved = moved_thread(&r, sizes, t);
            assert_true(!threads[moved] && moved % 32 == t % 32);
            assert_int_equal(moved - t % 32, moved_thread(&r, sizes, t - t % 32));
            threads[moved] = true;
            has_moved |= moved != t;
        }
        for (uint32_t b = 0; b < sizes[3]; b++) {
            uint32_t moved = permuted(r.ids[3], b);
            assert_true(moved < sizes[3] && !blocks[moved]);
            blocks[moved] = true;
        }
        assert_true(permuted(r.ids[5], random_below(INT32_MAX)) < INT32_MAX);
        with_moved_warps += has_moved;
        r = choose_renumbering(sizes, THREAD_IDS, seed);
        assert_memory_equal(&r.ids[FIRST_BLOCK_ID], &(Renumbering){0}, 3 * sizeof(Permutation));
    }
    assert_in_range(with_moved_warps, 700, 2000);
}

static unsigned count_spelled(const Arch *arch, Bytes text, const char *spelling)
{
    unsigned count = 0;
    for (uint32_t offset = 0; offset < text.size; offset += INSN_SIZE) {
        Insn insn;
        char spelt[INSN_TEXT_SIZE];
        assert_true(insn_decode(arch, text.data + offset, offset, &insn));
        insn_spelling(&insn, spelt);
        count += !strcmp(spelt, spelling);
    }
    return count;
}

TEST(every_sample_takes_fences_and_passes_the_verifier)
{
    static const char *const barriers[] = {"", "MEMBAR.SC.CTA", "MEMBAR.SC.GPU", "MEMBAR.SC.SYS"};
    const Cubin *cubins[] = {cubin_read(&test_job, fixture("samples.cubin")),
                             cubin_read(&test_job, fixture("debug.cubin"))};
    for (size_t i = 0; i < COUNT(cubins); i++) {
        VEC_EACH (symbol, &cubins[i]->kernels) {
            const Kernel *kernel = kernel_open(&test_job, cubins[i], *symbol);
            FenceScope scope = settings.marks[0] = FENCE_BLOCK + random_below(3);
            Rewritten rewritten = rewrite_kernel(
                &test_job, kernel, &(RewriteOptions){&fence_probe, *symbol % 2, &settings});
            unsigned fences = 0;
            VEC_EACH (site, &rewritten.parts[0].selection.sites)
                fences += mark_scope(site->tag) == scope;
            assert_true(fences);
            assert_int_equal(
                count_spelled(kernel->arch, rewritten.changes.parts[0].text, barriers[scope]),
                fences);
        }
    }
}

/* A search for fences would be misled if they took the places of delays. */
TEST(every_sample_takes_the_same_delays_with_fences_and_without)
{
    static Perturbation delaying = {.permutes = true, .delays = DELAY_ALL, .marks = {FENCE_DEVICE}};
    const Cubin *cubin = cubin_read(&test_job, fixture("samples.cubin"));
    VEC_EACH (symbol, &cubin->kernels) {
        const Kernel *kernel = kernel_open(&test_job, cubin, *symbol);
        unsigned delays[2] = {0};
        for (delaying.mark_count = 0; delaying.mark_count < 2; delaying.mark_count++) {
            Rewritten rewritten = rewrite_kernel(
                &test_job, kernel, &(RewriteOptions){&fence_probe, *symbol % 2, &delaying});
            VEC_EACH (site, &rewritten.parts[0].selection.sites)
                delays[delaying.mark_count] += site->precedes;
        }
        assert_true(delays[0] && delays[0] == delays[1]);
    }
}

/* One thread runs, so the word that it doubles shows the id that it read. */
TEST(a_kernel_reads_the_permuted_id)
{
    static _Alignas(16) float values[256];
    const Kernel *kernel = sample_kernel("first");
    settings.marks[0] = FENCE_DEVICE;
    Rewritten rewritten =
        rewrite_kernel(&test_job, kernel, &(RewriteOptions){&fence_probe, false, &settings});
    Module *module =
        module_load(kernel_extract(&test_job, kernel, &rewritten.changes), &(Failure){0});
    assert_true(memory_add((Region){(uint64_t)values, sizeof values}));
    for (unsigned seed = 0; seed < 20; seed++) {
        Renumbering r =
            choose_renumbering((const uint32_t[]){192, 1, 1, 1, 1, 1}, THREAD_IDS, seed);
        uint8_t parameters[128] = {0};
        store_le(parameters, sizeof(void *), (uintptr_t)values);
        memcpy(parameters + sizeof(void *), &(float){2}, sizeof(float));
        memcpy(parameters + rewritten.changes.added_parameter.offset, &r, sizeof r);
        float *expected = &values[permuted(r.ids[0], 0)];
        *expected = 1;
        Fault fault = execute_grid(&(Grid){module_function(module, "first"),
                                           {1, 1, 1},
                                           {1, 1, 1},
                                           .parameters = {parameters, sizeof parameters}});
        assert_true(!fault && *expected > 1);
    }
    module_unload(module);
}

static void rewrite_first(Job *job, void *probe)
{
    rewrite_kernel(job, sample_kernel("first"), &(RewriteOptions){probe, false, &settings});
}

static void overwrite_result(const Inline *at, const Site *site, const Insn *insn)
{
    if (site->tag && insn->op == OP_LDG)
        EMIT(at->e, "MOV", reg(insn_operand(insn, OPERAND_REG)->reg), imm(0));
}

TEST(only_an_id_may_change_and_only_if_the_tool_says_so)
{
    Probe probes[] = {fence_probe, fence_probe};
    probes[0].renumbers = false;
    probes[1].emit_inline = overwrite_result;
    settings.marks[0] = FENCE_DEVICE;
    for (size_t i = 0; i < COUNT(probes); i++) {
        assert_false(job_try(&test_job, rewrite_first, &probes[i]));
        assert_contains(test_job.failure.message, "is live and was overwritten");
    }
}

TEST(marks_give_each_access_the_fence_of_its_place)
{
    for (unsigned round = 0; round < 200; round++) {
        FencePlaces places = {0};
        FenceScope scopes[5];
        for (size_t i = 0; i < COUNT(scopes); i++)
            scopes[i] = random_below(MARK_SCOPES);
        for (FenceMark mark = 0; places.accesses.count < 30;) {
            mark += random_below(6) ? MARK_SCOPES * (1 + random_below(3)) : 2 * MARKS_PER_SECTION;
            *VEC_ADD(&test_job, &places.accesses) = (FencedAccess){mark, random_below(5)};
        }
        static Perturbation shake;
        shake.mark_count = (uint32_t)places_marks(&places, scopes, shake.marks);
        VEC_EACH (access, &places.accesses) {
            assert_int_equal(fence_after(&shake, access->mark), scopes[access->place]);
            assert_int_equal(fence_after(&shake, access->mark + MARKS_PER_SECTION), FENCE_NONE);
        }
    }
}

/* A program that fails in some of its runs unless each place has the fence that it needs. */
typedef struct {
    Search search;
    FenceScope needed[64], scopes[64];
    unsigned percent, runs, last_run;
} Subject;

static TrialResult simulate(Job *job, Search *search, unsigned runs)
{
    (void)job;
    Subject *subject = (Subject *)search;
    bool lacks = false;
    for (size_t i = 0; i < search->count; i++)
        lacks |= search->scopes[i] < subject->needed[i];
    for (; runs; runs--) {
        if (++subject->runs == subject->last_run)
            return TRIAL_INTERRUPTED;
        if (lacks && random_below(100) < subject->percent)
            return TRIAL_FAILED;
    }
    return TRIAL_PASSED;
}

static bool search_in(Subject *subject, size_t count)
{
    unsigned runs = runs_per_trial(subject->percent / 5, 20);
    subject->search = (Search){count, subject->scopes, simulate, runs, MAX(20, 4 * runs)};
    return search_fences(&test_job, &subject->search);
}

TEST(the_search_finds_the_fences_that_are_needed)
{
    for (unsigned round = 0; round < 300; round++) {
        Subject subject = {.percent = round % 2 ? 100 : 30};
        size_t count = 1 + random_below(COUNT(subject.needed));
        for (unsigned i = 0; i <= round % 4; i++)
            subject.needed[random_below(count)] = FENCE_BLOCK + random_below(3);
        assert_true(search_in(&subject, count));
        for (size_t i = 0; i < count; i++) {
            assert_true(subject.scopes[i] >= subject.needed[i]);
            assert_true(subject.scopes[i] == subject.needed[i] || subject.percent < 100);
        }
        assert_true(subject.runs < 150 || subject.percent < 100);
    }
}

TEST(the_search_confirms_nothing_that_it_has_not_seen)
{
    Subject hopeless = {.needed = {FENCE_SYSTEM + 1}, .percent = 100};
    assert_false(search_in(&hopeless, 8));
    assert_int_equal(hopeless.runs, 2);
    for (unsigned last = 1; last < 30; last++) {
        Subject cut = {.needed = {FENCE_DEVICE}, .percent = 100, .last_run = last};
        assert_false(search_in(&cut, 8));
        assert_int_equal(cut.runs, last);
    }
}

int main(void)
{
    setenv(STRICT_VARIABLE, "1", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_are_permuted_and_warps_stay_whole),
        cmocka_unit_test(every_sample_takes_fences_and_passes_the_verifier),
        cmocka_unit_test(every_sample_takes_the_same_delays_with_fences_and_without),
        cmocka_unit_test(a_kernel_reads_the_permuted_id),
        cmocka_unit_test(only_an_id_may_change_and_only_if_the_tool_says_so),
        cmocka_unit_test(marks_give_each_access_the_fence_of_its_place),
        cmocka_unit_test(the_search_finds_the_fences_that_are_needed),
        cmocka_unit_test(the_search_confirms_nothing_that_it_has_not_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

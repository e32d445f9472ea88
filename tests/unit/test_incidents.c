#include "support.h"

#include "report/collect/report.h"
#include "report/document/findings.h"
#include "report/document/merge/join.h"

static Finding birth(const char *module, uint64_t step, uint64_t last_step)
{
    return (Finding){"inf",
                     .format = "f16",
                     .kernel = "gemm",
                     .launch = step,
                     .count = 1,
                     .source = {"/train.py", 17},
                     .call = {.module = module, .step = step},
                     .last_step = last_step};
}

static const json_t *merged(Finding *findings, size_t count)
{
    Report report = {.findings = {findings, count, count}};
    return report_join_findings(&test_job, &report);
}

TEST(a_run_keeps_two_incidents_apart_with_their_effects)
{
    Finding findings[] = {birth("b", 9, 0), birth("a", 2, 3), birth("c", 3, 4), birth("b", 11, 0),
                          birth("b", 12, 0)};
    findings[4].kind = "nan";
    findings[4].cause = 4;
    const json_t *found = merged(findings, COUNT(findings));
    assert_int_equal(json_array_size(found), 3);
    assert_string_equal(field_text(json_array_get(found, 0), "module"), "a");
    assert_int_equal(finding_last_step(json_array_get(found, 0)), 4);
    assert_string_equal(field_text(json_array_get(found, 1), "module"), "b");
    assert_int_equal(finding_last_step(json_array_get(found, 1)), 11);
    assert_int_equal(finding_cause(found, 2), 2);
}

static Finding random_birth(void)
{
    static const char *const modules[] = {NULL, "a", "b", "c", "d", "e"};
    return birth(modules[random_below(COUNT(modules))], random_below(12), random_below(6));
}

TEST(a_pair_shares_a_place_if_it_is_joined)
{
    for (int round = 0; round < 2000; round++) {
        Finding pair[] = {random_birth(), random_birth()};
        bool is_shared = findings_share_place(&pair[0], &pair[1]);
        assert_int_equal(json_array_size(merged(pair, COUNT(pair))), is_shared ? 1 : 2);
    }
}

TEST(merging_again_changes_nothing)
{
    for (int round = 0; round < 2000; round++) {
        Finding findings[6];
        for (size_t i = 0; i < COUNT(findings); i++)
            findings[i] = random_birth();
        const json_t *once = merged(findings, COUNT(findings));
        assert_int_equal(json_array_size(job_json(&test_job, findings_join(&test_job, once))),
                         json_array_size(once));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_keeps_two_incidents_apart_with_their_effects),
        cmocka_unit_test(a_pair_shares_a_place_if_it_is_joined),
        cmocka_unit_test(merging_again_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "support.h"

#include "report/collect/report.h"

#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    const char *path;
    const Suppressions *rules; /* null if the file was rejected */
} Reading;

static void read_rules(Job *job, void *argument)
{
    Reading *reading = argument;
    reading->rules = suppressions_read(job, &reading->path, 1);
}

static Reading read_bytes(const void *bytes, size_t size)
{
    int file = memfd_create("rules", MFD_CLOEXEC);
    assert_int_equal(write(file, bytes, size), size);
    Reading reading = {job_format(&test_job, "/proc/self/fd/%d", file)};
    job_try(&test_job, read_rules, &reading);
    close(file);
    return reading;
}

static const Suppressions *rules_of(const char *text)
{
    const Suppressions *rules = read_bytes(text, strlen(text)).rules;
    if (!rules)
        print_error("%s in\n%s", test_job.failure.message, text);
    assert_non_null(rules);
    return rules;
}

static const Suppressions *version1(void)
{
    Bytes file = fixture("version1.supp");
    return rules_of(job_format(&test_job, "%.*s", (int)file.size, file.data));
}

/* Like the readers, it takes the call's line for the finding's. */
static Finding with_defaults(Finding finding)
{
    finding.source = finding.call.source.file ? finding.call.source : finding.source;
    finding.kind = finding.kind ? finding.kind : "nan";
    finding.format = finding.format ? finding.format : "f32";
    finding.kernel = finding.kernel ? finding.kernel : "other(float*)";
    return finding;
}

static bool matches(const Suppressions *rules, Finding finding)
{
    finding = with_defaults(finding);
    return finding_is_suppressed(rules, &finding);
}

#define MATCHES(rules, ...) matches(rules, (Finding){__VA_ARGS__})
#define CALLED_FROM(...) .call.stack = {(HostFrame[]){{"main"}, {__VA_ARGS__}}, 2}

static json_t *document_of(const Finding *findings, size_t count)
{
    Report report = {"fp", .command = (char *[]){NULL}};
    for (size_t i = 0; i < count; i++)
        *VEC_ADD(&test_job, &report.findings) = with_defaults(findings[i]);
    return report_document(&test_job, &report);
}

static const char *generated(const Finding *findings, size_t count)
{
    char *text;
    FILE *out = open_memstream(&text, &(size_t){0});
    suppressions_generate(&test_job, document_of(findings, count), out);
    fclose(out);
    const char *kept = job_format(&test_job, "%s", text);
    free(text);
    return kept;
}

TEST(kinds_and_kernels)
{
    const Suppressions *rules = version1();
    assert_false(MATCHES(rules, .kind = "nan"));
    assert_false(MATCHES(NULL, .kind = "nan"));
    assert_true(MATCHES(rules, .kind = "div0", .format = "bf16"));
    assert_false(MATCHES(rules, .kind = "div0", .format = "f16"));
    assert_false(MATCHES(rules, .kind = "inf", .format = "bf16"));
    assert_true(MATCHES(rules, .kernel = "solver::pivot"));
    assert_true(MATCHES(rules, .kernel = "solver::pivot(double*)"));
    assert_true(MATCHES(rules, .kernel = "void solver::pivot<4>(double*)"));
    assert_false(MATCHES(rules, .kernel = "solver::pivot_rows(double*)"));
    assert_false(MATCHES(rules, .kernel = "old_solver::pivot(double*)"));
    assert_true(MATCHES(rules, .kernel = "scale(float*, int (&) [4], main::{lambda()#1})"));
    assert_false(MATCHES(rules, .kernel = "scale(float4, int (&) [4], main::{lambda()#1})"));
    assert_false(MATCHES(rules, .kernel = "scale(float*, int (&) 4, main::{lambda()#1})"));
}

TEST(files_and_lines)
{
    const Suppressions *rules = version1();
    assert_true(MATCHES(rules, .source = {"src/edge.cu", 16}));
    assert_true(MATCHES(rules, .call.source = {"/home/a/src/edge.cu", 16}));
    assert_true(MATCHES(rules, .call.forward = {"/src/edge.cu", 16}));
    assert_false(MATCHES(rules, .source = {"/mysrc/edge.cu", 16}));
    assert_false(MATCHES(rules, .source = {"src/edge.cuh", 16}));
    assert_false(MATCHES(rules, .source = {"src/edge.cu", 17}, .call.source = {"main.py", 16}));
    for (unsigned line = 39; line <= 46; line++)
        assert_int_equal(MATCHES(rules, .source = {"/loss 2.py", line}), line >= 40 && line <= 45);
}

TEST(host_frames_and_modules)
{
    const Suppressions *rules = version1();
    assert_true(MATCHES(rules, CALLED_FROM("warm_up(int)")));
    assert_false(MATCHES(rules, CALLED_FROM("warm_up_twice")));
    assert_true(MATCHES(rules, CALLED_FROM(.source = {"/a/third_party/b/c.py", 3})));
    assert_true(MATCHES(rules, CALLED_FROM(.object = "/a/third_party/libc.so")));
    assert_false(MATCHES(rules, .source = {"/a/third_party/k.cu", 3}));
    assert_true(MATCHES(rules, .kind = "inf", .call.module = "encoder.layers.11.attention"));
    assert_true(MATCHES(rules, .kind = "inf", .call.module = "encoder.layers.0.attention.out"));
    assert_false(MATCHES(rules, .kind = "inf", .call.module = "encoder.layers.0.attention_norm"));
    assert_false(MATCHES(rules, .kind = "inf"));
}

TEST(a_host_line_is_one_of_its_file)
{
    const Suppressions *rules = rules_of("version = 1\n[r]\nhost-file = a.cu\nhost-line = 3-4");
    HostFrame frames[] = {{.source = {"/a.cu", 9}}, {.source = {"/b.cu", 3}}};
    assert_true(MATCHES(rules, CALLED_FROM(.source = {"/a.cu", 4})));
    assert_false(MATCHES(rules, .call.stack = {frames, COUNT(frames)}));
    assert_false(MATCHES(rules, .source = {"/a.cu", 3}));
}

TEST(a_rule_names_the_caller_of_a_closed_library)
{
    HostFrame frames[] = {{NULL, "/lib/libcublasLt.so.13"},
                          {"cublasSgemm_v2", "/lib/libcublas.so.13"},
                          {"solve()", "/app", {"/src/solve.c", 31}},
                          {"main", "/app", {"/src/main.c", 8}}};
    Finding finding = with_defaults((Finding){.call.stack = {frames, COUNT(frames)}});
    assert_contains(generated(&finding, 1), "host-file = solve.c\nhost-line = 31\n");
}

TEST(files_as_editors_save_them)
{
    const char *const spellings[] = {
        "version=1\n[r]\nkernel=k",
        "\xef\xbb\xbfversion = 1\r\n\r\n[r]\r\nkernel = k\r\n",
        "# old\rversion = 1\r[r]\rkernel = k\r",
        "# caf\xe9\n  Version\t= 1 \n\t[ r ]\n\tKERNEL\t=\t'k'\t# why\n\n\n",
        "version = 1\n[r]\nkernel\xc2\xa0=\xc2\xa0k\xc2\xa0\n",
        "version = 1\n[q]\nkernel = j\n\xef\xbb\xbfversion = 1\n[r]\nkernel = k\n",
    };
    for (size_t i = 0; i < COUNT(spellings); i++) {
        assert_true(MATCHES(rules_of(spellings[i]), .kernel = "k"));
        assert_false(MATCHES(rules_of(spellings[i]), .kernel = "kk"));
    }
    assert_false(MATCHES(rules_of(""), .kernel = "k"));
    assert_false(MATCHES(rules_of("# none yet\n"), .kernel = "k"));
}

TEST(bad_files_name_the_line)
{
    static const char *const cases[][2] = {
        {"\n[r]\nkind = nan", ":2: a suppression file starts with 'version = 1'"},
        {"{\n name\n Memcheck:Leak\n}", ":1: a suppression file starts with"},
        {"version = 2", ":1: this warpsan reads version 1, not '2'"},
        {"version = 1\r\nkind = nan", ":2: kind belongs to no rule"},
        {"version = 1\n[r\nkind = nan", ":2: the rule's name lacks its closing ]"},
        {"version = 1\n[r] kind = nan", ":2: a rule's name ends at the first ]"},
        {"version = 1\n[r]\n\n[s]\nkind = nan", ":2: this rule has no condition"},
        {"version = 1\n[r]\nline = 3", ":2: this rule has a line but no file"},
        {"version = 1\n[r]\nhost-line = 3", ":2: this rule has a host-line but no host-file"},
        {"version = 1\n[r]\nhost-line = x", ":3: host-line takes a number"},
        {"version = 1\n[r]\nkernal = k", ":3: 'kernal' is not one of"},
        {"version = 1\n[r]\nkernel: k", ":3: expected '[name]' or 'key = value', not 'kernel: k'"},
        {"version = 1\n[r]\nkernel = # k", ":3: kernel has no value"},
        {"version = 1\n[r]\nkind = nan\nkind = inf", ":4: this rule already has a kind"},
        {"version = 1\n[r]\nkind = nan,inf",
         ":3: kind is nan, inf, div0, subnormal, underflow, saturation, headroom, "
         "race, hang, "
         "divergence, transfer, stride, launch or fault"},
        {"version = 1\n[r]\nkind = \x1b[2J\xff", "not '?[2j?'"},
        {"version = 1\n[r]\nfile = a.cu:12", ":3: give the line by itself, as 'line = 12'"},
        {"version = 1\n[r]\nfile = src\\a.cu", ":3: a backslash goes only before punctuation"},
        {"version = 1\n[r]\nfile = a\\", ":3: a backslash"},
        {"version = 1\n[r]\nline = 0", ":3: line takes a number"},
        {"version = 1\n[r]\nline = 9-3", ":3: line takes a number"},
        {"version = 1\n[r]\nline = 3,4", ":3: line takes a number"},
        {"version = 1\n[r]\nline = 4294967297", ":3: line takes a number"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        Reading reading = read_bytes(cases[i][0], strlen(cases[i][0]));
        assert_null(reading.rules);
        assert_contains(test_job.failure.message, reading.path);
        assert_contains(test_job.failure.message, cases[i][1]);
    }
    assert_null(read_bytes("\xff\xfev\0e\0", 6).rules);
    assert_contains(test_job.failure.message, ":1: this is not UTF-8 text");
}

TEST(applying_drops_counts_and_remarks)
{
    const Suppressions *rules = rules_of("version = 1\n[a]\nkernel = a\n[also a]\nkernel = a*\n"
                                         "[earlier]\nkernel = e\n[idle]\nkernel = z\n");
    Finding findings[] = {{.kernel = "a"}, {.kernel = "b"}, {.kernel = "a(int)"}, {.kernel = "c"}};
    json_t *document = document_of(findings, COUNT(findings));
    field_set(document, "suppressed", json_integer(MATCHES(rules, .kernel = "e")));
    suppressions_drop(&test_job, rules, document);
    suppressions_remark_on_unused(&test_job, rules, document);
    assert_int_equal(field_count(document, "suppressed"), 3);
    assert_int_equal(field_length(document, "findings"), 2);
    assert_string_equal(field_text(field_item(document, "findings", 0), "kernel"), "b");
    assert_string_equal(field_text(field_item(document, "findings", 1), "kernel"), "c");
    assert_int_equal(field_length(document, "remarks"), 1);
    const char *remark = json_string_value(field_item(document, "remarks", 0));
    assert_contains(remark, "[idle] at /proc/self/fd/");
    assert_contains(remark, ":8 matched nothing");
}

TEST(generated_rules_are_short_and_written_once)
{
    Finding findings[] = {
        {"nan", .format = "f32", .kernel = "void (anonymous namespace)::k<1>(float*)",
         .source = {"/cuda/k.cuh", 3}, .call.source = {"/home/a/train.py", 12}},
        {"nan", .format = "f32", .kernel = "void (anonymous namespace)::k<2>(float*)",
         .call.source = {"/home/a/train.py", 12}},
        {"inf", .format = "f16", .severity = SEVERITY_NOTE, .kernel = "mask"},
        {"inf", .format = "f64", .severity = SEVERITY_WARNING, .kernel = "gemm(double*)"},
    };
    assert_string_equal(generated(findings, COUNT(findings)),
                        "# warpsan suppressions\nversion = 1\n\n"
                        "[nan in train.py:12]\nkind = nan\nformat = f32\n"
                        "kernel = (anonymous namespace)::k\nfile = train.py\nline = 12\n\n"
                        "[inf in gemm]\nkind = inf\nformat = f64\nkernel = gemm(double\\*)\n\n"
                        "# end of suppressions\n");
    assert_string_equal(generated(findings + 2, 1), "");
}

static const char *random_name(void)
{
    static const char *const pieces[] = {"a",
                                         "1",
                                         " ",
                                         "#",
                                         "*",
                                         "?",
                                         "[",
                                         "]",
                                         "\\",
                                         "\"",
                                         "'",
                                         "=",
                                         "(",
                                         "<",
                                         "\n",
                                         "/",
                                         "\r",
                                         "\t",
                                         "é",
                                         "\x1b",
                                         "\xff",
                                         "\xc2\xa0",
                                         "\xef\xbb\xbf",
                                         ":",
                                         "void "};
    const char *name = "";
    for (unsigned length = random_below(6); length--;)
        name = job_format(&test_job, "%s%s", name, pieces[random_below(COUNT(pieces))]);
    return name;
}

TEST(a_generated_rule_covers_its_finding_whatever_the_names)
{
    for (int round = 0; round < 5000; round++) {
        Finding finding = with_defaults((Finding){.kernel = random_name()});
        if (round % 2)
            finding.source = (SourceLine){random_name(), random_below(3)};
        const char *text = generated(&finding, 1);
        assert_null(strpbrk(text, "\x1b\xff\r"));
        bool covered = finding_is_suppressed(rules_of(text), &finding);
        assert_string_equal(covered ? "" : text, "");
    }
}

TEST(damaged_files_are_read_or_rejected)
{
    Bytes file = fixture("version1.supp");
    unsigned rejected = 0;
    for (int round = 0; round < 2000; round++) {
        uint8_t *bytes = job_copy(&test_job, file.data, file.size);
        bytes[random_below(file.size)] = (uint8_t)random_below(256);
        Reading reading = read_bytes(bytes, round % 2 ? file.size : random_below(file.size));
        rejected += !reading.rules;
        if (!reading.rules)
            assert_contains(test_job.failure.message, reading.path);
    }
    assert_in_range(rejected, 200, 1800);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kinds_and_kernels),
        cmocka_unit_test(files_and_lines),
        cmocka_unit_test(host_frames_and_modules),
        cmocka_unit_test(a_host_line_is_one_of_its_file),
        cmocka_unit_test(a_rule_names_the_caller_of_a_closed_library),
        cmocka_unit_test(files_as_editors_save_them),
        cmocka_unit_test(bad_files_name_the_line),
        cmocka_unit_test(applying_drops_counts_and_remarks),
        cmocka_unit_test(generated_rules_are_short_and_written_once),
        cmocka_unit_test(a_generated_rule_covers_its_finding_whatever_the_names),
        cmocka_unit_test(damaged_files_are_read_or_rejected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

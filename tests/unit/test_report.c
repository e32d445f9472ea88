#include "support.h"

#include "sass/operands.h"
#include "tools/fp/findings.h"
#include "tools/fp/fp.h"
#include "tools/tools.h"

#include <sys/mman.h>

typedef struct {
    LogHeader *log;
    ContextEntry *context;
    Event *events;
    size_t used; /* bytes, up to the third event */
} Sample;

static void *append(LogHeader *log, EntryKind kind, size_t size)
{
    Entry *entry = log_append(log, size);
    assert_non_null(entry);
    log_publish(entry, kind);
    return entry;
}

/* A kernel with one site, 2 * -|x|, where an Inf was born in launch 7 and a NaN in launch 3. */
static Sample sample(const char *name)
{
    LogHeader *log = mmap(NULL, LOG_SIZE, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_ptr_not_equal(log, MAP_FAILED);
    log->magic = LOG_MAGIC;
    ProcessEntry *process = append(log, ENTRY_PROCESS, sizeof *process);
    KernelEntry *kernel = append(log, ENTRY_KERNEL, sizeof *kernel + strlen(name) + 1);
    SitesEntry *sites = append(log, ENTRY_SITES, sizeof *sites + sizeof(SiteRecord));
    ContextEntry *context = append(log, ENTRY_CONTEXT, 64 + sizeof(DeviceWindow));
    memcpy(kernel->name, name, strlen(name));
    kernel->checked_launches = process->launches = 9;
    sites->kernel = log_id(log, kernel);
    sites->sm = 90;
    sites->count = 1;
    sites->sites[0].tag = (FpTag){.operation = FP_MULTIPLY, .negated = 2, .absolute = 2}.bits;
    Insn insn = INSN("FMUL", reg(0), reg(1), negate(absolute(reg(2))));
    assert_true(insn_encode(&insn, 0, sites->sites[0].instruction));
    context->process = log_id(log, process);
    context->window_offset = 64;
    context->counts = COUNTS_EXACT;
    Event *events = (Event *)((uint8_t *)context + 64);
    events[0] = (Event){FP_COUNTER_INF, .inputs = {0x40000000, 0x7f61b1e6}, .launch = 7, .count = 5,
                        .sites = log_id(log, sites)};
    events[1] = (Event){FP_COUNTER_NAN, .inputs = {0, 0x7f800000},  .base = {2, 4}, .launch = 1,
                        .count = 1,     .sites = log_id(log, sites)};
    return (Sample){log, context, events, (size_t)((uint8_t *)(events + 2) - (uint8_t *)log)};
}

static const char *render(const Sample *s, bool as_json)
{
    Job job = {0};
    Report report = {.tool = "fp",
                     .gap_names = tool_fp.gap_names,
                     .checks_results = true,
                     .command = (char *const[]){NULL}};
    report_collect(&job, &report, s->log, &fp_reader);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (as_json)
        assert_true(report_write_json(&report, out));
    else
        report_write_text(&report, out, 0);
    fclose(out);
    const char *kept = job_format(&test_job, "%s", text);
    free(text);
    job_release(&job);
    munmap(s->log, LOG_SIZE);
    return kept;
}

TEST(findings_come_in_launch_order_with_their_operands)
{
    Sample s = sample("_Z5scaleIfEvPT_");
    assert_string_equal(
        render(&s, false),
        "error: NaN (f32) born in scale<float>, launch 3 (replay 4 of a graph), 1 time\n"
        "      |   0 * -inf in block (0,0,0), thread (0,0,0)\n"
        "      |   at offset 0x0: FMUL R0, R1, -|R2|\n\n"
        "error: Inf (f32) born in scale<float>, launch 7, 5 times\n"
        "      |   2 * -3e+38 in block (0,0,0), thread (0,0,0)\n"
        "      |   at offset 0x0: FMUL R0, R1, -|R2|\n\n"
        "for source lines in your own kernels, build them with -lineinfo\n"
        "kernels: 1 launched, 1 checked, 0 not checked\n"
        "ERROR SUMMARY: 2 errors, 0 warnings\n");
}

TEST(counts_that_were_not_read_at_the_end_say_so)
{
    Sample s = sample("scale");
    s.context->counts = COUNTS_STALE;
    const char *text = render(&s, false);
    assert_contains(text, "at least 5 times");
    assert_contains(text, "lower bounds");
}

TEST(a_full_table_says_so_and_its_repeats_are_merged)
{
    Sample s = sample("scale");
    for (size_t i = 2; i < EVENT_CAPACITY; i++)
        s.events[i] = s.events[1];
    const char *text = render(&s, false);
    assert_contains(text, "later findings were dropped");
    assert_contains(text, "16383 times");
}

TEST(a_name_stays_text)
{
    Sample s = sample("a\033[2Jb\xff\"\xc3\xa9");
    const char *text = render(&s, false);
    assert_contains(text, "a\\x1b[2Jb");
    s = sample("a\033[2Jb\xff\"\xc3\xa9");
    text = render(&s, true);
    assert_contains(text, "\"a\\u001B[2Jb?\\\"\xc3\xa9\"");
}

TEST(a_log_that_the_program_overwrote_still_gives_a_report)
{
    for (int round = 0; round < 1500; round++) {
        Sample s = sample("scale");
        for (uint32_t count = 1 + random_below(12); count; count--)
            ((uint8_t *)s.log)[random_below(s.used)] =
                (uint8_t)(random_below(2) ? random_below(256) : 0xff);
        const char *text = render(&s, round % 2);
        assert_contains(text, round % 2 ? "\"findings\"" : "ERROR SUMMARY");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(findings_come_in_launch_order_with_their_operands),
        cmocka_unit_test(counts_that_were_not_read_at_the_end_say_so),
        cmocka_unit_test(a_full_table_says_so_and_its_repeats_are_merged),
        cmocka_unit_test(a_name_stays_text),
        cmocka_unit_test(a_log_that_the_program_overwrote_still_gives_a_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

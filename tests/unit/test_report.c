#include "support.h"

#include "report/collect/collect.h"
#include "report/document/tools.h"
#include "report/render/text/text.h"
#include "rewrite/rewrite.h"
#include "sass/table/operands.h"
#include "tools/fp/findings.h"
#include "tools/fp/fp.h"
#include "tools/fp/probes/probes.h"

#include <sys/mman.h>

typedef struct {
    LogHeader *log;
    ContextEntry *context;
    Event *events;
    uint8_t *starts[3], *ends[3]; /* what is in use: the process, small entries, and events */
} Sample;

static void *append(LogHeader *log, EntryKind kind, size_t size)
{
    Entry *entry = log_append(log, size);
    if (!entry)
        abort();
    log_publish(entry, kind);
    return entry;
}

typedef struct __attribute__((packed)) {
    FpGraphHeader header;
    FpEdge edge;
    FpGraphSite sites[2];
    uint8_t kinds[4];
} Graph;

/* Its first site computes 2 * -|x|, and its second stores that. */
static SitesEntry *append_sites(LogHeader *log)
{
    const Graph graph = {{1, 2, 3},
                         {1, 2, .site = 1},
                         {{0, 1, {FP_NO_NODE, FP_NO_NODE, FP_NO_NODE}},
                          {ALL_PARAMETERS, 2, {1, FP_NO_NODE, FP_NO_NODE}}},
                         {FP_NODE_PLAIN, FP_NODE_CARRIES, FP_NODE_ESCAPE}};
    SitesEntry *sites =
        append(log, ENTRY_SITES, sizeof *sites + 2 * sizeof(SiteRecord) + sizeof graph);
    sites->sm = 90;
    sites->count = 2;
    sites->state = 0x1000;
    sites->report_size = sizeof graph;
    memcpy(sites->sites + 2, &graph, sizeof graph);
    sites->sites[0].tag = (FpTag){.operation = FP_MULTIPLY,
                                  .source = FP_F32,
                                  .result = FP_F32,
                                  .negated = 2,
                                  .absolute = 2}
                              .bits;
    sites->sites[1].tag = (FpTag){.operation = FP_STORE, .source = FP_F32}.bits;
    Insn insn = INSN("FMUL", reg(0), reg(1), negate(absolute(reg(2))));
    assert_true(insn_encode(&insn, 0, sites->sites[0].instruction));
    return sites;
}

/* An Inf was born in launch 7 and a NaN in launch 3, and both were stored. */
static Sample sample(const char *name)
{
    LogHeader *log = mmap(NULL, LOG_SIZE, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_ptr_not_equal(log, MAP_FAILED);
    log->magic = LOG_MAGIC;
    ProcessEntry *process = append(log, ENTRY_PROCESS, sizeof *process);
    KernelEntry *kernel = append(log, ENTRY_KERNEL, sizeof *kernel + strlen(name) + 1);
    SitesEntry *sites = append_sites(log);
    StateEntry *state =
        append(log, ENTRY_STATE, sizeof *state + FP_HISTOGRAM_OFFSET + 2 * sizeof(FpState));
    ContextEntry *context = append(log, ENTRY_CONTEXT, sizeof *context);
    WindowEntry *window = append(log, ENTRY_WINDOW, sizeof *window);
    memcpy(kernel->name, name, strlen(name));
    kernel->checked_launches = process->launches = 9;
    sites->kernel = log_id(log, kernel);
    sites->context = state->context = log_id(log, context);
    state->address = sites->state;
    state->size = FP_HISTOGRAM_OFFSET + 2 * sizeof(FpState);
    memcpy(state->bytes + FP_HISTOGRAM_OFFSET,
           &(FpState){.births = {[FP_BORN_INF] = 5, [FP_BORN_NAN] = 1}}, sizeof(FpState));
    context->process = log_id(log, process);
    context->window = log_id(log, window);
    context->counts = COUNTS_EXACT;
    Note *notes = process->journal.notes;
    notes[0] = (Note){1, NOTE_ALLOCATE, .address = 0x2000, .size = 64};
    notes[1] = (Note){2, NOTE_LAUNCH, 1, 7, .kernel = sites->kernel, .pointers = {0x2000}};
    Event *events = window->window.events;
    events[0] = (Event){0, FP_IS_FIRST | fp_birth(FP_BORN_INF), .result = 0xff800000,
                        .inputs = {0x40000000, 0x7f61b1e6}, .launch = 7};
    events[1] =
        (Event){1, FP_AT_BOUNDARY | CLASS_INF, .inputs = {0xff800000, 4, 0x2000}, .launch = 7};
    events[2] = (Event){0, FP_IS_FIRST | fp_birth(FP_BORN_NAN), .inputs = {0, 0x7f800000},
                        .base = {2, 4}, .launch = 1};
    events[3] = (Event){1, FP_AT_BOUNDARY | CLASS_NAN, .base = {2, 4}, .launch = 1};
    for (uint32_t i = 0; i < 4; i++) {
        events[i].sites = log_id(log, sites);
        events[i].sequence = i + 1;
    }
    return (Sample){log,
                    context,
                    events,
                    {(uint8_t *)process, (uint8_t *)kernel, (uint8_t *)events},
                    {(uint8_t *)(notes + 2), (uint8_t *)(context + 1), (uint8_t *)(events + 4)}};
}

static const char *render(const Sample *s, bool as_json)
{
    Job job = {0};
    Report report = {.tool = "fp", .command = (char *const[]){NULL}};
    static Settings settings;
    memcpy(settings.own, &fp_defaults, sizeof fp_defaults);
    collector_close(collector_open((Reading){&job, .settings = &settings, .report = &report},
                                   s->log, &fp_reader));
    json_t *document = report_document(&job, &report);
    sections_finish(&job, document);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (as_json)
        assert_true(write_json(job_json(&job, json_in_utf8(document)), out));
    else
        text_write((Sheet){&job, out, document});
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
    const char *text = render(&s, false);
    assert_ptr_equal(strstr(text, "verdict: 0 * -inf gave NaN (f32), in launch 3\n"), text);
    assert_string_equal(
        strstr(text, "\n\n") + 2,
        "error: NaN (f32) born in scale<float>, launch 3 (replay 4 of a graph), 1 time\n"
        "      |   0 * -inf in block (0,0,0), thread (0,0,0)\n"
        "      |   at offset 0x0: FMUL R0, R1, -|R2|\n"
        "      |   reaches memory\n\n"
        "error: Inf (f32) born in scale<float>, launch 7, 5 times\n"
        "      |   2 * -3e+38 gave -inf in block (0,0,0), thread (0,0,0)\n"
        "      |   at offset 0x0: FMUL R0, R1, -|R2|\n"
        "      |   reaches memory\n\n"
        "findings: 1 NaN (f32), 1 Inf (f32)\n"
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

TEST(a_ring_that_kernels_have_lapped_says_so)
{
    Sample s = sample("scale");
    s.events[0].sequence += EVENT_CAPACITY;
    const char *text = render(&s, false);
    assert_contains(text, "some findings or fates may be missing");
    assert_contains(text, "NaN (f32) born");
}

TEST(an_event_that_was_cut_off_hides_no_later_one)
{
    Sample s = sample("scale");
    s.events[1].sequence = 0;
    const char *text = render(&s, false);
    assert_contains(text, "NaN (f32) born");
}

TEST(a_name_stays_text)
{
    Sample s = sample("a\033[2Jb\xff\"\xc3\xa9");
    const char *text = render(&s, false);
    assert_contains(text, "a\\x1b[2Jb\\xff\"\xc3\xa9");
    s = sample("a\033[2Jb\xff\"\xc3\xa9");
    text = render(&s, true);
    assert_contains(text, "\"a\\u001B[2Jb?\\\"\\u00E9\"");
    s = sample("beyond \xf5\x8c\x8c\x8c, half \xed\xa0\x80");
    text = render(&s, true);
    assert_contains(text, "\"beyond ????, half ???\"");
}

/* Adds a hang, and makes its entries the ones that are in use. */
static FindingEntry *publish_hang(Sample *s)
{
    DraftPlace places[] = {{{.sm = 90, .place.offset = 0x20}, "spins", "thread 1 spins\033"},
                           {{.sm = 90, .place.offset = 0x40}, "waits", "thread 0 waits"}};
    Detail details[] = {{"verdict", "always", "it always hangs"}, {"kind", "other"}};
    for (size_t i = 0; i < COUNT(places); i++)
        assert_true(
            insn_encode((Insn[]){assembled("NOP", NULL, 0)}, 0, places[i].code.instruction));
    FindingEntry *entry = finding_publish(
        &(LaunchMark){s->log, (KernelEntry *)s->starts[1], 8},
        &(Draft){"hang", .places = {places, COUNT(places)}, .details = {details, COUNT(details)}});
    log_publish_remark(s->log, "a remark");
    log_publish_remark(s->log, "a remark");
    s->starts[1] = (uint8_t *)entry;
    s->ends[1] = (uint8_t *)s->log + (size_t)s->log->view.next * LOG_UNIT;
    return entry;
}

TEST(a_published_finding_has_its_places_until_it_is_withdrawn)
{
    Sample s = sample("scale");
    publish_hang(&s);
    const char *text = render(&s, false);
    assert_contains(text, "error: hang in scale, launch 8\n"
                          "      |   thread 1 spins\\x1b, at offset 0x20: NOP\n"
                          "      |   thread 0 waits, at offset 0x40: NOP\n"
                          "      |   it always hangs\n\n");
    assert_contains(text, "-lineinfo\na remark\nkernels");
    s = sample("scale");
    publish_hang(&s);
    text = render(&s, true);
    assert_contains(text, "\"kind\": \"hang\"");
    assert_contains(text, "\"role\": \"waits\"");
    assert_contains(text, "\"verdict\": \"always\"");
    s = sample("scale");
    publish_hang(&s)->is_withdrawn = true;
    text = render(&s, false);
    assert_contains(text, "2 errors");
}

TEST(a_log_that_the_program_overwrote_still_gives_a_report)
{
    for (int round = 0; round < 2000; round++) {
        Sample s = sample("scale");
        if (round >= 1500)
            publish_hang(&s);
        for (uint32_t count = 1 + random_below(12); count; count--) {
            unsigned part = (random_below(5) + 2) / 3;
            s.starts[part][random_below((size_t)(s.ends[part] - s.starts[part]))] =
                (uint8_t)(random_below(2) ? random_below(256) : 0xff);
        }
        const char *text = render(&s, round % 2);
        assert_contains(text, round % 2 ? "\"findings\"" : "ERROR SUMMARY");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(findings_come_in_launch_order_with_their_operands),
        cmocka_unit_test(counts_that_were_not_read_at_the_end_say_so),
        cmocka_unit_test(a_ring_that_kernels_have_lapped_says_so),
        cmocka_unit_test(an_event_that_was_cut_off_hides_no_later_one),
        cmocka_unit_test(a_name_stays_text),
        cmocka_unit_test(a_published_finding_has_its_places_until_it_is_withdrawn),
        cmocka_unit_test(a_log_that_the_program_overwrote_still_gives_a_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "tools/fence/report/runs.h"

#include "report/render/html/page.h"
#include "report/render/text/sheet.h"

#define COUNTS NAMES("runs", "failed", "status", "signal", "check", "timeout")

static void write_counts(FILE *out, const char *label, const json_t *counts)
{
    static const char *const endings[][2] = {{"status", "by exit status"},
                                             {"signal", "by a signal"},
                                             {"check", "by the check"},
                                             {"timeout", "by timeout"}};
    uint64_t runs = field_count(counts, "runs"), failed = field_count(counts, "failed");
    const char *before = ": ";
    fprintf(out, "%-15s %lu of %lu runs failed", label, failed, runs);
    if (failed)
        fprintf(out, " (%.3g%%)", 100.0 * (double)failed / (double)runs);
    for (size_t i = 0; i < COUNT(endings); i++) {
        if (!field_count(counts, endings[i][0]))
            continue;
        fprintf(out, "%s%lu %s", before, field_count(counts, endings[i][0]), endings[i][1]);
        before = ", ";
    }
    fputc('\n', out);
}

/* Gives the columns that it has left empty. */
static int write_figure(FILE *out, int gap, double value, double base, const char *unit)
{
    enum {
        CHANGE_COLUMNS = 7
    };
    if (value < 0)
        fprintf(out, "%*s %13s", gap, "", "unknown");
    else
        fprintf(out, "%*s %*.2f %s", gap, "", 12 - (int)strlen(unit), value, unit);
    if (value < 0 || base <= 0)
        return CHANGE_COLUMNS;
    fprintf(out, " %+5.0f%%", 100 * (value / base - 1));
    return 0;
}

/* Negative where it is unknown. */
static double figure_of(const json_t *cost, const char *key)
{
    return json_is_number(json_object_get(cost, key)) ? field_number(cost, key) : -1;
}

static void write_costs(FILE *out, json_t *costs)
{
    const json_t *base = NULL;
    const char *fences;
    json_t *cost;
    if (json_object_size(costs))
        fprintf(out, "  %-6s %12s %13s %20s\n", "fences", "instructions", "kernel time",
                "energy of a run");
    json_object_foreach (costs, fences, cost) {
        print_inert(out, "  %-6s %12lu", fences, field_count(cost, "instructions"));
        int gap = write_figure(out, 0, 1e3 * figure_of(cost, "kernel_seconds"),
                               1e3 * figure_of(base, "kernel_seconds"), "ms");
        write_figure(out, gap, figure_of(cost, "joules"), figure_of(base, "joules"), "J");
        fputc('\n', out);
        base = base ? base : cost;
    }
}

static const char *delayed_text(const json_t *series)
{
    return field_equals(series, "delayed", "all") ? "warps and copies"
                                                  : field_text(series, "delayed");
}

static void write_text(const Sheet *sheet)
{
    FILE *out = sheet->out;
    const json_t *series = json_object_get(sheet->document, "series");
    const json_t *pattern = json_object_get(series, "pattern"),
                 *repair = json_object_get(series, "repair");
    if (!json_is_object(series))
        return;
    write_counts(out, "without stress:", json_object_get(series, "without_stress"));
    write_counts(out, "with stress:", json_object_get(series, "with_stress"));
    print_inert(out, "  seed %s, ids %s, stress %s", field_text(series, "seed"),
                field_is_true(series, "permuted") ? "permuted" : "kept",
                field_text(series, "stress"));
    if (field_equals(series, "stress", "tuned") && field_count(pattern, "spread"))
        print_inert(out, " (%s: %s)",
                    field_is_true(pattern, "from_profile") ? "profile" : "shipped",
                    pattern_text(sheet->job, pattern));
    if (!field_equals(series, "delayed", "none"))
        print_inert(out, ", delays for %s", delayed_text(series));
    fputc('\n', out);
    if (json_is_object(repair))
        print_inert(out, "repair: %s\n", field_text(repair, "text"));
    write_costs(out, json_object_get(repair, "costs"));
}

static void write_runs(const Page *page, const char *label, const json_t *counts)
{
    html(page, "<tr><td class=word>%s<td>", label);
    html_bar(page, field_number(counts, "failed") / (double)MAX(field_count(counts, "runs"), 1));
    for (const char *const *key = COUNTS; *key; key++)
        html(page, "<td class=n>%s", count_text(page, field_count(counts, *key)));
}

static void write_cost(const Page *page, const json_t *cost, const json_t *base, const char *key,
                       double scale)
{
    if (!json_is_number(json_object_get(cost, key))) {
        html(page, "<td class=n>unknown<td>");
        return;
    }
    html(page, "<td class=n>%.2f<td class=n>", scale * field_number(cost, key));
    if (cost != base && field_number(base, key) > 0)
        html(page, "%+.0f%%", 100 * (field_number(cost, key) / field_number(base, key) - 1));
}

static void write_repair(const Page *page, const json_t *repair)
{
    static const char *const sets[] = {"none", "found", "all"};
    const json_t *costs = json_object_get(repair, "costs"), *base = json_object_get(costs, "none");
    html(page, "<h3>Repair</h3><dl class=facts>");
    html_fact(page, "outcome", field_text(repair, "outcome"));
    if (field_equals(repair, "outcome", "found"))
        html_fact(page, "result",
                  job_format(page->job,
                             "With fences at %lu of %s, %s in a row passed under stress. That is "
                             "evidence, and no proof.",
                             field_count(repair, "kept"),
                             counted(page, field_count(repair, "places"), "place"),
                             counted(page, field_count(repair, "confirming_runs"), "run")));
    html_fact(page, "runs of the search", count_text(page, field_count(repair, "runs")));
    html(page, "</dl>");
    if (!json_object_size(costs))
        return;
    html_table_start(page, "fences|#instructions|#kernel time, ms|#|#energy of a run, J|#");
    for (size_t i = 0; i < COUNT(sets); i++) {
        const json_t *cost = json_object_get(costs, sets[i]);
        if (!cost)
            continue;
        html(page, "<tr><td>%s<td class=n>%lu", sets[i], field_count(cost, "instructions"));
        write_cost(page, cost, base, "kernel_seconds", 1e3);
        write_cost(page, cost, base, "joules", 1);
    }
    html_table_end(page, 0);
}

static void write_page(const Page *page)
{
    const json_t *series = json_object_get(page->document, "series");
    const json_t *pattern = json_object_get(series, "pattern");
    if (!json_is_object(series))
        return;
    html(page, "<section id=runs><h2>Runs</h2>");
    html_table_start(page, "|share that failed|#runs|#failed|#by status|#by signal|#by check|"
                           "#by timeout");
    write_runs(page, "without stress", json_object_get(series, "without_stress"));
    write_runs(page, "with stress", json_object_get(series, "with_stress"));
    html_table_end(page, 0);
    html(page, "<dl class=facts>");
    html_fact(page, "seed", field_text(series, "seed"));
    html_fact(page, "ids", field_is_true(series, "permuted") ? "permuted" : "kept");
    html_fact(page, "stress", field_text(series, "stress"));
    if (!field_equals(series, "delayed", "none"))
        html_fact(page, "delayed", delayed_text(series));
    if (json_is_object(pattern))
        html_fact(page, "pattern", pattern_text(page->job, pattern));
    html_fact(page, "launches under stress",
              job_format(page->job, "%s of %s",
                         count_text(page, field_count(series, "stressed_launches")),
                         count_text(page, field_count(series, "launches"))));
    html(page, "</dl>");
    if (json_is_object(json_object_get(series, "repair")))
        write_repair(page, json_object_get(series, "repair"));
    html(page, "</section>\n");
}

static void add_counts(json_t *sum, const json_t *more)
{
    for (const char *const *key = COUNTS; *key; key++) {
        uint64_t count = field_count(sum, *key) + field_count(more, *key);
        field_set(sum, *key, json_of_count(MIN(count, UINT32_MAX)));
    }
}

/* The seed, the stress and the repair are those of the first that has one. */
static void add(json_t *sum, const json_t *more)
{
    for (const char *const *key = NAMES("without_stress", "with_stress"); *key; key++)
        add_counts(json_object_get(sum, *key), json_object_get(more, *key));
    fields_add(sum, more, NAMES("launches", "stressed_launches", "self_stressed_launches"));
    if (!field_is_given(sum, "repair"))
        json_object_set(sum, "repair", json_object_get(more, "repair"));
}

static void complete_counts(Job *job, json_t *series)
{
    for (const char *const *name = NAMES("without_stress", "with_stress"); *name; name++) {
        json_t *counts = field_is_given(series, *name) ? json_object_get(series, *name)
                                                       : field_set(series, *name, json_object());
        for (const char *const *key = COUNTS; *key; key++)
            field_validate(job, counts, &(FieldRule){*key, HOLDS_NUMBER});
        if (field_count(counts, "failed") > field_count(counts, "runs"))
            fail(job, REASON_DAMAGED_IMAGE, "`%s` has more failed runs than runs", *name);
    }
}

static void complete_repair(Job *job, json_t *repair)
{
    static const FieldRule cost_fields[] = {{"instructions", HOLDS_COUNT},
                                            {"kernel_seconds", HOLDS_REAL, ABSENT_NULL},
                                            {"joules", HOLDS_REAL, ABSENT_NULL},
                                            {0}};
    const char *fences;
    json_t *cost;
    field_validate(job, repair, &(FieldRule){"text", .fallback = field_text(repair, "outcome")});
    json_object_foreach (json_object_get(repair, "costs"), fences, cost)
        fields_validate(job, cost, cost_fields);
}

/* clang-format off */
static const FieldRule pattern_fields[] = {
    {"patch_words", HOLDS_NUMBER}, {"sequence", .fallback = ""}, {"spread", HOLDS_NUMBER},
    {"from_profile", HOLDS_FLAG}, {0}};

static const FieldRule repair_fields[] = {
    {"outcome", HOLDS_TEXT, ABSENT_REFUSED}, {"places", HOLDS_COUNT}, {"kept", HOLDS_COUNT},
    {"runs", HOLDS_NUMBER}, {"confirming_runs", HOLDS_NUMBER}, {"costs", HOLDS_OBJECT}, {0}};

static const FieldRule series_fields[] = {
    {"seed", .fallback = "0"}, {"stress", .fallback = "none"}, {"permuted", HOLDS_FLAG},
    {"delayed", .fallback = "none"}, {"self_stressed_launches", HOLDS_COUNT},
    {"pattern", HOLDS_OBJECT, .fields = pattern_fields},
    {"without_stress", HOLDS_OBJECT}, {"with_stress", HOLDS_OBJECT},
    {"launches", HOLDS_COUNT}, {"stressed_launches", HOLDS_COUNT},
    {"repair", HOLDS_OBJECT, .fields = repair_fields, complete_repair}, {0}};
/* clang-format on */

const ReportSection series_section = {
    {"series", HOLDS_OBJECT, ABSENT_STAYS, .fields = series_fields, complete_counts},
    .add = add,
    .write_text = write_text,
    .write_page = write_page,
    .leads_page = true,
};

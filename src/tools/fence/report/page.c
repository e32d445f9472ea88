/* The runs of `fence` on a GPU, and its repair. */
#include "report/render/html/sections.h"

static void write_runs(const Page *page, const char *label, const json_t *counts)
{
    static const char *const columns[] = {"runs", "failed", "status", "signal", "check", "timeout"};
    html(page, "<tr><td class=word>%s<td>", label);
    html_bar(page, field_number(counts, "failed") / (double)MAX(field_count(counts, "runs"), 1));
    for (size_t i = 0; i < COUNT(columns); i++)
        html(page, "<td class=n>%s", count_text(page, field_count(counts, columns[i])));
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

void html_series(const Page *page)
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
    if (json_is_object(pattern))
        html_fact(page, "pattern", pattern_text(page, pattern));
    html_fact(page, "launches under stress",
              job_format(page->job, "%s of %s",
                         count_text(page, field_count(series, "stressed_launches")),
                         count_text(page, field_count(series, "launches"))));
    html(page, "</dl>");
    if (json_is_object(json_object_get(series, "repair")))
        write_repair(page, json_object_get(series, "repair"));
    html(page, "</section>\n");
}

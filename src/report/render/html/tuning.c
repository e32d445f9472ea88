/* The curves of `tune`. */
#include "report/render/html/chart.h"
#include "report/render/html/sections.h"
#include "stress/pattern.h"

#include <math.h>

enum {
    MOST_POINTS = 256
};

/* One point for each of `points`, labelled by its field `key`. */
static void open_over(const Page *page, Chart *chart, const json_t *points, const char *key)
{
    chart_open(page, chart, MIN(json_array_size(points), MOST_POINTS));
    for (size_t i = 0; i < chart->count; i++) {
        const char *label = value_text(page, json_object_get(json_array_get(points, i), key));
        chart->labels[i] = job_format(page->job, "%.20s", label ? label : "?");
    }
}

static void add_field(const Page *page, Chart *chart, const json_t *points, const char *key,
                      Drawing drawing)
{
    double *values = chart_add(page, chart, key, drawing);
    for (size_t i = 0; i < chart->count; i++) {
        const json_t *value = json_object_get(json_array_get(points, i), key);
        values[i] = json_is_number(value) ? json_number_value(value) : NAN;
    }
}

static void write_candidates(const Page *page, Chart chart, const json_t *candidates,
                             Drawing drawing)
{
    static const char *const tests[] = {"MP", "LB", "SB"};
    chart.y_name = "weak outcomes in a million runs";
    open_over(page, &chart, candidates, chart.x_name);
    for (size_t t = 0; t < COUNT(tests); t++) {
        double *rates = chart_add(page, &chart, tests[t], drawing);
        for (size_t i = 0; i < chart.count; i++) {
            const json_t *candidate = json_array_get(candidates, i);
            rates[i] = round(1e6 * field_number(json_object_get(candidate, "weak"), tests[t]) /
                             field_number(candidate, "runs"));
        }
    }
    html_chart(page, &chart);
}

static void write_likeness(const Page *page, const json_t *stress)
{
    const json_t *points = json_object_get(stress, "likeness");
    Chart chart = {"Patch size",
                   field_is_true(stress, "has_patches")
                       ? "Do two scratch words make the same instances weak? The patch ends at the "
                         "first distance where they no longer do."
                       : "This shows no patches, so the shipped size stays.",
                   "distance in words", "correlation"};
    open_over(page, &chart, points, "distance");
    for (size_t i = 0; i < chart.count; i++)
        if (field_count(json_array_get(points, i), "distance") > MAX_PATCH_WORDS)
            chart.labels[i] = "far";
    add_field(page, &chart, points, "correlation", DRAW_BARS);
    html_chart(page, &chart);
}

static void write_stress(const Page *page, const json_t *stress)
{
    static const char *const names[] = {"none", "shipped", "tuned"};
    html(page, "<section id=stress><h2>Memory stress</h2><p>The best is %s.</p><div class=charts>",
         pattern_text(page->job, json_object_get(stress, "tuned")));
    write_likeness(page, stress);
    write_candidates(page,
                     (Chart){"Sequences of loads and stores", "From the best to the worst.",
                             .x_name = "sequence"},
                     json_object_get(stress, "sequences"), DRAW_LINE);
    write_candidates(page, (Chart){"Patches stressed at once", .x_name = "spread"},
                     json_object_get(stress, "spreads"), DRAW_LINE);
    json_t *finalists = json_array();
    for (size_t i = 0; i < COUNT(names); i++) {
        json_t *finalist = json_pack("{ss}", "stress", names[i]);
        json_object_update_missing(finalist, json_object_get(stress, names[i]));
        json_array_append_new(finalists, finalist);
    }
    write_candidates(page, (Chart){"Measured afresh", .x_name = "stress"}, finalists, DRAW_BARS);
    json_decref(finalists);
    html(page, "</div></section>\n");
}

#define LEAVING_LANES "lanes that leave early"

static void write_cycles(const Page *page, const char *name, const json_t *curve)
{
    const json_t *points = json_object_get(curve, "points"), *fit = json_object_get(curve, "fit");
    double base = field_number(fit, "base_cycles"), slope = field_number(fit, "branch_cycles");
    Chart chart = {job_format(page->job, "%s on the GPU", name),
                   job_format(page->job, "cycles = %.0f + %.1f * splits, to within %.0f", base,
                              slope, field_number(fit, "worst_residual")),
                   LEAVING_LANES, "cycles"};
    open_over(page, &chart, points, "n");
    add_field(page, &chart, points, "cycles", DRAW_LINE);
    double *fitted = chart_add(page, &chart, "fit", DRAW_FIT);
    for (size_t i = 0; i < chart.count; i++)
        fitted[i] = base + slope * field_number(json_array_get(points, i), "splits");
    html_chart(page, &chart);
}

static void write_loop(const Page *page, const char *name, const json_t *curve)
{
    static const char *const keys[] = {"splits", "pushes", "depth", "spills"};
    const json_t *points = json_object_get(curve, "points");
    if (json_is_object(json_object_get(curve, "fit")))
        write_cycles(page, name, curve);
    Chart chart = {job_format(page->job, "%s on an emulated stack", name), NULL, LEAVING_LANES,
                   "count"};
    open_over(page, &chart, points, "n");
    for (size_t i = 0; i < COUNT(keys); i++)
        add_field(page, &chart, points, keys[i], DRAW_LINE);
    html_chart(page, &chart);
}

static void write_divergence(const Page *page, const json_t *divergence)
{
    const json_t *single = json_object_get(divergence, "single");
    const json_t *fit = json_object_get(single, "fit");
    html(page, "<section id=divergence><h2>The cost of a branch</h2>");
    if (json_is_object(fit))
        html(page, "<p>A divergent branch costs %.1f cycles.</p>",
             field_number(fit, "branch_cycles"));
    else
        html(page, "<p>No cycles were measured, since that takes a GPU.</p>");
    html(page, "<div class=charts>");
    write_loop(page, "A single loop", single);
    write_loop(page, "Nested loops", json_object_get(divergence, "nested"));
    html(page, "</div></section>\n");
}

void html_tuning(const Page *page)
{
    const json_t *stress = json_object_get(page->document, "stress");
    const json_t *divergence = json_object_get(page->document, "divergence");
    if (json_is_object(stress))
        write_stress(page, stress);
    if (json_is_object(divergence))
        write_divergence(page, divergence);
}

#include "report/series.h"

#include "report/report.h"

#include <inttypes.h>
#include <jansson.h>

static const struct {
    const char *name, *text;
} endings[ENDINGS] = {
    [ENDED_BY_STATUS] = {"status", "by exit status"},
    [ENDED_BY_SIGNAL] = {"signal", "by a signal"},
    [ENDED_BY_CHECK] = {"check", "by the check"},
    [ENDED_BY_TIMEOUT] = {"timeout", "by timeout"},
};

static void write_counts(FILE *out, const char *label, const RunCounts *counts)
{
    const char *before = ": ";
    fprintf(out, "%-15s %u of %u runs failed", label, failed_runs(counts), counts->runs);
    if (failed_runs(counts))
        fprintf(out, " (%.3g%%)", 100.0 * failed_runs(counts) / counts->runs);
    for (Ending ending = ENDED_BY_STATUS; ending < ENDINGS; ending++) {
        if (!counts->endings[ending])
            continue;
        fprintf(out, "%s%u %s", before, counts->endings[ending], endings[ending].text);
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

static void write_repair(FILE *out, const Series *series)
{
    const FenceCost *none = series->repair.costs.items;
    fprintf(out, "repair: %s\n", series->repair.text);
    if (none)
        fprintf(out, "  %-6s %12s %13s %20s\n", "fences", "instructions", "kernel time",
                "energy of a run");
    VEC_EACH (cost, &series->repair.costs) {
        fprintf(out, "  %-6s %12zu", cost->fences, cost->instructions);
        int gap = write_figure(out, 0, 1e3 * cost->kernel_seconds,
                               cost > none ? 1e3 * none->kernel_seconds : 0, "ms");
        write_figure(out, gap, cost->joules, cost > none ? none->joules : 0, "J");
        fputc('\n', out);
    }
}

void series_write_text(const Series *series, FILE *out)
{
    const StressPattern *pattern = &series->pattern;
    write_counts(out, "without stress:", &series->plain);
    write_counts(out, "with stress:", &series->stressed);
    fprintf(out, "  seed %" PRIu64 ", ids %s, stress %s", series->seed,
            series->permutes ? "permuted" : "kept", stress_names[series->stress]);
    if (series->stress == STRESS_TUNED && pattern->spread)
        fprintf(out, " (%s: patches of %u words, sequence %s, spread %u)",
                series->is_tuned ? "profile" : "shipped", pattern->patch_words, pattern->sequence,
                pattern->spread);
    fputc('\n', out);
    if (series->repair.outcome)
        write_repair(out, series);
}

static json_t *counts_json(const RunCounts *counts)
{
    json_t *object =
        json_pack("{si si}", "runs", (int)counts->runs, "failed", (int)failed_runs(counts));
    for (Ending ending = ENDED_BY_STATUS; ending < ENDINGS; ending++)
        json_object_set_new(object, endings[ending].name, json_integer(counts->endings[ending]));
    return object;
}

static json_t *figure_json(double value)
{
    return value >= 0 ? json_real(value) : json_null();
}

/* clang-format off */
static json_t *repair_json(const Series *series)
{
    if (!series->repair.outcome)
        return json_null();
    json_t *costs = json_object();
    VEC_EACH (cost, &series->repair.costs)
        json_object_set_new(costs, cost->fences, json_pack("{so so so}",
            "instructions", json_of_count(cost->instructions),
            "kernel_seconds", figure_json(cost->kernel_seconds), "joules", figure_json(cost->joules)));
    return json_pack("{ss so so so so so}",
        "outcome", series->repair.outcome, "places", json_of_count(series->repair.places),
        "kept", json_of_count(series->repair.kept), "runs", json_of_count(series->repair.runs),
        "confirming_runs", json_of_count(series->repair.confirming_runs), "costs", costs);
}

json_t *series_json(const Series *series)
{
    const StressPattern *pattern = &series->pattern;
    json_t *tuned = series->stress != STRESS_TUNED || !pattern->spread ? json_null() : json_pack("{so ss so sb}",
        "patch_words", json_of_count(pattern->patch_words), "sequence", pattern->sequence,
        "spread", json_of_count(pattern->spread), "from_profile", series->is_tuned);
    return json_pack("{so ss so sb so so so so so}",
        "seed", json_sprintf("%" PRIu64, series->seed), "stress", stress_names[series->stress],
        "pattern", tuned, "permuted", series->permutes,
        "without_stress", counts_json(&series->plain), "with_stress", counts_json(&series->stressed),
        "launches", json_of_count(series->launches),
        "stressed_launches", json_of_count(series->stressed_launches), "repair", repair_json(series));
}
/* clang-format on */

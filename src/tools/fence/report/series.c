#include "tools/fence/report/series.h"

#include "report/document/validate/saved.h"
#include "report/document/validate/schema.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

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
    print_inert(out, "repair: %s\n", series->repair.text);
    if (none)
        fprintf(out, "  %-6s %12s %13s %20s\n", "fences", "instructions", "kernel time",
                "energy of a run");
    VEC_EACH (cost, &series->repair.costs) {
        print_inert(out, "  %-6s %12zu", cost->fences, cost->instructions);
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
        print_inert(out, " (%s: patches of %u words, sequence %s, spread %u)",
                    series->is_tuned ? "profile" : "shipped", pattern->patch_words,
                    pattern->sequence, pattern->spread);
    fputc('\n', out);
    if (series->repair.outcome)
        write_repair(out, series);
}

static json_t *counts_json(const RunCounts *counts)
{
    json_t *object = json_pack("{so so}", "runs", json_of_count(counts->runs), "failed",
                               json_of_count(failed_runs(counts)));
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
    return json_pack("{ss so so so so so so}",
        "outcome", series->repair.outcome, "text", json_of_text(series->repair.text),
        "places", json_of_count(series->repair.places),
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

static RunCounts read_counts(Job *job, const json_t *series, const char *name)
{
    const json_t *object = saved_object(job, series, name);
    RunCounts counts = {saved_number(job, object, "runs")};
    uint32_t failed = saved_number(job, object, "failed");
    if (failed > counts.runs)
        fail(job, REASON_DAMAGED_IMAGE, "`%s` has more failed runs than runs", name);
    counts.endings[ENDED_WELL] = counts.runs - failed;
    for (Ending ending = ENDED_BY_STATUS; ending < ENDINGS; ending++)
        counts.endings[ending] = saved_number(job, object, endings[ending].name);
    return counts;
}

static double read_figure(Job *job, const json_t *object, const char *name)
{
    return json_is_number(json_object_get(object, name)) ? saved_real(job, object, name) : -1;
}

static void read_repair(Job *job, const json_t *object, Series *series)
{
    series->repair.outcome = saved_needed_text(job, object, "outcome");
    series->repair.text = saved_text_or(job, object, "text", series->repair.outcome);
    series->repair.places = saved_count(job, object, "places");
    series->repair.kept = saved_count(job, object, "kept");
    series->repair.runs = saved_number(job, object, "runs");
    series->repair.confirming_runs = saved_number(job, object, "confirming_runs");
    json_t *costs = saved_object(job, object, "costs"), *cost;
    const char *name;
    json_object_foreach (costs, name, cost)
        *VEC_ADD(job, &series->repair.costs) =
            (FenceCost){job_format(job, "%s", name), saved_count(job, cost, "instructions"),
                        read_figure(job, cost, "kernel_seconds"), read_figure(job, cost, "joules")};
}

Series *series_read(Job *job, const json_t *object)
{
    if (!object)
        return NULL;
    const json_t *pattern = saved_object(job, object, "pattern");
    Series *series = NEW(job, Series, 1);
    *series = (Series){
        strtoull(saved_text_or(job, object, "seed", ""), NULL, 10),
        (StressKind)saved_choice(job, object, "stress", stress_names, STRESS_KINDS, STRESS_NONE),
        {saved_number(job, pattern, "patch_words"), saved_number(job, pattern, "spread")},
        saved_flag(job, pattern, "from_profile"),
        saved_flag(job, object, "permuted"),
        read_counts(job, object, "without_stress"),
        read_counts(job, object, "with_stress"),
        saved_count(job, object, "launches"),
        saved_count(job, object, "stressed_launches")};
    const char *sequence = saved_text_or(job, pattern, "sequence", "");
    memcpy(series->pattern.sequence, sequence, MIN(strspn(sequence, "ls"), MAX_SEQUENCE));
    if (saved_object(job, object, "repair"))
        read_repair(job, saved_object(job, object, "repair"), series);
    return series;
}

static unsigned saturated_sum(unsigned a, unsigned b)
{
    return a + MIN(b, UINT_MAX - a);
}

static void add_counts(RunCounts *sum, const RunCounts *more)
{
    unsigned failed = saturated_sum(failed_runs(sum), failed_runs(more));
    sum->runs = saturated_sum(sum->runs, more->runs);
    sum->endings[ENDED_WELL] = sum->runs - failed;
    for (Ending ending = ENDED_BY_STATUS; ending < ENDINGS; ending++)
        sum->endings[ending] = saturated_sum(sum->endings[ending], more->endings[ending]);
}

void series_add(Series *sum, const Series *more)
{
    add_counts(&sum->plain, &more->plain);
    add_counts(&sum->stressed, &more->stressed);
    sum->launches += more->launches;
    sum->stressed_launches += more->stressed_launches;
    if (!sum->repair.outcome)
        sum->repair = more->repair;
}

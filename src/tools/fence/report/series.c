#include "tools/fence/report/series.h"

#include "tools/fence/settings.h"

#include <inttypes.h>

static json_t *counts_json(const RunCounts *counts)
{
    static const char *const names[ENDINGS] = {NULL, "status", "signal", "check", "timeout"};
    json_t *object = json_pack("{so so}", "runs", json_of_count(counts->runs), "failed",
                               json_of_count(failed_runs(counts)));
    for (Ending ending = ENDED_BY_STATUS; ending < ENDINGS; ending++)
        json_object_set_new(object, names[ending], json_integer(counts->endings[ending]));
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
    return json_pack("{so ss so sb ss so so so so so so}",
        "seed", json_sprintf("%" PRIu64, series->seed), "stress", stress_names[series->stress],
        "pattern", tuned, "permuted", series->permutes,
        "delayed", ((const char *[]){DELAY_NAMES})[series->delays],
        "without_stress", counts_json(&series->plain), "with_stress", counts_json(&series->stressed),
        "launches", json_of_count(series->launches),
        "stressed_launches", json_of_count(series->stressed_launches),
        "self_stressed_launches", json_of_count(series->self_stressed_launches),
        "repair", repair_json(series));
}
/* clang-format on */

#include "litmus/print.h"

#include "report/document/fields.h"

static const char *const quantifier_names[] = {
    [EXISTS] = "exists", [NOT_EXISTS] = "~exists", [FOR_ALL] = "forall"};

static const char *shown_name(Job *job, const Test *test, size_t index)
{
    const Variable *variable = &test->variables.items[test->shown.items[index]];
    return variable->thread == IN_MEMORY
               ? variable->name
               : job_format(job, "P%d:%s", variable->thread, variable->name);
}

static json_t *outcome_json(Job *job, const Test *test, const FinalState *outcome)
{
    json_t *values = json_object();
    for (size_t i = 0; i < test->shown.count; i++)
        json_object_set_new(values, shown_name(job, test, i), json_integer(outcome->values[i]));
    return json_pack("{so so sb}", "values", values, "count", json_of_count(outcome->count),
                     "observed", outcome->observed);
}

json_t *outcomes_json(Job *job, const Test *test, const Outcomes *histogram)
{
    json_t *outcomes = json_array();
    VEC_EACH (outcome, &histogram->listed)
        json_array_append_new(outcomes, outcome_json(job, test, outcome));
    return json_pack("{so so ss so so so so so}", "file", json_of_text(test->file), "name",
                     json_of_text(test->name), "quantifier", quantifier_names[test->quantifier],
                     "runs", json_of_count(histogram->runs), "observed",
                     json_of_count(histogram->observed), "skipped",
                     json_of_text(histogram->skipped), "unfinished",
                     json_of_count(histogram->unfinished), "outcomes", outcomes);
}

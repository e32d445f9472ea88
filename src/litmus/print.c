#include "litmus/print.h"

#include "report/report.h"

#include <inttypes.h>

static const char *const quantifier_names[] = {
    [EXISTS] = "exists", [NOT_EXISTS] = "~exists", [FOR_ALL] = "forall"};

static const char *shown_name(Job *job, const Test *test, size_t index)
{
    const Variable *variable = &test->variables.items[test->shown.items[index]];
    return variable->thread == IN_MEMORY
               ? variable->name
               : job_format(job, "P%d:%s", variable->thread, variable->name);
}

static void print_outcome(Job *job, FILE *out, const Test *test, const FinalState *outcome)
{
    fprintf(out, "%12" PRIu64 " %c", outcome->count, outcome->observed ? '*' : ' ');
    for (size_t i = 0; i < test->shown.count; i++)
        fprintf(out, " %s=%d", shown_name(job, test, i), outcome->values[i]);
    fputs(test->shown.count ? "\n" : " ended\n", out);
}

void print_outcomes(Job *job, FILE *out, const Test *test, const Outcomes *histogram)
{
    write_inert(out, test->file);
    fputs(": ", out);
    if (histogram->skipped) {
        fprintf(out, "skipped: %s\n\n", histogram->skipped);
        return;
    }
    write_inert(out, test->name);
    fputc('\n', out);
    VEC_EACH (outcome, &histogram->listed)
        print_outcome(job, out, test, outcome);
    if (histogram->unlisted)
        fprintf(out, "%12" PRIu64 "   other outcomes\n", histogram->unlisted);
    fprintf(out, "  %s: %s in %" PRIu64 " of %" PRIu64 " runs", quantifier_names[test->quantifier],
            test->quantifier == FOR_ALL ? "broken" : "observed", histogram->observed,
            histogram->runs);
    if (histogram->observed)
        fprintf(out, " (%.3g%%)", 100.0 * (double)histogram->observed / (double)histogram->runs);
    if (histogram->unfinished)
        fprintf(out, "; %" PRIu64 " more gave up in a loop", histogram->unfinished);
    fputs("\n\n", out);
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

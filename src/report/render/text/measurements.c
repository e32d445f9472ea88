#include "report/render/text/measurements.h"

#include "base/inert.h"
#include "stress/pattern.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    SHOWN_SEQUENCES = 8
};

static void write_outcome(FILE *out, const json_t *outcome)
{
    json_t *values = json_object_get(outcome, "values"), *value;
    const char *name;
    fprintf(out, "%12" PRIu64 " %c", field_count(outcome, "count"),
            field_is_true(outcome, "observed") ? '*' : ' ');
    json_object_foreach (values, name, value)
        print_inert(out, " %s=%lld", name, json_integer_value(value));
    fputs(json_object_size(values) ? "\n" : " ended\n", out);
}

void litmus_write_test(FILE *out, const json_t *test)
{
    uint64_t runs = field_count(test, "runs"), observed = field_count(test, "observed");
    uint64_t unlisted = runs, unfinished = field_count(test, "unfinished");
    print_inert(out, "%s: ", field_text_or(test, "file", "?"));
    if (field_text(test, "skipped")) {
        print_inert(out, "skipped: %s\n\n", field_text(test, "skipped"));
        return;
    }
    print_inert(out, "%s\n", field_text_or(test, "name", ""));
    FIELD_EACH (outcome, test, "outcomes") {
        write_outcome(out, outcome);
        unlisted -= MIN(unlisted, field_count(outcome, "count"));
    }
    if (unlisted)
        fprintf(out, "%12" PRIu64 "   other outcomes\n", unlisted);
    print_inert(out, "  %s: %s in %" PRIu64 " of %" PRIu64 " runs",
                field_text_or(test, "quantifier", "exists"),
                field_equals(test, "quantifier", "forall") ? "broken" : "observed", observed, runs);
    if (observed && runs)
        fprintf(out, " (%.3g%%)", 100.0 * (double)observed / (double)runs);
    if (unfinished)
        fprintf(out, "; %" PRIu64 " more gave up in a loop", unfinished);
    fputs("\n\n", out);
}

void litmus_write_summary(FILE *out, const json_t *members, const char *device_name)
{
    size_t skipped = 0, observed = 0;
    FIELD_EACH (test, members, "tests") {
        skipped += field_text(test, "skipped") != NULL;
        observed += field_count(test, "observed") != 0;
    }
    print_inert(out, "litmus: %zu ran, %zu observed, %zu skipped, on %s %s stress\n",
                field_length(members, "tests") - skipped, observed, skipped, device_name,
                field_is_true(members, "stress") ? "with" : "without");
}

/* Ends a row with a bar whose length is `share` of the longest. */
static void end_with_bar(FILE *out, double share)
{
    static const char bar[] = "  ##############################";
    int length = share > 0 ? (int)(MIN(share, 1) * (sizeof bar - sizeof "  ") + 0.5) : 0;
    fprintf(out, "%.*s\n", length > 0 ? length + (int)strlen("  ") : 0, bar);
}

static void write_likeness(FILE *out, const json_t *stress)
{
    fputs("patch size: do two scratch words make the same instances weak?\n"
          "  distance  correlation\n",
          out);
    double same = 0;
    FIELD_EACH (point, stress, "likeness") {
        double correlation = field_number(point, "correlation");
        same = point_index ? same : correlation;
        if (field_count(point, "distance") > MAX_PATCH_WORDS)
            fprintf(out, "%10s %12.3f", "far", correlation);
        else
            fprintf(out, "%10" PRIu64 " %12.3f", field_count(point, "distance"), correlation);
        end_with_bar(out, same > 0 ? correlation / same : 0);
    }
    if (!field_is_true(stress, "has_patches"))
        fputs("  this shows no patches, so the shipped size stays\n", out);
}

static double all_weak(const json_t *candidate)
{
    json_t *weak = json_object_get(candidate, "weak"), *count;
    const char *test;
    double sum = 0;
    json_object_foreach (weak, test, count)
        sum += json_number_value(count);
    return sum;
}

static double most_weak(const json_t *stress, const char *list)
{
    double most = 1;
    FIELD_EACH (candidate, stress, list)
        most = MAX(most, all_weak(candidate));
    return most;
}

static void write_heading(FILE *out, const json_t *stress, const char *title, const char *column)
{
    json_t *weak = json_object_get(json_object_get(stress, "tuned"), "weak"), *count;
    const char *test;
    fprintf(out, "\n%s: weak outcomes in a million runs\n%10s", title, column);
    json_object_foreach (weak, test, count)
        print_inert(out, " %8s", test);
    fputc('\n', out);
}

/* After its label. */
static void write_rates(FILE *out, const json_t *candidate, double most)
{
    json_t *weak = json_object_get(candidate, "weak"), *count;
    const char *test;
    double runs = MAX(field_number(candidate, "runs"), 1);
    json_object_foreach (weak, test, count)
        fprintf(out, " %8.0f", 1e6 * json_number_value(count) / runs);
    end_with_bar(out, all_weak(candidate) / most);
}

void tuning_write_stress(FILE *out, const json_t *stress)
{
    static const char *const finalists[] = {"none", "shipped", "tuned"};
    write_likeness(out, stress);
    write_heading(out, stress, "the best sequences of loads and stores, and the worst", "sequence");
    double most = most_weak(stress, "sequences");
    FIELD_EACH (row, stress, "sequences") {
        if (row_index < SHOWN_SEQUENCES || row_index + 1 == field_length(stress, "sequences")) {
            print_inert(out, "%10s", field_text_or(row, "sequence", ""));
            write_rates(out, row, most);
        }
    }
    write_heading(out, stress, "patches stressed at once", "spread");
    most = most_weak(stress, "spreads");
    FIELD_EACH (row, stress, "spreads") {
        fprintf(out, "%10" PRIu64, field_count(row, "spread"));
        write_rates(out, row, most);
    }
    write_heading(out, stress, "measured afresh", "stress");
    most = 1;
    for (size_t i = 0; i < COUNT(finalists); i++)
        most = MAX(most, all_weak(json_object_get(stress, finalists[i])));
    for (size_t i = 0; i < COUNT(finalists); i++) {
        fprintf(out, "%10s", finalists[i]);
        write_rates(out, json_object_get(stress, finalists[i]), most);
    }
    fputc('\n', out);
}

static void write_curve(FILE *out, const char *name, const json_t *curve)
{
    const json_t *fit = json_object_get(curve, "fit");
    bool is_timed = json_is_object(fit);
    const char *plotted = is_timed ? "cycles" : "pushes";
    uint64_t least = UINT64_MAX, most = 0;
    FIELD_EACH (point, curve, "points") {
        least = MIN(least, field_count(point, "cycles"));
        most = MAX(most, field_count(point, plotted));
    }
    print_inert(out, "%s loop that n lanes leave early, on an emulated stack%s\n", name,
                is_timed ? " and on the GPU" : "");
    fprintf(out, "   n  splits  pushes   depth  spills%s\n", is_timed ? "  cycles" : "");
    FIELD_EACH (point, curve, "points") {
        static const char *const columns[] = {"splits", "pushes", "depth", "spills", "cycles"};
        fprintf(out, "%4" PRIu64, field_count(point, "n"));
        for (size_t i = 0; i < COUNT(columns) - !is_timed; i++)
            fprintf(out, " %7" PRIu64, field_count(point, columns[i]));
        end_with_bar(out,
                     (double)(field_count(point, plotted) - least) / (double)MAX(most - least, 1));
    }
    if (is_timed)
        fprintf(out, "  cycles = %.0f + %.1f * splits, to within %.0f\n",
                field_number(fit, "base_cycles"), field_number(fit, "branch_cycles"),
                field_number(fit, "worst_residual"));
    fputc('\n', out);
}

void tuning_write_divergence(FILE *out, json_t *divergence)
{
    const char *name;
    json_t *curve;
    json_object_foreach (divergence, name, curve)
        write_curve(out, name, curve);
}

void measurement_write_text(FILE *out, const json_t *document)
{
    if (field_equals(document, "tool", "litmus")) {
        FIELD_EACH (test, document, "tests")
            litmus_write_test(out, test);
        litmus_write_summary(out, document,
                             field_text_or(document, "device_name", "an unknown device"));
    } else {
        tuning_write_divergence(out, json_object_get(document, "divergence"));
        if (json_is_object(json_object_get(document, "stress")))
            tuning_write_stress(out, json_object_get(document, "stress"));
    }
}

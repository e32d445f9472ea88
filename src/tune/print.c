#include "tune/print.h"

#include "report/report.h"

enum {
    SHOWN_SEQUENCES = 8
};

static const char *const finalist_names[] = {
    [FINALIST_NONE] = "none", [FINALIST_SHIPPED] = "shipped", [FINALIST_TUNED] = "tuned"};

void end_with_bar(FILE *out, double share)
{
    static const char bar[] = "  ##############################";
    int length = (int)(MIN(share, 1) * (sizeof bar - sizeof "  ") + 0.5);
    fprintf(out, "%.*s\n", length > 0 ? length + (int)strlen("  ") : 0, bar);
}

static void print_likeness(Job *job, FILE *out, const Tuning *tuning)
{
    fputs("patch size: do two scratch words make the same instances weak?\n"
          "  distance  correlation\n",
          out);
    double same = tuning->likeness.items[0].correlation;
    VEC_EACH (point, &tuning->likeness) {
        fprintf(out, "%10s %12.3f",
                point->distance > MAX_PATCH_WORDS ? "far" : job_format(job, "%u", point->distance),
                point->correlation);
        end_with_bar(out, same > 0 ? point->correlation / same : 0);
    }
    if (!tuning->has_patches)
        fputs("  this shows no patches, so the shipped size stays\n", out);
}

static uint64_t all_weak(const Candidate *candidate)
{
    uint64_t sum = 0;
    for (size_t test = 0; test < BUILT_IN_TESTS; test++)
        sum += candidate->weak[test];
    return sum;
}

static void print_heading(FILE *out, const char *title, const char *column)
{
    fprintf(out, "\n%s: weak outcomes in a million runs\n%10s", title, column);
    for (size_t test = 0; test < BUILT_IN_TESTS; test++)
        fprintf(out, " %8s", built_in_name(test));
    fputc('\n', out);
}

static void print_row(FILE *out, const char *label, const Candidates *all, const Candidate *row)
{
    uint64_t most = 1;
    VEC_EACH (other, all)
        most = MAX(most, all_weak(other));
    fprintf(out, "%10s", label);
    for (size_t test = 0; test < BUILT_IN_TESTS; test++)
        fprintf(out, " %8.0f", 1e6 * (double)row->weak[test] / (double)row->runs);
    end_with_bar(out, (double)all_weak(row) / (double)most);
}

void print_tuning(Job *job, FILE *out, const Tuning *tuning)
{
    const Candidates *sequences = &tuning->sequences, *finalists = &tuning->finalists;
    print_likeness(job, out, tuning);
    print_heading(out, "the best sequences of loads and stores, and the worst", "sequence");
    for (size_t i = 0; i < sequences->count; i++)
        if (i < SHOWN_SEQUENCES || i + 1 == sequences->count)
            print_row(out, sequences->items[i].pattern.sequence, sequences, &sequences->items[i]);
    print_heading(out, "patches stressed at once", "spread");
    VEC_EACH (row, &tuning->spreads)
        print_row(out, job_format(job, "%u", row->pattern.spread), &tuning->spreads, row);
    print_heading(out, "measured afresh", "stress");
    for (size_t i = 0; i < COUNT(finalist_names); i++)
        print_row(out, finalist_names[i], finalists, &finalists->items[i]);
    fputc('\n', out);
}

static json_t *candidate_json(const Candidate *candidate)
{
    const StressPattern *pattern = &candidate->pattern;
    json_t *weak = json_object();
    for (size_t test = 0; test < BUILT_IN_TESTS; test++)
        json_object_set_new(weak, built_in_name(test), json_of_count(candidate->weak[test]));
    return json_pack("{si ss si so so}", "patch_words", (int)pattern->patch_words, "sequence",
                     pattern->sequence, "spread", (int)pattern->spread, "runs",
                     json_of_count(candidate->runs), "weak", weak);
}

static json_t *candidates_json(const Candidates *candidates)
{
    json_t *array = json_array();
    VEC_EACH (candidate, candidates)
        json_array_append_new(array, candidate_json(candidate));
    return array;
}

json_t *tuning_json(const Tuning *tuning)
{
    json_t *likeness = json_array();
    VEC_EACH (point, &tuning->likeness)
        json_array_append_new(likeness, json_pack("{si sf}", "distance", (int)point->distance,
                                                  "correlation", point->correlation));
    json_t *object = json_pack(
        "{so sb so so}", "likeness", likeness, "has_patches", tuning->has_patches, "sequences",
        candidates_json(&tuning->sequences), "spreads", candidates_json(&tuning->spreads));
    for (size_t i = 0; i < COUNT(finalist_names); i++)
        json_object_set_new(object, finalist_names[i], candidate_json(&tuning->finalists.items[i]));
    return object;
}

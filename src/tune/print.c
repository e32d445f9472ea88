#include "tune/print.h"

#include "report/document/fields.h"

static const char *const finalist_names[] = {
    [FINALIST_NONE] = "none", [FINALIST_SHIPPED] = "shipped", [FINALIST_TUNED] = "tuned"};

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

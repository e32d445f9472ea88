#include "litmus/outcomes.h"

static int32_t value_of(const Test *test, const int32_t *values, Value value)
{
    for (size_t i = 0; value.is_variable && i < test->shown.count; i++)
        if (test->shown.items[i] == (uint32_t)value.number)
            return values[i];
    return value.number;
}

static bool holds(const Test *test, const int32_t *values, const Condition *condition)
{
    const Condition *const *parts = condition->parts;
    switch (condition->kind) {
    case IF_NOT:
        return !holds(test, values, parts[0]);
    case IF_BOTH:
        return holds(test, values, parts[0]) && holds(test, values, parts[1]);
    case IF_EITHER:
        return holds(test, values, parts[0]) || holds(test, values, parts[1]);
    default:
        return value_of(test, values, condition->values[0]) ==
               value_of(test, values, condition->values[1]);
    }
}

static int compare(const int32_t *a, const int32_t *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    return 0;
}

bool is_observed(const Test *test, const int32_t *values)
{
    return holds(test, values, test->condition) != (test->quantifier == FOR_ALL);
}

void outcomes_add(Job *job, Outcomes *histogram, const Test *test, const int32_t *values)
{
    size_t low = 0, high = histogram->listed.count;
    histogram->runs++;
    while (low < high) {
        size_t middle = (low + high) / 2;
        FinalState *known = &histogram->listed.items[middle];
        int order = compare(values, known->values, test->shown.count);
        if (!order) {
            known->count++;
            histogram->observed += known->observed;
            return;
        }
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    bool observed = is_observed(test, values);
    histogram->observed += observed;
    if (histogram->listed.count == MAX_OUTCOMES)
        return;
    FinalState *last = VEC_ADD(job, &histogram->listed), *place = histogram->listed.items + low;
    memmove(place + 1, place, (size_t)(last - place) * sizeof *place);
    *place = (FinalState){job_copy(job, values, test->shown.count * sizeof *values), 1, observed};
}

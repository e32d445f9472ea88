#include "report/document/validate/schema.h"

#include "report/document/ranks.h"

#include <math.h>

static void expect(Job *job, const FieldRule *rule, bool holds, const char *expected)
{
    if (!holds)
        fail(job, REASON_DAMAGED_IMAGE, "`%.60s` must hold %s", rule->name, expected);
}

static void expect_count(Job *job, const FieldRule *rule, const json_t *value, json_int_t largest)
{
    json_int_t count = json_integer_value(value);
    if (!json_is_integer(value) || count < 0 || count > largest)
        expect(job, rule, false, job_format(job, "a whole number from 0 to %lld", largest));
}

static void validate_value(Job *job, const FieldRule *rule, json_t *value)
{
    switch (rule->holds) {
    case HOLDS_ANYTHING:
        break;
    case HOLDS_TEXT:
        expect(job, rule, json_is_string(value), "text");
        break;
    case HOLDS_FLAG:
        expect(job, rule, json_is_boolean(value), "true or false");
        break;
    case HOLDS_RANK:
        expect_count(job, rule, value, MOST_RANKS - 1);
        break;
    case HOLDS_NUMBER:
    case HOLDS_COUNT:
        expect_count(job, rule, value, rule->holds == HOLDS_NUMBER ? UINT32_MAX : INT64_MAX);
        break;
    case HOLDS_REAL:
        expect(job, rule, json_is_number(value) && fabs(json_number_value(value)) <= 1e100,
               "a number up to 1e100");
        break;
    case HOLDS_OBJECT:
        expect(job, rule, json_is_object(value), rule->most ? "objects" : "an object");
        fields_validate(job, value, rule->fields);
        if (rule->complete)
            rule->complete(job, value);
    }
}

static json_t *empty_value(const FieldRule *rule)
{
    if (rule->most)
        return json_array();
    if (rule->holds == HOLDS_TEXT || rule->holds == HOLDS_OBJECT)
        return json_of_bytes(rule->fallback);
    return rule->holds == HOLDS_FLAG ? json_false() : json_integer(0);
}

void field_fill(json_t *object, const FieldRule *rule)
{
    if (rule->absent <= ABSENT_NULL && !field_is_given(object, rule->name))
        field_set(object, rule->name,
                  rule->absent == ABSENT_NULL ? json_null() : empty_value(rule));
}

void field_validate(Job *job, json_t *object, const FieldRule *rule)
{
    json_t *value = json_object_get(object, rule->name);
    if ((!value || json_is_null(value)) && rule->absent != ABSENT_REFUSED) {
        field_fill(object, rule);
        return;
    }
    if (!rule->most) {
        validate_value(job, rule, value);
        return;
    }
    expect(job, rule, json_is_array(value), "a list");
    if (json_array_size(value) > rule->most)
        fail(job, REASON_TOO_LARGE, "`%.60s` has %zu items, and the limit is %zu", rule->name,
             json_array_size(value), rule->most);
    EACH_ITEM (item, value)
        validate_value(job, rule, item);
    if (rule->holds == HOLDS_RANK) {
        Indices ranks = ranks_of(job, object, rule->name);
        field_set(object, rule->name, rank_list_json(&ranks));
    }
}

void fields_validate(Job *job, json_t *object, const FieldRule *rules)
{
    for (; rules && rules->name; rules++)
        field_validate(job, object, rules);
}

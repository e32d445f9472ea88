#include "report/document/validate/schema.h"

#include "report/document/ranks.h"

static _Noreturn void refuse(Job *job, const char *name, const char *expected)
{
    fail(job, REASON_DAMAGED_IMAGE, "`%.60s` must hold %s", name, expected);
}

static json_t *given(const json_t *object, const char *name)
{
    json_t *value = json_object_get(object, name);
    return json_is_null(value) ? NULL : value;
}

const char *item_text(Job *job, const json_t *item, const char *name)
{
    if (!json_is_string(item))
        refuse(job, name, "text");
    return job_copy(job, json_string_value(item), json_string_length(item) + 1);
}

uint64_t item_count(Job *job, const json_t *item, const char *name, uint64_t largest)
{
    json_int_t value = json_integer_value(item);
    if (!json_is_integer(item) || value < 0 || (uint64_t)value > largest)
        refuse(job, name, job_format(job, "a whole number from 0 to %lu", largest));
    return (uint64_t)value;
}

const char *saved_text_or(Job *job, const json_t *object, const char *name, const char *otherwise)
{
    const json_t *value = given(object, name);
    return value ? item_text(job, value, name) : otherwise;
}

const char *saved_text(Job *job, const json_t *object, const char *name)
{
    return saved_text_or(job, object, name, NULL);
}

const char *saved_needed_text(Job *job, const json_t *object, const char *name)
{
    return item_text(job, json_object_get(object, name), name);
}

bool saved_flag(Job *job, const json_t *object, const char *name)
{
    const json_t *value = given(object, name);
    if (value && !json_is_boolean(value))
        refuse(job, name, "true or false");
    return json_is_true(value);
}

uint64_t saved_count(Job *job, const json_t *object, const char *name)
{
    const json_t *value = given(object, name);
    return value ? item_count(job, value, name, INT64_MAX) : 0;
}

uint32_t saved_number(Job *job, const json_t *object, const char *name)
{
    const json_t *value = given(object, name);
    return value ? (uint32_t)item_count(job, value, name, UINT32_MAX) : 0;
}

double saved_real(Job *job, const json_t *object, const char *name)
{
    const json_t *value = given(object, name);
    if (value && (!json_is_number(value) || __builtin_fabs(json_number_value(value)) > 1e100))
        refuse(job, name, "a number up to 1e100");
    return json_number_value(value);
}

json_t *saved_object(Job *job, const json_t *object, const char *name)
{
    json_t *value = given(object, name);
    if (value && !json_is_object(value))
        refuse(job, name, "an object");
    return value;
}

size_t saved_choice(Job *job, const json_t *object, const char *name, const char *const *names,
                    size_t count, size_t otherwise)
{
    const json_t *value = given(object, name);
    if (value && !json_is_string(value))
        refuse(job, name, "text");
    for (size_t i = 0; value && i < count; i++)
        if (names[i] && !strcmp(names[i], json_string_value(value)))
            return i;
    return otherwise;
}

SourceLine saved_source(Job *job, const json_t *object)
{
    return (SourceLine){saved_text(job, object, "file"), saved_number(job, object, "line")};
}

json_t *saved_list(Job *job, const json_t *object, const char *name, size_t limit)
{
    json_t *value = given(object, name);
    if (value && !json_is_array(value))
        refuse(job, name, "a list");
    if (json_array_size(value) > limit)
        fail(job, REASON_TOO_LARGE, "`%.60s` has %zu items, and the limit is %zu", name,
             json_array_size(value), limit);
    return value;
}

json_t *saved_objects(Job *job, const json_t *object, const char *name, size_t limit)
{
    json_t *list = saved_list(job, object, name, limit);
    EACH_ITEM (item, list) {
        if (!json_is_object(item))
            refuse(job, name, "objects");
    }
    return list;
}

Indices saved_ranks(Job *job, const json_t *object, const char *name)
{
    Indices ranks = {0};
    EACH_ITEM (item, saved_list(job, object, name, MOST_RANKS))
        *VEC_ADD(job, &ranks) = (uint32_t)item_count(job, item, name, MOST_RANKS - 1);
    rank_list_settle(&ranks);
    return ranks;
}

bool name_is_among(const char *name, const char *known)
{
    size_t length = strlen(name);
    for (const char *at = known + 1; *at; at += strcspn(at, " ") + 1)
        if (!strncmp(at, name, length) && at[length] == ' ')
            return true;
    return false;
}

void extras_add(Job *job, Extras *extras, const char *name, const json_t *value)
{
    size_t size = json_dumpb(value, NULL, 0, JSON_ENCODE_ANY | JSON_COMPACT);
    char *text = NEW(job, char, size + 1);
    json_dumpb(value, text, size, JSON_ENCODE_ANY | JSON_COMPACT);
    *VEC_ADD(job, extras) = (Extra){job_format(job, "%s", name), text};
}

/* Reads and writes the fields of a JSON document. A field that is missing or of another type reads
   as empty, and so does every field of what is no object. */
#pragma once

#include "base/vec.h"

#include <jansson.h>
#include <stdio.h>

/* A list of names that ends with null. */
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Null if there is none. */
static inline const char *field_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static inline const char *field_text_or(const json_t *object, const char *key, const char *fallback)
{
    const char *text = field_text(object, key);
    return text && *text ? text : fallback;
}

static inline bool field_equals(const json_t *object, const char *key, const char *text)
{
    return !strcmp(field_text_or(object, key, ""), text);
}

static inline uint64_t count_of(const json_t *value)
{
    return json_integer_value(value) > 0 ? (uint64_t)json_integer_value(value) : 0;
}

static inline uint64_t field_count(const json_t *object, const char *key)
{
    return count_of(json_object_get(object, key));
}

static inline double field_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static inline bool field_is_true(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

/* Whether it is there, and not null. */
static inline bool field_is_given(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return value && !json_is_null(value);
}

/* The number of an array's items. */
static inline size_t field_length(const json_t *object, const char *key)
{
    return json_array_size(json_object_get(object, key));
}

static inline json_t *field_item(const json_t *object, const char *key, size_t index)
{
    return json_array_get(json_object_get(object, key), index);
}

/* Runs over an array's items; `item`_index counts them. `break` acts as `continue`. */
#define EACH_ITEM(item, list)                                                                      \
    for (size_t item##_index = 0; item##_index < json_array_size(list); item##_index++)            \
        /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                                           \
        for (json_t *item = json_array_get(list, item##_index); item; (item) = NULL)

#define FIELD_EACH(item, object, key) EACH_ITEM (item, json_object_get(object, key))

/* Takes over `value`, and gives it. */
static inline json_t *field_set(json_t *object, const char *key, json_t *value)
{
    return json_object_set_new_nocheck(object, key, value) ? NULL : value;
}

/* Hands the reference to the job. */
json_t *job_json(Job *job, json_t *value);

/* Paths and names need not be UTF-8. The first keeps their bytes, so that a file can be opened and
   the text can show them; the second has `?` for such bytes. Both give null for null. */
json_t *json_of_bytes(const char *bytes);
json_t *json_of_text(const char *bytes);

json_t *json_of_count(uint64_t value);
json_t *json_of_count_or_null(uint64_t value);

/* Adds the counts of these names in `more` to those that `sum` has. */
void fields_add(json_t *sum, const json_t *more, const char *const *names);

/* Appends texts and counts to a key, so that only equal ones give equal keys. Gives all of it. */
const char *key_add(Job *job, Buffer *key, const json_t *object, const char *const *names);

/* Sorts objects by the texts and counts of these names. */
void list_sort(Job *job, json_t *list, const char *const *names);

/* The values of an object, in the order in which they came. */
json_t *list_of_values(json_t *table);

/* A copy with json_of_text() for every text, as every form but the text report needs it. */
json_t *json_in_utf8(json_t *value);

/* Writes ASCII alone. False if writing failed. */
bool write_json(const json_t *document, FILE *out);

/* Reads a JSON report that anyone may have written. A field that is missing or of another type
   reads as empty, and so does every field of what is no object. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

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

/* The number of an array's items. */
static inline size_t field_length(const json_t *object, const char *key)
{
    return json_array_size(json_object_get(object, key));
}

/* Runs over an array's items; `item`_index counts them. `break` acts as `continue`. */
#define FIELD_EACH(item, object, key)                                                              \
    for (size_t item##_index = 0; item##_index < field_length(object, key); item##_index++)        \
        /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                                           \
        for (const json_t *item = json_array_get(json_object_get(object, key), item##_index);      \
             item; (item) = NULL)

#include "report/document/fields.h"

#include <stdlib.h>
#include <unistr.h>

static void release(void *value)
{
    json_decref(value);
}

json_t *job_json(Job *job, json_t *value)
{
    job_on_release(job, release, value);
    return value;
}

json_t *json_of_bytes(const char *bytes)
{
    return bytes ? json_string_nocheck(bytes) : json_null();
}

json_t *json_of_text(const char *bytes)
{
    if (!bytes)
        return json_null();
    uint8_t *valid = (uint8_t *)strdup(bytes), *end = valid + strlen(bytes);
    for (uint8_t *at = valid; at && (at = (uint8_t *)u8_check(at, (size_t)(end - at)));)
        *at = '?';
    json_t *string = json_string((const char *)valid);
    free(valid);
    return string;
}

json_t *json_of_count(uint64_t value)
{
    return json_integer((json_int_t)MIN(value, INT64_MAX));
}

json_t *json_of_count_or_null(uint64_t value)
{
    return value ? json_of_count(value) : json_null();
}

void fields_add(json_t *sum, const json_t *more, const char *const *names)
{
    for (; names && *names; names++)
        if (json_is_integer(json_object_get(sum, *names)))
            field_set(sum, *names,
                      json_of_count(field_count(sum, *names) + field_count(more, *names)));
}

const char *key_add(Job *job, Buffer *key, const json_t *object, const char *const *names)
{
    for (; *names; names++) {
        const json_t *value = json_object_get(object, *names);
        size_t length = json_string_length(value);
        char head[24];
        int size = snprintf(head, sizeof head, "%lu:", length ? length : count_of(value));
        buffer_append(job, key, head, (size_t)size);
        buffer_append(job, key, json_string_value(value), length);
    }
    key->count = buffer_append(job, key, "", 1);
    return (const char *)key->items;
}

static int by_fields(const void *left, const void *right, void *names)
{
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    int difference = 0;
    for (const char *const *name = names; !difference && *name; name++) {
        uint64_t first = field_count(a, *name), second = field_count(b, *name);
        difference = first != second
                         ? (first > second) - (first < second)
                         : strcmp(field_text_or(a, *name, ""), field_text_or(b, *name, ""));
    }
    return difference;
}

void list_sort(Job *job, json_t *list, const char *const *names)
{
    json_t **items = NEW(job, json_t *, json_array_size(list));
    EACH_ITEM (item, list)
        items[item_index] = json_incref(item);
    qsort_r(items, json_array_size(list), sizeof(json_t *), by_fields, (void *)names);
    for (size_t i = 0; i < json_array_size(list); i++)
        json_array_set_new(list, i, items[i]);
}

json_t *list_of_values(json_t *table)
{
    json_t *list = json_array(), *value;
    const char *key;
    json_object_foreach (table, key, value)
        json_array_append(list, value);
    return list;
}

json_t *json_in_utf8(json_t *value)
{
    const char *text = json_string_value(value), *key;
    if (text && u8_check((const uint8_t *)text, json_string_length(value)))
        return json_of_text(text);
    if (!json_array_size(value) && !json_object_size(value))
        return json_incref(value);
    json_t *copy = json_is_array(value) ? json_array() : json_object(), *member;
    EACH_ITEM (item, value)
        json_array_append_new(copy, json_in_utf8(item));
    json_object_foreach (value, key, member) {
        json_t *name = json_of_text(key);
        field_set(copy, json_string_value(name), json_in_utf8(member));
        json_decref(name);
    }
    return copy;
}

/* Jansson escapes every control character but this one. */
static int write_without_delete(const char *text, size_t size, void *out)
{
    for (const char *at; (at = memchr(text, '\x7f', size)); text = at + 1) {
        fprintf(out, "%.*s\\u007F", (int)(at - text), text);
        size -= (size_t)(at + 1 - text);
    }
    return fwrite(text, 1, size, out) < size;
}

bool write_json(const json_t *document, FILE *out)
{
    return !json_dump_callback(document, write_without_delete, out,
                               JSON_INDENT(2) | JSON_ENSURE_ASCII) &&
           fputc('\n', out) != EOF;
}

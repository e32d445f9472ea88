#include "record/filter.h"

#include "base/demangle.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

#define REGEX_FLAGS (REG_EXTENDED | REG_NOSUB)

typedef struct {
    const char *prefix;
    FilterKind kind;
} Key;

static const Key *key_at(const char *text)
{
    static const Key keys[] = {{"kns=", FILTER_SUBSTRING},
                               {"kernel_substring=", FILTER_SUBSTRING},
                               {"kne=", FILTER_NAME},
                               {"kernel_name=", FILTER_NAME},
                               {"regex=", FILTER_REGEX}};
    for (const Key *key = keys; key < keys + COUNT(keys); key++)
        if (!strncmp(text, key->prefix, strlen(key->prefix)))
            return key;
    return NULL;
}

/* Names and expressions hold commas too, so only one before a key ends a pattern. */
static size_t pattern_length(const char *text)
{
    size_t length = 0;
    while (text[length] && (text[length] != ',' || !key_at(text + length + 1)))
        length++;
    return length;
}

static const char *fault_of(Job *job, const Key *key, const char *pattern)
{
    if (!*pattern)
        return "a pattern is empty";
    if (!key && strchr(pattern, '='))
        return "the keys are kns=, kne= and regex=";
    if (!key || key->kind != FILTER_REGEX)
        return NULL;
    regex_t compiled;
    int error = regcomp(&compiled, pattern, REGEX_FLAGS);
    if (!error) {
        regfree(&compiled);
        return NULL;
    }
    char message[80];
    regerror(error, &compiled, message, sizeof message);
    return job_format(job, "bad regular expression: %s", message);
}

void filters_add(Job *job, Filters *filters, const char *option, const char *value, bool excludes)
{
    const char *at = value;
    do {
        const Key *key = key_at(at);
        at += key ? strlen(key->prefix) : 0;
        size_t length = pattern_length(at);
        if (filters->count == MAX_FILTERS || length >= FILTER_TEXT_SIZE - filters->text_size)
            fail(job, REASON_TOO_LARGE, "%s: the limit is %d filters with %d bytes in all", option,
                 MAX_FILTERS, FILTER_TEXT_SIZE);
        const char *pattern = memcpy(filters->text + filters->text_size, at, length);
        const char *fault = fault_of(job, key, pattern);
        if (fault)
            fail(job, REASON_INTERNAL, "%s '%.100s': %s", option, value, fault);
        filters->items[filters->count++] =
            (Filter){key ? key->kind : FILTER_SUBSTRING, excludes, (uint16_t)filters->text_size};
        filters->text_size += length + 1;
        at += length;
    } while (*at++);
}

/* The length of `name` without the bracketed part that ends it. */
static size_t without_last(const char *name, size_t length, char open, char close)
{
    int depth = 0;
    for (size_t i = length; i-- > 1 && name[length - 1] == close;) {
        depth += (name[i] == close) - (name[i] == open);
        if (!depth)
            return i;
    }
    return length;
}

static bool matches(FilterKind kind, const char *pattern, const char *name)
{
    if (kind != FILTER_REGEX)
        return kind == FILTER_NAME ? !strcmp(name, pattern) : strstr(name, pattern) != NULL;
    regex_t compiled;
    if (regcomp(&compiled, pattern, REGEX_FLAGS))
        return false;
    bool found = !regexec(&compiled, name, 0, NULL, 0);
    regfree(&compiled);
    return found;
}

static void try_name(const Filters *filters, const char *name, bool *included, bool *excluded)
{
    for (const Filter *filter = filters->items; filter < filters->items + filters->count; filter++)
        *(filter->excludes ? excluded : included) |=
            matches(filter->kind, filters->text + filter->start, name);
}

bool filters_pass(const Filters *filters, const char *symbol)
{
    bool included = true, excluded = false;
    for (uint32_t i = 0; i < filters->count; i++)
        included &= filters->items[i].excludes;
    try_name(filters, symbol, &included, &excluded);
    if (static_symbol(symbol))
        try_name(filters, static_symbol(symbol), &included, &excluded);
    char *plain = filters->count ? demangle_symbol(symbol) : NULL;
    if (plain) { /* as void f<int>(int *), as f<int> and as f */
        try_name(filters, plain, &included, &excluded);
        char *name = plain + (strncmp(plain, "void ", 5) ? 0 : 5);
        name[without_last(name, strlen(name), '(', ')')] = 0;
        try_name(filters, name, &included, &excluded);
        name[without_last(name, strlen(name), '<', '>')] = 0;
        try_name(filters, name, &included, &excluded);
    }
    free(plain);
    return included && !excluded;
}

/* Filters on kernels' names. The launcher reads them and the agent applies them. */
#pragma once

#include "base/job.h"

enum {
    MAX_FILTERS = 64,
    FILTER_TEXT_SIZE = 16 << 10
};

typedef enum {
    FILTER_SUBSTRING,
    FILTER_NAME,
    FILTER_REGEX
} FilterKind;

typedef struct {
    uint8_t kind;
    bool excludes;
    uint16_t start; /* of its pattern in the text */
} Filter;

typedef struct {
    uint32_t count, text_size;
    Filter items[MAX_FILTERS];
    char text[FILTER_TEXT_SIZE];
} Filters;

/* Adds those in the value of `option`. Fails the job with the cause if one is bad. */
void filters_add(Job *job, Filters *filters, const char *option, const char *value, bool excludes);

/* Whether the kernel with this symbol is to be checked. */
bool filters_pass(const Filters *filters, const char *symbol);

/* Checks the fields of a saved report against tables of rules, and fills in those that it lacks.
   Fields without a rule are of a later version, and pass. */
#pragma once

#include "report/document/fields.h"

enum {
    REPORT_SCHEMA = 1,
    MOST_SAVED_ITEMS = 1 << 20, /* findings, kernels, or items of a section */
    MOST_SAVED_PARTS = 1 << 12  /* in any list within one of those */
};

typedef enum {
    HOLDS_TEXT,
    HOLDS_FLAG,
    HOLDS_RANK,   /* a list of them is then sorted, with each once */
    HOLDS_NUMBER, /* of 32 bits */
    HOLDS_COUNT,
    HOLDS_REAL,
    HOLDS_OBJECT,
    HOLDS_ANYTHING
} Holds;

/* What becomes of a field that is missing or null. */
typedef enum {
    ABSENT_EMPTY, /* an empty list, 0, false, the fallback, or else null */
    ABSENT_NULL,
    ABSENT_STAYS,
    ABSENT_REFUSED
} Absent;

/* A table of them ends with an empty one. */
typedef struct FieldRule {
    const char *name;
    Holds holds;
    Absent absent;
    size_t most;                                /* for a list: how many items it may have */
    const struct FieldRule *fields;             /* of an object; may be null, like the rest */
    void (*complete)(Job *job, json_t *object); /* once those are valid; it may refuse too */
    const char *fallback;
} FieldRule;

/* clang-format off */
#define SOURCE_FIELDS {"file"}, {"line", HOLDS_NUMBER, ABSENT_NULL}
/* clang-format on */

/* Treats the field as its rule says, if it is absent. */
void field_fill(json_t *object, const FieldRule *rule);

/* They fail the job with the name of a field that holds something else. */
void field_validate(Job *job, json_t *object, const FieldRule *rule);
void fields_validate(Job *job, json_t *object, const FieldRule *rules);

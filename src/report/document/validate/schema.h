/* Reads the fields of a saved report. One that is absent or null gives 0, null or nothing; one of
   the wrong type fails the job with its name. */
#pragma once

#include "report/collect/report.h"

#include <jansson.h>

/* Texts are copied into the job. */
const char *saved_text(Job *job, const json_t *object, const char *name);
const char *saved_text_or(Job *job, const json_t *object, const char *name, const char *otherwise);
const char *saved_needed_text(Job *job, const json_t *object, const char *name);
bool saved_flag(Job *job, const json_t *object, const char *name);
uint64_t saved_count(Job *job, const json_t *object, const char *name);
uint32_t saved_number(Job *job, const json_t *object, const char *name);
double saved_real(Job *job, const json_t *object, const char *name);
json_t *saved_object(Job *job, const json_t *object, const char *name);

/* The index of the field's text among `names`, or `otherwise` if it is not there. */
size_t saved_choice(Job *job, const json_t *object, const char *name, const char *const *names,
                    size_t count, size_t otherwise);

/* From `file` and `line`. */
SourceLine saved_source(Job *job, const json_t *object);

/* A list of at most `limit` items. */
json_t *saved_list(Job *job, const json_t *object, const char *name, size_t limit);

/* For the items of the list `name`. */
const char *item_text(Job *job, const json_t *item, const char *name);
uint64_t item_count(Job *job, const json_t *item, const char *name, uint64_t largest);

/* Rising, and each once. */
Indices saved_ranks(Job *job, const json_t *object, const char *name);

/* Whether `name` is among the words of `known`, which has a space before and after each. */
bool name_is_among(const char *name, const char *known);

void extras_add(Job *job, Extras *extras, const char *name, const json_t *value);

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH_ITEM(item, list)                                                                      \
    for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                   \
        for (json_t *item##_list = (list), *item;                                                  \
             (item = json_array_get(item##_list, item##_index)); item##_index++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Over a list of objects. */
#define EACH_OBJECT(item, job, object, name, limit)                                                \
    EACH_ITEM (item, saved_objects(job, object, name, limit))

json_t *saved_objects(Job *job, const json_t *object, const char *name, size_t limit);

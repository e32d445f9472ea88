/* The words that every form of a report uses. */
#pragma once

#include "base/inert.h"
#include "report/document/fields.h"
#include "report/render/labels.h"

#define INFERRED "inferred, not measured"

/* Such as "born" or "loaded", for a finding about a value. */
const char *value_verb(const json_t *finding);

/* Says that a fate, a cause or a source was inferred; null if it was measured. */
const char *doubt_of(const json_t *object);

/* What a value with this fate does, such as "reaches memory". */
const char *fate_text(Job *job, const json_t *fate);

/* The operation that made a value, or else `fallback`, which may be null. */
const char *operation_text(Job *job, const json_t *finding, const char *fallback);

/* Such as "loaded from fc.weight[100, 3]". Null if the finding has no tensor. */
const char *tensor_text(Job *job, const json_t *finding);

/* A stress pattern in words. */
const char *pattern_text(Job *job, const json_t *pattern);

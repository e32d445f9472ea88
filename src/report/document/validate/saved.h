/* Reads a saved report of any tool and any earlier version. docs/limits.md has the limits. */
#pragma once

#include "report/document/fields.h"

enum {
    LARGEST_SAVED_REPORT = 256 << 20,
    DEEPEST_SAVED_REPORT = 32
};

/* Gives the document as this version would have written it, or fails the job with the cause. */
json_t *document_read(Job *job, Bytes text);

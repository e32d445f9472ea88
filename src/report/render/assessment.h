/* What a JSON report amounts to, and all that keeps it from being a clean bill. */
#pragma once

#include "report/document/fields.h"

typedef struct {
    bool checked_anything;
    bool lost_findings;
    VEC(const char *) gaps; /* a sentence for each way in which work went unchecked */
} Assessment;

Assessment assess(Job *job, const json_t *document);

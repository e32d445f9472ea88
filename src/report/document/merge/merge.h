/* Makes one document of several: of a job's ranks, or of separate runs of one tool. */
#pragma once

#include "report/document/fields.h"

typedef struct Merger Merger;

Merger *merger_open(Job *job);

/* The part stays as it is, and need not last. `name` stands before those of its remarks that other
   parts lack, unless it has ranks; it may be null. */
void merger_add(Merger *merger, json_t *part, const char *name);

/* There must have been a part. The document is the job's. */
json_t *merger_close(Merger *merger);

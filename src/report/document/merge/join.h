/* Makes one finding of those that are the same but for their counts, and puts them in order. */
#pragma once

#include "report/document/fields.h"

/* Of one run: by cost and then by first occurrence, with notes last. Gives a new list. */
json_t *findings_join(Job *job, const json_t *findings);

/* Of several reports, which need not outlast the call that adds them. */
typedef struct Joiner Joiner;

Joiner *joiner_open(Job *job);
void joiner_add(Joiner *joiner, const json_t *findings);
json_t *joiner_close(Joiner *joiner);

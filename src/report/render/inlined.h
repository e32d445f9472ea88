/* The calls that lead from a kernel to the helper that holds a place, in words. */
#pragma once

#include "report/document/fields.h"

typedef VEC(const char *) Phrases;

/* The function that holds the finding's line. Null if that is its kernel, or is not known. */
const char *inlined_helper(Job *job, const json_t *finding);

/* Such as "in root, inlined into norm at a.cu:5" and then "inlined into scale at a.cu:7". Unless
   they are to be `whole`, they begin at the place's own line and pass over libraries' functions.
   There are none for a line of the finding's kernel itself. */
Phrases inlined_phrases(Job *job, const json_t *finding, const json_t *place, bool whole);

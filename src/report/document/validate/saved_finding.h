/* One finding of a saved report. */
#pragma once

#include "report/document/fields.h"

/* Refuses it, or gives it what this version writes. Its `cause` is not yet checked against the
   others. */
void finding_validate(Job *job, json_t *finding);

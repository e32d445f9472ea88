/* Tells apart the incidents at one place: values that were born there in different modules, and in
   ranges of steps that do not overlap. */
#pragma once

#include "report/collect/report.h"

/* The last step with the finding, which is never below its first; 0 without steps. */
uint64_t finding_last_step(const Finding *finding);

/* An order by place and module. Findings that are equal in it always belong to one incident. */
int findings_compare_modules(const Finding *a, const Finding *b);

/* Gives, for each finding, the index of the first among `findings` that it is to be joined with.
   Those without a module or a step join the incident at their place, or one another if it has
   several. */
size_t *findings_group(Job *job, Finding *const *findings, size_t count);

/* Tells which findings are one: those at one place, unless their values were born there in
   different modules, and in ranges of steps that do not overlap. */
#pragma once

#include "report/document/fields.h"

/* Equal for findings at one place, and with `by_module` only for those that must be one. */
const char *finding_place(Job *job, const json_t *finding, bool by_module);

/* Gives, for each finding, the index of the first among them that it is to be joined with. Those
   without a module or a step join the incident at their place, or one another if it has several. */
size_t *findings_group(Job *job, json_t *const *findings, size_t count);

/* Rules that take known findings out of a report. docs/suppressions.md has the format. */
#pragma once

#include "report/document/fields.h"

typedef struct Suppressions Suppressions;

/* Reads the rules of all files. A bad one fails the job, with the file and the line. */
const Suppressions *suppressions_read(Job *job, const char *const *paths, size_t count);

/* Whether a rule covers the finding, whatever its severity. Every such rule counts as used from
   then on. Null stands for no rules. */
bool suppressions_match(const Suppressions *suppressions, const json_t *finding);

/* Drops and counts the findings that match. */
void suppressions_drop(Job *job, const Suppressions *suppressions, json_t *document);

/* For after the last report under these rules. */
void suppressions_remark_on_unused(Job *job, const Suppressions *suppressions, json_t *document);

/* Writes a suppression file that covers the report's errors and warnings, if it has any. */
void suppressions_generate(Job *job, const json_t *document, FILE *out);

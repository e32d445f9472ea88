/* The files that the options ask for, one for each form of a report. */
#pragma once

#include "cli/options.h"
#include "cli/output.h"
#include "report/collect/report.h"
#include "report/document/findings.h"

typedef enum {
    FORM_JSON,
    FORM_TEXT,
    FORM_HTML,
    FORM_SARIF,
    FORM_COUNT
} Form;

typedef struct {
    const Options *options;
    Output files[FORM_COUNT];
    int *errors; /* by form: why its last saving failed */
} Forms;

/* Ends the launcher with a message if a file cannot be written, or would replace what it must not.
 */
Forms forms_open(Job *job, const Options *options, JobRank rank);
void forms_abandon(Forms *forms);
bool forms_are_asked_for(const Options *options);

/* Saves a final document. False, after a message, if a file could not be saved. */
bool forms_save(Job *job, Forms *forms, json_t *document);

/* A report's document without what is suppressed, and with its source lines. It is the job's. */
json_t *forms_document(Job *job, const Options *options, const Suppressions *suppressions,
                       const Report *report);

/* Makes the documents of a run and of its ranks, without what is suppressed, and saves them. Gives
   the run's. An early one goes only to files that can be replaced, and repeats no message. */
const json_t *forms_save_run(Job *job, Forms *forms, const Suppressions *suppressions,
                             const Report *report, bool *saved);

/* The text report, as the options shape it. */
void forms_write_text(Job *job, const Options *options, const json_t *document, FILE *out);

/* Whether --error-exitcode applies. */
static inline bool forms_fail(const json_t *document)
{
    return findings_count(document, SEVERITY_ERROR) || lapses_stated(document);
}

/* The files that the options ask for, one for each form of a report. */
#pragma once

#include "cli/options.h"
#include "cli/output.h"
#include "report/collect/report.h"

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

/* Saves the report and those of its parts. False, after a message, if a file could not be saved.
   An early report goes only to files that can be replaced, and repeats no message. */
bool forms_save(Job *job, Forms *forms, const Report *report);

/* The text report, as the options shape it. */
void forms_write_text(Job *job, const Options *options, const Report *report, FILE *out);

/* The files that the options ask for, one for each form of a report. */
#pragma once

#include "cli/options.h"
#include "cli/output.h"
#include "report/report.h"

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
} Forms;

Forms forms_open(Job *job, const Options *options, JobRank rank);
Forms forms_of_rank(Job *job, const Forms *whole, uint32_t rank);
void forms_abandon(Forms *forms);

/* False, after a message, if a file could not be saved. */
bool forms_save(Job *job, Forms *forms, const Report *report);

/* The text report, as the options shape it. */
void forms_write_text(Job *job, const Options *options, const Report *report, FILE *out);

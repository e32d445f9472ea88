/* The few lines that the text and the page begin with, which users know as the verdict. They tell
   of one finding: the origin of the gravest. */
#pragma once

#include "report/document/findings.h"
#include "report/document/source.h"

enum {
    HEADLINE_ROWS = 6 /* with its first line and one for the lapses, that makes 8 lines */
};

typedef struct {
    const char *label, *text;
} HeadlineRow;

/* What a tool's word_headline() is given, and what it may change. Each text is a phrase without a
   full stop. The core adds the step, the place and the other findings. */
typedef struct HeadlineDraft {
    Job *job;
    const json_t *document, *finding;
    const Causes *causes;
    size_t index; /* of the finding */

    const char *what, *remedy;         /* they start as the finding's or its kind's own words */
    HeadlineRow circumstance, outcome; /* may stay empty */
} HeadlineDraft;

typedef struct {
    const char *what; /* null without an error or a warning */
    HeadlineRow rows[HEADLINE_ROWS];
    size_t count;
} Headline;

Headline headline_of(Job *job, const json_t *document);

/* Such as " on line 9" in the finding's own file, " at model.py:9" in another, and else "". */
const char *headline_place(const HeadlineDraft *draft, const json_t *object);

/* " (inferred)" for a finding, a fate, a cause or a source that was, and else "". */
const char *headline_doubt(const json_t *object);

/* The first of the finding's details that starts so, without that start. Null if there is none. */
const char *headline_detail(const HeadlineDraft *draft, const char *start);

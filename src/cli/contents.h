/* What a file holds, as far as that shows. `--html a.json b.json`, with the page's name left out,
   would otherwise cost a report. */
#pragma once

#include "base/job.h"

typedef enum {
    CONTENTS_UNKNOWN, /* also nothing, or plain text */
    CONTENTS_JSON,    /* this and the next three are forms of a report */
    CONTENTS_TEXT,
    CONTENTS_HTML,
    CONTENTS_SARIF,
    CONTENTS_PROFILE,
    CONTENTS_SUPPRESSIONS,
    CONTENTS_SOURCE,
    CONTENTS_PROGRAM,
    CONTENTS_BINARY
} Contents;

Contents contents_of(Job *job, const char *path);

/* Such as "a program". */
const char *contents_name(Contents contents);

/* Whether a rank or a node saved this report, so that no merge can make it again. */
bool contents_are_one_ranks(const char *path);

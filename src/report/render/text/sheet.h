/* What the parts of the text report are written with. */
#pragma once

#include "report/document/findings.h"
#include "report/document/source.h"
#include "report/render/words.h"

typedef struct Sheet {
    Job *job;
    FILE *out;
    const json_t *document; /* a valid one */
    size_t limit;           /* of the findings that are shown */
    bool shows_notes;
    const json_t *labels; /* from labels_apart(), or null */
} Sheet;

static inline bool is_shown(const Sheet *sheet, const json_t *finding)
{
    return sheet->shows_notes || !finding_is_note(finding);
}

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* Writes `before`, then the object's file and line, if it has them. */
void write_place(FILE *out, const char *before, const json_t *object);

/* Writes what doubt_of() gives, in brackets. */
void write_doubt(FILE *out, const json_t *object);

/* Writes `margin`, then a source line with its number. False, with nothing written, if the report
   does not carry the line. */
bool write_source(const Sheet *sheet, const char *margin, SourceLine source);

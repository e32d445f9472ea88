/* Lines of source, and whose they are. */
#pragma once

#include "report/document/fields.h"

typedef struct {
    const char *file; /* null without line information */
    unsigned line;
} SourceLine;

/* From the object's `file` and `line`. */
static inline SourceLine source_of(const json_t *object)
{
    return (SourceLine){field_text(object, "file"), (unsigned)field_count(object, "line")};
}

static inline bool same_line(SourceLine a, SourceLine b)
{
    return a.file && b.file && a.line == b.line && !strcmp(a.file, b.file);
}

/* False without a line, and for one of a toolkit, of a Python library or of generated code. */
bool source_is_users(SourceLine source);
/* Whether torch.compile generated the file. */
bool source_is_inductors(SourceLine source);

/* The flag with which the compiler of this kernel, as its name tells, would give it lines. */
const char *line_flag(const char *kernel);

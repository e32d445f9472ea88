/* The source lines that a report carries along, so that it can be read on another machine. */
#pragma once

#include "report/collect/report.h"

enum {
    EXCERPT_CONTEXT = 3 /* lines on either side of a place */
};

/* Adds the working `directory`, and `source_root`: the top of the checkout, or else the same. */
void excerpts_add_folders(const Report *report, struct json_t *root);

/* The report's `sources`: the text by file and line number, of those files that can be read. */
struct json_t *excerpts_json(const Report *report);

/* One line as the report carries it, for the caller to free. Null if it cannot be read. */
char *excerpt_line(const Report *report, SourceLine source);

/* The order of a report's `sources`. */
int saved_lines_compare(const void *left, const void *right);

bool is_named_like_source(const char *path);

/* The source lines that a report carries along, so that it can be read on another machine. */
#pragma once

#include "report/document/source.h"

enum {
    EXCERPT_CONTEXT = 3 /* lines on either side of a place */
};

/* Adds what the document lacks of `sources`, the working `directory`, and `source_root`: the top of
   the checkout, or else the same. Anyone may have chosen the paths of one that `is_saved`. */
void excerpts_add(json_t *document, bool is_saved);

/* The text that the document carries for a line, or null. */
const char *source_text(const json_t *document, SourceLine source);

bool is_named_like_source(const char *path);

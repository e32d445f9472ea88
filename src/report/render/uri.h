/* A report's paths as URIs. Nothing here looks at the disk. */
#pragma once

#include "base/job.h"
#include "report/document/fields.h"

/* Relative to the report's `source_root` if the file lies under that; else a file: URI. */
const char *uri_of_file(Job *job, const json_t *document, const char *path);

/* That of the `source_root`, with its last slash. Null if the report has none. */
const char *uri_of_root(Job *job, const json_t *document);

static inline bool uri_is_relative(const char *uri)
{
    return !strchr(uri, ':'); /* a path's own are encoded */
}

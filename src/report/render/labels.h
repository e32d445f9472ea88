/* Short names for kernels and functions, whose C++ names can have thousands of characters. */
#pragma once

#include "report/document/fields.h"

/* A name without its return type and parameters. If that is long, it also loses its namespaces, and
   then all but the most telling of its template arguments. The result is inert. */
const char *short_name(Job *job, const char *name);

/* The same of the object's `kernel`; "" if it has none. */
const char *kernel_label(Job *job, const json_t *object);

/* Longer labels, by name, for those of a document's kernels that would share a short one. */
const json_t *labels_apart(Job *job, const json_t *document);

/* As kernel_label(), unless `apart`, which may be null, has another. */
const char *kernel_label_among(Job *job, const json_t *apart, const json_t *object);

/* A report as one page that needs no other file. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct json_t;

/* Depends on nothing but `document`, a JSON report of any command that need not be well formed.
   False if writing failed. */
bool html_write(const struct json_t *document, FILE *out);

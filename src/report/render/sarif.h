/* SARIF 2.1.0, for code scanning. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct json_t;

/* Depends on nothing but `document`, a JSON report that need not be well formed. False if writing
   failed. */
bool sarif_write(const struct json_t *document, FILE *out);

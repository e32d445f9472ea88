/* The curves behind a tuning, as text and as JSON. */
#pragma once

#include "tune/search.h"

#include <jansson.h>

void print_tuning(Job *job, FILE *out, const Tuning *tuning);
json_t *tuning_json(const Tuning *tuning);

/* Ends a row with a bar whose length is `share` of the longest. */
void end_with_bar(FILE *out, double share);

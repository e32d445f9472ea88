/* A test's histogram, as text and as JSON. */
#pragma once

#include "litmus/outcomes.h"

#include <jansson.h>

void print_outcomes(Job *job, FILE *out, const Test *test, const Outcomes *histogram);

/* One entry of the report's "tests". */
json_t *outcomes_json(Job *job, const Test *test, const Outcomes *histogram);

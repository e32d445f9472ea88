/* A test's histogram, as JSON. */
#pragma once

#include "litmus/outcomes.h"

#include <jansson.h>

/* One entry of the report's "tests". */
json_t *outcomes_json(Job *job, const Test *test, const Outcomes *histogram);

/* The curves behind a tuning, as JSON. */
#pragma once

#include "tune/search.h"

#include <jansson.h>

json_t *tuning_json(const Tuning *tuning);

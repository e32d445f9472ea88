/* Reads the PTX litmus format, which docs/litmus.md describes. */
#pragma once

#include "litmus/test.h"

/* `text` must have a zero after its last byte. A malformed test fails the job with
   "LINE:COLUMN: message". */
Test parse_test(Job *job, Bytes text);

/* What the fuzz targets share. Each file fuzz_NAME.c defines fuzz(). */
#pragma once

#include "base/job.h"

#include <stdio.h>

/* Reads one input. Failing the job is a refusal, and no fault. */
void fuzz(Job *job, Bytes input);

/* The path of a file that holds `contents` until the next call. */
const char *fuzz_file(Bytes contents);

/* A stream that drops what it gets. */
FILE *fuzz_sink(void);

/* Ends the run as a crash does, unless `holds`. */
#define FUZZ_ASSERT(holds) ((holds) ? (void)0 : fuzz_broken(#holds))
_Noreturn void fuzz_broken(const char *claim);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

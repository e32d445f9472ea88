/* The exponents of each kernel's results. */
#pragma once

#include "report/collect/report.h"

/* Adds a kernel's table, laid out by fp_histogram_start(), to the report. */
void histogram_add(Job *job, Report *report, const char *kernel, const uint64_t *table);

/* Which kernels and launches were checked, from the log to the text and to JSON. */
#pragma once

#include "record/record.h"
#include "report/report.h"

struct json_t;

/* Fills report->kernels from the log, in which it trusts nothing. */
void coverage_collect(Job *job, Report *report, const LogHeader *log);

/* Adds the kernels of another run, copied into `job`. */
void coverage_add(Job *job, Report *report, const Report *run);

/* The remark for a run in which no launch was checked; null for any other. */
const char *coverage_why_nothing(const Report *report);

void coverage_write_text(const Report *report, FILE *out);
struct json_t *coverage_json(const Report *report);

/* What `litmus` and `tune` have measured, from their JSON to text. Such a report has no findings or
   coverage; all its fields are extras. */
#pragma once

#include "report/collect/report.h"

bool report_is_measurement(const Report *report);
void measurement_write_text(const Report *report, FILE *out);

/* The parts, which the two commands print as they get them. */
void litmus_write_test(FILE *out, const struct json_t *test);
void litmus_write_summary(FILE *out, const struct json_t *members, const char *device_name);
void tuning_write_stress(FILE *out, const struct json_t *stress);
void tuning_write_divergence(FILE *out, struct json_t *divergence);

/* What `litmus` and `tune` have measured, as text. */
#pragma once

#include "report/document/fields.h"

void measurement_write_text(FILE *out, const json_t *document);

/* The parts, which the two commands print as they get them. */
void litmus_write_test(FILE *out, const json_t *test);
void litmus_write_summary(FILE *out, const json_t *members, const char *device_name);
void tuning_write_stress(FILE *out, const json_t *stress);
void tuning_write_divergence(FILE *out, json_t *divergence);

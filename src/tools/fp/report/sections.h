/* What fp adds to a report. */
#pragma once

#include "report/document/tools.h"

extern const ReportSection births_section, histograms_section, flow_section, headroom_section;

/* Adds to the count of one exponent in an item of `histograms`. */
void histogram_count(json_t *histogram, json_int_t exponent, uint64_t count);

/* With two digits, and written out below a million. */
const char *rough_number(Job *job, double value);

void fp_word_headline(struct HeadlineDraft *draft);

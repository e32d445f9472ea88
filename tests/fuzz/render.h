#pragma once

#include "fuzz.h"
#include "report/html/html.h"
#include "report/sarif.h"
#include "report/suppress.h"

#include <jansson.h>

/* Writes the report in every form. */
static inline void render_all(Job *job, Report *report)
{
    report->show_notes = report->shows_stacks = true;
    suppressions_apply(job, NULL, report);
    suppressions_generate(job, report, fuzz_sink());
    report_write_text(report, fuzz_sink(), 0);
    FUZZ_ASSERT(report_write_json(report, fuzz_sink()));
    json_t *document = report_json(report);
    FUZZ_ASSERT(html_write(document, fuzz_sink()) && sarif_write(document, fuzz_sink()));
    json_decref(document);
}

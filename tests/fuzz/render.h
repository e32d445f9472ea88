#pragma once

#include "fuzz.h"
#include "report/render/html/html.h"
#include "report/render/sarif.h"
#include "report/document/validate/saved.h"
#include "report/document/suppress/suppress.h"

#include <jansson.h>
#include <stdlib.h>

static inline void read_back(Job *job, void *text)
{
    report_read(job, job, *(const Bytes *)text, &(Report){0});
}

static inline void check_saving(const Report *report)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    FUZZ_ASSERT(report_write_json(report, out) && !fclose(out));
    Job job = {0};
    if (!job_try(&job, read_back, &(Bytes){(const uint8_t *)text, size}) &&
        job.failure.reason != REASON_TOO_LARGE)
        fuzz_broken(job_format(&job, "a saved report opens; %s", job.failure.message));
    job_release(&job);
    free(text);
}

/* Writes the report in every form. */
static inline void render_all(Job *job, Report *report)
{
    report->show_notes = report->shows_stacks = true;
    suppressions_drop(job, NULL, report);
    suppressions_generate(job, report, fuzz_sink());
    report_write_text(report, fuzz_sink(), 0);
    check_saving(report);
    json_t *document = report_json(report);
    FUZZ_ASSERT(html_write(document, fuzz_sink()) && sarif_write(document, fuzz_sink()));
    json_decref(document);
}

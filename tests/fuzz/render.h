#pragma once

#include "fuzz.h"
#include "report/document/excerpts.h"
#include "report/document/suppress/suppress.h"
#include "report/document/tools.h"
#include "report/document/validate/saved.h"
#include "report/render/html/html.h"
#include "report/render/sarif.h"
#include "report/render/text/text.h"

#include <jansson.h>
#include <stdlib.h>

static inline void read_back(Job *job, void *text)
{
    document_read(job, *(const Bytes *)text);
}

static inline void check_saving(const json_t *document)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    FUZZ_ASSERT(write_json(document, out) && !fclose(out));
    Job job = {0};
    if (!job_try(&job, read_back, &(Bytes){(const uint8_t *)text, size}) &&
        job.failure.reason != REASON_TOO_LARGE)
        fuzz_broken(job_format(&job, "a saved report opens; %s", job.failure.message));
    job_release(&job);
    free(text);
}

/* Writes the report in every form. */
static inline void render_all(Job *job, json_t *document)
{
    if (!is_measurement(document)) {
        field_set(document, "backtrace", json_true());
        suppressions_drop(job, NULL, document);
        sections_finish(job, document);
        excerpts_add(document, true);
    }
    suppressions_generate(job, document, fuzz_sink());
    text_write((Sheet){job, fuzz_sink(), document, .shows_notes = true});
    const json_t *plain = job_json(job, json_in_utf8(document));
    check_saving(plain);
    FUZZ_ASSERT(html_write(plain, fuzz_sink()) && sarif_write(plain, fuzz_sink()));
}

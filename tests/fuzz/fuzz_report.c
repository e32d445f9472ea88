/* Saved reports with a zero between them. The first is rendered in every form, and so is their
   merge. A lone one is merged with itself. */
#include "fuzz.h"
#include "json_mutator.h"
#include "readers.h"
#include "render.h"
#include "report/render/text/measurements.h"
#include "report/document/merge/merge.h"

enum {
    MOST_PARTS = 3
};

static void merge(Job *job, const Report *parts, size_t count)
{
    Retell *retell = NULL;
    for (ToolId tool = 0; tool < TOOL_COUNT; tool++)
        if (!strcmp(parts->tool, tool_by_id(tool)->name) && readers[tool])
            retell = readers[tool]->retell;
    Merger *merger = merger_open(job);
    for (size_t i = 0; i < count; i++)
        if (!strcmp(parts[i].tool, parts->tool))
            merger_add(merger, &parts[i], i ? "other.json" : "first.json");
    Report merged = merger_close(merger, retell);
    render_all(job, &merged);
}

void fuzz(Job *job, Bytes input)
{
    Report alone, parts[MOST_PARTS];
    Bytes first = take_part(&input);
    report_read(job, job, first, &alone);
    render_all(job, &alone);
    size_t count = 0;
    while (count < 2 || (count < MOST_PARTS && input.size)) {
        report_read(job, job, count && input.size ? take_part(&input) : first, &parts[count]);
        count++;
    }
    if (!report_is_measurement(parts))
        merge(job, parts, count);
}

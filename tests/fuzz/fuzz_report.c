/* Saved reports with a zero between them. The first is rendered in every form, and so is their
   merge. A lone one is merged with itself. */
#include "fuzz.h"
#include "json_mutator.h"
#include "render.h"
#include "report/document/merge/merge.h"
#include "tools.h"

enum {
    MOST_PARTS = 3
};

void fuzz(Job *job, Bytes input)
{
    Bytes first = take_part(&input);
    json_t *alone = document_read(job, first);
    render_all(job, alone);
    if (is_measurement(alone))
        return;
    Merger *merger = merger_open(job);
    for (size_t i = 0; i < 2 || (i < MOST_PARTS && input.size); i++) {
        json_t *part = document_read(job, i && input.size ? take_part(&input) : first);
        if (field_equals(part, "tool", field_text(alone, "tool")))
            merger_add(merger, part, i ? "other.json" : "first.json");
    }
    render_all(job, merger_close(merger));
}

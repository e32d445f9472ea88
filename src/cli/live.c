#include "cli/live.h"

#include "base/hash.h"
#include "cli/run/refresh.h"
#include "report/render/text/finding.h"

#include <stdlib.h>

#define PREFIX "[live] "

enum {
    MOST_PRINTED = 10000
};

/* In memory that the copies share. */
struct Live {
    size_t limit, count;
    bool is_full;
    struct {
        uint64_t place;
        Severity severity;
    } printed[MOST_PRINTED];
};

Live *live_open(Job *job, size_t limit)
{
    Live *live = shared_with_copies(job, sizeof *live);
    live->limit = limit ? MIN(limit, MOST_PRINTED) : MOST_PRINTED;
    return live;
}

/* Unlike the place by which findings are joined, it stays when a note becomes an error. */
static uint64_t place_of(Job *job, const json_t *finding)
{
    Buffer key = {0};
    key_add(job, &key, finding,
            NAMES("kernel", "title", "format", "file",
                  field_text(finding, "file") ? "line" : "offset"));
    key_add(job, &key, json_object_get(finding, "came_from"), NAMES("what"));
    key_add(job, &key, json_object_get(finding, "forward"), NAMES("line"));
    FIELD_EACH (place, field_is_true(finding, "pools_related") ? NULL : finding, "related")
        key_add(job, &key, place, NAMES(field_text(place, "file") ? "line" : "offset"));
    return hash_bytes(key.items, key.count, 0);
}

static void write_if_new(Live *live, const Sheet *sheet, const json_t *finding)
{
    uint64_t place = place_of(sheet->job, finding);
    size_t at = 0;
    while (at < live->count && live->printed[at].place != place)
        at++;
    if (at < live->count && live->printed[at].severity <= finding_severity(finding))
        return;
    if (at == live->limit) {
        if (!live->is_full)
            fputs("more findings follow in the final report; --print-limit 0 shows all\n",
                  sheet->out);
        live->is_full = true;
        return;
    }
    live->count = MAX(live->count, at + 1);
    live->printed[at].place = place;
    live->printed[at].severity = finding_severity(finding);
    text_write_finding(sheet, finding);
}

void live_print(Job *job, Live *live, const json_t *early, bool shows_notes)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return;
    Sheet sheet = {job, out, early, .shows_notes = shows_notes};
    FIELD_EACH (finding, early, "findings") {
        if (!field_is_true(finding, "provisional") && is_shown(&sheet, finding))
            write_if_new(live, &sheet, finding);
    }
    fclose(out);
    for (char *rest = text; rest && *rest;)
        fprintf(stderr, PREFIX "%s\n", strsep(&rest, "\n"));
    fflush(stderr);
    free(text);
}

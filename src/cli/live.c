#include "cli/live.h"

#include "cli/run/refresh.h"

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

/* FNV-1a. */
static uint64_t mix_number(uint64_t hash, uint64_t number)
{
    return (hash ^ number) * 0x100000001b3;
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
    while (text && *text)
        hash = mix_number(hash, (uint8_t)*text++);
    return mix_number(hash, 0);
}

static uint64_t place_of(const Finding *finding)
{
    const char *const texts[] = {finding->kernel, finding->title, finding->format,
                                 finding->source.file, finding->came_from.what};
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < COUNT(texts); i++)
        hash = mix_text(hash, texts[i]);
    hash = mix_number(hash, finding->source.file ? finding->source.line : finding->offset);
    VEC_EACH (place, &finding->related) {
        if (!finding->pools_places)
            hash = mix_number(hash, place->source.file ? place->source.line : place->offset);
    }
    return mix_number(hash, finding->call.forward.line);
}

static void write_if_new(Live *live, FILE *out, const Report *early, const Finding *finding)
{
    uint64_t place = place_of(finding);
    size_t at = 0;
    while (at < live->count && live->printed[at].place != place)
        at++;
    if (at < live->count && live->printed[at].severity <= finding->severity)
        return;
    if (at == live->limit) {
        if (!live->is_full)
            fputs("more findings follow in the final report; --print-limit 0 shows all\n", out);
        live->is_full = true;
        return;
    }
    live->count = MAX(live->count, at + 1);
    live->printed[at].place = place;
    live->printed[at].severity = finding->severity;
    report_write_finding(out, early, finding);
}

void live_print(Live *live, const Report *early)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return;
    VEC_EACH (finding, &early->findings) {
        if (!finding->is_provisional && (finding->severity != SEVERITY_NOTE || early->show_notes))
            write_if_new(live, out, early, finding);
    }
    fclose(out);
    for (char *rest = text; rest && *rest;)
        fprintf(stderr, PREFIX "%s\n", strsep(&rest, "\n"));
    fflush(stderr);
    free(text);
}

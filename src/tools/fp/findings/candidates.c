/* What the screen says in the place of a birth. */
#include "base/shell.h"
#include "report/document/secrets.h"
#include "tools/fp/findings/launch/screened.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MOST_CANDIDATES = 12
};

/* By node: whether a value can go from there to a site that is watched together with `first`. */
static bool *find_upstream(Job *job, const Paths *paths, uint32_t first)
{
    uint32_t nodes = paths->node_count, edges = paths->first[nodes];
    uint32_t *latest = NEW(job, uint32_t, nodes), *earlier = NEW(job, uint32_t, edges);
    for (uint32_t i = 0; i < edges; i++) {
        earlier[i] = latest[paths->edges[i].to];
        latest[paths->edges[i].to] = i + 1;
    }
    bool *leads = NEW(job, bool, nodes);
    Indices work = {0};
    for (uint32_t site = first; site < paths->code->site_count; site++)
        if (screened_together(paths->code, first, site))
            *VEC_ADD(job, &work) = paths->sites[site].node;
    while (work.count) {
        uint32_t node = work.items[--work.count];
        for (uint32_t i = leads[node] ? 0 : latest[node]; i; i = earlier[i - 1])
            if (!paths->edges[i - 1].control)
                *VEC_ADD(job, &work) = paths->edges[i - 1].from;
        leads[node] = true;
    }
    return leads;
}

static bool gives_birth(FpTag tag)
{
    bool is_extreme = tag.operation == FP_EXTREME || tag.operation == FP_EXTREME3;
    return !tag.signal &&
           ((tag.operation <= FP_EXP && !is_extreme) || (tag.operation == FP_NAN_CONSTANT) ||
            (tag.operation == FP_INF_CONSTANT && !tag.masked) || tag.operation == FP_MATRIX ||
            tag.operation == FP_ATOMIC);
}

static bool is_listed(const Finding *finding, SourceLine source)
{
    VEC_EACH (place, &finding->related) {
        if (place->source.line == source.line && !strcmp(place->source.file, source.file))
            return true;
    }
    return false;
}

static int by_line(const void *left, const void *right)
{
    const SourceLine *a = &((const Related *)left)->source, *b = &((const Related *)right)->source;
    return strcmp(a->file, b->file) != 0 ? strcmp(a->file, b->file)
                                         : (a->line > b->line) - (a->line < b->line);
}

/* False if there are more than it lists. */
static bool add_candidates(const Reading *reading, const Episode *episode, Finding *finding)
{
    Job scratch = {0};
    Code *code = episode->identity.code;
    const Paths *paths = paths_open(&scratch, code);
    const bool *leads = paths ? find_upstream(&scratch, paths, episode->identity.site) : NULL;
    bool is_whole = true;
    for (uint32_t site = 0; leads && site < code->site_count && is_whole; site++) {
        if (!gives_birth(SITE_TAG(code, site)) || !leads[paths->sites[site].node])
            continue;
        SourceLine source = code_source(reading->job, reading->log, code, site);
        if (!source.file || is_listed(finding, source))
            continue;
        is_whole = finding->related.count < MOST_CANDIDATES;
        if (is_whole)
            *VEC_ADD(reading->job, &finding->related) =
                (Related){"candidate",
                          "it may have been born on this line",
                          source,
                          code->sites[site].place.offset,
                          code_instruction_text(reading->job, code, site),
                          .device_stack = code_stack(reading->job, reading->log, code, site)};
    }
    job_release(&scratch);
    if (finding->related.count)
        qsort(finding->related.items, finding->related.count, sizeof(Related), by_line);
    return is_whole;
}

/* The writer of a value that was loaded is among the launches before. */
static const char *exact_command(const Reading *reading, const Episode *episode)
{
    Job *job = reading->job;
    const Report *report = reading->report;
    uint64_t skipped = episode->identity.origin == ORIGIN_LOADED ? 0 : episode->launch - 1;
    return job_format(job, "warpsan fp%s%s --launch-skip %" PRIu64 " --launch-count %" PRIu64 " %s",
                      report->device && !strcmp(report->device, "cpu") ? " --device cpu" : "",
                      fp_settings(reading->settings)->poison ? " --poison" : "", skipped,
                      episode->launch - skipped,
                      report->command ? shell_join(job, secrets_mask(job, report->command)) : "");
}

void screened_describe(const Reading *reading, const Episode *episode, Finding *finding)
{
    Job *job = reading->job;
    finding->role = "seen";
    finding->operation = "seen here or nearby, by the screen,";
    finding->value = episode->identity.kind == FP_BORN_NAN ? "nan" : NULL;
    finding->operands.count = 0;
    finding->pools_places = true;
    if (episode->identity.origin != ORIGIN_LOADED && !add_candidates(reading, episode, finding))
        *VEC_ADD(job, &finding->details) = (Detail){.text = "or on further lines"};
    const char *command = exact_command(reading, episode);
    *VEC_ADD(job, &finding->details) =
        (Detail){"rerun", command, job_format(job, "this finds the birth: %s", command)};
}

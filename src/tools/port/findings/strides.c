#include "tools/port/findings/strides.h"

#include "tools/counters.h"
#include "tools/port/port.h"

#include <inttypes.h>
#include <stdlib.h>

/* What the estimate assumes of the memory, and of all first-level caches together. */
#define BYTES_PER_SECOND 3e12
#define CACHED_BYTES_PER_SECOND 30e12

/* The one that the shards with the most requests saw last. */
static int32_t usual_stride(Bytes state, uint32_t site)
{
    AccessCounts shards[COUNTER_SHARDS];
    memcpy(shards, state.data + counters_size(site, sizeof *shards), sizeof shards);
    int32_t usual = 0;
    uint64_t most = 0;
    for (size_t i = 0; i < COUNTER_SHARDS; i++) {
        uint64_t requests = 0;
        for (size_t k = 0; k < COUNTER_SHARDS; k++)
            requests += shards[k].stride == shards[i].stride ? shards[k].requests : 0;
        if (requests > most)
            usual = shards[i].stride;
        most = MAX(most, requests);
    }
    return usual;
}

static const char *title_of(Job *job, AccessTag tag, int32_t stride)
{
    const char *what = tag.direction == ACCESS_LOADS    ? "loads"
                       : tag.direction == ACCESS_STORES ? "stores"
                                                        : "atomics";
    return stride ? job_format(job, "%s with a stride of %" PRId32 " bytes", what, stride)
                  : job_format(job, "scattered %s", what);
}

#define TOTAL(member)                                                                              \
    counter_total(state, site, sizeof(AccessCounts), offsetof(AccessCounts, member))

/* A site with wasteful requests, or several that have been merged. */
typedef struct {
    uint32_t site, section;
    AccessTag tag;
    AccessContext context;
    SourceLine source;
    int32_t stride;
    uint64_t requests, touched, needed, accesses;
    double seconds;
    Indices others; /* a site for each further line */
} Waste;

typedef VEC(Waste) Wastes;

static Waste waste_at(const Reading *reading, Code *code, Bytes state, uint32_t site)
{
    Waste waste = {site,
                   code->sites[site].place.section,
                   {code->sites[site].tag},
                   .source = code_source(reading->job, reading->log, code, site),
                   .stride = usual_stride(state, site),
                   .requests = TOTAL(requests),
                   .touched = TOTAL(touched),
                   .needed = TOTAL(needed),
                   .accesses = 1};
    if ((site + 1ULL) * sizeof waste.context <= code->for_report.size)
        memcpy(&waste.context, code->for_report.data + site * sizeof waste.context,
               sizeof waste.context);
    if (llabs(waste.stride) == 1 << waste.tag.size_shift % 8) /* short rows that lie apart */
        waste.stride = 0;
    waste.seconds = MAX((double)waste.touched - (double)waste.needed, 0) * SECTOR /
                    (waste.context.shares_sector ? CACHED_BYTES_PER_SECOND : BYTES_PER_SECOND);
    return waste;
}

static bool is_same_line(SourceLine a, SourceLine b)
{
    return a.file && b.file ? a.line == b.line && !strcmp(a.file, b.file) : !a.file && !b.file;
}

/* An unrolled access keeps its line. In a loop, the same access on another line is a copy by hand.
 */
static bool belong_together(const Waste *a, const Waste *b)
{
    bool in_one_loop = a->section == b->section && a->context.loop == b->context.loop;
    if (a->tag.direction != b->tag.direction || a->tag.size_shift != b->tag.size_shift)
        return false;
    if (is_same_line(a->source, b->source))
        return a->source.file || in_one_loop;
    return in_one_loop && a->context.loop && a->stride == b->stride;
}

static void merge(const Reading *reading, Code *code, Waste *sum, const Waste *more)
{
    bool is_known = is_same_line(sum->source, more->source);
    VEC_EACH (site, &sum->others)
        is_known |=
            is_same_line(code_source(reading->job, reading->log, code, *site), more->source);
    if (!is_known)
        *VEC_ADD(reading->scratch, &sum->others) = more->site;
    sum->requests += more->requests;
    sum->touched += more->touched;
    sum->needed += more->needed;
    sum->seconds += more->seconds;
    sum->accesses++;
}

static int by_cost(const void *left, const void *right)
{
    const Waste *a = left, *b = right;
    if (a->seconds != b->seconds)
        return a->seconds > b->seconds ? -1 : 1;
    return a->site < b->site ? -1 : 1;
}

/* The costliest access of each leads it. */
static Wastes find_wastes(const Reading *reading, Code *code, Bytes state)
{
    Wastes all = {0}, merged = {0};
    for (uint32_t site = 0;
         site < code->site_count && counters_size(site + 1, sizeof(AccessCounts)) <= state.size;
         site++)
        if (TOTAL(requests))
            *VEC_ADD(reading->scratch, &all) = waste_at(reading, code, state, site);
    if (all.count)
        qsort(all.items, all.count, sizeof(Waste), by_cost);
    VEC_EACH (waste, &all) {
        size_t at = 0;
        while (at < merged.count && !belong_together(&merged.items[at], waste))
            at++;
        if (at < merged.count)
            merge(reading, code, &merged.items[at], waste);
        else
            *VEC_ADD(reading->scratch, &merged) = *waste;
    }
    return merged;
}

static Finding *report_waste(const Ported *from, Code *code, const Waste *waste,
                             const PortNote *first)
{
    const Reading *reading = from->reading;
    Job *job = reading->job;
    uint32_t site = waste->site;
    int32_t stride = waste->stride;
    HostCall call = stacks_describe(reading->stacks, first->place, code->symbol, waste->source);
    Finding *finding = finding_with_remedy(from, "stride", title_of(job, waste->tag, stride), call,
                                           stride ? REMEDY_INTERCHANGE : REMEDY_ORDER_INDICES);
    finding->kernel = code->name;
    finding->launch = first->launch;
    finding->offset = code->sites[site].place.offset;
    finding->instruction = code_instruction_text(job, code, site);
    finding->sass = code_sass(job, reading->log, code, site);
    finding->symbol = code->symbol;
    finding->device_stack = code_stack(job, reading->log, code, site);
    finding->count = waste->requests;
    *VEC_ADD(job, &finding->figures) = (Figure){"sectors_touched", waste->touched};
    *VEC_ADD(job, &finding->figures) = (Figure){"sectors_needed", waste->needed};
    *VEC_ADD(job, &finding->figures) = (Figure){"access_size", 1U << waste->tag.size_shift % 8};
    *VEC_ADD(job, &finding->figures) = (Figure){"instructions", waste->accesses};
    if (stride)
        *VEC_ADD(job, &finding->figures) = (Figure){"stride", (uint64_t)stride, MIN(stride, 0)};
    else
        *VEC_ADD(job, &finding->details) = (Detail){"stride"};
    VEC_EACH (other, &waste->others)
        *VEC_ADD(job, &finding->related) = (Related){
            "also", "the same loop has such an access here too",
            code_source(job, reading->log, code, *other), code->sites[*other].place.offset};
    return finding;
}

void strides_report(const Ported *from, Code *code, Bytes state, bool is_final,
                    const PortNote *first)
{
    const Reading *reading = from->reading;
    Wastes wastes = find_wastes(reading, code, state);
    double estimated = 0, measured = kernel_seconds(reading, code->kernel);
    VEC_EACH (waste, &wastes)
        estimated += waste->seconds;
    bool is_bounded = measured && measured < estimated;
    VEC_EACH (waste, &wastes) {
        Finding *finding = report_waste(from, code, waste, first);
        finding->count_is_exact = is_final;
        finding->cost = waste->seconds * (is_bounded ? measured / estimated : 1);
        *VEC_ADD(reading->job, &finding->details) =
            (Detail){"basis", is_bounded                     ? "time"
                              : waste->context.shares_sector ? "cache"
                                                             : "memory"};
        /* The CPU device's times say nothing of a GPU's. */
        if (measured && strcmp(reading->report->device, "cpu") != 0)
            *VEC_ADD(reading->job, &finding->figures) =
                (Figure){"kernel_nanoseconds", (uint64_t)(1e9 * measured)};
    }
}

#include "tools/port/findings/strides.h"

#include "tools/counters.h"
#include "tools/port/port.h"

#include <inttypes.h>

/* What the estimate assumes of the memory. */
#define BYTES_PER_SECOND 3e12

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

static Finding *report_site(const Ported *from, Code *code, Bytes state, uint32_t site,
                            const PortNote *first)
{
    const Reading *reading = from->reading;
    Job *job = reading->job;
    AccessTag tag = {code->sites[site].tag};
    uint32_t size = 1U << tag.size_shift % 8;
    int32_t stride = usual_stride(state, site);
    if (stride == (int32_t)size || stride == -(int32_t)size) /* short rows that lie apart */
        stride = 0;
    HostCall call = stacks_describe(reading->stacks, first->place, code->symbol,
                                    code_source(job, reading->log, code, site));
    Finding *finding = finding_with_remedy(from, "stride", title_of(job, tag, stride), call,
                                           stride ? REMEDY_INTERCHANGE : REMEDY_ORDER_INDICES);
    finding->kernel = code->name;
    finding->launch = first->launch;
    finding->offset = code->sites[site].place.offset;
    finding->instruction = code_instruction_text(job, code, site);
    finding->sass = code_sass(job, reading->log, code, site);
    finding->symbol = code->symbol;
    finding->device_stack = code_stack(job, reading->log, code, site);
    finding->count = TOTAL(requests);
    finding->cost = ((double)TOTAL(touched) - (double)TOTAL(needed)) * SECTOR / BYTES_PER_SECOND;
    *VEC_ADD(job, &finding->figures) = (Figure){"sectors_touched", TOTAL(touched)};
    *VEC_ADD(job, &finding->figures) = (Figure){"sectors_needed", TOTAL(needed)};
    *VEC_ADD(job, &finding->figures) = (Figure){"access_size", size};
    if (stride)
        *VEC_ADD(job, &finding->figures) = (Figure){"stride", (uint64_t)stride, MIN(stride, 0)};
    else
        *VEC_ADD(job, &finding->details) = (Detail){"stride"};
    return finding;
}

void strides_report(const Ported *from, Code *code, Bytes state, bool is_final,
                    const PortNote *first)
{
    for (uint32_t site = 0;
         site < code->site_count && counters_size(site + 1, sizeof(AccessCounts)) <= state.size;
         site++)
        if (TOTAL(requests))
            report_site(from, code, state, site, first)->count_is_exact = is_final;
}

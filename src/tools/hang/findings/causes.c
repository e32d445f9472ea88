#include "tools/hang/findings/causes.h"

#include "base/mbarrier.h"
#include "tools/hang/probes/sites.h"

#include <inttypes.h>

Related place_at(const Reading *reading, Code *code, uint32_t site, const char *role,
                 const char *text)
{
    Job *job = reading->job;
    return (Related){role,
                     text,
                     code_source(job, reading->log, code, site),
                     code->sites[site].place.offset,
                     code_instruction_text(job, code, site),
                     code_sass(job, reading->log, code, site),
                     code_stack(job, reading->log, code, site)};
}

static bool announces(const Code *code, uint32_t site)
{
    return site < code->site_count && (HangTag){code->sites[site].tag}.announces;
}

/* The kernel's only expect_tx, or the count of its sites. */
static uint32_t only_announcer(const Code *code)
{
    uint32_t found = code->site_count, count = 0;
    for (uint32_t site = 0; site < code->site_count; site++) {
        count += announces(code, site);
        found = announces(code, site) ? site : found;
    }
    return count == 1 ? found : code->site_count;
}

bool find_announcer(const Reading *reading, Code *code, const Notes *notes, const uint32_t block[3],
                    MbarrierNote awaited, Related *place)
{
    /* While arrivals are missing, bytes may simply have come ahead of their announcement. */
    Mbarrier state = mbarrier_read(awaited.bits);
    if (!state.bytes || (state.bytes < 0 && state.pending))
        return false;
    uint32_t key = announcement_key(code->id, block, awaited.address);
    AnnouncementNote last = notes->announcements[key >> (32 - ANNOUNCEMENT_BITS)];
    if (last.key == key && announces(code, last.site)) {
        *place =
            place_at(reading, code, last.site, "announces",
                     job_format(reading->job,
                                "block (%u,%u,%u) last announced %u bytes to that mbarrier here",
                                block[0], block[1], block[2], (unsigned)last.bytes));
        return true;
    }
    uint32_t site = only_announcer(code);
    if (site < code->site_count)
        *place = place_at(reading, code, site, "announces",
                          "the bytes were probably announced here, in the kernel's only expect_tx");
    return site < code->site_count;
}

void add_mbarrier_fields(Job *job, Finding *finding, MbarrierNote awaited)
{
    Mbarrier state = mbarrier_read(awaited.bits);
    const Figure figures[] = {
        {"parity", state.parity},
        {"arrivals", state.expected},
        {"missing_arrivals", state.pending},
        {"missing_bytes", (uint64_t)MAX(state.bytes, 0)},
        {"excess_bytes", (uint64_t)MAX(-state.bytes, 0)},
    };
    for (size_t i = 0; i < COUNT(figures); i++)
        *VEC_ADD(job, &finding->figures) = figures[i];
}

static Detail describe_limit(Job *job, const GridShape *grid)
{
    static const char *const names[LIMIT_COUNT] = {"threads", "blocks", "registers",
                                                   "shared-memory"};
    Occupancy occupancy = grid->occupancy;
    const char *reasons[LIMIT_COUNT] = {
        job_format(job, "a block has %u threads", grid->threads), "that is the most for any kernel",
        job_format(job, "each of a block's %u threads takes %u registers", grid->threads,
                   (unsigned)occupancy.registers),
        "it has no more shared memory"};
    return (Detail){
        "limited_by", names[occupancy.limit],
        job_format(job, "each of the device's %u multiprocessors holds only %u, because %s",
                   grid->multiprocessors, (unsigned)occupancy.blocks, reasons[occupancy.limit])};
}

void add_unstarted_blocks(Job *job, Finding *finding, const Notes *notes, const Running *launch)
{
    const GridShape *grid = &launch->grid;
    StartCount started = notes->started[launch->number % COUNTED_LAUNCHES];
    if (started.launch != launch->number || started.blocks >= grid->blocks)
        return;
    uint64_t room = (uint64_t)grid->occupancy.blocks * grid->multiprocessors;
    *VEC_ADD(job, &finding->figures) = (Figure){"blocks", grid->blocks};
    *VEC_ADD(job, &finding->figures) = (Figure){"unstarted_blocks", grid->blocks - started.blocks};
    *VEC_ADD(job, &finding->details) =
        (Detail){.text = job_format(job,
                                    "%" PRIu64 " of the grid's %" PRIu64
                                    " blocks never started, and cannot until others end",
                                    grid->blocks - started.blocks, grid->blocks)};
    *VEC_ADD(job, &finding->details) =
        started.blocks >= room
            ? describe_limit(job, grid)
            : (Detail){
                  "limited_by", "other",
                  job_format(job,
                             "an empty device holds %" PRIu64
                             ", so other kernels, clusters or a partition probably take the rest",
                             room)};
}

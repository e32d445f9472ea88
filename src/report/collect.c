#include "report/collect.h"

#include "report/coverage.h"
#include "report/lines.h"

#include <stdlib.h>

typedef struct {
    EntryId id;
    LineTable *table;
} OpenLines;

typedef struct {
    Job *job;
    Report *report;
    const LogHeader *log;
    const EventReader *reader;
    VEC(OpenLines) lines;
    unsigned states; /* a mask of the contexts' CountStates */
    bool dropped, damaged;
} Collector;

static const char *kernel_name(const Collector *c, const KernelEntry *entry, size_t size)
{
    int room = (int)MIN(size - offsetof(KernelEntry, name), INT32_MAX);
    return demangle(c->job, job_format(c->job, "%.*s", room, entry->name));
}

static const LineTable *open_lines(Collector *c, EntryId id)
{
    VEC_EACH (open, &c->lines) {
        if (open->id == id)
            return open->table;
    }
    size_t size;
    const LinesEntry *entry = log_entry(c->log, id, ENTRY_LINES, sizeof *entry, &size);
    if (!entry)
        return NULL;
    uint64_t stated = entry->size;
    LineTable *table =
        line_table_open(c->job, (Bytes){entry->image, MIN(stated, size - sizeof *entry)});
    *VEC_ADD(c->job, &c->lines) = (OpenLines){id, table};
    return table;
}

static SourceLine find_source(Collector *c, EntryId id, const SiteRecord *site)
{
    const LineTable *table = open_lines(c, id);
    SourceLine source = {0};
    for (size_t i = 0; table && i <= SITE_CALLERS && !source_is_users(source); i++) {
        CodePlace place = i ? site->callers[i - 1] : site->place;
        SourceLine outer = line_table_find(c->job, table, place.section, place.offset);
        if (outer.file)
            source = outer;
    }
    return source;
}

static bool collect_event(Collector *c, const Event *event, uint32_t pid, bool exact)
{
    size_t size, kernel_size;
    const SitesEntry *sites = log_entry(c->log, event->sites, ENTRY_SITES, sizeof *sites, &size);
    if (!sites || !c->reader->describe)
        return false;
    size_t number = event->counter / c->reader->counters_per_site;
    const KernelEntry *kernel =
        log_entry(c->log, sites->kernel, ENTRY_KERNEL, sizeof *kernel, &kernel_size);
    const Arch *arch = arch_find(sites->sm);
    if (!kernel || !arch || number >= sites->count ||
        number >= (size - sizeof *sites) / sizeof(SiteRecord))
        return false;
    SiteRecord site = sites->sites[number];
    Insn insn;
    Finding finding = {.kernel = kernel_name(c, kernel, kernel_size),
                       .pid = pid,
                       .launch = event->base.launches_before + event->launch,
                       .replay = event->base.replay,
                       .offset = site.place.offset,
                       .source = find_source(c, sites->lines, &site),
                       .count = MAX(event->count, 1),
                       .count_is_exact = exact && event->count};
    if (!insn_decode(arch, site.instruction, site.place.offset, &insn) ||
        !c->reader->describe(c->job, event, site.tag, &insn, &finding))
        return false;
    char *text = NEW(c->job, char, INSN_TEXT_SIZE);
    insn.control.reuse = 0;
    insn_print(arch, &insn, site.place.offset, text);
    finding.instruction = text;
    memcpy(finding.thread, event->place, sizeof finding.thread);
    memcpy(finding.block, event->place + 3, sizeof finding.block);
    *VEC_ADD(c->job, &c->report->findings) = finding;
    return true;
}

static void collect_context(Collector *c, const ContextEntry *entry, size_t size)
{
    size_t offset = entry->window_offset, unused;
    const ProcessEntry *process =
        log_entry(c->log, entry->process, ENTRY_PROCESS, sizeof *process, &unused);
    uint32_t state = entry->counts;
    if (!process || offset % LOG_UNIT || offset + sizeof(DeviceWindow) > size ||
        state > COUNTS_FAULTED) {
        c->damaged = true;
        return;
    }
    c->states |= 1U << state;
    const Event *events = ((const DeviceWindow *)((const uint8_t *)entry + offset))->events;
    /* A kernel that was cut off leaves gaps. */
    for (size_t i = 0; i < EVENT_CAPACITY; i++) {
        Event event = events[i];
        if (event.sites && !collect_event(c, &event, process->pid, state == COUNTS_EXACT))
            c->damaged = true;
    }
    c->dropped |= events[EVENT_CAPACITY - 1].sites != 0;
}

static void add_remarks(const Collector *c)
{
    Report *report = c->report;
    bool has_lower_bounds = false;
    VEC_EACH (finding, &report->findings)
        has_lower_bounds |= !finding->count_is_exact;
    const struct {
        bool applies;
        const char *text;
    } remarks[] = {
        {has_lower_bounds,
         "counts marked \"at least\" are lower bounds: the program ended before they were read"},
        {c->states >> COUNTS_BUSY & 1, "kernels were still running when the program ended; the "
                                       "rest of their work was not checked"},
        {c->states >> COUNTS_FAULTED & 1, "a kernel ended in a GPU fault; the rest of its work, "
                                          "and the launches after it, were not checked"},
        {c->dropped, "a context's table of findings was full; later findings were dropped"},
        {c->log->overflowed,
         "the agent ran out of memory; some launches were neither checked nor counted"},
        {c->damaged,
         "the program overwrote part of warpsan's records; some findings may be missing"},
    };
    for (size_t i = 0; i < COUNT(remarks); i++)
        if (remarks[i].applies)
            *VEC_ADD(c->job, &report->remarks) = remarks[i].text;
}

void report_collect(Job *job, Report *report, const LogHeader *log, const EventReader *reader)
{
    Collector c = {job, report, log, reader, .damaged = log->magic != LOG_MAGIC};
    for (EntryId id = log_next(log, 0); id; id = log_next(log, id)) {
        size_t size;
        const void *entry;
        if ((entry = log_entry(log, id, ENTRY_CONTEXT, sizeof(ContextEntry), &size)))
            collect_context(&c, entry, size);
        else if ((entry = log_entry(log, id, ENTRY_PROCESS, sizeof(ProcessEntry), &size)))
            report->processes += ((const ProcessEntry *)entry)->launches != 0;
    }
    VEC_EACH (open, &c.lines)
        line_table_close(open->table);
    coverage_collect(job, report, log);
    report_merge_findings(job, report);
    add_remarks(&c);
}

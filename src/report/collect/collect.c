#include "report/collect/collect.h"

#include "base/clock.h"
#include "record/room.h"
#include "report/collect/writer.h"
#include "report/document/tools.h"

#include <inttypes.h>

enum {
    /* Ended processes that stay open. A small job is thus judged at its end, and in its order. */
    KEPT_WRITERS = 8
};

struct Collector {
    Collection all;
    VEC(Writer *) writers; /* those that are open, by number */
    bool is_known[LOG_SLABS];
    uint32_t claims;
    ProcessSummaries summaries;
    uint64_t closed_launches;
    uint64_t closed_busy_at; /* 0 if none of them had launched */
};

static Writer *writer_numbered(Collector *c, uint32_t number)
{
    size_t at = c->writers.count;
    while (at && c->writers.items[at - 1]->number > number)
        at--;
    if (at && c->writers.items[at - 1]->number == number)
        return c->writers.items[at - 1];
    Writer **last = VEC_ADD(c->all.reading.job, &c->writers), **place = &c->writers.items[at];
    memmove(place + 1, place, (size_t)(last - place) * sizeof(Writer *));
    return *place = writer_open(&c->all, number);
}

static void find_slabs(Collector *c)
{
    const LogHeader *log = c->all.log;
    if (c->claims == log->claims)
        return;
    c->claims = log->claims;
    for (uint32_t slab = FIRST_SLAB, end = slabs_end(log); slab < end; slab++) {
        if (c->is_known[slab] || !slab_starts_entry(log, slab))
            continue;
        c->is_known[slab] = true;
        writer_add_slab(writer_numbered(c, slab_writer(log, slab)), slab);
    }
    c->all.overflowed |= !log_reach(log, (uint64_t)slabs_end(log) * SLAB_SIZE);
}

/* Notes come first: the events of the launches that ended before a note are then there too, and so
   is their context's entry. */
static bool poll_writer(Collector *c, Writer *writer, bool is_last)
{
    if (!writer->entry)
        writer_take_entries(writer);
    writer_read_notes(writer);
    find_slabs(c);
    writer_take_entries(writer);
    return writer_read_events(writer, is_last);
}

static bool poll_all(Collector *c, bool is_last)
{
    bool has_news = false;
    find_slabs(c);
    for (size_t i = 0; i < c->writers.count; i++)
        has_news |= poll_writer(c, c->writers.items[i], is_last);
    return has_news;
}

Collector *collector_open(Reading reading, LogHeader *log, const Reader *reader)
{
    Collector *c = NEW(reading.job, Collector, 1);
    c->all = (Collection){reading, .log = log, .reader = reader};
    c->all.reading.log = log;
    c->all.reading.stacks = stacks_open(reading.job, log);
    c->all.parts = parts_open(&c->all.reading);
    return c;
}

void collector_set_gleaner(Collector *collector, Gleaner gleaner)
{
    collector->all.gleaner = gleaner;
}

bool collector_poll(Collector *collector)
{
    return poll_all(collector, false);
}

bool collector_has_news(Collector *c)
{
    const Reader *reader = c->all.reader;
    bool has_news = c->all.has_news;
    c->all.has_news = false;
    VEC_EACH (writer, &c->writers)
        has_news |=
            (*writer)->findings && reader->has_news && reader->has_news((*writer)->findings);
    return has_news;
}

uint32_t collector_failed_process(const Collector *collector)
{
    return collector->all.failed_process;
}

static Delay delay_of(const Collector *c, const Writer *writer)
{
    return writer->findings && c->all.reader->delay ? c->all.reader->delay(writer->findings)
                                                    : (Delay){.idle = UINT64_MAX};
}

uint64_t collector_idle_time(const Collector *c)
{
    bool has_launched = c->closed_busy_at;
    uint64_t idle = has_launched ? clock_milliseconds() - c->closed_busy_at : UINT64_MAX;
    VEC_EACH (writer, &c->writers) {
        Delay delay = delay_of(c, *writer);
        idle = MIN(idle, delay.idle);
        has_launched |= delay.has_launched;
    }
    return has_launched ? idle : 0;
}

uint64_t collector_launches(const Collector *c)
{
    uint64_t launches = c->closed_launches;
    VEC_EACH (writer, &c->writers)
        launches += (*writer)->entry ? (*writer)->entry->launches : 0;
    return launches;
}

static void close_writer(Collector *c, Writer *writer)
{
    const ProcessEntry *entry = writer->entry;
    Delay delay = delay_of(c, writer);
    if (delay.has_launched)
        c->closed_busy_at = MAX(c->closed_busy_at, clock_milliseconds() - delay.idle);
    if (entry) {
        c->closed_launches += entry->launches;
        *VEC_ADD(c->all.reading.job, &c->summaries) =
            (ProcessSummary){entry->pid, log_rank(entry), entry->outcome};
    }
    writer_close(writer);
}

static bool has_ended(Writer *writer, int file)
{
    if (!writer->has_ended && writer->entry && writer->entry->holds_lock)
        writer->has_ended = !log_byte_is_locked(file, writer->number);
    return writer->has_ended;
}

size_t collector_living(Collector *c, int file)
{
    size_t count = 0;
    VEC_EACH (writer, &c->writers) {
        const ProcessEntry *entry = (*writer)->entry;
        count += entry && entry->holds_lock && !entry->awaits_report && !has_ended(*writer, file);
    }
    return count;
}

static Writer *find_writer(const Collector *c, uint32_t number)
{
    VEC_EACH (writer, &c->writers) {
        if ((*writer)->number == number && (*writer)->entry)
            return *writer;
    }
    return NULL;
}

/* Another thread of the process may be in the middle of an earlier note. */
bool collector_catch_up(Collector *c, Scope scope)
{
    enum {
        PATIENCE = 1000 /* milliseconds */
    };
    poll_all(c, false);
    Writer *writer = find_writer(c, scope.writer);
    if (!writer || !writer->findings)
        return writer || !scope.writer;
    uint64_t claimed = writer->entry->journal.claimed;
    for (uint64_t deadline = clock_milliseconds() + PATIENCE;
         writer->read < claimed && clock_milliseconds() < deadline;)
        poll_all(c, false);
    if (scope.has_waited && c->all.reader->settle)
        c->all.reader->settle(writer->findings, true);
    return writer->read >= claimed;
}

Outlook collector_outlook(const Collector *c, Scope scope)
{
    const Writer *writer = find_writer(c, scope.writer);
    Outlook outlook = {writer ? writer_gravest_since(writer, scope.since) : SEVERITY_NOTE};
    if (writer && writer->dropped_at > scope.since)
        outlook.lapses |= LAPSE_LOST_EVENTS;
    if (c->all.log->overflowed || c->all.overflowed)
        outlook.lapses |= LAPSE_LOG_FULL;
    if (c->all.damaged)
        outlook.lapses |= LAPSE_LOG_DAMAGED;
    return outlook;
}

void collector_narrow(Collector *c, Scope scope)
{
    Writer *writer = find_writer(c, scope.writer);
    if (writer) {
        writer->reading.has_waited = scope.has_waited;
        writer->reading.since = scope.is_alone ? scope.since : 0;
    }
    if (!scope.is_alone)
        return;
    c->writers.count = 0;
    if (writer)
        *VEC_ADD(c->all.reading.job, &c->writers) = writer;
    VEC_EACH (part, &c->all.parts.all) {
        (*part)->reading.report->findings.count = 0;
        (*part)->reading.report->lapses = 0;
    }
}

static void release(Collector *c, uint32_t writer, uint32_t first, uint32_t end)
{
    for (uint32_t slab = first; slab < MIN(end, LOG_SLABS); slab++)
        c->is_known[slab] &= slab_writer(c->all.log, slab) != writer;
    slabs_release(c->all.log, writer, first, end);
}

static void retire(Collector *c, Writer *writer)
{
    uint32_t number = writer->number;
    for (unsigned i = 0; i < LAST_POLLS && poll_writer(c, writer, true); i++) {
    }
    size_t at = 0;
    while (c->writers.items[at] != writer)
        at++;
    memmove(&c->writers.items[at], &c->writers.items[at + 1],
            (--c->writers.count - at) * sizeof(Writer *));
    const Report *report = writer->reading.report;
    size_t findings = report->findings.count;
    close_writer(c, writer);
    c->all.has_news |= report->findings.count > findings;
    stacks_forget(c->all.reading.stacks);
    release(c, number, FIRST_SLAB, slabs_end(c->all.log));
}

void collector_reclaim(Collector *c, int file)
{
    LogHeader *log = c->all.log;
    size_t kept = atomic_exchange(&log->lacks_room, false) ? 0 : KEPT_WRITERS, ended = 0;
    VEC_EACH (writer, &c->writers) {
        for (uint32_t slab; (slab = writer_close_window(*writer));)
            release(c, (*writer)->number, slab, slab + WINDOW_SLABS);
        ended += c->writers.count > kept && has_ended(*writer, file);
    }
    for (size_t i = 0; ended > kept && i < c->writers.count;) {
        Writer *writer = c->writers.items[i];
        if (writer->has_ended && !writer_awaits_run_s_end(writer)) {
            retire(c, writer);
            ended--;
        } else {
            i++;
        }
    }
    log->reclaimings++;
}

static void add_remarks(const Collection *c, Report *report, unsigned states)
{
    Job *job = c->reading.job;
    bool has_bounds = false;
    FIELD_EACH (finding, report->fields, "findings")
        has_bounds |= !field_is_true(finding, "count_exact");
    const struct {
        bool applies;
        unsigned lapse;
        const char *text;
    } remarks[] = {
        {has_bounds && states & ~(1U << COUNTS_EXACT), 0,
         "counts marked \"at least\" are lower bounds: the program ended before they were read"},
        {states >> COUNTS_BUSY & 1, LAPSE_UNFINISHED_KERNELS,
         "kernels were still running when the program ended; the "
         "rest of their work was not checked"},
        {states >> COUNTS_FAULTED & 1, LAPSE_UNFINISHED_KERNELS,
         "a kernel ended in a GPU fault; the rest of its work, "
         "and the launches after it, were not checked"},
        {c->dropped_events, LAPSE_LOST_EVENTS,
         job_format(job,
                    "kernels told of more than warpsan could read in time, and %" PRIu64
                    " events were dropped; some findings or fates may be missing",
                    c->dropped_events)},
        {c->log->overflowed || c->overflowed, LAPSE_LOG_FULL,
         "the agent ran out of memory, or filled its log of 4 GiB; later "
         "kernels and processes may be neither checked nor counted"},
        {c->damaged, LAPSE_LOG_DAMAGED,
         "the program overwrote part of warpsan's records; some findings may be missing"},
    };
    for (size_t i = 0; i < COUNT(remarks); i++) {
        if (remarks[i].applies) {
            *VEC_ADD(job, &report->remarks) = remarks[i].text;
            report->lapses |= remarks[i].lapse;
        }
    }
}

void collector_close(Collector *c)
{
    Collection *all = &c->all;
    const Reader *reader = all->reader;
    all->damaged |= all->log->magic != LOG_MAGIC;
    for (unsigned i = 0; !all->reading.report->is_early && i < LAST_POLLS && poll_all(c, true);
         i++) {
    }
    parts_complete(&all->parts);
    VEC_EACH (writer, &c->writers)
        close_writer(c, *writer);
    c->writers.count = 0;
    VEC_EACH (part, &all->parts.all) {
        Report *report = (*part)->reading.report;
        if (reader && reader->conclude)
            reader->conclude(&(*part)->reading);
        if (tool_report(report->tool)->reword_finding) {
            VEC_EACH (finding, &report->findings)
                tool_report(report->tool)->reword_finding(all->reading.job, finding);
        }
        report_join_findings(all->reading.job, report);
        add_remarks(all, report, (*part)->count_states);
    }
    stacks_close(all->reading.stacks);
    parts_join(&all->parts);
}

const ProcessSummaries *collector_summaries(const Collector *collector)
{
    return &collector->summaries;
}

#include "report/collect.h"

#include "report/coverage.h"
#include "report/parts.h"
#include "report/published.h"

#include <inttypes.h>
#include <search.h>

typedef struct {
    EntryId id;
    const ContextEntry *entry;
    const Event *events;
    uint32_t read; /* the sequence of the last event that was taken */
} Window;

typedef struct {
    EntryId id;
    uint32_t pid;
    Part *part;
    Journal *journal;
    uint64_t read;
    void *findings; /* the reader's */
    VEC(Window) windows;
    bool has_failed;
} Process;

struct Collector {
    Reading reading;
    Parts parts;
    LogHeader *log;
    const Reader *reader;
    EntryId last_entry;
    Indices unfinished; /* entries that were still being written */
    VEC(Process) processes;
    Indices sites, states, findings, remarks;
    VEC(Finding) errors; /* those published, while they may end the program */
    void *codes;         /* a search tree */
    uint32_t failed_process;
    size_t told_findings; /* as news */
    uint64_t dropped_events;
    bool damaged;
};

static Process *find_process(const Collector *c, EntryId id)
{
    VEC_EACH (process, &c->processes) {
        if (process->id == id)
            return process;
    }
    return NULL;
}

static void add_window(Collector *c, EntryId id, const ContextEntry *entry, size_t size)
{
    size_t offset = entry->window_offset;
    Process *process = find_process(c, entry->process);
    if (!process || offset % LOG_UNIT || offset + sizeof(DeviceWindow) > size) {
        c->damaged = true;
        return;
    }
    const DeviceWindow *window = (const DeviceWindow *)((const uint8_t *)entry + offset);
    *VEC_ADD(c->reading.job, &process->windows) = (Window){id, entry, window->events};
}

static bool is_one_error_too_many(Collector *c, EntryId id)
{
    const Settings *settings = c->reading.settings;
    Finding finding;
    if (!settings->exit_on_first_error || !published_finding(&c->reading, id, &finding) ||
        finding.severity != SEVERITY_ERROR || suppressions_match(c->reading.suppressions, &finding))
        return false;
    VEC_EACH (earlier, &c->errors) {
        if (findings_share_place(earlier, &finding))
            return false;
    }
    *VEC_ADD(c->reading.job, &c->errors) = finding;
    return c->errors.count > settings->tolerated_errors;
}

/* A finding is read at the end, since it may yet be withdrawn. */
static void take_finding(Collector *c, EntryId id, FindingEntry *entry)
{
    *VEC_ADD(c->reading.job, &c->findings) = id;
    if (entry->ends_program || (!entry->is_provisional && is_one_error_too_many(c, id)))
        c->failed_process = MAX(entry->pid, 1);
    else
        entry->is_judged = true;
}

static Report *report_of(const Collector *c, const Process *process)
{
    return process ? process->part->reading.report : c->reading.report;
}

static const Process *process_with_pid(const Collector *c, uint32_t pid)
{
    VEC_EACH (process, &c->processes) {
        if (process->pid == pid)
            return process;
    }
    return NULL;
}

static void read_published(Collector *c)
{
    VEC_EACH (id, &c->findings) {
        const FindingEntry *entry =
            log_entry(c->log, *id, ENTRY_FINDING, sizeof *entry, &(size_t){0});
        Finding finding;
        if (entry && entry->is_withdrawn)
            continue;
        if (published_finding(&c->reading, *id, &finding))
            *VEC_ADD(c->reading.job, &report_of(c, process_with_pid(c, finding.pid))->findings) =
                finding;
        else
            c->damaged = true;
    }
}

/* False if the entry is not finished. */
static bool take_entry(Collector *c, EntryId id)
{
    Job *job = c->reading.job;
    size_t size;
    const void *entry;
    if (log_entry(c->log, id, ENTRY_UNFINISHED, 0, &size))
        return false;
    if ((entry = log_entry(c->log, id, ENTRY_PROCESS, sizeof(ProcessEntry), &size))) {
        ProcessEntry *process = (ProcessEntry *)entry;
        Part *part = parts_find(&c->parts, log_rank(process));
        *VEC_ADD(job, &c->processes) =
            (Process){id, process->pid, part, &process->journal,
                      .findings = c->reader ? c->reader->open(&part->reading, process->pid) : NULL};
    } else if ((entry = log_entry(c->log, id, ENTRY_CONTEXT, sizeof(ContextEntry), &size))) {
        add_window(c, id, entry, size);
    } else if (log_entry(c->log, id, ENTRY_SITES, 0, &size)) {
        *VEC_ADD(job, &c->sites) = id;
    } else if (log_entry(c->log, id, ENTRY_STATE, 0, &size)) {
        *VEC_ADD(job, &c->states) = id;
    } else if ((entry = log_entry(c->log, id, ENTRY_FINDING, sizeof(FindingEntry), &size))) {
        take_finding(c, id, (FindingEntry *)entry);
    } else if ((entry = log_entry(c->log, id, ENTRY_WATCH, sizeof(WatchEntry), &size))) {
        const Process *process = find_process(c, ((const WatchEntry *)entry)->process);
        if (process && c->reader && c->reader->take_watch)
            c->reader->take_watch(process->findings, (WatchEntry *)entry);
    } else if (log_entry(c->log, id, ENTRY_REMARK, 0, &size)) {
        *VEC_ADD(job, &c->remarks) = id;
    }
    return true;
}

static void take_entries(Collector *c)
{
    for (EntryId id; (id = log_next(c->log, c->last_entry)); c->last_entry = id)
        *VEC_ADD(c->reading.job, &c->unfinished) = id;
    size_t kept = 0;
    VEC_EACH (id, &c->unfinished) {
        if (!take_entry(c, *id))
            c->unfinished.items[kept++] = *id;
    }
    c->unfinished.count = kept;
}

static int by_id(const void *a, const void *b)
{
    EntryId left = ((const Code *)a)->id, right = ((const Code *)b)->id;
    return (left > right) - (left < right);
}

static Code *find_code(Collector *c, EntryId id, bool may_open)
{
    Code *const *known = tfind(&(Code){id}, &c->codes, by_id);
    Code *code = known ? *known : may_open ? code_open(c->reading.job, c->log, id) : NULL;
    return known || (code && tsearch(code, &c->codes, by_id)) ? code : NULL;
}

static void close_code(void *code)
{
    code_close(code);
}

/* Kernels never wait for the launcher, so they may have lapped it. At the end, one that was cut off
   has left gaps. */
static bool read_events(Collector *c, Process *process, Window *window, bool is_last)
{
    uint32_t first = window->read;
    for (uint32_t step = 0, next = first; step < EVENT_CAPACITY; step++) {
        const Event *slot = &window->events[next++ % EVENT_CAPACITY];
        int32_t ahead = (int32_t)(__atomic_load_n(&slot->sequence, __ATOMIC_ACQUIRE) - next);
        c->dropped_events += ahead > 0;
        if (ahead < 0 && !(is_last && next - window->read < EVENT_CAPACITY / 16))
            break;
        if (ahead < 0)
            continue;
        window->read = next;
        Event event = *slot;
        Code *code = ahead ? NULL : find_code(c, event.sites, true);
        if (!ahead && (!code || event.site >= code->site_count ||
                       !c->reader->take_event(process->findings, code, &event)))
            c->damaged = true;
    }
    return window->read != first;
}

/* Stops after a question, and then says so. */
static bool read_notes(const Collector *c, Process *process)
{
    for (unsigned count = 0; count < JOURNAL_CAPACITY; count++) {
        const Note *slot = &process->journal->notes[journal_slot(process->read + 1)];
        if (slot->sequence != process->read + 1)
            break;
        Note note;
        memcpy(&note, slot, sizeof note);
        process->read++;
        if (note.kind == NOTE_QUESTION)
            return true;
        c->reader->take_note(process->findings, &note);
    }
    return false;
}

/* False if the process is to get no answer and be ended. For a dump it first gets one. */
static bool answer(Collector *c, Process *process)
{
    const Settings *settings = c->reading.settings;
    uint64_t failed = process->has_failed || !c->reader->failed_launch
                          ? 0
                          : c->reader->failed_launch(process->findings);
    if (settings->exit_on_first_error &&
        (process->has_failed || (failed && !*settings->dump_folder))) {
        c->failed_process = MAX(process->pid, 1);
        return false;
    }
    process->has_failed |= failed != 0;
    process->journal->failed_launch = failed;
    process->journal->verdict = failed ? VERDICT_ERROR : VERDICT_GO_ON;
    return true;
}

/* Notes come first: the events of the launches that ended before a note are then there too. */
static bool poll_process(Collector *c, size_t number, bool is_last)
{
    uint64_t read = c->processes.items[number].read;
    bool is_asked = read_notes(c, &c->processes.items[number]), has_events = false;
    take_entries(c); /* a context's entry comes before the notes of its launches */
    Process *process = &c->processes.items[number];
    VEC_EACH (window, &process->windows)
        has_events |= c->reader->take_event && read_events(c, process, window, is_last);
    c->reader->settle(process->findings, is_last || is_asked);
    if (!is_last && c->reader->delay && c->reader->delay(process->findings).is_overdue)
        c->failed_process = MAX(process->pid, 1);
    if (process->read != read && !is_last && (!is_asked || answer(c, process)))
        process->journal->read = process->read;
    return process->read != read || has_events;
}

static bool poll_all(Collector *c, bool is_last)
{
    bool has_news = false;
    take_entries(c);
    for (size_t i = 0; c->reader && i < c->processes.count; i++)
        has_news |= poll_process(c, i, is_last);
    return has_news;
}

Collector *collector_open(Reading reading, LogHeader *log, const Reader *reader)
{
    Collector *c = NEW(reading.job, Collector, 1);
    *c = (Collector){reading, .log = log, .reader = reader};
    c->reading.log = log;
    c->reading.stacks = stacks_open(reading.job, log);
    c->parts = parts_open(&c->reading);
    return c;
}

bool collector_poll(Collector *collector)
{
    return poll_all(collector, false);
}

bool collector_has_news(Collector *c)
{
    bool has_news = c->findings.count > c->told_findings;
    c->told_findings = c->findings.count;
    for (size_t i = 0; c->reader && c->reader->has_news && i < c->processes.count; i++)
        has_news |= c->reader->has_news(c->processes.items[i].findings);
    return has_news;
}

uint32_t collector_failed_process(const Collector *collector)
{
    return collector->failed_process;
}

uint64_t collector_idle_time(const Collector *c)
{
    uint64_t idle = UINT64_MAX;
    bool has_launched = false;
    for (size_t i = 0; c->reader && c->reader->delay && i < c->processes.count; i++) {
        Delay delay = c->reader->delay(c->processes.items[i].findings);
        idle = MIN(idle, delay.idle);
        has_launched |= delay.has_launched;
    }
    return has_launched ? idle : 0;
}

/* Gives the reader the state of each of the process's kernels that lies in one copy. */
static void take_state(Collector *c, const StateEntry *entry, size_t size)
{
    size_t unused;
    const ContextEntry *context =
        log_entry(c->log, entry->context, ENTRY_CONTEXT, sizeof *context, &unused);
    const Process *process = context ? find_process(c, context->process) : NULL;
    uint64_t stated = entry->size, length = MIN(stated, size - sizeof *entry);
    VEC_EACH (id, &c->sites) {
        const SitesEntry *sites = log_entry(c->log, *id, ENTRY_SITES, sizeof *sites, &unused);
        uint64_t offset = sites ? sites->state - entry->address : length;
        if (!process || offset >= length || offset % 8 || sites->context != entry->context)
            continue;
        Code *code = find_code(c, *id, c->reading.settings->histogram || !c->reader->take_event);
        if (code)
            c->reader->take_state(process->findings, code,
                                  (Bytes){entry->bytes + offset, length - offset},
                                  context->counts == COUNTS_EXACT);
    }
}

static void add_remarks(const Collector *c, Report *report, unsigned states)
{
    Job *job = c->reading.job;
    bool has_bounds = false;
    VEC_EACH (finding, &report->findings)
        has_bounds |= !finding->count_is_exact;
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
        {c->log->overflowed, LAPSE_LOG_FULL,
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

static void read_to_end(Collector *c)
{
    enum {
        LAST_POLLS = 64 /* processes that outlive the program may go on writing */
    };
    bool is_early = c->reading.report->is_early;
    for (unsigned i = 0; !is_early && i < LAST_POLLS && poll_all(c, true); i++) {
    }
    for (size_t i = 0; is_early && c->reader && i < c->processes.count; i++)
        c->reader->settle(c->processes.items[i].findings, true);
    VEC_EACH (id, &c->states) {
        size_t size;
        const StateEntry *entry = log_entry(c->log, *id, ENTRY_STATE, sizeof *entry, &size);
        if (entry && c->reader && c->reader->take_state)
            take_state(c, entry, size);
    }
}

static void close_process(const Collector *c, const Process *process)
{
    const ProcessEntry *entry =
        log_entry(c->log, process->id, ENTRY_PROCESS, sizeof *entry, &(size_t){0});
    Part *part = process->part;
    unsigned states = 0;
    VEC_EACH (window, &process->windows)
        states |= 1U << window->entry->counts % (COUNTS_FAULTED + 1);
    part->count_states |= states;
    if (entry && entry->launches) {
        part->reading.report->processes++;
        part->has_killed_process |= !entry->has_exited;
    }
    if (c->reader)
        c->reader->close(process->findings, states == 1U << COUNTS_EXACT);
}

static void read_coverage(const Collector *c)
{
    for (EntryId id = log_next(c->log, 0); id; id = log_next(c->log, id)) {
        size_t size;
        const KernelEntry *entry = log_entry(c->log, id, ENTRY_KERNEL, sizeof *entry, &size);
        const Process *process = entry ? find_process(c, entry->process) : NULL;
        /* An early report knows nothing of a process that has come since the last poll. */
        if (entry && (process || !c->reading.report->is_early))
            coverage_take(c->reading.job, report_of(c, process), entry, size);
    }
}

void collector_close(Collector *c)
{
    c->damaged |= c->log->magic != LOG_MAGIC;
    read_to_end(c);
    parts_complete(&c->parts);
    VEC_EACH (process, &c->processes)
        close_process(c, process);
    VEC_EACH (part, &c->parts.all) {
        if (c->reader && c->reader->conclude)
            c->reader->conclude(&(*part)->reading);
    }
    read_published(c);
    read_coverage(c);
    VEC_EACH (part, &c->parts.all) {
        Report *report = (*part)->reading.report;
        VEC_EACH (id, &c->remarks)
            published_remark(&(*part)->reading, *id);
        coverage_merge(report);
        report_merge_findings(c->reading.job, report);
        add_remarks(c, report, (*part)->count_states);
    }
    tdestroy(c->codes, close_code);
    stacks_close(c->reading.stacks);
    parts_join(&c->parts, c->reader ? c->reader->retell : NULL);
}

#include "report/collect/writer.h"

#include "report/collect/published.h"

#include <search.h>
#include <stdlib.h>

#define ENTRY(writer, id, kind, type)                                                              \
    ((type *)log_entry((writer)->all->log, id, kind, sizeof(type), &(size_t){0}))

static Code *code_for_reader(const Reading *reading, EntryId sites);

Writer *writer_open(Collection *all, uint32_t number)
{
    Job scratch = {0};
    Writer *writer = NEW(&scratch, Writer, 1);
    *writer = (Writer){all, number, scratch, all->reading};
    writer->reading.scratch = &writer->scratch;
    writer->reading.find_code = code_for_reader;
    return writer;
}

void writer_add_slab(Writer *writer, uint32_t slab)
{
    *VEC_ADD(&writer->scratch, &writer->cursors) = slab * SLAB_UNITS;
}

/* A framework may tell the rank after the process has begun. */
static void find_part(Writer *w)
{
    JobRank rank = log_rank(w->entry);
    if (w->part && rank.number == w->part->rank.number && !rank.starter == !w->part->rank.starter)
        return;
    w->part = parts_find(&w->all->parts, rank);
    w->reading.report = w->part->reading.report;
}

static void join(Writer *w, ProcessEntry *entry)
{
    w->entry = entry;
    w->pid = entry->pid;
    find_part(w);
    w->findings = w->all->reader ? w->all->reader->open(&w->reading, w->pid) : NULL;
}

static void add_window(Writer *w, const ContextEntry *context)
{
    EntryId id = context->window;
    WindowEntry *entry = id % SLAB_UNITS ? NULL : ENTRY(w, id, ENTRY_WINDOW, WindowEntry);
    if (entry)
        *VEC_ADD(&w->scratch, &w->windows) =
            (Window){context, id, entry->window.events, &entry->window.read};
    else
        w->all->damaged = true;
}

static bool is_one_error_too_many(const Writer *w, EntryId id)
{
    Collection *all = w->all;
    const Settings *settings = w->reading.settings;
    Finding finding;
    if (!settings->exit_on_first_error || !published_finding(&w->reading, id, &finding) ||
        finding.severity != SEVERITY_ERROR ||
        finding_is_suppressed(w->reading.suppressions, &finding))
        return false;
    VEC_EACH (earlier, &all->errors) {
        if (findings_share_place(earlier, &finding))
            return false;
    }
    *VEC_ADD(w->reading.job, &all->errors) = finding;
    return all->errors.count > settings->tolerated_errors;
}

/* What ends the program is told even of a launch that is ignored. */
static bool is_wanted(const FindingEntry *entry, uint64_t since)
{
    return entry->last_launch > since || (entry->ends_program && entry->launch > since) ||
           (!entry->launch && !since);
}

/* A finding is read at the end, since it may yet be withdrawn. */
static void take_finding(Writer *w, EntryId id, FindingEntry *entry)
{
    w->all->has_news = true;
    *VEC_ADD(&w->scratch, &w->published) = id;
    if (entry->ends_program ||
        (!entry->is_provisional && is_wanted(entry, 0) && is_one_error_too_many(w, id)))
        w->all->failed_process = MAX(entry->pid, 1);
    else
        entry->is_judged = true;
}

/* False if the entry is not finished. A window is taken with its context. */
static bool take_entry(Writer *w, EntryId id)
{
    void *entry;
    size_t size;
    if (ENTRY(w, id, ENTRY_UNFINISHED, Entry))
        return false;
    if ((entry = ENTRY(w, id, ENTRY_CONTEXT, ContextEntry)))
        add_window(w, entry);
    else if ((entry = ENTRY(w, id, ENTRY_FINDING, FindingEntry)))
        take_finding(w, id, entry);
    else if (w->findings && w->all->reader->take_entry &&
             (entry = (void *)log_entry(w->all->log, id, ENTRY_OWN, sizeof(Entry), &size)))
        w->all->reader->take_entry(w->findings, entry, size);
    else if (ENTRY(w, id, ENTRY_WINDOW, Entry))
        return true;
    *VEC_ADD(&w->scratch, &w->entries) = id;
    return true;
}

/* False once the slab is full. */
static bool advance(Writer *w, EntryId *cursor)
{
    uint32_t slab = *cursor / SLAB_UNITS;
    for (uint32_t units; *cursor / SLAB_UNITS == slab && (units = log_units(w->all->log, *cursor));
         *cursor += units)
        *VEC_ADD(&w->scratch, &w->unfinished) = *cursor;
    return *cursor / SLAB_UNITS == slab;
}

void writer_take_entries(Writer *w)
{
    size_t kept = 0;
    VEC_EACH (cursor, &w->cursors) {
        if (advance(w, cursor))
            w->cursors.items[kept++] = *cursor;
    }
    w->cursors.count = kept;
    for (size_t i = 0; !w->entry && i < w->unfinished.count; i++) {
        ProcessEntry *entry = ENTRY(w, w->unfinished.items[i], ENTRY_PROCESS, ProcessEntry);
        if (entry)
            join(w, entry);
    }
    kept = 0;
    VEC_EACH (id, &w->unfinished) {
        if (!w->entry || !take_entry(w, *id))
            w->unfinished.items[kept++] = *id;
    }
    w->unfinished.count = kept;
}

static int by_id(const void *a, const void *b)
{
    EntryId left = ((const Code *)a)->id, right = ((const Code *)b)->id;
    return (left > right) - (left < right);
}

/* Findings keep its names. */
static Code *open_code(Writer *w, EntryId id)
{
    Code *code = code_open(&w->scratch, w->all->log, id);
    if (code) {
        code->symbol = job_format(w->reading.job, "%s", code->symbol);
        code->name = job_format(w->reading.job, "%s", code->name);
    }
    return code;
}

static Code *find_code(Writer *w, EntryId id, bool may_open)
{
    Code *const *known = tfind(&(Code){id}, &w->codes, by_id);
    Code *code = known ? *known : may_open ? open_code(w, id) : NULL;
    return known || (code && tsearch(code, &w->codes, by_id)) ? code : NULL;
}

static Code *code_for_reader(const Reading *reading, EntryId sites)
{
    return find_code((Writer *)((const char *)reading - offsetof(Writer, reading)), sites, true);
}

static void close_code(void *code)
{
    code_close(code);
}

static const Note *next_note(const Writer *w)
{
    const Note *slot = w->entry ? &w->entry->journal.notes[journal_slot(w->read + 1)] : NULL;
    return slot && slot->sequence == w->read + 1 ? slot : NULL;
}

/* Up to a question, or to the first that comes after `launch`. */
static void take_notes(Writer *w, uint64_t launch)
{
    const Note *slot;
    for (unsigned count = 0; count < JOURNAL_CAPACITY && (slot = next_note(w)); count++) {
        Note note;
        memcpy(&note, slot, sizeof note);
        if (note.kind == NOTE_QUESTION || note.launch > launch)
            return;
        w->read++;
        if (w->all->reader->take_note)
            w->all->reader->take_note(w->findings, &note);
    }
}

/* Kernels never wait for the launcher, so they may have lapped it. At the end, one that was cut off
   has left gaps. */
static bool read_window(Writer *w, Window *window, bool is_last)
{
    if (!w->findings || !w->all->reader->take_event)
        return false;
    uint32_t first = window->read;
    for (uint32_t step = 0, next = first; step < EVENT_CAPACITY; step++) {
        const Event *slot = &window->events[next++ % EVENT_CAPACITY];
        int32_t ahead = (int32_t)(__atomic_load_n(&slot->sequence, __ATOMIC_ACQUIRE) - next);
        w->all->dropped_events += ahead > 0;
        if (ahead > 0)
            w->dropped_at = w->entry->launches;
        if (ahead < 0 && !(is_last && next - window->read < EVENT_CAPACITY / 16))
            break;
        if (ahead < 0)
            continue;
        window->read = next;
        Event event = *slot;
        if (!ahead && !w->is_asking) /* the program goes on launching while these are read */
            take_notes(w, event.base.launches_before + event.launch);
        Code *code = ahead ? NULL : find_code(w, event.sites, true);
        if (!ahead && (!code || event.site >= code->site_count ||
                       !w->all->reader->take_event(w->findings, code, &event)))
            w->all->damaged = true;
    }
    if (!w->all->reading.report->is_early)
        *window->progress = window->read;
    return window->read != first;
}

/* Stops after a question. */
void writer_read_notes(Writer *w)
{
    if (w->entry)
        find_part(w);
    w->told = w->read;
    w->is_asking = false;
    if (!w->entry || !w->findings)
        return;
    take_notes(w, UINT64_MAX);
    const Note *next = next_note(w);
    w->is_asking = next && next->kind == NOTE_QUESTION;
    w->read += w->is_asking;
}

/* False if the process is to get no answer and be ended. For a dump it first gets one. */
static bool answer(Writer *w)
{
    const Settings *settings = w->reading.settings;
    const Reader *reader = w->all->reader;
    uint64_t failed =
        w->has_failed || !reader->failed_launch ? 0 : reader->failed_launch(w->findings);
    if (settings->exit_on_first_error && (w->has_failed || (failed && !*settings->dump_folder))) {
        w->all->failed_process = MAX(w->pid, 1);
        return false;
    }
    w->has_failed |= failed != 0;
    w->entry->journal.failed_launch = failed;
    w->entry->journal.verdict = failed ? VERDICT_ERROR : VERDICT_GO_ON;
    return true;
}

bool writer_read_events(Writer *w, bool is_last)
{
    const Reader *reader = w->all->reader;
    if (!w->findings)
        return false;
    bool has_events = false;
    VEC_EACH (window, &w->windows)
        has_events |= read_window(w, window, is_last);
    bool has_notes = w->read != w->told;
    if (reader->settle)
        reader->settle(w->findings, is_last || w->is_asking);
    if (!is_last && reader->delay && reader->delay(w->findings).is_overdue)
        w->all->failed_process = MAX(w->pid, 1);
    if (has_notes && !is_last && (!w->is_asking || answer(w)))
        w->entry->journal.read = w->read;
    return has_notes || has_events;
}

static void glean(Writer *w, EntryId id)
{
    const Gleaner *gleaner = &w->all->gleaner;
    if (gleaner->take)
        gleaner->take(&w->scratch, w->all->log, id, gleaner->argument);
}

static unsigned count_state(const Window *window)
{
    return 1U << window->context->counts % (COUNTS_FAULTED + 1);
}

static void drop_id(Indices *ids, EntryId id)
{
    size_t kept = 0;
    VEC_EACH (each, ids) {
        if (*each != id)
            ids->items[kept++] = *each;
    }
    ids->count = kept;
}

uint32_t writer_close_window(Writer *w)
{
    VEC_EACH (window, &w->windows) {
        if (!window->context->has_ended)
            continue;
        for (unsigned i = 0; i < LAST_POLLS && read_window(w, window, true); i++) {
        }
        EntryId id = window->id;
        glean(w, id);
        drop_id(&w->cursors, id);
        drop_id(&w->unfinished, id);
        w->count_states |= count_state(window);
        memmove(window, window + 1,
                (size_t)(w->windows.items + --w->windows.count - window) * sizeof *window);
        return id / SLAB_UNITS;
    }
    return 0;
}

static unsigned count_states(const Writer *w)
{
    unsigned states = w->count_states;
    VEC_EACH (window, &w->windows)
        states |= count_state(window);
    return states;
}

Severity writer_gravest_since(const Writer *w, uint64_t since)
{
    const Reader *reader = w->all->reader;
    Severity gravest = w->findings && reader->gravest_since
                           ? reader->gravest_since(w->findings, since)
                           : SEVERITY_NOTE;
    VEC_EACH (id, &w->published) {
        const FindingEntry *entry = ENTRY(w, *id, ENTRY_FINDING, FindingEntry);
        if (entry && !entry->is_withdrawn && is_wanted(entry, since))
            gravest = MIN(gravest, entry->severity);
    }
    return gravest;
}

/* A tool describes work that did not end only if the program fails. */
bool writer_awaits_run_s_end(const Writer *w)
{
    const Reader *reader = w->all->reader;
    return w->findings && reader->delay && reader->delay(w->findings).has_slow_launch;
}

typedef struct {
    EntryId context, id;
    uint64_t state;
} StatePlace;

typedef VEC(StatePlace) StatePlaces;

static int by_place(const void *left, const void *right)
{
    const StatePlace *a = left, *b = right;
    if (a->context != b->context)
        return a->context > b->context ? 1 : -1;
    return (a->state > b->state) - (a->state < b->state);
}

/* Gives the reader the state of each kernel that lies in one copy. */
static void take_state(Writer *w, const StatePlaces *places, const StateEntry *entry, size_t size)
{
    StatePlace start = {entry->context, .state = entry->address};
    const ContextEntry *context = ENTRY(w, start.context, ENTRY_CONTEXT, ContextEntry);
    const Reader *reader = w->all->reader;
    uint64_t stated = entry->size, length = MIN(stated, size - sizeof *entry);
    size_t at = 0;
    for (size_t end = places->count; at < end;) {
        size_t middle = (at + end) / 2;
        if (by_place(&places->items[middle], &start) < 0)
            at = middle + 1;
        else
            end = middle;
    }
    for (; context && at < places->count; at++) {
        const StatePlace *place = &places->items[at];
        uint64_t offset = place->state - start.state;
        if (place->context != start.context || offset >= length)
            break;
        bool may_open = w->reading.settings->counts;
        Code *code = offset % 8 ? NULL : find_code(w, place->id, may_open);
        if (code)
            reader->take_state(w->findings, code, (Bytes){entry->bytes + offset, length - offset},
                               context->counts == COUNTS_EXACT);
    }
}

static void take_states(Writer *w)
{
    StatePlaces places = {0};
    VEC_EACH (id, &w->entries) {
        const SitesEntry *sites = ENTRY(w, *id, ENTRY_SITES, SitesEntry);
        if (sites)
            *VEC_ADD(&w->scratch, &places) = (StatePlace){sites->context, *id, sites->state};
    }
    if (!places.count)
        return;
    qsort(places.items, places.count, sizeof(StatePlace), by_place);
    VEC_EACH (id, &w->entries) {
        size_t size;
        const StateEntry *entry = log_entry(w->all->log, *id, ENTRY_STATE, sizeof *entry, &size);
        if (entry)
            take_state(w, &places, entry, size);
    }
}

static void close_reader(Writer *w, bool has_finished)
{
    const Reader *reader = w->all->reader;
    if (w->all->reading.report->is_early && reader->settle)
        reader->settle(w->findings, true);
    if (reader->take_state)
        take_states(w);
    if (reader->close)
        reader->close(w->findings, has_finished);
}

static void read_published(const Writer *w, EntryId id)
{
    const FindingEntry *entry = ENTRY(w, id, ENTRY_FINDING, FindingEntry);
    Finding finding;
    if (!entry || entry->is_withdrawn || !is_wanted(entry, w->reading.since))
        return;
    if (published_finding(&w->reading, id, &finding))
        *VEC_ADD(w->reading.job, &w->reading.report->findings) = finding;
    else
        w->all->damaged = true;
}

static void read_entries(Writer *w)
{
    Kernels kernels = {0};
    VEC_EACH (id, &w->entries) {
        size_t size;
        const KernelEntry *kernel =
            log_entry(w->all->log, *id, ENTRY_KERNEL, sizeof *kernel, &size);
        if (kernel)
            kernels_take(&w->scratch, &kernels, kernel, size);
        else if (ENTRY(w, *id, ENTRY_REMARK, RemarkEntry))
            published_remark(&w->reading, *id);
        read_published(w, *id);
        glean(w, *id);
    }
    VEC_EACH (window, &w->windows)
        glean(w, window->id);
    kernels_add(w->reading.job, &w->reading.report->kernels, &kernels);
}

void writer_close(Writer *w)
{
    if (w->entry) {
        unsigned states = count_states(w);
        w->part->count_states |= states;
        if (w->entry->launches) {
            w->reading.report->processes++;
            w->part->has_killed_process |= !w->entry->has_exited;
        }
        w->reading.has_faulted = states >> COUNTS_FAULTED & 1;
        if (w->findings)
            close_reader(w, states == 1U << COUNTS_EXACT || w->reading.has_waited);
        read_entries(w);
    }
    /* Nothing comes before a process's own entry. */
    w->all->damaged |= !w->entry && w->unfinished.count > 1 && !w->reading.report->is_early;
    tdestroy(w->codes, close_code);
    Job scratch = w->scratch;
    job_release(&scratch);
}

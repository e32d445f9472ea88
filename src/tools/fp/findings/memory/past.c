#include "tools/fp/findings/memory/past.h"

#include "base/hash.h"
#include "base/vec.h"
#include "tools/fp/findings/memory/sieve.h"
#include "tools/fp/probes/scan.h"

enum {
    KEPT_LAUNCHES = 1 << 15,
    KEPT_POINTERS = 1 << 19,
    KEPT_WRITES = 1 << 13,
    KNOWN_ALLOCATIONS = 16,
    KNOWN_SEARCHES = 1 << 12,
    PAGE = 2 << 20
};

/* Among the launches, or among the host's writes. Following a value back through the launches that
   may have moved it repeats the same few very often. */
typedef struct {
    Span span;
    uint64_t since, before;
    uint64_t below; /* 0 for launches; else only writes with lower numbers count */
    uint64_t era;
} Search;

typedef struct {
    Search search;
    uint64_t found; /* the number of a launch or a write, or 0 */
} KnownSearch;

struct Past {
    const LogHeader *log;
    Launch launches[KEPT_LAUNCHES];
    uint64_t latest_launch, noted_launch;
    uint64_t pointers[KEPT_POINTERS], pointer_count;
    uint8_t bits[KEPT_POINTERS];
    HostWrite writes[KEPT_WRITES];
    uint64_t write_count;
    Sieve by_launch, by_write;
    KnownSearch *searches;
    uint64_t era; /* rises with each note that comes after those of later launches */
    /* A launch asks much the same for each of its sites, and the search is long. */
    HostWrite allocations[KNOWN_ALLOCATIONS];
    unsigned allocation_count;
};

Past *past_open(Job *job, const LogHeader *log)
{
    Past *past = NEW(job, Past, 1);
    past->log = log;
    past->searches = NEW(job, KnownSearch, KNOWN_SEARCHES);
    return past;
}

Launch *past_launch(const Past *past, uint64_t number)
{
    const Launch *launch = &past->launches[number % KEPT_LAUNCHES];
    return number && launch->number == number ? (Launch *)launch : NULL;
}

uint64_t past_latest_launch(const Past *past)
{
    return past->latest_launch;
}

static void take_launch(Past *past, const Note *note)
{
    size_t size;
    const KernelEntry *kernel =
        log_entry(past->log, note->kernel, ENTRY_KERNEL, sizeof *kernel, &size);
    past->launches[note->launch % KEPT_LAUNCHES] = (Launch){
        note->launch,
        note->place,
        note->kernel,
        MIN(note->state, LAUNCH_SKIPPED),
        kernel && note->state == LAUNCH_CHECKED
            ? kernel->reach
            : (Reach){ALL_PARAMETERS, ALL_PARAMETERS, STORES_MOVED | STORES_UNSEEN},
        past->pointer_count,
        .stream = note->stream,
        .threads = {note->threads[0], note->threads[1]},
        .was_given_inf = note->has_inf,
    };
    past->noted_launch = note->launch;
    past->latest_launch = MAX(past->latest_launch, note->launch);
}

static void take_write(Past *past, const Note *note)
{
    HostWrite *write = &past->writes[past->write_count++ % KEPT_WRITES];
    *write =
        (HostWrite){note->kind,   note->launch, {note->address, note->address + note->size - 1},
                    note->source, note->place,  past->write_count};
    memcpy(write->first, note->first, sizeof write->first);
    sieve_add(&past->by_write, past->write_count - 1, write->span);
}

void past_take_note(Past *past, const Note *note)
{
    past->era += note->launch < past->latest_launch;
    if (note->kind == NOTE_LAUNCH)
        take_launch(past, note);
    if (note->kind > NOTE_MORE_POINTERS && note->kind <= NOTE_COPY && note->kind != NOTE_FREE &&
        note->size)
        take_write(past, note);
    Launch *launch =
        note->kind <= NOTE_MORE_POINTERS ? past_launch(past, past->noted_launch) : NULL;
    for (unsigned i = 0; launch && i < MIN(note->pointer_count, NOTE_POINTERS); i++) {
        uint8_t bit = note->bits[i] % PARAMETER_BITS;
        past->bits[past->pointer_count % KEPT_POINTERS] = bit;
        past->pointers[past->pointer_count++ % KEPT_POINTERS] = note->pointers[i];
        sieve_add(&past->by_launch, launch->number, (Span){note->pointers[i], note->pointers[i]});
        launch->given |= (uint64_t)1 << bit;
        launch->pointer_count++;
    }
}

uint64_t past_next_pointer(const Past *past, const Launch *launch, uint64_t parameters,
                           uint32_t *cursor)
{
    if (!launch || !parameters || past->pointer_count - launch->first_pointer > KEPT_POINTERS)
        return 0;
    while (*cursor < launch->pointer_count) {
        uint64_t at = (launch->first_pointer + (*cursor)++) % KEPT_POINTERS;
        if (parameters >> past->bits[at] & 1 || !(parameters & launch->given))
            return past->pointers[at];
    }
    return 0;
}

bool past_points_into(const Past *past, const Launch *launch, uint64_t parameters, Span span)
{
    uint32_t cursor = 0;
    for (uint64_t pointer; (pointer = past_next_pointer(past, launch, parameters, &cursor));)
        if (pointer - span.start <= span.last - span.start)
            return true;
    return false;
}

static uint64_t search_launches(const Past *past, const Search *search)
{
    for (uint64_t end = search->before; end && end - 1 > search->since;) {
        uint64_t first = MAX((end - 1) / SIEVE_BATCH * SIEVE_BATCH, search->since + 1);
        if (!sieve_may_hold(&past->by_launch, first, search->span))
            end = first;
        while (end > first) {
            const Launch *launch = past_launch(past, --end);
            if (launch && past_points_into(past, launch, launch->reach.writes, search->span))
                return end;
        }
    }
    return 0;
}

static uint64_t search_writes(const Past *past, const Search *search)
{
    uint64_t oldest = past->write_count - MIN(past->write_count, KEPT_WRITES);
    for (uint64_t end = MIN(search->below - 1, past->write_count); end > oldest;) {
        uint64_t first = MAX((end - 1) / SIEVE_BATCH * SIEVE_BATCH, oldest);
        if (past->writes[(end - 1) % KEPT_WRITES].launch < search->since)
            return 0;
        if (!sieve_may_hold(&past->by_write, first, search->span))
            end = first;
        while (end > first) {
            const HostWrite *write = &past->writes[--end % KEPT_WRITES];
            if (write->launch < search->since)
                return 0;
            if (write->launch < search->before && spans_overlap(write->span, search->span))
                return write->number;
        }
    }
    return 0;
}

/* What came before a launch is known for good once that has been noted. */
static uint64_t find(const Past *past, Search search)
{
    search.era = past->era;
    uint64_t hash = hash_add(hash_add(search.span.start, search.before), search.below);
    KnownSearch *known = &past->searches[hash % KNOWN_SEARCHES];
    if (!memcmp(&known->search, &search, sizeof search))
        return known->found;
    uint64_t found = search.below ? search_writes(past, &search) : search_launches(past, &search);
    if (search.before <= past->latest_launch)
        *known = (KnownSearch){search, found};
    return found;
}

const Launch *past_last_writer(const Past *past, Span span, uint64_t since, uint64_t before)
{
    return past_launch(past, find(past, (Search){span, since, before}));
}

const HostWrite *past_next_write(const Past *past, Span span, uint64_t since, uint64_t before,
                                 uint64_t *cursor)
{
    uint64_t number = find(past, (Search){span, since, before, *cursor ? *cursor : UINT64_MAX});
    const HostWrite *write = &past->writes[(number - 1) % KEPT_WRITES];
    *cursor = MAX(number, 1);
    return number && write->number == number ? write : NULL;
}

static const HostWrite *find_allocation(const Past *past, uint64_t address, uint64_t launch)
{
    const HostWrite *write;
    uint64_t cursor = 0;
    while ((write = past_next_write(past, (Span){address, address}, 0, launch, &cursor)) &&
           write->kind != NOTE_ALLOCATE) {
    }
    return write;
}

/* 0 if it is not known. */
static uint64_t allocation_of(Past *past, uint64_t address, uint64_t launch)
{
    for (unsigned i = 0; i < MIN(past->allocation_count, KNOWN_ALLOCATIONS); i++) {
        const HostWrite *known = &past->allocations[i];
        if (known->launch == launch && spans_overlap(known->span, (Span){address, address}))
            return known->detail;
    }
    const HostWrite *found = find_allocation(past, address, launch);
    Span span = found ? found->span : (Span){address - address % PAGE, address | (PAGE - 1)};
    past->allocations[past->allocation_count++ % KNOWN_ALLOCATIONS] =
        (HostWrite){NOTE_ALLOCATE, launch, span, found ? span.start : 0};
    return found ? span.start : 0;
}

Span past_buffer_up_to(Past *past, uint64_t launch, uint64_t parameters, uint64_t address)
{
    uint64_t least = allocation_of(past, address, launch), start = 0;
    uint32_t cursor = 0;
    for (uint64_t pointer;
         (pointer = past_next_pointer(past, past_launch(past, launch), parameters, &cursor));)
        if (pointer >= least && pointer <= address)
            start = MAX(start, pointer);
    if (!start && parameters != ALL_PARAMETERS)
        return past_buffer_up_to(past, launch, ALL_PARAMETERS, address);
    return (Span){start ? start : address, address};
}

Span past_buffer_from(const Past *past, uint64_t launch, uint64_t pointer)
{
    Span span = {pointer, pointer};
    const HostWrite *write = find_allocation(past, pointer, launch);
    if (!write || write->span.start != pointer)
        write = past_next_write(past, span, 0, launch, &(uint64_t){0});
    if (write && (write->kind != NOTE_ALLOCATE || write->span.start == pointer))
        span.last = write->span.last;
    uint32_t cursor = 0;
    for (uint64_t other;
         (other = past_next_pointer(past, past_launch(past, launch), ALL_PARAMETERS, &cursor));)
        if (other > pointer)
            span.last = MIN(span.last, other - 1);
    return span;
}

#include "tools/fp/findings/memory/past.h"

#include "base/vec.h"
#include "tools/fp/probes/scan.h"

enum {
    KEPT_LAUNCHES = 1 << 15,
    KEPT_POINTERS = 1 << 19,
    KEPT_WRITES = 1 << 13,
    KNOWN_ALLOCATIONS = 16,
    PAGE = 2 << 20
};

struct Past {
    const LogHeader *log;
    Launch launches[KEPT_LAUNCHES];
    uint64_t latest_launch, noted_launch;
    uint64_t pointers[KEPT_POINTERS], pointer_count;
    uint8_t bits[KEPT_POINTERS];
    HostWrite writes[KEPT_WRITES];
    uint64_t write_count;
    /* A launch asks much the same for each of its sites, and the search is long. */
    HostWrite allocations[KNOWN_ALLOCATIONS];
    unsigned allocation_count;
};

Past *past_open(Job *job, const LogHeader *log)
{
    Past *past = NEW(job, Past, 1);
    past->log = log;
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
}

void past_take_note(Past *past, const Note *note)
{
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

const HostWrite *past_next_write(const Past *past, Span span, uint64_t since, uint64_t before,
                                 uint64_t *cursor)
{
    while (*cursor < MIN(past->write_count, KEPT_WRITES)) {
        const HostWrite *write = &past->writes[(past->write_count - ++*cursor) % KEPT_WRITES];
        if (write->launch < since)
            break;
        if (write->launch < before && spans_overlap(write->span, span))
            return write;
    }
    return NULL;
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

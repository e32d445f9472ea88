/* Allocators cut many buffers from one allocation, so a buffer is taken to start at the nearest
   pointer that the launch was given. */
#include "tools/fp/findings/memory.h"

enum {
    KEPT_LAUNCHES = 1 << 15,
    KEPT_POINTERS = 1 << 19,
    KEPT_WRITES = 1 << 13,
    KEPT_SPOILS = 1 << 10,
    KNOWN_ALLOCATIONS = 16,
    SEARCHED_LAUNCHES = 1 << 11,
    DEEPEST_COPY = 4,
    /* Of a store to an unknown one of a launch's pointers, only the next launches are sure. */
    VAGUE_LAUNCHES = 16
};

/* The bytes from `start` to `last` belong to one buffer. */
typedef struct {
    uint64_t start, last;
} Span;

typedef struct {
    Span span;
    uint64_t launch, step;
    uint64_t intact_until; /* no launch up to this one has replaced it */
    FpClass class;         /* finite for a free slot */
    unsigned bytes;
    bool is_vague;
    Origins origins;
} Spoil;

struct Memory {
    const LogHeader *log;
    Launch launches[KEPT_LAUNCHES];
    uint64_t latest_launch, noted_launch;
    uint64_t pointers[KEPT_POINTERS], pointer_count;
    HostWrite writes[KEPT_WRITES];
    uint64_t write_count;
    Spoil spoils[KEPT_SPOILS];
    unsigned spoil_count;
    /* A launch asks much the same for each of its sites, and the searches are long. */
    HostWrite allocations[KNOWN_ALLOCATIONS];
    unsigned allocation_count;
    struct {
        uint64_t launch, start;
        bool may_guess;
        Trace trace;
    } answers[CLASS_NAN + 1];
};

void origins_include(Origins *origins, const Origins *more)
{
    origins->link = MAX(origins->link, more->link);
    for (unsigned i = 0; i < more->count; i++) {
        unsigned at = 0;
        while (at < origins->count && origins->episodes[at] < more->episodes[i])
            at++;
        if (at == MAX_ORIGINS ||
            (at < origins->count && origins->episodes[at] == more->episodes[i]))
            continue;
        origins->count = MIN(origins->count + 1, MAX_ORIGINS);
        memmove(&origins->episodes[at + 1], &origins->episodes[at],
                (origins->count - at - 1) * sizeof(uint64_t));
        origins->episodes[at] = more->episodes[i];
    }
}

Memory *memory_open(Job *job, const LogHeader *log)
{
    Memory *memory = NEW(job, Memory, 1);
    memory->log = log;
    return memory;
}

Launch *memory_launch(const Memory *memory, uint64_t number)
{
    const Launch *launch = &memory->launches[number % KEPT_LAUNCHES];
    return number && launch->number == number ? (Launch *)launch : NULL;
}

uint64_t memory_latest_launch(const Memory *memory)
{
    return memory->latest_launch;
}

const Origins *memory_origins(const Memory *memory, size_t number)
{
    return number < memory->spoil_count ? &memory->spoils[number].origins : NULL;
}

void memory_take_note(Memory *memory, const Note *note)
{
    if (note->kind == NOTE_LAUNCH) {
        memory->launches[note->launch % KEPT_LAUNCHES] = (Launch){note->launch,
                                                                  note->place,
                                                                  note->kernel,
                                                                  MIN(note->state, LAUNCH_SKIPPED),
                                                                  memory->pointer_count,
                                                                  .stream = note->stream,
                                                                  .was_given_inf = note->has_inf};
        memory->noted_launch = note->launch;
        memory->latest_launch = MAX(memory->latest_launch, note->launch);
    }
    Launch *launch = memory_launch(memory, memory->noted_launch);
    if (note->kind > NOTE_MORE_POINTERS && note->kind <= NOTE_COPY && note->kind != NOTE_FREE)
        memory->writes[memory->write_count++ % KEPT_WRITES] = (HostWrite){
            note->kind, note->launch, note->address, note->size, note->source, note->place};
    for (unsigned i = 0;
         launch && note->kind <= NOTE_MORE_POINTERS && i < MIN(note->pointer_count, NOTE_POINTERS);
         i++) {
        memory->pointers[memory->pointer_count++ % KEPT_POINTERS] = note->pointers[i];
        launch->pointer_count++;
    }
}

static uint32_t pointer_count(const Memory *memory, const Launch *launch)
{
    return launch && memory->pointer_count - launch->first_pointer <= KEPT_POINTERS
               ? launch->pointer_count
               : 0;
}

static uint64_t pointer_of(const Memory *memory, const Launch *launch, uint32_t number)
{
    return memory->pointers[(launch->first_pointer + number) % KEPT_POINTERS];
}

static bool overlap(Span a, Span b)
{
    return a.start <= b.last && b.start <= a.last;
}

static bool points_into(const Memory *memory, const Launch *launch, Span span)
{
    for (uint32_t i = 0; i < pointer_count(memory, launch); i++)
        if (pointer_of(memory, launch, i) - span.start <= span.last - span.start)
            return true;
    return false;
}

/* The latest write by the host to `address` before a launch, and after launch `since`. With
   `allocation`, only those. */
static HostWrite find_write(const Memory *memory, uint64_t address, uint64_t since, uint64_t launch,
                            bool allocation)
{
    for (uint64_t i = memory->write_count; i && memory->write_count - i < KEPT_WRITES; i--) {
        const HostWrite *write = &memory->writes[(i - 1) % KEPT_WRITES];
        if (write->launch < since)
            break;
        if (write->launch < launch && address - write->address < write->size &&
            (!allocation || write->kind == NOTE_ALLOCATE))
            return *write;
    }
    return (HostWrite){NOTE_LAUNCH};
}

/* 0 if it is not known. */
static uint64_t allocation_of(Memory *memory, uint64_t address, uint64_t launch)
{
    for (unsigned i = 0; i < MIN(memory->allocation_count, KNOWN_ALLOCATIONS); i++) {
        const HostWrite *known = &memory->allocations[i];
        if (known->launch == launch && address - known->address < known->size)
            return known->kind == NOTE_ALLOCATE ? known->address : 0;
    }
    enum {
        PAGE = 2 << 20
    };
    HostWrite found = find_write(memory, address, 0, launch, true);
    if (found.kind != NOTE_ALLOCATE)
        found = (HostWrite){NOTE_LAUNCH, .address = address - address % PAGE, .size = PAGE};
    found.launch = launch;
    memory->allocations[memory->allocation_count++ % KNOWN_ALLOCATIONS] = found;
    return found.kind == NOTE_ALLOCATE ? found.address : 0;
}

static Span buffer_up_to(Memory *memory, uint64_t number, uint64_t address)
{
    const Launch *launch = memory_launch(memory, number);
    uint64_t start = allocation_of(memory, address, number);
    for (uint32_t i = 0; i < pointer_count(memory, launch); i++)
        if (pointer_of(memory, launch, i) <= address)
            start = MAX(start, pointer_of(memory, launch, i));
    return (Span){start ? start : address, address};
}

bool memory_same_buffer(Memory *memory, uint64_t launch, uint64_t a, uint64_t b)
{
    return overlap(buffer_up_to(memory, launch, a), buffer_up_to(memory, launch, b));
}

static void add_spoil(Memory *memory, Spoil spoil)
{
    memory->answers[spoil.class].launch = 0;
    Spoil *slot = NULL;
    for (Spoil *known = memory->spoils; known < memory->spoils + memory->spoil_count; known++) {
        if (known->span.start == spoil.span.start && known->class == spoil.class) {
            slot = known;
            break;
        }
        if (!slot || (slot->class && (!known->class || known->launch < slot->launch)))
            slot = known;
    }
    bool is_same = slot && slot->span.start == spoil.span.start && slot->class == spoil.class;
    if (is_same && slot->launch == spoil.launch) {
        origins_include(&spoil.origins, &slot->origins);
        spoil.span.last = MAX(spoil.span.last, slot->span.last);
    } else if (!is_same && (!slot || slot->class) && memory->spoil_count < KEPT_SPOILS) {
        slot = &memory->spoils[memory->spoil_count++];
    }
    if (!is_same || slot->launch <= spoil.launch)
        *slot = spoil;
}

void memory_spoil(Memory *memory, uint64_t number, uint64_t address, FpClass class, FpFormat format,
                  const Origins *origins)
{
    const Launch *launch = memory_launch(memory, number);
    Spoil spoil = {.launch = number,
                   .step = launch ? launch->place.step : 0,
                   .intact_until = number,
                   .class = class,
                   .is_vague = !address,
                   .origins = *origins,
                   .bytes = format == FP_F64_HIGH ? 8 : MAX(fp_layouts[format].bits / 8, 1)};
    if (address) {
        spoil.span = buffer_up_to(memory, number, address);
        add_spoil(memory, spoil);
    }
    for (uint32_t i = 0; !address && i < pointer_count(memory, launch); i++) {
        spoil.span.start = spoil.span.last = pointer_of(memory, launch, i);
        add_spoil(memory, spoil);
    }
}

/* Whether a launch may have stored an Inf or NaN without telling. */
static bool is_suspect(const Memory *memory, const Launch *launch)
{
    size_t size;
    const KernelEntry *kernel =
        log_entry(memory->log, launch->kernel, ENTRY_KERNEL, sizeof *kernel, &size);
    return launch->state != LAUNCH_CHECKED || !kernel || kernel->copies;
}

/* A checked kernel that was given the buffer and saw nothing in it may well have filled it anew. */
static bool seems_intact(Memory *memory, Spoil *spoil, uint64_t before)
{
    uint64_t number = MAX(spoil->intact_until + 1, before - MIN(before, SEARCHED_LAUNCHES));
    for (; number < before; number++) {
        const Launch *launch = memory_launch(memory, number);
        if (launch && !launch->saw_value &&
            points_into(memory, launch, (Span){spoil->span.start, spoil->span.start}) &&
            !is_suspect(memory, launch))
            return false;
        spoil->intact_until = number;
    }
    return true;
}

typedef struct {
    uint64_t launch; /* it asks about the time just before this one */
    FpClass class;
    Span span;      /* or, if it starts at 0, the launch's pointers */
    uint64_t found; /* for a copy to the host, what the data held; else all ones */
    unsigned depth;
} Question;

static bool answers(const Memory *memory, const Spoil *spoil, const Question *q,
                    const Launch *asker)
{
    if (spoil->class != q->class || spoil->launch > q->launch - (q->depth || !q->span.start) ||
        !(q->found & found_bit(spoil->bytes, q->class == CLASS_NAN)))
        return false;
    if (q->span.start)
        return overlap(spoil->span, q->span);
    /* A pointer may be that of the output, and an Inf then a new overflow. */
    bool is_stale = q->class == CLASS_INF && asker &&
                    (spoil->step != asker->place.step ||
                     (spoil->is_vague && q->launch - spoil->launch > VAGUE_LAUNCHES));
    return !is_stale && points_into(memory, asker, spoil->span);
}

static void link_to(Trace *trace, const Origins *origins, Link link)
{
    trace->is_linked = true;
    origins_include(&trace->origins, origins);
    trace->origins.link = MAX(trace->origins.link, link);
}

static Trace ask(Memory *memory, Question q);

static void ask_about_writers(Memory *memory, const Question *q, Trace *trace)
{
    trace->write = find_write(memory, q->span.last, 0, q->launch, false);
    uint64_t since = MAX(trace->write.launch, q->launch - MIN(q->launch, SEARCHED_LAUNCHES));
    for (uint64_t number = q->launch - 1; number > since && trace->suspect_count < MAX_SUSPECTS;
         number--) {
        const Launch *launch = memory_launch(memory, number);
        if (launch && points_into(memory, launch, q->span) && is_suspect(memory, launch))
            trace->suspects[trace->suspect_count++] = *launch;
    }
    if (q->depth == DEEPEST_COPY)
        return;
    for (unsigned i = 0; i < trace->suspect_count && !trace->is_linked; i++) {
        Trace inner = ask(
            memory, (Question){trace->suspects[i].number, q->class, {0}, q->found, q->depth + 1});
        if (inner.is_linked)
            link_to(trace, &inner.origins, LINK_ALLOCATION);
    }
    if (!trace->suspect_count && trace->write.kind == NOTE_COPY) {
        uint64_t moved = trace->write.detail - trace->write.address;
        Span source = {MAX(q->span.start, trace->write.address) + moved, q->span.last + moved};
        *trace = ask(memory,
                     (Question){trace->write.launch + 1, q->class, source, q->found, q->depth + 1});
    }
}

static Trace ask(Memory *memory, Question q)
{
    const Launch *asker = memory_launch(memory, q.launch);
    const Spoil *found[KEPT_SPOILS], *latest = NULL, *doubted = NULL;
    unsigned count = 0;
    for (Spoil *spoil = memory->spoils; spoil < memory->spoils + memory->spoil_count; spoil++) {
        if (!answers(memory, spoil, &q, asker) ||
            find_write(memory, spoil->span.last, spoil->launch, q.launch, false).kind !=
                NOTE_LAUNCH)
            continue;
        if (!seems_intact(memory, spoil, q.launch)) {
            doubted = !doubted || spoil->launch > doubted->launch ? spoil : doubted;
            continue;
        }
        found[count++] = spoil;
        if (!latest || spoil->launch > latest->launch)
            latest = spoil;
    }
    /* One load saw one store, the latest. Several buffers may each have had theirs. */
    Trace trace = {0};
    bool is_one_load = q.span.start && !q.depth;
    for (unsigned i = 0; i < count; i++)
        if (is_one_load ? found[i]->launch == latest->launch : found[i]->step == latest->step)
            link_to(&trace, &found[i]->origins,
                    q.span.start && !found[i]->is_vague ? LINK_ADDRESS : LINK_ALLOCATION);
    if (!trace.is_linked && q.span.start)
        ask_about_writers(memory, &q, &trace);
    /* The value is there, and nothing since explains it. Most data holds what reads as a narrow
     * NaN. */
    if (!trace.is_linked && q.span.start && doubted && doubted->launch > trace.write.launch &&
        (!trace.suspect_count || trace.suspects[0].number <= doubted->launch) &&
        (is_one_load || doubted->bytes >= 4))
        link_to(&trace, &doubted->origins, LINK_ALLOCATION);
    return trace;
}

/* The latest stored value that can explain one of `class`. A matrix instruction makes NaN of Inf.
 */
static const Spoil *latest_spoil(const Memory *memory, uint64_t launch, FpClass class)
{
    const Spoil *latest = NULL;
    for (const Spoil *spoil = memory->spoils; spoil < memory->spoils + memory->spoil_count; spoil++)
        if (spoil->class == class && spoil->origins.count && spoil->launch < launch &&
            launch - spoil->launch < SEARCHED_LAUNCHES &&
            (!latest || spoil->launch > latest->launch))
            latest = spoil;
    return latest;
}

/* Without an address, each of the launch's pointers is asked about in turn. */
static void ask_about_pointers(Memory *memory, Question q, Trace *trace)
{
    enum {
        MOST_POINTERS = 16
    };
    const Launch *launch = memory_launch(memory, q.launch);
    for (uint32_t i = 0; i < MIN(pointer_count(memory, launch), MOST_POINTERS) && !trace->is_linked;
         i++) {
        Trace one = {0};
        q.span.start = q.span.last = pointer_of(memory, launch, i);
        ask_about_writers(memory, &q, &one);
        /* An output that nothing has written yet is the least likely. */
        if (one.is_linked || one.suspect_count > trace->suspect_count ||
            (!trace->suspect_count && one.write.kind > trace->write.kind &&
             trace->write.kind != NOTE_FROM_HOST))
            *trace = one;
    }
}

Trace memory_trace(Memory *memory, uint64_t launch, uint64_t address, FpClass class, bool may_guess)
{
    const Spoil *latest = latest_spoil(memory, launch, class);
    Question q = {launch, class, address ? buffer_up_to(memory, launch, address) : (Span){0},
                  UINT64_MAX};
    __auto_type last = &memory->answers[class];
    if (last->launch == launch && last->start == q.span.start && last->may_guess == may_guess)
        return last->trace;
    Trace trace = ask(memory, q);
    if (!trace.is_linked && !address && (class == CLASS_NAN || latest))
        ask_about_pointers(memory, q, &trace);
    bool is_newer =
        latest && trace.write.kind == NOTE_FROM_HOST && trace.write.launch >= latest->launch;
    bool is_explained =
        !trace.suspect_count && (address ? trace.write.kind != NOTE_LAUNCH : is_newer);
    if (may_guess && latest && !trace.is_linked && !is_explained)
        link_to(&trace, &latest->origins, LINK_ORDER);
    *last = (__typeof__(*last)){launch, q.span.start, may_guess, trace};
    return trace;
}

/* Whether a launch was given the buffer and saw nothing in it, or the host wrote there. */
static bool was_touched(const Memory *memory, const Spoil *spoil, uint64_t before)
{
    for (uint64_t number = spoil->launch + 1; number < before; number++) {
        const Launch *launch = memory_launch(memory, number);
        if (!launch || (!launch->saw_value && points_into(memory, launch, spoil->span)))
            return true;
    }
    return find_write(memory, spoil->span.last, spoil->launch, before, false).kind != NOTE_LAUNCH;
}

Trace memory_trace_operands(Memory *memory, uint64_t launch, uint64_t address, uint64_t output,
                            FpClass class)
{
    Question q = {launch, class, address ? buffer_up_to(memory, launch, address) : (Span){0},
                  UINT64_MAX, 1};
    Span written = output ? buffer_up_to(memory, launch, output) : (Span){0};
    Trace trace = {0};
    for (const Spoil *spoil = memory->spoils; spoil < memory->spoils + memory->spoil_count; spoil++)
        if (answers(memory, spoil, &q, memory_launch(memory, launch)) &&
            !overlap(spoil->span, written) && launch - spoil->launch < SEARCHED_LAUNCHES &&
            !was_touched(memory, spoil, launch))
            link_to(&trace, &spoil->origins, address ? LINK_ADDRESS : LINK_ALLOCATION);
    return trace;
}

Origins memory_trace_copy(Memory *memory, const Note *note, FpClass class)
{
    Span span = {note->address, note->address + note->size - 1};
    Question q = {note->launch + 1, class, span, note->found, 1};
    return span.start && span.start <= span.last ? ask(memory, q).origins : (Origins){0};
}

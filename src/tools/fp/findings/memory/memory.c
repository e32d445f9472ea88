/* An address that a load and a store have both told is measured. All else is inferred from the
   buffers that launches may read and write. */
#include "tools/fp/findings/memory/memory.h"

#include "tools/fp/findings/memory/spoils.h"
#include "tools/fp/findings/verdict.h"
#include "tools/fp/probes/scan.h"

enum {
    DEEPEST_COPY = 4,
    RECENT_LAUNCHES = 32,
    MOST_MOVERS = 4,   /* that one buffer is followed back through */
    MOST_POINTERS = 32 /* whose writers are looked for */
};

typedef enum {
    ASK_WORD,    /* one load's address */
    ASK_RANGE,   /* all that a copy has read */
    ASK_POINTER, /* somewhere in the buffer that starts there */
} Extent;

typedef struct {
    Load load; /* it asks about the time just before that launch */
    Extent extent;
    Span span, buffer; /* the second starts where the launch's pointer does */
    bool is_copy,
        is_narrow;  /* a stored value must have one of the next widths; be of 16 bits or less */
    uint64_t found; /* the widths that the value may have, as the bits of a copy's `found` */
    const Note
        *copy; /* to the host, if this is about that; `moved` is how far its words have come */
    uint64_t moved;
    bool wants_unread;
    HostPlace place; /* of the launch or copy that asks */
    unsigned depth, *movers_left;
    void (*take)(const Origins *origins, void *argument); /* may be null */
    void *argument;
} Question;

static unsigned bytes_of(FpFormat format)
{
    return fp_layouts[format].exponent_bits == 11 ? 8 : MAX(fp_layouts[format].bits / 8, 1);
}

/* Readers are looked for as soon as they are noted, which is before their events are told. */
static bool is_unread_before(const Spoil *spoil, uint64_t launch)
{
    return spoil->is_unread || spoil->reader >= launch;
}

/* The bits of an Inf show its exponent, and those of a NaN may fit any format. */
static bool may_be_same_bits(const Spoil *spoil, const Load *load)
{
    return spoil->class == CLASS_NAN || !load->format ||
           fp_layouts[load->format].exponent_bits == fp_layouts[spoil->format].exponent_bits;
}

static bool is_same_word(uint64_t word, Span span)
{
    return spans_overlap(span, (Span){word & ~3ULL, word | 3});
}

static bool has_word(const Spoil *spoil, Span span)
{
    for (size_t i = 0; spans_overlap(spoil->span, (Span){span.start & ~3ULL, span.last | 3}) &&
                       i < spoil->word_count;
         i++)
        if (is_same_word(spoil->words[i], span))
            return true;
    return false;
}

static bool host_has_written(const History *h, const Spoil *spoil, uint64_t word, uint64_t before)
{
    return past_next_write(h->past, (Span){word, word}, spoil->launch, before, &(uint64_t){0});
}

static bool was_stored_again(const History *h, const Spoil *spoil, uint64_t word, uint64_t before)
{
    for (const Spoil *later = h->spoils->items; later < h->spoils->items + h->spoils->count;
         later++)
        if (later->launch > spoil->launch && later->launch < before &&
            has_word(later, (Span){word, word}))
            return true;
    return false;
}

/* Whether the host has found such a value near the word, as far as that is known. */
static bool may_have_arrived(const Question *q, const Spoil *spoil, uint64_t word)
{
    uint64_t cell = q->copy ? (word + q->moved - q->copy->address) / found_cell(q->copy->size) : 0;
    return !q->copy || bytes_of(spoil->format) < 4 || cell >= 64 || q->copy->cells >> cell & 1;
}

static bool answers(const History *h, const Spoil *spoil, const Question *q)
{
    uint64_t before = q->load.launch;
    /* Beyond the launches that are searched, nothing says whether its memory has had other uses. */
    bool is_forgotten = before - MIN(before, spoil->launch) >= SEARCHED_LAUNCHES &&
                        (q->is_copy || spoil->class == CLASS_INF) &&
                        !is_unread_before(spoil, before);
    bool is_spent = q->wants_unread && spoil->reader && spoil->reader < before;
    bool may_be_own = q->extent == ASK_WORD && !q->depth;
    if (spoil->class != q->load.class || spoil->launch >= before + may_be_own ||
        !spans_overlap(spoil->span, (Span){q->buffer.start & ~3ULL, q->buffer.last | 3}) ||
        is_forgotten || is_spent || (q->is_narrow && bytes_of(spoil->format) > 2) ||
        !may_be_same_bits(spoil, &q->load) ||
        (q->is_copy && !(q->found & found_bit(bytes_of(spoil->format), spoil->class == CLASS_NAN))))
        return false;
    if (spoil->kind != SPOIL_WORDS)
        return !host_has_written(h, spoil, q->extent == ASK_WORD ? q->span.last : spoil->span.last,
                                 before);
    for (size_t i = 0; i < spoil->word_count; i++) {
        uint64_t word = spoil->words[i];
        if ((q->extent == ASK_POINTER ||
             (is_same_word(word, q->span) && may_have_arrived(q, spoil, word))) &&
            !host_has_written(h, spoil, word, before) &&
            (q->extent == ASK_WORD || !was_stored_again(h, spoil, word, before)))
            return true;
    }
    return false;
}

static bool was_found_again(const Question *q, const Spoil *spoil)
{
    return q->copy && (spoil->is_unread || q->load.launch - spoil->launch < RECENT_LAUNCHES) &&
           found_cell(q->copy->size) == 4 && spoil->kind == SPOIL_WORDS &&
           bytes_of(spoil->format) >= 4 && q->copy->cells != UINT64_MAX;
}

static void link_to(History *h, const Question *q, Spoil *spoil, bool is_sure, Trace *trace)
{
    Origins origins = spoil->origins;
    bool has_address = q->extent != ASK_POINTER && spoil->kind != SPOIL_VAGUE;
    origins.link = MAX(origins.link, has_address ? LINK_ADDRESS : LINK_ALLOCATION);
    origins.is_inferred |= !is_sure || !has_address || spoil->kind == SPOIL_BUFFER;
    if (origins.is_inferred && origins.count && !verdict_drop_settled(h, &origins, q->place))
        return;
    trace->is_linked = true;
    origins_include(&trace->origins, &origins);
    spoils_mark_read(h, spoil, q->load.launch);
    if (q->take)
        q->take(&origins, q->argument);
}

/* Gives the latest launch after `since` that may have written the buffer, or 0. Earlier ones have
   mostly served an earlier use of the memory, and are suspects only for a NaN that lies there. */
static uint64_t find_writers(const History *h, const Question *q, uint64_t since, Trace *trace)
{
    uint64_t latest = 0, before = q->load.launch;
    since = MAX(since, before - MIN(before, SEARCHED_LAUNCHES));
    for (const Launch *launch; trace->suspect_count < MAX_SUSPECTS &&
                               (launch = past_last_writer(h->past, q->buffer, since, before));
         before = launch->number) {
        latest = MAX(latest, launch->number);
        if (launch->reach.stores)
            trace->suspects[trace->suspect_count++] = *launch;
        if (q->depth || q->load.class == CLASS_INF)
            break;
    }
    return latest;
}

static unsigned rank(const Trace *trace)
{
    return trace->is_linked ? 4
           : trace->write_holds_it
               ? 3 - (trace->write.kind == NOTE_ALLOCATE && trace->suspect_count)
           : trace->suspect_count ? 1 + !!(trace->suspects->reach.stores & STORES_ALTERED)
                                  : 0;
}

static void take_better(Trace *trace, const Trace *other)
{
    if (trace->is_linked && other->is_linked)
        origins_include(&trace->origins, &other->origins);
    else if (rank(other) > rank(trace) ||
             (rank(other) == rank(trace) && other->write_holds_it &&
              other->write.launch > trace->write.launch) ||
             (rank(other) == rank(trace) && !other->write_holds_it && other->suspect_count &&
              other->suspects->saw_value > trace->suspects->saw_value))
        *trace = *other;
}

static Trace ask(History *h, Question q);

static Trace ask_pointers(History *h, Question q)
{
    const Launch *launch = past_launch(h->past, q.load.launch);
    Trace trace = {0};
    uint32_t cursor = 0;
    q.extent = ASK_POINTER;
    uint64_t pointer, asked[MOST_POINTERS];
    for (unsigned count = 0;
         (pointer = past_next_pointer(h->past, launch, q.load.parameters, &cursor));) {
        q.span = q.buffer = (Span){pointer, pointer};
        unsigned same = 0; /* a library's kernels get each pointer several times */
        while (same < count && asked[same] != pointer)
            same++;
        if (same < count || (count == MOST_POINTERS && !spoils_touch(h->spoils, q.span)))
            continue;
        if (count < MOST_POINTERS)
            asked[count++] = pointer;
        if (!q.depth)
            *q.movers_left = MOST_MOVERS;
        /* A result's memory may still hold one that is over and done with. */
        q.wants_unread = q.load.may_be_born && launch &&
                         past_points_into(h->past, launch, launch->reach.writes, q.span);
        Trace one = ask(h, q);
        take_better(&trace, &one);
    }
    return trace;
}

/* Most wider data has halves that read as an Inf, but then also many that read as a NaN. */
static bool holds_value(const HostWrite *write, const Question *q)
{
    uint64_t found =
        write->kind == NOTE_FROM_HOST ? write->detail
        : write->kind == NOTE_FILL
            ? scan_for_exceptions((Bytes){(const uint8_t *)&write->detail, 8})
        : write->detail
            ? scan_for_exceptions((Bytes){(const uint8_t[8]){[0 ... 7] = POISON_BYTE}, 8})
            : 0;
    if (found & FOUND_UNSEARCHED)
        return !q->load.may_be_born;
    if (q->extent == ASK_POINTER && found & found_bit(2, true))
        found &= ~found_bit(2, false);
    return found & q->found;
}

static void ask_host(History *h, const Question *q, uint64_t since, Trace *trace)
{
    Span rest = q->extent == ASK_POINTER ? past_buffer_from(h->past, q->load.launch, q->span.start)
                                         : q->span;
    uint64_t cursor = 0;
    for (const HostWrite *write;
         rest.start <= rest.last &&
         (write = past_next_write(h->past, rest, since, q->load.launch, &cursor));) {
        Trace one = {.write = *write,
                     .write_holds_it = write->kind != NOTE_COPY && holds_value(write, q)};
        if (write->kind == NOTE_COPY && q->depth < DEEPEST_COPY) {
            uint64_t moved = write->detail - write->span.start;
            Question source = *q;
            source.load.launch = write->launch + 1;
            source.span = (Span){MAX(rest.start, write->span.start) + moved,
                                 MIN(rest.last, write->span.last) + moved};
            source.buffer = (Span){write->detail, source.span.last};
            source.extent = q->extent == ASK_WORD ? ASK_WORD : ASK_RANGE;
            source.moved -= moved;
            source.depth++;
            one = ask(h, source);
            one.origins.is_inferred |= q->extent == ASK_POINTER;
        }
        if (one.is_linked)
            take_better(trace, &one);
        else if (!trace->write_holds_it && (one.write_holds_it || !trace->write.kind))
            trace->write = one.write, trace->write_holds_it = one.write_holds_it;
        if (write->kind == NOTE_ALLOCATE)
            break;
        if (write->span.start <= rest.start)
            rest.start = write->span.last + 1;
    }
}

/* A launch that moves words has put here what lay in the buffers that it reads. */
static void ask_suspects(History *h, const Question *q, Trace *trace)
{
    Trace best = {0};
    for (unsigned i = 0;
         i < trace->suspect_count && !best.is_linked && q->depth < DEEPEST_COPY && *q->movers_left;
         i++) {
        Question source = *q;
        --*q->movers_left;
        source.load.launch = trace->suspects[i].number;
        source.load.parameters = trace->suspects[i].reach.reads;
        source.copy = NULL;
        source.is_narrow |= !(trace->suspects[i].reach.stores & STORES_UNSEEN);
        source.depth++;
        Trace one = ask_pointers(h, source);
        take_better(&best, &one);
    }
    if (best.is_linked || (best.write_holds_it && !trace->write_holds_it)) {
        best.origins.is_inferred = true;
        best.suspect_count = 0;
        take_better(trace, &best);
    }
}

/* Beyond its trace, a launch tells only of some of the buffers that it stores to. */
static void ask_flooder(History *h, const Question *q, uint64_t writer, Trace *trace)
{
    for (Spoil *spoil = h->spoils->items; writer && spoil < h->spoils->items + h->spoils->count;
         spoil++)
        if (spoil->launch == writer && spoil->kind == SPOIL_BUFFER &&
            spoil->class == q->load.class && !q->load.may_be_born)
            link_to(h, q, spoil, false, trace);
}

/* One load saw one store: the latest, unless that is only what an earlier load had found. */
static size_t keep_latest(Spoil **spoils, size_t count)
{
    const Spoil *latest = NULL;
    for (size_t i = 0; i < count; i++)
        if (!latest || (spoils[i]->kind >= SPOIL_LOADED) < (latest->kind >= SPOIL_LOADED) ||
            ((spoils[i]->kind >= SPOIL_LOADED) == (latest->kind >= SPOIL_LOADED) &&
             spoils[i]->launch > latest->launch))
            latest = spoils[i];
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (spoils[i]->launch == latest->launch)
            spoils[kept++] = spoils[i];
    return kept;
}

/* Any launch that has put another such value there has told of it, unless it only moves words. */
static bool is_same_value(const Question *q, const Spoil *spoil, const Launch *writer,
                          const Trace *trace)
{
    bool is_unseen = writer && writer->saw_value;
    for (unsigned i = 0; i < trace->suspect_count; i++)
        is_unseen |= trace->suspects[i].saw_value || bytes_of(spoil->format) < 4;
    return q->extent == ASK_WORD && spoil->kind == SPOIL_WORDS && !q->load.may_be_mask &&
           !is_unseen;
}

static Trace ask(History *h, Question q)
{
    Spoil *spoils[KEPT_SPOILS];
    size_t count = 0;
    uint64_t since = UINT64_MAX, latest = 0;
    for (Spoil *spoil = h->spoils->items; spoil < h->spoils->items + h->spoils->count; spoil++)
        if (answers(h, spoil, &q))
            spoils[count++] = spoil;
    if (q.extent == ASK_WORD)
        count = keep_latest(spoils, count);
    for (size_t i = 0; i < count; i++) {
        since = MIN(since, spoils[i]->launch);
        latest = MAX(latest, spoils[i]->launch);
        if (q.extent == ASK_RANGE)
            q.buffer.start = MIN(q.buffer.start, spoils[i]->span.start);
    }
    const HostWrite *write =
        count || q.extent == ASK_RANGE
            ? NULL
            : past_next_write(h->past, q.span, 0, q.load.launch, &(uint64_t){0});
    Trace trace = {0};
    uint64_t writer = find_writers(h, &q, count ? since : write ? write->launch : 0, &trace);
    for (size_t i = 0; i < count; i++)
        if (spoils[i]->launch >= writer || was_found_again(&q, spoils[i]) ||
            is_same_value(&q, spoils[i], past_launch(h->past, writer), &trace))
            link_to(h, &q, spoils[i], q.load.launch - spoils[i]->launch < SEARCHED_LAUNCHES,
                    &trace);
    if (!trace.is_linked && !q.copy)
        ask_flooder(h, &q, writer, &trace);
    if (!trace.is_linked || q.extent != ASK_WORD)
        ask_host(h, &q,
                 q.load.may_be_born      ? MAX(writer, latest)
                 : q.extent == ASK_RANGE ? 0
                                         : latest,
                 &trace);
    while (trace.suspect_count && trace.suspects[trace.suspect_count - 1].number <= latest)
        trace.suspect_count--;
    bool may_be_filled =
        trace.suspect_count && trace.suspects->reach.stores & STORES_UNSEEN && q.load.may_be_mask;
    if (!trace.is_linked && !(q.load.may_be_born && (q.depth || q.load.may_be_mask)))
        ask_suspects(h, &q, &trace);
    /* A later writer may have left some of the buffer as it was. Most data holds what reads as a
       narrow NaN. */
    bool is_explained = trace.is_linked || trace.write_holds_it;
    uint64_t reach = q.extent == ASK_RANGE ? RECENT_LAUNCHES : SEARCHED_LAUNCHES;
    for (size_t i = 0; i < count && !q.load.may_be_born && !may_be_filled; i++) {
        Spoil *spoil = spoils[i];
        bool is_left = spoil->kind == SPOIL_WORDS && spoil->is_unread && q.extent == ASK_RANGE;
        bool has_address = spoil->kind == SPOIL_WORDS && q.extent != ASK_POINTER;
        if (spoil->launch < writer && !was_found_again(&q, spoil) &&
            (has_address || (spoil->class == CLASS_NAN && !q.depth)) &&
            (is_left ||
             (!is_explained && spoil->launch == latest && q.load.launch - latest < reach)) &&
            (q.extent != ASK_RANGE || bytes_of(spoil->format) >= 4))
            link_to(h, &q, spoil, q.extent == ASK_WORD && !trace.suspect_count, &trace);
    }
    return trace;
}

static HostPlace place_of(const History *h, uint64_t launch)
{
    const Launch *noted = past_launch(h->past, launch);
    return noted ? noted->place : (HostPlace){0};
}

Trace memory_trace(History *h, Load load)
{
    bool is_nan = load.class == CLASS_NAN;
    Question q = {load,
                  ASK_WORD,
                  {load.address, load.address},
                  .place = place_of(h, load.launch),
                  .movers_left = &(unsigned){MOST_MOVERS}};
    q.found = load.format ? found_bit(bytes_of(load.format), is_nan)
                          : found_bit(2, is_nan) | found_bit(4, is_nan);
    if (load.address) {
        uint64_t found = q.found;
        if (load.format == FP_F32) /* integer code may have widened it */
            q.found |= found_bit(2, is_nan);
        q.buffer = past_buffer_up_to(h->past, load.launch, load.parameters, load.address);
        Trace trace = ask(h, q);
        /* Of words that were packed or shuffled since, the address may be a neighbour's. */
        if (rank(&trace) || load.may_be_mask || trace.write.kind == NOTE_ALLOCATE)
            return trace;
        q.found = found;
    }
    /* A launch asks the same for many of its sites. */
    Answer *last = &h->answers[is_nan];
    if (last->changes != h->spoils->changes || last->load.launch != load.launch ||
        last->load.parameters != load.parameters || last->load.format != load.format ||
        last->load.may_be_born != load.may_be_born || last->load.may_be_mask != load.may_be_mask)
        *last = (Answer){load, h->spoils->changes, ask_pointers(h, q)};
    return last->trace;
}

void memory_guess(History *h, uint64_t launch, FpClass class, Trace *trace)
{
    Spoil *latest = NULL;
    for (Spoil *spoil = h->spoils->items; spoil < h->spoils->items + h->spoils->count; spoil++)
        if (spoil->class == class && spoil->origins.count && spoil->launch < launch &&
            launch - spoil->launch <
                (is_unread_before(spoil, launch) ? SEARCHED_LAUNCHES : RECENT_LAUNCHES) &&
            (!latest || spoil->launch > latest->launch))
            latest = spoil;
    if (!latest)
        return;
    link_to(h, &(Question){{launch}, .place = place_of(h, launch)}, latest, false, trace);
    trace->origins.link = trace->is_linked ? LINK_ORDER : LINK_NONE;
}

void memory_trace_copy(History *h, const Note *note, FpClass class,
                       void (*take)(const Origins *origins, void *argument), void *argument)
{
    Span span = {note->address, note->address + note->size - 1};
    uint64_t found = note->found & (class == CLASS_NAN ? FOUND_NANS : FOUND_NANS >> 1);
    if (found && span.start && span.start <= span.last && h->spoils->count)
        ask(h, (Question){{note->launch + 1, .class = class},
                          ASK_RANGE,
                          span,
                          span,
                          true,
                          false,
                          found,
                          note,
                          .movers_left = &(unsigned){MOST_MOVERS},
                          .place = note->place,
                          .take = take,
                          .argument = argument});
}

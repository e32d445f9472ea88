/* Where the values in a launch come from. */
#include "tools/fp/findings/expression.h"
#include "tools/fp/findings/scaler.h"
#include "tools/fp/findings/strands.h"

static FpClass class_of(FpBirth kind)
{
    return kind == FP_BORN_NAN ? CLASS_NAN : CLASS_INF;
}

static Origins only(uint64_t episode)
{
    return (Origins){{episode}, 1};
}

static Episode *start_episode(Story *s, const Sighting *sighting, OriginKind origin, FpBirth kind)
{
    Episode episode = {
        .identity = {s->kernel->code, sighting->event.site, s->place.stack, origin, kind},
        .event = sighting->event,
        .launch = s->launch->number,
        .place = s->place};
    Episode *added = episodes_add(s->history->episodes, &episode);
    scaler_see_start(s->history, added);
    return added;
}

void starts_set_cause(Story *s, Episode *episode, const Origins *origins)
{
    for (unsigned i = 0; episode && !episode->cause.code && i < origins->count; i++) {
        const Episode *cause = episodes_find(s->history->episodes, origins->episodes[i]);
        if (cause && cause != episode && cause->identity.kind != FP_BORN_NAN) {
            episode->cause = cause->identity;
            episode->cause_link = origins->link;
            episode->may_be_discarded |= cause->may_be_discarded;
        }
    }
}

static void count_birth(Story *s, const Sighting *sighting, FpBirth kind, Episode *episode)
{
    Counter *counter = &s->kernel->counters[sighting->event.site][kind];
    uint32_t gravest = 31U - (uint32_t)__builtin_clz(sighting->event.outcomes & FP_BIRTHS);
    const Launch *noted = memory_launch(s->history->memory, s->launch->number);
    uint16_t stream = noted ? noted->stream : counter->stream;
    counter->is_mixed |= counter->launch && stream != counter->stream;
    counter->stream = stream;
    if (episode)
        episode->counter = counter;
    if (fp_birth(kind) == 1U << gravest)
        episodes_start_count(s->history->episodes, counter, s->launch->number,
                             sighting->event.count_before, episode);
    else /* the launch may yet raise this counter, and does not tell from where on */
        counter->is_mixed = counter->lacks_some = true;
}

/* Whether the sum in memory was already not finite, or another thread made it so. */
static bool sum_was_spoiled(Story *s, const Sighting *sighting, FpClass class)
{
    VEC_EACH (other, &s->launch->sightings) {
        if (operation_of(s, other) == FP_ATOMIC && has_seen(other->event.outcomes, class))
            return true;
    }
    uint64_t address = event_address(&sighting->event);
    return memory_trace_operands(s->history->memory, s->launch->number, address, 0, class)
        .is_linked;
}

static void start_births(Story *s, Sighting *sighting)
{
    FpOperation operation = operation_of(s, sighting);
    for (FpBirth kind = 0; kind < (operation == FP_MATRIX ? FP_BORN_INF : FP_BIRTH_KINDS); kind++) {
        bool is_new = !sighting->is_counted && sighting->event.outcomes & fp_birth(kind);
        for (const Sighting *earlier = s->launch->sightings.items; is_new && earlier < sighting;
             earlier++)
            is_new = earlier->event.site != sighting->event.site ||
                     !(earlier->event.outcomes & fp_birth(kind));
        if (is_new && (operation != FP_ATOMIC || !sum_was_spoiled(s, sighting, class_of(kind)))) {
            Episode *episode = start_episode(s, sighting, ORIGIN_BORN, kind);
            sighting->born[kind] = episode->id;
            if (operation != FP_ATOMIC) /* whose count includes later additions */
                count_birth(s, sighting, kind, episode);
        }
        Origins origins = only(sighting->born[kind]);
        if (sighting->born[kind] && operation == FP_ATOMIC)
            sighting->origins[class_of(kind)] = origins;
        else if (sighting->born[kind] && kind != FP_BORN_SUBNORMAL)
            strands_follow(s, &origins, node_of(s, sighting), class_of(kind), true);
    }
    sighting->is_counted = true;
}

static Origins start_loaded(Story *s, const Sighting *sighting, uint64_t address, FpClass class,
                            const Trace *trace)
{
    if (!address && s->unplaced[class].count)
        return s->unplaced[class];
    Episode *episode =
        start_episode(s, sighting, ORIGIN_LOADED, class == CLASS_NAN ? FP_BORN_NAN : FP_BORN_INF);
    episode->trace = *trace;
    Origins origins = only(episode->id);
    if (address) /* so that later loads join this story */
        memory_spoil(s->history->memory, s->launch->number, address, class,
                     tag_of(s, sighting).source, &origins);
    return s->unplaced[class] = origins;
}

/* Whether the bits say that a guessed format is right. */
static bool is_usual_nan(const Story *s, const Sighting *sighting)
{
    FpFormat format = tag_of(s, sighting).source;
    uint32_t magnitude = sighting->event.inputs[0] & INT32_MAX;
    return magnitude == (format == FP_F64_HIGH ? 0x7ff80000 : 0x7fc00000);
}

/* Whether the launch has itself stored such a value into the buffer that it loads from. Without an
 * address, only one that was born in it counts. */
static bool is_read_back(const Story *s, uint64_t address, FpClass class, Origins *origins)
{
    Memory *memory = s->history->memory;
    VEC_EACH (store, &s->launch->sightings) {
        if (operation_of(s, store) < FP_STORE ||
            (address &&
             !memory_same_buffer(memory, s->launch->number, address, event_address(&store->event))))
            continue;
        VEC_EACH (strand, &s->strands) {
            if (strand_leaves(strand, store->event.site, class) &&
                (address || strand->was_born_here))
                origins_include(origins, &strand->origins);
        }
    }
    return origins->count;
}

static Origins trace_load(Story *s, const Sighting *sighting, FpClass class)
{
    uint64_t address = event_address(&sighting->event);
    bool is_own = strands_reaching(s, node_of(s, sighting), class, true, &(Origins){0});
    FpTag tag = tag_of(s, sighting);
    bool is_usual = is_usual_nan(s, sighting);
    bool is_sure =
        (!tag.unsure || is_usual) && !is_own && !(tag.masked && (class == CLASS_INF || tag.unsure));
    Trace trace = memory_trace(s->history->memory, s->launch->number, address, class,
                               is_sure && class == CLASS_NAN);
    /* What may be no load at all is not tied to another training step. */
    const Episode *first = episodes_find(s->history->episodes, trace.origins.episodes[0]);
    if (!is_sure && first && first->place.step != s->place.step)
        return (Origins){0};
    return trace.is_linked || !is_sure ||
                   (address && is_read_back(s, address, class, &trace.origins))
               ? trace.origins
               : start_loaded(s, sighting, address, class, &trace);
}

/* An address to which the launch stored an Inf or NaN, or 0. */
static uint64_t first_store(const Story *s)
{
    VEC_EACH (sighting, &s->launch->sightings) {
        if (operation_of(s, sighting) == FP_STORE)
            return event_address(&sighting->event);
    }
    return 0;
}

/* A matrix instruction's operands are not seen. From finite ones it can give an Inf, and a NaN only
   from an Inf or NaN. */
static Origins trace_matrix(Story *s, const Sighting *sighting, FpClass class)
{
    Memory *memory = s->history->memory;
    uint64_t number = s->launch->number;
    Origins origins = {0};
    bool is_counted = class == CLASS_INF && sighting->event.outcomes & fp_birth(FP_BORN_INF);
    if (class == CLASS_INF && !is_counted) /* a mask */
        return origins;
    bool is_passed_on = strands_reaching(s, node_of(s, sighting), class, false, &origins);
    Trace trace = is_passed_on ? (Trace){0}
                  : is_counted ? memory_trace_operands(memory, number, 0, first_store(s), class)
                               : memory_trace(memory, number, 0, class, false);
    FpTag tag = tag_of(s, sighting);
    if (is_passed_on || trace.is_linked || tag.unsure) {
        if (is_counted)
            count_birth(s, sighting, FP_BORN_INF, NULL);
        return trace.origins;
    }
    if (class == CLASS_NAN &&
        !strands_reaching(s, node_of(s, sighting), CLASS_INF, false, &origins)) {
        Trace infinite = memory_trace(memory, number, 0, CLASS_INF, false);
        if (!infinite.is_linked)
            trace = memory_trace(memory, number, 0, CLASS_NAN, true);
        if (!infinite.is_linked && !trace.is_linked)
            infinite = memory_trace(memory, number, 0, CLASS_INF, true);
        if (!infinite.is_linked)
            return trace.is_linked ? trace.origins : start_loaded(s, sighting, 0, class, &trace);
        origins = infinite.origins;
    }
    Episode *episode =
        start_episode(s, sighting, ORIGIN_BORN, class == CLASS_NAN ? FP_BORN_NAN : FP_BORN_INF);
    starts_set_cause(s, episode, &origins);
    if (is_counted)
        count_birth(s, sighting, FP_BORN_INF, episode);
    Origins own = only(episode->id);
    origins_include(&origins, &own);
    return origins;
}

static void follow_arrivals(Story *s, FpOperation operation)
{
    VEC_EACH (sighting, &s->launch->sightings) {
        if (operation_of(s, sighting) != operation)
            continue;
        for (FpClass class = CLASS_INF; class <= CLASS_NAN; ++class) {
            if (!has_seen(sighting->event.outcomes, class))
                continue;
            if (!sighting->is_traced)
                sighting->origins[class] =
                    (operation == FP_LOAD ? trace_load : trace_matrix)(s, sighting, class);
            if (sighting->origins[class].count || class == CLASS_INF)
                strands_follow(s, &sighting->origins[class], node_of(s, sighting), class, false);
        }
        sighting->is_traced = true;
    }
}

void starts_follow(Story *s)
{
    VEC_EACH (sighting, &s->launch->sightings)
        start_births(s, sighting);
    follow_arrivals(s, FP_LOAD);
    follow_arrivals(s, FP_MATRIX);
}

/* A value that was born and then vanished without a trace has gone a way that the paths lack. */
static bool find_vanished(const Story *s, FpClass class, Origins *origins)
{
    VEC_EACH (strand, &s->strands) {
        const Episode *episode = episodes_find(s->history->episodes, strand->origins.episodes[0]);
        if (strand->was_born_here && !strand->spread.ends.count && episode &&
            class_of(episode->identity.kind) == class)
            origins_include(origins, &strand->origins);
    }
    return origins->count;
}

/* The sighting of a NaN that stops at the end of this edge, if the launch was the first to tell. */
static const Sighting *find_stop(const Story *s, const FpEdge *edge)
{
    uint32_t stops = fp_outcome(edge->operand, CLASS_NAN, CLASS_FINITE) |
                     fp_outcome(edge->operand, CLASS_NAN, CLASS_INF);
    if (!(s->kernel->paths->outcomes[edge->site] & stops) ||
        strands_reaching(s, edge->from, CLASS_NAN, false, &(Origins){0}))
        return NULL;
    VEC_EACH (sighting, &s->launch->sightings) {
        if (sighting->event.site == edge->site && sighting->event.outcomes & stops)
            return sighting;
    }
    return NULL;
}

Strand starts_of_staged(Story *s)
{
    const Paths *paths = s->kernel->paths;
    Origins *origins = &s->launch->staged;
    Spread spread = spread_start(&s->job, paths);
    for (const FpEdge *edge = paths->edges; edge < paths->edges + paths->first[paths->node_count];
         edge++) {
        const Sighting *stop = edge->staged ? find_stop(s, edge) : NULL;
        if (!stop)
            continue;
        spread_from(&spread, edge->from, CLASS_NAN);
        if (origins->count)
            continue;
        Trace trace = memory_trace(s->history->memory, s->launch->number, 0, CLASS_NAN, true);
        *origins = trace.is_linked ? trace.origins : start_loaded(s, stop, 0, CLASS_NAN, &trace);
    }
    return (Strand){*origins, spread, .may_be_stale = true};
}

Origins starts_of_stored(Story *s, const Sighting *sighting, FpClass class)
{
    FpTag tag = tag_of(s, sighting);
    bool is_sure =
        !tag.unsure || is_usual_nan(s, sighting) || has_seen(s->kernel->witnessed, class);
    Trace trace = {0};
    if (tag.blind)
        trace = memory_trace(s->history->memory, s->launch->number, 0, class,
                             is_sure && class == CLASS_NAN);
    if (trace.is_linked || !is_sure ||
        (!tag.masked && !tag.blind && find_vanished(s, class, &trace.origins)) ||
        (tag.blind && (class == CLASS_INF || is_read_back(s, 0, class, &trace.origins))))
        return trace.origins;
    FpBirth kind = class == CLASS_NAN ? FP_BORN_NAN : FP_BORN_INF;
    return tag.blind ? start_loaded(s, sighting, 0, class, &trace)
                     : only(start_episode(s, sighting, ORIGIN_CONSTANT, kind)->id);
}

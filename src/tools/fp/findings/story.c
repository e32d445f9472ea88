#include "tools/fp/findings/story.h"

#include "tools/fp/findings/describe.h"
#include "tools/fp/findings/scaler.h"

/* The values in a launch that have the same origins. */
typedef struct {
    Origins origins;
    Spread spread;
    bool was_born_here;
} Strand;

typedef struct {
    Job job;
    History *history;
    LaunchLog *launch;
    KnownKernel *kernel;
    HostPlace place;
    VEC(Strand) strands;
    Origins unplaced[CLASS_NAN + 1]; /* by class: of what was loaded from an unknown address */
} Story;

static FpTag tag_of(const Story *s, const Sighting *sighting)
{
    return site_tag(s->kernel->code, sighting->event.site);
}

static uint32_t node_of(const Story *s, const Sighting *sighting)
{
    return s->kernel->paths->site_nodes[sighting->event.site];
}

static bool has_seen(uint32_t outcomes, FpClass class)
{
    return outcomes & (fp_outcome(0, class, CLASS_FINITE) | fp_outcome(0, class, CLASS_INF) |
                       fp_outcome(0, class, CLASS_NAN));
}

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

static void set_cause(Story *s, Episode *episode, const Origins *origins)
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

/* Strands */

static void follow(Story *s, const Origins *origins, uint32_t node, FpClass class,
                   bool was_born_here)
{
    Strand *strand = s->strands.items, *end = strand ? strand + s->strands.count : NULL;
    while (strand < end && (strand->origins.count != origins->count ||
                            memcmp(strand->origins.episodes, origins->episodes,
                                   origins->count * sizeof(uint64_t)) != 0))
        strand++;
    if (strand == end) {
        strand = VEC_ADD(&s->job, &s->strands);
        *strand = (Strand){*origins, spread_start(&s->job, s->kernel->paths), was_born_here};
    }
    spread_from(&strand->spread, node, class);
}

/* The origins of the strands that reach a node; false if there is none. */
static bool reaching(const Story *s, uint32_t node, FpClass class, bool born_here, Origins *origins)
{
    bool any = false;
    VEC_EACH (strand, &s->strands) {
        if ((strand->was_born_here || !born_here) && spread_reaches(&strand->spread, node, class)) {
            origins_include(origins, &strand->origins);
            any = true;
        }
    }
    return any;
}

static bool leaves(const Strand *strand, uint32_t site, FpClass class)
{
    VEC_EACH (end, &strand->spread.ends) {
        if (end->kind == END_LEAVES && end->site == site && end->class == class)
            return true;
    }
    return false;
}

/* Origins */

static void count_birth(Story *s, const Sighting *sighting, FpBirth kind, Episode *episode)
{
    Counter *counter = &s->kernel->counters[sighting->event.site][kind];
    uint32_t gravest = 31U - (uint32_t)__builtin_clz(sighting->event.outcomes & FP_BIRTHS);
    if (fp_birth(kind) != 1U << gravest)
        return;
    /* Launches that ran at the same time may have read the counter in any order. */
    int32_t since = (int32_t)(sighting->event.count_before - (uint32_t)counter->total);
    episodes_count(s->history->episodes, counter, counter->total + (uint32_t)MAX(since, 0), true);
    *counter = (Counter){counter->total + 1, episode ? episode->id : 0};
    if (episode)
        episode->counter = counter;
}

/* Whether the sum in memory was already not finite, or another thread made it so. */
static bool sum_was_spoiled(Story *s, const Sighting *sighting, FpClass class)
{
    VEC_EACH (other, &s->launch->sightings) {
        if (tag_of(s, other).operation == FP_ATOMIC && has_seen(other->event.outcomes, class))
            return true;
    }
    uint64_t address = event_address(&sighting->event);
    return memory_trace_operands(s->history->memory, s->launch->number, address, 0, class)
        .is_linked;
}

static void start_births(Story *s, Sighting *sighting)
{
    FpOperation operation = tag_of(s, sighting).operation;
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
            follow(s, &origins, node_of(s, sighting), class_of(kind), true);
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
    const Memory *memory = s->history->memory;
    VEC_EACH (store, &s->launch->sightings) {
        if (tag_of(s, store).operation < FP_STORE ||
            (address &&
             !memory_same_buffer(memory, s->launch->number, address, event_address(&store->event))))
            continue;
        VEC_EACH (strand, &s->strands) {
            if (leaves(strand, store->event.site, class) && (address || strand->was_born_here))
                origins_include(origins, &strand->origins);
        }
    }
    return origins->count;
}

static Origins trace_load(Story *s, const Sighting *sighting, FpClass class)
{
    uint64_t address = event_address(&sighting->event);
    bool is_own = reaching(s, node_of(s, sighting), class, true, &(Origins){0});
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
        if (tag_of(s, sighting).operation == FP_STORE)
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
    bool is_passed_on = reaching(s, node_of(s, sighting), class, false, &origins);
    Trace trace = is_passed_on ? (Trace){0}
                  : is_counted ? memory_trace_operands(memory, number, 0, first_store(s), class)
                               : memory_trace(memory, number, 0, class, false);
    if (is_passed_on || trace.is_linked || tag_of(s, sighting).unsure) {
        if (is_counted)
            count_birth(s, sighting, FP_BORN_INF, NULL);
        return trace.origins;
    }
    if (class == CLASS_NAN && !reaching(s, node_of(s, sighting), CLASS_INF, false, &origins)) {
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
    set_cause(s, episode, &origins);
    if (is_counted)
        count_birth(s, sighting, FP_BORN_INF, episode);
    Origins own = only(episode->id);
    origins_include(&origins, &own);
    return origins;
}

static void follow_arrivals(Story *s, FpOperation operation)
{
    VEC_EACH (sighting, &s->launch->sightings) {
        if (tag_of(s, sighting).operation != operation)
            continue;
        for (FpClass class = CLASS_INF; class <= CLASS_NAN; class ++) {
            if (!has_seen(sighting->event.outcomes, class))
                continue;
            if (!sighting->is_traced)
                sighting->origins[class] =
                    (operation == FP_LOAD ? trace_load : trace_matrix)(s, sighting, class);
            if (sighting->origins[class].count || class == CLASS_INF)
                follow(s, &sighting->origins[class], node_of(s, sighting), class, false);
        }
        sighting->is_traced = true;
    }
}

/* For a stored value that no strand explains. */
static Origins trace_store(Story *s, const Sighting *sighting, FpClass class)
{
    FpTag tag = tag_of(s, sighting);
    bool is_sure =
        !tag.unsure || is_usual_nan(s, sighting) || has_seen(s->kernel->witnessed, class);
    Trace trace = {0};
    if (tag.blind)
        trace = memory_trace(s->history->memory, s->launch->number, 0, class,
                             is_sure && class == CLASS_NAN);
    if (trace.is_linked || !is_sure ||
        (tag.blind && (class == CLASS_INF || is_read_back(s, 0, class, &trace.origins))))
        return trace.origins;
    FpBirth kind = class == CLASS_NAN ? FP_BORN_NAN : FP_BORN_INF;
    return tag.blind ? start_loaded(s, sighting, 0, class, &trace)
                     : only(start_episode(s, sighting, ORIGIN_CONSTANT, kind)->id);
}

/* Fates */

/* The limits that programs rely on: 1 / (1 + exp(x)) for a large x, exp(x) for the lowest x, and
 * exp(y * log(0)). */
static bool is_right_limit(const Episode *episode, const char *by)
{
    const Identity *identity = &episode->identity;
    FpOperation operation = site_tag(identity->code, identity->site).operation;
    Insn insn;
    if (identity->origin != ORIGIN_BORN || !code_instruction(identity->code, identity->site, &insn))
        return false;
    if (identity->kind == FP_BORN_DIV0)
        return (operation == FP_LOG || operation == FP_SCALED_LOG || insn_has(&insn, "LG2")) &&
               !strcmp(by, "exp");
    return identity->kind == FP_BORN_INF &&
           (!strcmp(by, "division") || (operation != FP_FUNCTION && !strcmp(by, "exp"))) &&
           (operation == FP_EXP || site_tag(identity->code, identity->site).exponential);
}

/* Tiled kernels multiply whatever lies in shared memory beyond a matrix's edge, work on those rows
   like on the others, and do not store them. */
static bool may_be_padding(const Episode *episode)
{
    FpTag tag = site_tag(episode->identity.code, episode->identity.site);
    bool is_overflow = episode->identity.kind == FP_BORN_INF || tag.operation == FP_MATRIX ||
                       episode->event.outcomes & fp_any_operand(CLASS_INF, CLASS_NAN);
    return tag.tiled && is_overflow && (tag.result ? tag.result : tag.source) != FP_F16;
}

static void give_ending(History *history, const Origins *origins, Ending ending, FpClass class)
{
    for (unsigned i = 0; i < origins->count; i++) {
        Episode *episode = episodes_find(history->episodes, origins->episodes[i]);
        if (!episode)
            continue;
        Ending own = ending;
        own.link = own.code && own.launch == episode->launch ? LINK_NONE : origins->link;
        own.as_nan = class == CLASS_NAN && episode->identity.kind != FP_BORN_NAN;
        if ((own.kind == FATE_KILLED && is_right_limit(episode, own.by)) ||
            (own.kind >= FATE_BRANCH && own.launch == episode->launch && may_be_padding(episode)))
            own.severity = SEVERITY_NOTE;
        scaler_see_ending(history, episode, &own);
        episode_add_ending(episode, &own);
    }
}

static Ending ending_at(const Story *s, uint32_t site, FateKind kind)
{
    return (Ending){kind,
                    .severity = kind == FATE_KILLED ? SEVERITY_WARNING : SEVERITY_ERROR,
                    .code = s->kernel->code,
                    .site = site,
                    .launch = s->launch->number,
                    .place = s->place};
}

static void tell_stop(Story *s, const Strand *strand, const End *end)
{
    FpOperation operation = site_tag(s->kernel->code, end->site).operation;
    const char *killer = describe_killer(s->kernel->code, end->site);
    bool compares = operation == FP_COMPARE || operation == FP_TEST;
    bool converts = operation == FP_TO_INTEGER || operation == FP_TO_BYTES;
    /* The min and max of doubles are a compare and selects. */
    bool is_extreme = compares && strcmp(killer, "select") != 0;
    Effect effect =
        operation == FP_SELECT ? EFFECT_RESULT : spread_effect(&strand->spread, end->site);
    if (effect == EFFECT_NONE)
        return;
    bool steers =
        compares ? effect >= EFFECT_RESULT && !is_extreme : converts && effect == EFFECT_STEERS;
    Ending ending = ending_at(s, end->site, steers ? FATE_BRANCH : FATE_KILLED);
    ending.by = !steers ? killer : converts ? "index" : operation == FP_TEST ? "test" : "compare";
    ending.example = s->kernel->examples[end->site];
    ending.is_last_resort = effect == EFFECT_HIDES;
    /* Unless the value itself decides the select, the code has only computed more than it needs. */
    if (operation == FP_SELECT)
        ending.severity = SEVERITY_NOTE;
    give_ending(s->history, &strand->origins, ending, end->class);
}

static void tell_turn(Story *s, const Strand *strand, const End *end)
{
    VEC_EACH (sighting, &s->launch->sightings) {
        if (sighting->event.site == end->site)
            set_cause(s, episodes_find(s->history->episodes, sighting->born[FP_BORN_NAN]),
                      &strand->origins);
    }
}

static void tell_store(Story *s, Sighting *sighting, FpClass class)
{
    FpTag tag = tag_of(s, sighting);
    Ending ending =
        ending_at(s, sighting->event.site, tag.operation == FP_PRINT ? FATE_HOST : FATE_MEMORY);
    ending.by = tag.operation == FP_PRINT ? "printf" : NULL;
    Origins *own = &sighting->origins[class], all = {0};
    bool is_stored = has_seen(sighting->event.outcomes, class), is_explained = false;
    VEC_EACH (strand, &s->strands) {
        if (!is_stored || !leaves(strand, sighting->event.site, class))
            continue;
        give_ending(s->history, &strand->origins, ending, class);
        origins_include(&all, &strand->origins);
        is_explained = true;
    }
    if (is_stored && !is_explained && !sighting->is_traced)
        *own = trace_store(s, sighting, class);
    give_ending(s->history, own, ending, class);
    origins_include(&all, own);
    if (tag.operation != FP_PRINT && (all.count || (is_stored && !tag.unsure)))
        memory_spoil(s->history->memory, s->launch->number, event_address(&sighting->event), class,
                     tag.source, &all);
}

static void take_outcomes(Story *s, const Sighting *sighting)
{
    const Reading *reading = s->history->reading;
    KnownKernel *kernel = s->kernel;
    const Event *event = &sighting->event;
    FpOperation operation = tag_of(s, sighting).operation;
    uint32_t stops =
        fp_any_operand(CLASS_INF, CLASS_FINITE) | fp_any_operand(CLASS_NAN, CLASS_FINITE);
    kernel->paths->outcomes[event->site] |= event->outcomes;
    if (operation == FP_WITNESS)
        kernel->witnessed |= event->outcomes;
    if (event->outcomes & stops && operation < FP_WITNESS && !kernel->examples[event->site])
        kernel->examples[event->site] = job_copy(reading->job, event, sizeof *event);
}

static void tell(Job *job, void *argument)
{
    Story *s = argument;
    (void)job;
    VEC_EACH (sighting, &s->launch->sightings)
        take_outcomes(s, sighting);
    VEC_EACH (sighting, &s->launch->sightings)
        start_births(s, sighting);
    follow_arrivals(s, FP_LOAD);
    follow_arrivals(s, FP_MATRIX);
    VEC_EACH (strand, &s->strands) {
        VEC_EACH (end, &strand->spread.ends) {
            if (end->kind != END_LEAVES && strand->origins.count)
                (end->kind == END_STOPS ? tell_stop : tell_turn)(s, strand, end);
        }
    }
    VEC_EACH (sighting, &s->launch->sightings) {
        if (tag_of(s, sighting).operation < FP_STORE)
            continue;
        tell_store(s, sighting, CLASS_INF);
        tell_store(s, sighting, CLASS_NAN);
        sighting->is_traced = true;
    }
}

void story_tell(History *history, LaunchLog *launch)
{
    Launch *noted = memory_launch(history->memory, launch->number);
    Story s = {.history = history,
               .launch = launch,
               .kernel = launch->kernel,
               .place = noted ? noted->place : (HostPlace){0}};
    if (!job_try(&s.job, tell, &s))
        fail_with(history->reading->job, &s.job.failure);
    job_release(&s.job);
    VEC_EACH (sighting, &launch->sightings) {
        if (!fp_is_boundary(tag_of(&s, sighting).operation))
            continue;
        s.kernel->paths->outcomes[sighting->event.site] = 0;
        if (noted)
            noted->saw_value = true;
    }
}

void story_tell_copy(History *history, const Note *note)
{
    for (FpClass class = CLASS_INF; class <= CLASS_NAN; class ++) {
        Origins origins = memory_trace_copy(history->memory, note, class);
        give_ending(history, &origins,
                    (Ending){FATE_HOST, .severity = SEVERITY_ERROR, .launch = note->launch,
                             .place = note->place},
                    class);
    }
}

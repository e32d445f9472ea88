/* Where the values in a launch come from. A thread that has one either made it by arithmetic,
   loaded it, or got it from another thread. If it did none of these, it made it in some other way.
 */
#include "tools/fp/findings/expression.h"
#include "tools/fp/findings/launch/steps.h"

static FpBirth kind_of(FpClass class)
{
    return class == CLASS_NAN ? FP_BORN_NAN : FP_BORN_INF;
}

static Origins add_start(Story *s, Start start)
{
    VEC_EACH (known, &s->launch->starts) {
        if (known->node == start.node && known->class == start.class &&
            origins_are_equal(&known->origins, &start.origins))
            return start.origins;
    }
    *VEC_ADD(&s->launch->job, &s->launch->starts) = start;
    pool_spread(s, &start);
    return start.origins;
}

static Begun *find_begun(const Story *s, uint32_t site, OriginKind origin, FpBirth kind)
{
    VEC_EACH (begun, &s->launch->begun) {
        const Identity *identity = &begun->identity;
        if (identity->site == site && identity->origin == origin && identity->kind == kind)
            return begun;
    }
    return NULL;
}

Episode *starts_find(Story *s, uint32_t site, OriginKind origin, FpBirth kind)
{
    const Begun *begun = find_begun(s, site, origin, kind);
    return begun ? episodes_find(s->history->episodes, begun->episode) : NULL;
}

static Begun *add_begun(Story *s, uint32_t site, OriginKind origin, FpBirth kind)
{
    Begun *begun = VEC_ADD(&s->launch->job, &s->launch->begun);
    *begun = (Begun){{s->kernel->code, site, s->noted.place.stack, origin, kind}};
    return begun;
}

Episode *starts_begin(Story *s, const Sighting *sighting, uint32_t site, OriginKind origin,
                      FpBirth kind, const Trace *trace)
{
    Episode *episode = starts_find(s, site, origin, kind);
    if (episode)
        return episode;
    Begun *begun = add_begun(s, site, origin, kind);
    FpTag tag = TAG_OF(s, sighting);
    bool is_result = origin == ORIGIN_BORN && tag.result;
    episode = episodes_add(
        s->history->episodes,
        &(Episode){.identity = begun->identity,
                   .kernel = s->kernel,
                   .event = sighting->event,
                   .format = is_result ? tag.result : sighting->format,
                   .may_be_negative = kind != FP_BORN_NAN &&
                                      (tag.signal || event_is_negative(&sighting->event, tag,
                                                                       is_result ? FP_RESULT : 0)),
                   .launch = s->launch->number,
                   .place = s->noted.place,
                   .address = origin == ORIGIN_LOADED && tag.operation == FP_LOAD
                                  ? expression_address(&sighting->event, tag)
                                  : 0,
                   .trace = trace ? *trace : (Trace){0}});
    begun->episode = episode->id;
    verdict_see_start(s->history, episode);
    return episode;
}

Origins starts_set_cause(Story *s, Episode *episode, const Origins *origins)
{
    Origins carried = episode ? origins_of(episode->id) : (Origins){0};
    for (unsigned i = 0; i < origins->count; i++) {
        const Episode *cause = episodes_find(s->history->episodes, origins->episodes[i]);
        if (!cause || cause == episode || cause->identity.kind == FP_BORN_NAN)
            continue;
        bool is_mask = cause->nature == NATURE_MASK;
        bool may_be_mask = is_mask || (cause->nature == NATURE_RESULT && cause->may_be_negative);
        if (episode && (!episode->cause.code || (episode->has_mask_as_cause && !may_be_mask))) {
            episode->cause = cause->identity;
            episode->cause_link = origins->link;
            episode->cause_is_inferred = origins->is_inferred;
            episode->has_mask_as_cause = may_be_mask;
            if (cause->streak && !episode->streak) {
                episode->streak = cause->streak;
                episode->kernel = cause->kernel;
                episode->tested_in = cause->tested_in;
            }
        }
        if (!is_mask)
            origins_include(&carried,
                            &(Origins){{cause->id}, 1, origins->is_inferred, origins->link});
    }
    return carried;
}

/* The launch's first event of a birth has the counter's value from before. */
static void count_birth(Story *s, const Sighting *sighting, FpBirth kind, Begun *begun)
{
    if (begun->is_counted || !(sighting->event.outcomes & FP_IS_FIRST))
        return;
    begun->is_counted = true;
    Episode *episode = episodes_find(s->history->episodes, begun->episode);
    Counter *counter = &s->kernel->counters[sighting->event.site][kind];
    uint32_t gravest = 31U - (uint32_t)__builtin_clz(sighting->event.outcomes & FP_BIRTHS);
    uint16_t stream = s->noted.number ? s->noted.stream : counter->stream;
    counter->is_mixed |= counter->launch && stream != counter->stream;
    counter->stream = stream;
    if (episode)
        episode->counter = counter;
    counter->may_be_passed_over = TAG_OF(s, sighting).lenient ? &s->kernel->has_flooded : NULL;
    if (fp_birth(kind) == 1U << gravest)
        episodes_start_count(s->history->episodes, counter, s->launch->number,
                             sighting->event.count_before, episode);
    else /* the launch may yet raise this counter, and does not tell from where on */
        counter->is_mixed = counter->lacks_some = true;
}

static Load load_at(const Story *s, const Sighting *sighting, unsigned operand, FpClass class)
{
    return (Load){s->launch->number, 0, s->noted.reach.reads, class,
                  .may_be_mask = class == CLASS_INF &&
                                 event_is_negative(&sighting->event, TAG_OF(s, sighting), operand)};
}

/* A sum in memory overflows, unless it was already not finite or another thread made it so. */
static void find_sum_birth(Story *s, const Sighting *sighting, FpBirth kind)
{
    FpClass class = class_of(kind);
    VEC_EACH (other, &s->launch->sightings) {
        if (operation_of(s, other) == FP_ATOMIC && has_seen(other->event.outcomes, 0, class))
            return;
    }
    Load sum = {s->launch->number,
                event_address(&sighting->event),
                wiring_of(s, sighting)->parameters,
                class,
                sighting->format,
                .may_be_born = true};
    if (memory_trace(s->history, sum).is_linked)
        return;
    Origins origins =
        origins_of(starts_begin(s, sighting, sighting->event.site, ORIGIN_BORN, kind, NULL)->id);
    endings_add_store(s, &origins, sighting, class);
}

void starts_find_births(Story *s, const Sighting *sighting)
{
    FpOperation operation = operation_of(s, sighting);
    uint32_t site = sighting->event.site;
    for (FpBirth kind = operation == FP_STORE ? FP_BIRTH_KINDS : 0;
         kind < (operation == FP_MATRIX ? FP_BORN_INF : FP_BIRTH_KINDS); kind++) {
        if (!(sighting->event.outcomes & fp_birth(kind)))
            continue;
        if (operation == FP_ATOMIC) { /* whose count includes later additions */
            find_sum_birth(s, sighting, kind);
            continue;
        }
        Origins origins = origins_of(starts_begin(s, sighting, site, ORIGIN_BORN, kind, NULL)->id);
        count_birth(s, sighting, kind, find_begun(s, site, ORIGIN_BORN, kind));
        if (kind != FP_BORN_SUBNORMAL)
            add_start(s, (Start){origins, wiring_of(s, sighting)->node, class_of(kind), true});
    }
}

/* A checked launch that stores the results of integer code has made a NaN that it did not load. */
static Episode *blame_writer(Story *s, const Sighting *sighting, Load load, const Launch *writer)
{
    const Reading *reading = s->history->reading;
    size_t size;
    const KernelEntry *kernel =
        log_entry(reading->log, writer->kernel, ENTRY_KERNEL, sizeof *kernel, &size);
    Code *code = kernel ? reading->find_code(reading, kernel->sites) : NULL;
    for (uint32_t site = 0; code && site < code->site_count; site++) {
        if (SITE_TAG(code, site).operation != FP_UNSEEN_STORE)
            continue;
        Episode *episode = episodes_add(
            s->history->episodes,
            &(Episode){.identity = {code, site, writer->place.stack, ORIGIN_CONSTANT, FP_BORN_NAN},
                       .event.site = site,
                       .format = load.format ? load.format : sighting->format,
                       .is_inferred = true,
                       .launch = writer->number,
                       .place = writer->place});
        verdict_see_start(s->history, episode);
        episode_add_ending(episode, &(Ending){FATE_MEMORY, .severity = SEVERITY_NOTE,
                                              .is_inferred = true, .code = code, .site = site,
                                              .launch = writer->number, .place = writer->place});
        return episode;
    }
    return NULL;
}

static bool is_same_write(const Trace *a, const Trace *b)
{
    return a->write.kind == b->write.kind && a->write.launch == b->write.launch &&
           a->write.span.start == b->write.span.start;
}

/* The origins of a loaded value that memory does not tie to a store. */
static Origins start_loaded(Story *s, const Sighting *sighting, Load load, Trace trace)
{
    FpBirth kind = kind_of(load.class);
    VEC_EACH (begun, &s->launch->begun) {
        const Episode *known = episodes_find(s->history->episodes, begun->episode);
        if (known && begun->identity.origin == ORIGIN_LOADED && begun->identity.kind == kind &&
            is_same_write(&known->trace, &trace) && operation_of(s, sighting) != FP_MATRIX)
            return origins_of(known->id);
    }
    const Launch *writer = trace.suspect_count && !trace.write_holds_it ? trace.suspects : NULL;
    bool may_be_made = writer && writer->reach.stores & STORES_ALTERED && load.class == CLASS_NAN &&
                       (load.address || writer->saw_value);
    bool was_never_written =
        load.address && trace.write.kind == NOTE_ALLOCATE && !writer && !s->noted.place.step;
    if (load.class == CLASS_NAN && !trace.write_holds_it && !was_never_written &&
        !(may_be_made && writer->reach.reads))
        memory_guess(s->history, load.launch, load.class, &trace);
    if (trace.is_linked)
        return trace.origins;
    Episode *episode = may_be_made ? blame_writer(s, sighting, load, writer) : NULL;
    if (episode)
        add_begun(s, FP_NO_SITE, ORIGIN_LOADED, kind)->episode = episode->id;
    else
        episode = starts_begin(s, sighting, sighting->event.site, ORIGIN_LOADED, kind, &trace);
    episode->trace = trace;
    if (load.format && episode->identity.origin == ORIGIN_LOADED)
        episode->format = load.format;
    Origins origins = origins_of(episode->id);
    Span span = trace.write_holds_it && trace.write.kind != NOTE_ALLOCATE ? trace.write.span
                : load.address ? past_buffer_up_to(s->history->past, load.launch, load.parameters,
                                                   load.address)
                               : (Span){0};
    if (span.start) /* so that later loads join this story */
        spoils_add(s->history,
                   (Spoil){SPOIL_LOADED, span, load.launch, load.class, episode->format, origins});
    return origins;
}

/* Whether hardware or a library makes such bits. Any others may be an integer's. */
static bool has_usual_bits(const Sighting *sighting)
{
    uint32_t word = sighting->event.inputs[0];
    return story_class_of_bits(word, FP_PICK_ALL, &(FpFormat){0}) ||
           (fp_layouts[sighting->format].bits == 16 &&
            story_class_of_bits(word, FP_PICK_LOW, &(FpFormat){0}));
}

/* Whether the bits say that a guessed format is right. */
static bool is_usual_nan(const Sighting *sighting)
{
    uint32_t magnitude = sighting->event.inputs[0] & INT32_MAX;
    return magnitude == (sighting->format == FP_F64_HIGH ? 0x7ff80000 : 0x7fc00000);
}

/* Adds the origins of what the launch has itself stored into the buffer that it loads from. Without
   an address, one that was not born in it counts only if nothing else explains the value. */
static bool is_read_back(const Story *s, Load load, Trace *trace)
{
    Origins *origins = &trace->origins;
    bool is_unexplained = !trace->write_holds_it;
    Past *past = s->history->past;
    if (!has_seen(s->launch->stored, 0, load.class))
        return false;
    uint64_t buffer =
        load.address ? past_buffer_up_to(past, load.launch, load.parameters, load.address).start
                     : 0;
    VEC_EACH (store, &s->launch->sightings) {
        const FpGraphSite *wiring = wiring_of(s, store);
        uint64_t address = event_address(&store->event);
        if (is_traced(store) && !(s->launch->gaps & load.class) && load.address)
            continue; /* memory knows of it */
        if (operation_of(s, store) < FP_STORE || !has_seen(store->event.outcomes, 0, load.class) ||
            !(wiring->parameters & load.parameters) || wiring->sources[0] == FP_NO_NODE ||
            (buffer &&
             past_buffer_up_to(past, load.launch, wiring->parameters, address).start != buffer))
            continue;
        VEC_EACH (strand, &s->strands) {
            if ((buffer || strand->was_born_here || is_unexplained) &&
                spread_reaches(&strand->spread, wiring->sources[0], load.class))
                origins_include(origins, &strand->origins);
        }
        if (origins->count)
            break;
    }
    origins->is_inferred = true;
    return origins->count;
}

static Origins of_load(Story *s, const Sighting *sighting, FpClass class, const Origins *own)
{
    FpTag tag = TAG_OF(s, sighting);
    Load load = load_at(s, sighting, 0, class);
    load.address = event_address(&sighting->event);
    load.parameters = wiring_of(s, sighting)->parameters;
    load.format = sighting->format;
    bool is_sure = (!tag.unsure || is_usual_nan(sighting)) && !own && !tag.moved &&
                   !(tag.masked && (class == CLASS_INF || tag.unsure));
    /* What may be no load at all needs more to go by. */
    load.may_be_born = !is_sure && !load.address;
    Trace trace = memory_trace(s->history, load);
    if (trace.is_linked || is_read_back(s, load, &trace))
        return trace.origins;
    /* A lane that takes the mask instead has an address all the same. */
    if (is_sure || (trace.write_holds_it && !tag.moved && !tag.unsure && !own &&
                    !(tag.masked && load.may_be_mask)))
        return start_loaded(s, sighting, load, trace);
    return own ? *own : (Origins){0};
}

/* A matrix instruction's factors are not seen. From finite ones it can give an Inf, and a NaN only
   from an Inf or NaN. */
static Origins of_matrix(Story *s, const Sighting *sighting, FpClass class,
                         const Origins *const own[CLASS_NAN + 1])
{
    uint32_t site = sighting->event.site;
    if (class == CLASS_INF && !(sighting->event.outcomes & fp_birth(FP_BORN_INF))) /* a mask */
        return own[class] ? *own[class] : (Origins){0};
    Load load = {s->launch->number,
                 0,
                 s->noted.reach.reads,
                 class,
                 site_loaded_format(s->kernel->paths, site),
                 .may_be_born = class == CLASS_INF};
    Trace trace = own[class] ? (Trace){true, *own[class]} : memory_trace(s->history, load);
    if (trace.is_linked || trace.write_holds_it || TAG_OF(s, sighting).unsure) {
        Begun *begun = find_begun(s, site, ORIGIN_BORN, FP_BORN_INF);
        if (class == CLASS_INF)
            count_birth(s, sighting, FP_BORN_INF,
                        begun ? begun : add_begun(s, site, ORIGIN_BORN, FP_BORN_INF));
        return trace.is_linked || !trace.write_holds_it ? trace.origins
                                                        : start_loaded(s, sighting, load, trace);
    }
    Origins causes = own[CLASS_INF] ? *own[CLASS_INF] : (Origins){0};
    if (class == CLASS_NAN && !causes.count) {
        Load factor = load;
        factor.class = CLASS_INF;
        Trace infinite = memory_trace(s->history, factor);
        if (!infinite.is_linked && !infinite.write_holds_it)
            return start_loaded(s, sighting, load, trace);
        causes =
            infinite.is_linked ? infinite.origins : start_loaded(s, sighting, factor, infinite);
    }
    Episode *episode = starts_begin(s, sighting, site, ORIGIN_BORN, kind_of(class), NULL);
    if (class == CLASS_INF)
        count_birth(s, sighting, FP_BORN_INF, find_begun(s, site, ORIGIN_BORN, FP_BORN_INF));
    return starts_set_cause(s, episode, &causes);
}

Origins starts_of_arrival(Story *s, const Sighting *sighting, FpClass class,
                          const Origins *const own[CLASS_NAN + 1])
{
    bool is_load = operation_of(s, sighting) == FP_LOAD;
    Origins origins =
        is_load ? of_load(s, sighting, class, own[class]) : of_matrix(s, sighting, class, own);
    FpTag tag = TAG_OF(s, sighting);
    /* It may be a constant that has taken the place of what was loaded. */
    if (!origins.count && is_load && tag.masked && !own[class] &&
        (!tag.moved || !event_address(&sighting->event)))
        return starts_of_operand(s, sighting, 0, class, false);
    return add_start(s, (Start){origins, wiring_of(s, sighting)->node, class});
}

/* The site of a constant that the value can be, or FP_NO_SITE. A -Inf that can be a mask is one. */
static uint32_t find_constant(const Story *s, uint32_t node, Load load, bool *is_one_of_several)
{
    uint32_t found = FP_NO_SITE;
    unsigned best = 0, count = 0;
    VEC_EACH (site, &paths_upstream(s->kernel->paths, node, DEPTH_ALL)->constants) {
        FpTag tag = SITE_TAG(s->kernel->code, *site);
        if ((tag.operation == FP_NAN_CONSTANT) != (load.class == CLASS_NAN))
            continue;
        bool fits = load.class == CLASS_NAN || (bool)tag.negated == load.may_be_mask;
        unsigned score = 1 + 2 * fits + (tag.masked == (fits && load.may_be_mask));
        count += fits;
        if (score > best) {
            best = score;
            found = *site;
        }
    }
    *is_one_of_several = count > 1;
    return found;
}

/* A stored value that the launch has not loaded was born where its checks were hushed. */
static Origins start_hushed(Story *s, const Sighting *store, uint32_t node, Load load)
{
    load.format = site_loaded_format(s->kernel->paths, store->event.site);
    Trace trace = memory_trace(s->history, load);
    if (trace.is_linked || trace.write_holds_it) {
        Origins loaded = trace.is_linked ? trace.origins : start_loaded(s, store, load, trace);
        return add_start(s, (Start){loaded, node, load.class});
    }
    Episode *made =
        starts_begin(s, store, store->event.site, ORIGIN_CONSTANT, kind_of(load.class), NULL);
    made->is_inferred = made->was_hushed = true;
    made->may_be_negative = load.may_be_mask;
    return add_start(s, (Start){origins_of(made->id), node, load.class, true});
}

Origins starts_of_operand(Story *s, const Sighting *sighting, unsigned operand, FpClass class,
                          bool was_seen)
{
    FpTag tag = TAG_OF(s, sighting);
    const FpGraphSite *wiring = wiring_of(s, sighting);
    uint32_t node =
        wiring->sources[operand] == FP_NO_NODE ? wiring->node : wiring->sources[operand];
    Load load = load_at(s, sighting, operand, class);
    bool is_guess, is_stored = tag.operation >= FP_TO_SHARED;
    uint32_t constant = find_constant(s, node, load, &is_guess);
    bool is_result = constant != FP_NO_SITE && !SITE_TAG(s->kernel->code, constant).masked;
    bool is_sure = tag.moved ? tag.masked && (sighting->event.inputs[0] & 0x7fff) != 0x7fff &&
                                   !(wiring->blind & 1)
                             : !tag.unsure || is_result || (is_stored && is_usual_nan(sighting)) ||
                                   has_seen(s->kernel->witnessed, 0, class);
    is_sure &= !is_stored || !tag.unsure || has_usual_bits(sighting);
    Start start = {.node = node, .class = class};
    if (was_seen && !is_result)
        return start.origins;
    bool is_number = !tag.moved && (!tag.unsure || has_usual_bits(sighting));
    if (tag.lenient && tag.operation >= FP_STORE && s->kernel->may_be_hushed && is_number &&
        (constant == FP_NO_SITE || sighting->format != FP_F32))
        return start_hushed(s, sighting, node, load);
    if (wiring->blind >> operand & 1 || s->launch->is_resumed) {
        load.format = sighting->format == FP_F32 && !is_result ? FP_NO_FORMAT : sighting->format;
        load.may_be_born = constant != FP_NO_SITE || (!is_sure && !tag.moved);
        Trace trace = memory_trace(s->history, load);
        if (trace.is_linked || (constant == FP_NO_SITE && is_read_back(s, load, &trace))) {
            start.origins = trace.origins;
            return add_start(s, start);
        }
        bool may_be_loaded = trace.write_holds_it || trace.suspect_count || !is_stored ||
                             paths_upstream(s->kernel->paths, node, DEPTH_ALL)->has_shared;
        if ((constant == FP_NO_SITE && may_be_loaded) || (trace.write_holds_it && is_result)) {
            /* Shared memory may hold anything where nothing was stored. */
            bool is_copy = wiring->staged >> operand & 1;
            if (is_sure && (class == CLASS_NAN || trace.write_holds_it))
                start.origins = start_loaded(s, sighting, load, trace);
            Episode *loaded = episodes_find(s->history->episodes, start.origins.episodes[0]);
            if (loaded && loaded->launch == load.launch &&
                loaded->identity.origin == ORIGIN_LOADED && !trace.write_holds_it)
                loaded->gravest = is_copy ? SEVERITY_WARNING : SEVERITY_NOTE;
            return add_start(s, start);
        }
    }
    /* The event that explains it may still be on its way. An argument that is a NaN tells a
       minimum or maximum that there is no bound. */
    bool is_no_bound =
        class == CLASS_NAN && (tag.operation == FP_EXTREME || tag.operation == FP_EXTREME3);
    if (constant == FP_NO_SITE && !is_stored && (is_no_bound || !(wiring->given >> operand & 1)))
        return start.origins;
    if (is_sure) {
        Episode *made =
            starts_begin(s, sighting, constant == FP_NO_SITE ? sighting->event.site : constant,
                         ORIGIN_CONSTANT, kind_of(class), NULL);
        made->may_be_negative = load.may_be_mask;
        made->is_inferred = is_guess;
        if (constant != FP_NO_SITE && fp_layouts[made->format].exponent_bits == 11)
            made->format = SITE_TAG(s->kernel->code, constant).source;
        if (constant == FP_NO_SITE && class == CLASS_INF && !is_stored)
            made->nature = NATURE_MASK; /* an argument */
        start = (Start){origins_of(made->id),
                        constant == FP_NO_SITE ? node : s->kernel->paths->sites[constant].node,
                        class, true};
        add_start(s, start);
        start.node = node;
    }
    return add_start(s, start);
}

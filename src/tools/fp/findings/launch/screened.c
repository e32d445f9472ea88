#include "tools/fp/findings/launch/screened.h"

#include "tools/fp/findings/expression.h"
#include "tools/fp/probes/screen/screen.h"

/* One class of value in one launch. */
typedef struct {
    Story *story;
    FpClass class;
    Sighting *seen[SIGNAL_COUNT]; /* the first with each signal */
    bool has_witness;             /* of either class */
} Signals;

bool screened_together(const Code *code, uint32_t first, uint32_t site)
{
    FpTag a = SITE_TAG(code, first), b = SITE_TAG(code, site);
    return site >= first && site < code->site_count && a.signal == b.signal && a.block == b.block &&
           a.source == b.source && a.passes_nan == b.passes_nan &&
           code->sites[site].place.section == code->sites[first].place.section;
}

/* Whether the code leaves no doubt that the value at this sink is a true and unmeant one. */
static bool is_sure(const Signals *signals, FpSignal signal)
{
    bool is_nan = signals->class == CLASS_NAN, is_witnessed = signals->seen[SIGNAL_WITNESSED];
    switch (signal) {
    case SIGNAL_STORED_MASK:
    case SIGNAL_KILLED_MASK:
        return is_nan || is_witnessed;
    case SIGNAL_STORED_UNSURE: /* an Inf may have turned since, or a NaN hidden it in a tally */
        return signals->has_witness || (is_nan && signals->seen[SIGNAL_LOADED]);
    case SIGNAL_PADDING:
        return is_witnessed && !TAG_OF(signals->story, signals->seen[signal]).unsure;
    default:
        return true;
    }
}

/* Whether the result decides more than a choice between the value and another. */
static bool steers(const Paths *paths, uint32_t site, FpClass class)
{
    Job job = {0};
    Spread spread = spread_start(&job, paths);
    for (const FpEdge *edge = paths->edges; edge < paths->edges + paths->first[paths->node_count];
         edge++)
        if (edge->to == paths->sites[site].node && !edge->control)
            spread_from(&spread, edge->from, class);
    Effect effect = spread_effect(&spread, site);
    job_release(&job);
    FpTag tag = SITE_TAG(paths->code, site);
    if (tag.operation >= FP_TO_INTEGER)
        return effect == EFFECT_STEERS;
    return effect >= EFFECT_RESULT && !strcmp(expression_killer(paths->code, site), "select");
}

/* The device does not tell which site of a tally it was, so this takes the gravest that fits. */
static void choose_stop(const Signals *signals, FpSignal signal, Ending *ending)
{
    const KnownKernel *kernel = signals->story->kernel;
    const Code *code = kernel->code;
    uint32_t first = ending->site;
    ending->kind = FATE_KILLED;
    ending->by = "a later operation";
    bool is_chosen = false, has_test = false;
    FpTag opener = SITE_TAG(code, first);
    for (uint32_t site = first; site < code->site_count; site++) {
        FpTag tag = SITE_TAG(code, site);
        if (tag.block != opener.block)
            break;
        if (!screened_together(code, first, site) ||
            (signals->class == CLASS_NAN && screen_passes_nan(tag)))
            continue;
        bool is_test = tag.operation == FP_TEST;
        bool branches = tag.operation >= FP_COMPARE && tag.operation <= FP_TO_BYTES &&
                        is_sure(signals, signal) &&
                        (is_test ? !has_test : ending->kind != FATE_BRANCH) &&
                        steers(kernel->paths, site, signals->class);
        has_test |= is_test && branches;
        if (is_chosen && !branches)
            continue;
        is_chosen = true;
        ending->site = site;
        ending->kind = branches ? FATE_BRANCH : FATE_KILLED;
        ending->became_integer = tag.operation == FP_TO_INTEGER;
        ending->by = !branches                     ? expression_killer(code, site)
                     : is_test                     ? "test"
                     : tag.operation == FP_COMPARE ? "compare"
                                                   : "index";
    }
    /* Once a value is known to have been stored, a guess at a kill says nothing more. */
    ending->is_last_resort = ending->kind == FATE_KILLED;
}

static Ending ending_for(const Signals *signals, FpSignal signal)
{
    const Story *s = signals->story;
    bool prints = operation_of(s, signals->seen[signal]) == FP_PRINT;
    Ending ending =
        ending_at(s, signals->seen[signal]->event.site, prints ? FATE_HOST : FATE_MEMORY);
    ending.by = prints ? "printf" : NULL;
    /* Bytes are not watched as they are stored. The conversion to them keeps a NaN. */
    Insn insn;
    bool is_quantised = signals->class == CLASS_NAN &&
                        code_instruction(ending.code, ending.site, &insn) &&
                        insn_has(&insn, "SATFINITE");
    if (signal >= SIGNAL_COMPARED && !is_quantised)
        choose_stop(signals, signal, &ending);
    if (!is_sure(signals, signal))
        ending.severity = SEVERITY_NOTE;
    return ending;
}

/* The sink that tells most, or null. */
static const Sighting *gravest_sink(const Signals *signals, bool *is_certain)
{
    const Sighting *gravest = NULL;
    for (FpSignal signal = SIGNAL_COUNT; signal-- > SIGNAL_STORED;) {
        if (!signals->seen[signal] || (*is_certain && !is_sure(signals, signal)))
            continue;
        gravest = signals->seen[signal];
        *is_certain = is_sure(signals, signal);
    }
    return gravest;
}

/* The earlier launch that stored what this one works on, if it may have loaded such a value. */
static Trace trace_back(const Signals *signals, const Sighting *sink, FpClass class)
{
    const Story *s = signals->story;
    const Sighting *load = signals->seen[SIGNAL_LOADED];
    if (!load && !TAG_OF(s, sink).blind)
        return (Trace){0};
    Trace trace = memory_trace(s->history,
                               (Load){s->launch->number, 0, s->noted.reach.reads, class,
                                      load && load->format != FP_F32 ? load->format : FP_NO_FORMAT,
                                      .may_be_born = !load && class == CLASS_INF});
    if (load && class == CLASS_NAN && !trace.is_linked && !trace.write_holds_it)
        memory_guess(s->history, s->launch->number, class, &trace);
    return trace;
}

static Episode *own_episode(Story *s, FpBirth kind)
{
    VEC_EACH (begun, &s->launch->begun) {
        if (begun->identity.kind == kind)
            return episodes_find(s->history->episodes, begun->episode);
    }
    return NULL;
}

/* More of a launch's signals may come, so its own episode is judged anew each time. */
static Origins find_origins(const Signals *signals)
{
    Story *s = signals->story;
    FpClass class = signals->class;
    FpBirth kind = class == CLASS_NAN ? FP_BORN_NAN : FP_BORN_INF;
    bool is_certain = false;
    const Sighting *sink = gravest_sink(signals, &is_certain);
    Trace trace = sink ? trace_back(signals, sink, class) : (Trace){0};
    Episode *episode = own_episode(s, kind);
    if (!sink || (trace.origins.count && !episode))
        return trace.origins;
    bool is_meant = class == CLASS_INF && (!is_certain || s->noted.was_given_inf);
    OriginKind origin = signals->seen[SIGNAL_LOADED] || trace.write_holds_it ? ORIGIN_LOADED
                        : is_meant                                           ? ORIGIN_CONSTANT
                                                                             : ORIGIN_BORN;
    if (!episode)
        episode = starts_begin(s, sink, sink->event.site, origin, kind, &trace);
    /* Shared memory may hold anything where nothing was stored. */
    episode->gravest = TAG_OF(s, sink).signal == SIGNAL_KILLED_MASK && origin == ORIGIN_BORN
                           ? SEVERITY_WARNING
                           : SEVERITY_ERROR;
    episode->identity.site = sink->event.site;
    episode->identity.origin = origin;
    episode->event = sink->event;
    episode->format = sink->format;
    episode->trace = trace;
    verdict_see_start(s->history, episode);
    return origins_of(episode->id);
}

/* A mask is not followed, since it would hide the next Inf that is none. */
static bool is_followed(const Story *s, const Origins *origins)
{
    const Episode *first = episodes_find(s->history->episodes, origins->episodes[0]);
    return first && first->nature != NATURE_MASK;
}

/* An Inf may have turned into a NaN before any sink has seen it. */
static Origins with_cause(Story *s, Episode *nan, Origins infinite)
{
    if (!infinite.count)
        infinite =
            memory_trace(s->history, (Load){s->launch->number, 0, s->noted.reach.reads, CLASS_INF})
                .origins;
    infinite.is_inferred = true;
    return starts_set_cause(s, nan, is_followed(s, &infinite) ? &infinite : &(Origins){0});
}

static Origins tell_class(Story *s, FpClass class, Origins infinite)
{
    Signals signals = {s, class};
    VEC_EACH (sighting, &s->launch->sightings) {
        FpSignal signal = TAG_OF(s, sighting).signal;
        if (signal == SIGNAL_WITNESSED_NAN)
            signal = SIGNAL_WITNESSED;
        if (sighting->event.outcomes & fp_signalled(signal, class) && !signals.seen[signal])
            signals.seen[signal] = sighting;
        signals.has_witness |= signal == SIGNAL_WITNESSED;
    }
    Origins origins = find_origins(&signals);
    if (class == CLASS_NAN && origins.count && own_episode(s, FP_BORN_NAN))
        origins = with_cause(s, own_episode(s, FP_BORN_NAN), infinite);
    for (FpSignal signal = SIGNAL_STORED; signal < SIGNAL_COUNT; signal++) {
        if (!signals.seen[signal])
            continue;
        Ending ending = ending_for(&signals, signal);
        verdict_see_ending(s->history, &origins, ending, class);
        if (ending.kind == FATE_MEMORY && is_followed(s, &origins) &&
            (ending.severity != SEVERITY_NOTE || origins.link))
            spoils_add_store(s->history,
                             (Spoil){.launch = s->launch->number,
                                     .class = class,
                                     .format = signals.seen[signal]->format,
                                     .origins = origins},
                             0, s->noted.reach.writes);
    }
    return origins;
}

void screened_follow(Story *s)
{
    tell_class(s, CLASS_NAN, tell_class(s, CLASS_INF, (Origins){0}));
}

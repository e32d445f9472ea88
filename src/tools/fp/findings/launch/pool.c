/* Follows values through a launch whose threads cannot be told apart. Each origin spreads along the
   code as far as the outcomes of any thread allow, so what comes of that is inferred. */
#include "tools/fp/findings/launch/steps.h"

void pool_spread(Story *s, const Start *start)
{
    Strand *strand = s->strands.items, *end = strand ? strand + s->strands.count : NULL;
    while (strand < end && !origins_are_equal(&strand->origins, &start->origins))
        strand++;
    if (strand == end) {
        strand = VEC_ADD(&s->job, &s->strands);
        *strand =
            (Strand){start->origins, spread_start(&s->job, s->kernel->paths), start->was_born_here};
    }
    spread_from(&strand->spread, start->node, start->class);
    strand->effects = NULL;
}

bool pool_find_reaching(const Story *s, uint32_t node, FpClass class, bool born_here,
                        Origins *origins)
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

static void resolve_arrival(Story *s, const Sighting *sighting)
{
    for (FpClass class = CLASS_INF; class <= CLASS_NAN; ++class) {
        Origins reaching[CLASS_NAN + 1] = {0};
        const Origins *own[CLASS_NAN + 1] = {0};
        if (!has_seen(sighting->event.outcomes, 0, class))
            continue;
        for (FpClass each = CLASS_INF; each <= class; each++)
            if (pool_find_reaching(s, wiring_of(s, sighting)->node, each,
                                   operation_of(s, sighting) == FP_LOAD, &reaching[each]))
                own[each] = &reaching[each];
        starts_of_arrival(s, sighting, class, own);
    }
}

static void resolve_operands(Story *s, const Sighting *sighting)
{
    FpOperation operation = operation_of(s, sighting);
    for (unsigned k = 0; k < fp_operand_count(operation); k++) {
        uint32_t node = wiring_of(s, sighting)->sources[k];
        for (FpClass class = CLASS_INF; node != FP_NO_NODE && class <= CLASS_NAN; ++class)
            if (has_seen(sighting->event.outcomes, k, class) &&
                !pool_find_reaching(s, node, class, false, &(Origins){0}))
                starts_of_operand(s, sighting, k, class, false);
    }
}

/* Loads come before matrix instructions, and those before what is left unexplained. */
void pool_resolve(Story *s, uint32_t unless)
{
    for (unsigned pass = 0; pass < 3; pass++) {
        VEC_EACH (sighting, &s->launch->sightings) {
            FpOperation operation = operation_of(s, sighting);
            if (sighting->is_resolved || sighting->event.outcomes & unless ||
                pass != (operation == FP_LOAD     ? 0U
                         : operation == FP_MATRIX ? 1
                                                  : 2))
                continue;
            sighting->is_resolved = true;
            if (pass < 2)
                resolve_arrival(s, sighting);
            else if (operation != FP_FROM_SHARED)
                resolve_operands(s, sighting);
        }
    }
}

static bool leaves_at(const Strand *strand, uint32_t site, FpClass class)
{
    VEC_EACH (end, &strand->spread.ends) {
        if (end->kind == END_LEAVES && end->site == site && end->class == class)
            return true;
    }
    return false;
}

static bool is_fault(const Story *s, const Origins *origins)
{
    for (unsigned i = 0; i < origins->count; i++) {
        const Episode *episode = episodes_find(s->history->episodes, origins->episodes[i]);
        if (episode && episode->nature == NATURE_FAULT)
            return true;
    }
    return false;
}

/* With only one that can explain a store, it is no guess. A birth is not blamed for a store that
   an older fault explains, or that the trace has shown only with other origins. */
static void tell_store(Story *s, const Sighting *sighting, FpClass class)
{
    uint32_t site = sighting->event.site;
    Origins traced = {0};
    VEC_EACH (other, &s->launch->sightings) {
        if (other->event.site == site)
            origins_include(&traced, &other->stored[class]);
    }
    unsigned reaching = 0;
    bool is_explained = is_fault(s, &traced);
    VEC_EACH (strand, &s->strands) {
        if (!leaves_at(strand, site, class))
            continue;
        reaching++;
        is_explained |= !strand->was_born_here && is_fault(s, &strand->origins) &&
                        spread_keeps(&strand->spread, wiring_of(s, sighting)->sources[0], class);
    }
    VEC_EACH (strand, &s->strands) {
        Origins origins = strand->origins;
        origins.is_inferred |= reaching > 1;
        const Episode *first = episodes_find(s->history->episodes, origins.episodes[0]);
        if (!leaves_at(strand, site, class) ||
            (first && first->nature == NATURE_MASK && first->identity.kind != FP_BORN_NAN &&
             class == CLASS_NAN && origins.count == 1))
            continue;
        bool has_cause = first && first->cause.code && !first->has_mask_as_cause;
        if (strand->was_born_here && is_explained && !has_cause &&
            !origins_have(&traced, origins.episodes[0])) {
            Ending ending = ending_at(s, site, FATE_MEMORY);
            ending.severity = SEVERITY_NOTE;
            ending.is_inferred = true;
            verdict_see_ending(s->history, &origins, ending, class);
        } else {
            endings_add_store(s, &origins, sighting, class);
        }
    }
}

static void tell_ends(Story *s, const Strand *strand)
{
    VEC_EACH (end, &strand->spread.ends) {
        if (!(s->launch->gaps & end->class) ||
            (end->kind == END_TURNS && !(s->launch->gaps & CLASS_NAN)))
            continue;
        Origins origins = strand->origins, all = {0};
        const FpGraphSite *wiring = &s->kernel->paths->sites[end->site];
        for (unsigned k = 0; end->kind != END_LEAVES && k < COUNT(wiring->sources); k++)
            if (wiring->sources[k] != FP_NO_NODE)
                pool_find_reaching(s, wiring->sources[k], end->class, false, &all);
        origins.is_inferred |= !origins_are_equal(&all, &origins);
        if (end->kind == END_STOPS)
            endings_add_stop(s, &origins, end->site, end->class);
        else if (end->kind == END_TURNS)
            starts_set_cause(s, starts_find(s, end->site, ORIGIN_BORN, FP_BORN_NAN), &origins);
    }
}

void pool_follow(Story *s)
{
    pool_resolve(s, 0);
    VEC_EACH (strand, &s->strands)
        tell_ends(s, strand);
    uint8_t *told = NEW(&s->job, uint8_t, s->kernel->code->site_count);
    VEC_EACH (sighting, &s->launch->sightings) {
        for (FpClass class = CLASS_INF; class <= CLASS_NAN; ++class) {
            if (operation_of(s, sighting) < FP_STORE || told[sighting->event.site] & class ||
                !(s->launch->gaps & class) || !has_seen(sighting->event.outcomes, 0, class))
                continue;
            told[sighting->event.site] |= class;
            tell_store(s, sighting, class);
        }
    }
}

/* What becomes of the values in a launch. */
#include "tools/fp/findings/expression.h"
#include "tools/fp/findings/launch/steps.h"

Ending ending_at(const Story *s, uint32_t site, FateKind kind)
{
    return (Ending){kind, .code = s->kernel->code, .site = site, .launch = s->launch->number,
                    .place = s->noted.place};
}

static Effect effect_for(Story *s, Strand *strand, uint32_t site)
{
    if (!strand->effects)
        strand->effects = NEW(&s->job, uint8_t, s->kernel->code->site_count);
    if (!strand->effects[site])
        strand->effects[site] = (uint8_t)(1 + spread_effect(&strand->spread, site));
    return strand->effects[site] - 1;
}

/* The least of the effects that the site has for any strand with one of these origins. */
static Effect effect_of(Story *s, const Origins *origins, uint32_t site)
{
    Effect effect = EFFECT_STEERS;
    VEC_EACH (strand, &s->strands) {
        for (unsigned i = 0; i < strand->origins.count; i++) {
            if (origins_have(origins, strand->origins.episodes[i])) {
                effect = MIN(effect, effect_for(s, strand, site));
                break;
            }
        }
    }
    return effect;
}

void endings_add_stop(Story *s, const Origins *origins, uint32_t site, FpClass class)
{
    FpOperation operation = SITE_TAG(s->kernel->code, site).operation;
    bool is_told_apart = class == CLASS_NAN || !expression_asks_for_nan(s->kernel->code, site);
    Effect effect = !origins->count || !is_told_apart ? EFFECT_NONE
                    : operation == FP_SELECT          ? EFFECT_RESULT
                                                      : effect_of(s, origins, site);
    if (effect == EFFECT_NONE || SITE_TAG(s->kernel->code, site).extreme) /* its compare tells */
        return;
    const char *killer = expression_killer(s->kernel->code, site);
    bool compares = operation == FP_COMPARE || operation == FP_TEST;
    bool converts = operation == FP_TO_INTEGER || operation == FP_TO_BYTES;
    /* The min and max of doubles are a compare and selects. */
    bool is_extreme = compares && strcmp(killer, "select") != 0;
    bool steers =
        compares ? effect >= EFFECT_RESULT && !is_extreme : converts && effect == EFFECT_STEERS;
    Ending ending = ending_at(s, site, steers ? FATE_BRANCH : FATE_KILLED);
    ending.by = !steers ? killer : converts ? "index" : operation == FP_TEST ? "test" : "compare";
    ending.example = s->kernel->examples[site][class == CLASS_NAN];
    ending.is_last_resort = effect == EFFECT_HIDES;
    ending.is_unchosen = operation == FP_SELECT;
    ending.became_integer = converts;
    verdict_see_ending(s->history, origins, ending, class);
}

void endings_add_recodings(Story *s, const Strand *strand)
{
    VEC_EACH (end, &strand->spread.recodings) {
        Ending ending = ending_at(s, end->site, FATE_KILLED);
        ending.by = expression_killer(s->kernel->code, end->site);
        ending.is_last_resort = ending.is_inferred = true;
        verdict_see_ending(s->history, &strand->origins, ending, end->class);
    }
}

void endings_add_store(Story *s, const Origins *origins, const Sighting *sighting, FpClass class)
{
    FpTag tag = TAG_OF(s, sighting);
    bool prints = tag.operation == FP_PRINT;
    Ending ending = ending_at(s, sighting->event.site, prints ? FATE_HOST : FATE_MEMORY);
    ending.by = prints ? "printf" : NULL;
    verdict_see_ending(s->history, origins, ending, class);
    if (prints || (!origins->count && (tag.unsure || tag.moved)))
        return;
    Episode *only =
        origins->count == 1 ? episodes_find(s->history->episodes, *origins->episodes) : NULL;
    if (only && only->launch == s->launch->number && only->identity.origin != ORIGIN_LOADED &&
        !only->address)
        only->address = expression_address(&sighting->event, tag);
    spoils_add_store(s->history,
                     (Spoil){s->launch->gaps & class ? SPOIL_BUFFER : SPOIL_WORDS,
                             .launch = s->launch->number, .class = class,
                             .format = sighting->format, .origins = *origins,
                             .site = sighting->event.site},
                     event_address(&sighting->event), wiring_of(s, sighting)->parameters);
}

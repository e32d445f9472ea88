/* What becomes of the values in a launch. */
#include "tools/fp/findings/expression.h"
#include "tools/fp/findings/scaler.h"
#include "tools/fp/findings/strands.h"

/* The limits that programs rely on: 1 / (1 + exp(x)) for a large x, exp(x) for the lowest x, and
 * exp(y * log(0)). */
static bool is_right_limit(const Episode *episode, const char *by)
{
    const Identity *identity = &episode->identity;
    FpTag tag = site_tag(identity->code, identity->site);
    FpOperation operation = tag.operation;
    Insn insn;
    if (identity->origin != ORIGIN_BORN || !code_instruction(identity->code, identity->site, &insn))
        return false;
    if (identity->kind == FP_BORN_DIV0)
        return (operation == FP_LOG || operation == FP_SCALED_LOG || insn_has(&insn, "LG2")) &&
               !strcmp(by, "exp");
    return identity->kind == FP_BORN_INF &&
           (!strcmp(by, "division") || (operation != FP_FUNCTION && !strcmp(by, "exp"))) &&
           (operation == FP_EXP || tag.exponential);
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

void endings_give(History *history, const Origins *origins, Ending ending, FpClass class)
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
    const char *killer = expression_killer(s->kernel->code, end->site);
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
    if (strand->may_be_stale)
        ending.severity = SEVERITY_WARNING;
    /* Unless the value itself decides the select, the code has only computed more than it needs. */
    if (operation == FP_SELECT)
        ending.severity = SEVERITY_NOTE;
    endings_give(s->history, &strand->origins, ending, end->class);
}

static void tell_recoding(Story *s, const Strand *strand, const End *end)
{
    Ending ending = ending_at(s, end->site, FATE_KILLED);
    ending.by = expression_killer(s->kernel->code, end->site);
    ending.is_last_resort = true;
    endings_give(s->history, &strand->origins, ending, end->class);
}

static void tell_turn(Story *s, const Strand *strand, const End *end)
{
    VEC_EACH (sighting, &s->launch->sightings) {
        if (sighting->event.site == end->site)
            starts_set_cause(s, episodes_find(s->history->episodes, sighting->born[FP_BORN_NAN]),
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
        if (!is_stored || !strand_leaves(strand, sighting->event.site, class))
            continue;
        endings_give(s->history, &strand->origins, ending, class);
        origins_include(&all, &strand->origins);
        is_explained = true;
    }
    if (is_stored && !is_explained && !sighting->is_traced)
        *own = starts_of_stored(s, sighting, class);
    endings_give(s->history, own, ending, class);
    origins_include(&all, own);
    if (tag.operation != FP_PRINT && (all.count || (is_stored && !tag.unsure)))
        memory_spoil(s->history->memory, s->launch->number, event_address(&sighting->event), class,
                     tag.source, &all);
}

void endings_tell(Story *s)
{
    VEC_EACH (strand, &s->strands) {
        VEC_EACH (end, &strand->spread.ends) {
            if (end->kind != END_LEAVES && strand->origins.count)
                (end->kind == END_STOPS ? tell_stop : tell_turn)(s, strand, end);
        }
        VEC_EACH (end, &strand->spread.recodings)
            tell_recoding(s, strand, end);
    }
    VEC_EACH (sighting, &s->launch->sightings) {
        if (operation_of(s, sighting) < FP_STORE)
            continue;
        tell_store(s, sighting, CLASS_INF);
        tell_store(s, sighting, CLASS_NAN);
        sighting->is_traced = true;
    }
    /* After the stores, which every launch tells, so that one of them stays the origin. */
    Strand staged = starts_of_staged(s);
    VEC_EACH (end, &staged.spread.ends) {
        if (end->kind == END_STOPS)
            tell_stop(s, &staged, end);
    }
}

#include "tools/fp/findings/verdict.h"

#include "tools/fp/findings/describe.h"
#include "tools/fp/findings/expression.h"
#include "tools/fp/findings/scaler.h"

#define TAG_OF(episode) SITE_TAG((episode)->identity.code, (episode)->identity.site)

static Nature nature_of(const Episode *episode)
{
    const Identity *identity = &episode->identity;
    FpTag tag = TAG_OF(episode);
    bool is_nan = identity->kind == FP_BORN_NAN;
    if (identity->origin == ORIGIN_BORN)
        return NATURE_FAULT;
    if (identity->origin == ORIGIN_LOADED)
        return is_nan ? NATURE_FAULT : episode->trace.write_holds_it ? NATURE_DATA : NATURE_MASK;
    if (is_nan)
        return tag.moved ? NATURE_PLACEHOLDER : NATURE_FAULT;
    return tag.masked || tag.signal ? NATURE_MASK : NATURE_RESULT;
}

void verdict_see_start(History *history, Episode *episode)
{
    const Identity *identity = &episode->identity;
    episode->nature = nature_of(episode);
    episode->in_library =
        episode->nature != NATURE_MASK &&
        calls_in_library(history->calls, episode->place, identity->code, identity->site);
    scaler_see_start(history, episode);
}

/* The limits that programs rely on: 1 / (1 + exp(x)) for a large x, exp(x) for the lowest x, and
   exp(y * log(0)). */
static bool is_right_limit(const Episode *episode, const char *by)
{
    const Identity *identity = &episode->identity;
    FpTag tag = TAG_OF(episode);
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

/* Math functions let the steps for a huge argument overflow. A compare with a finite bound and an
   exponential then give what the true number would. Their code has only the line of their call. */
static bool may_be_inside_function(const Reading *reading, const Episode *episode,
                                   const Ending *ending)
{
    const Identity *identity = &episode->identity;
    if (identity->origin != ORIGIN_BORN || identity->kind != FP_BORN_INF || ending->as_nan ||
        ending->code != identity->code)
        return false;
    FpOperation operation = SITE_TAG(ending->code, ending->site).operation;
    bool is_exact = operation == FP_COMPARE
                        ? !strcmp(expression_killer(ending->code, ending->site), "select")
                        : !strcmp(ending->by, "exp");
    bool takes_doubled = (!strcmp(ending->by, "division") || operation == FP_TO_INTEGER) &&
                         expression_doubles(&episode->event, TAG_OF(episode));
    return (is_exact || takes_doubled) &&
           code_source(reading->job, reading->log, identity->code, identity->site).line ==
               code_source(reading->job, reading->log, ending->code, ending->site).line;
}

/* Tiled kernels multiply whatever lies in shared memory beyond a matrix's edge, work on those rows
   like on the others, and do not store them. */
static bool may_be_padding(const Episode *episode)
{
    FpTag tag = TAG_OF(episode);
    bool is_overflow = episode->identity.kind == FP_BORN_INF || tag.operation == FP_MATRIX ||
                       episode->event.outcomes & fp_any_operand(CLASS_INF, CLASS_NAN);
    return tag.tiled && is_overflow && (tag.result ? tag.result : tag.source) != FP_F16;
}

/* Whether both happen inside one operation, or one module, of a library. A -Inf may serve another
   of its modules as a mask. */
static bool stays_in_library(History *history, const Episode *episode, const Ending *ending)
{
    Calls *calls = history->calls;
    const Identity *identity = &episode->identity;
    return episode->in_library &&
           (ending->code ? calls_in_library(calls, ending->place, ending->code, ending->site)
                         : calls_by_library(calls, ending->place)) &&
           calls_are_one(calls, episode->place, ending->place) &&
           ((episode->may_be_negative && !ending->as_nan) ||
            calls_share_module(calls, episode->place, ending->place)) &&
           (ending->kind == FATE_MEMORY || !ending->code ||
            !describe_lines_differ(history->reading, episode->place, identity->code, identity->site,
                                   ending));
}

static Severity weigh_absorption(History *history, const Episode *episode, const Ending *ending)
{
    bool is_same_launch = ending->launch == episode->launch;
    bool was_mask = episode->nature == NATURE_RESULT && !ending->as_nan &&
                    (is_same_launch || episode->in_library || episode->may_be_negative);
    /* Where nothing was stored in between, the code has only computed more than it needs. */
    bool was_not_needed =
        ending->is_unchosen && (is_same_launch || episode->identity.origin == ORIGIN_LOADED);
    if (was_mask || was_not_needed ||
        (is_same_launch &&
         (may_be_padding(episode) || may_be_inside_function(history->reading, episode, ending))) ||
        (ending->kind == FATE_KILLED && is_right_limit(episode, ending->by)) ||
        stays_in_library(history, episode, ending))
        return SEVERITY_NOTE;
    return MAX(ending->kind == FATE_KILLED ? SEVERITY_WARNING : SEVERITY_ERROR, episode->gravest);
}

/* A constant that the host reads straight back is no loss. */
static bool is_only_filled(const Episode *episode)
{
    for (unsigned i = 0; i < episode->ending_count; i++)
        if (episode->endings[i].kind == FATE_MEMORY && episode->endings[i].launch > episode->launch)
            return false;
    return TAG_OF(episode).moved;
}

static Severity weigh(History *history, const Episode *episode, const Ending *ending)
{
    bool is_meant =
        episode->nature == NATURE_MASK || (episode->nature == NATURE_DATA && !ending->as_nan);
    if (ending->kind == FATE_HOST)
        return !is_meant || (ending->is_scalar && !ending->as_nan && !is_only_filled(episode))
                   ? SEVERITY_ERROR
                   : SEVERITY_NOTE;
    if (ending->kind == FATE_MEMORY)
        return ending->place.phase == PHASE_OPTIMIZER && episode->nature != NATURE_MASK &&
                       !stays_in_library(history, episode, ending)
                   ? SEVERITY_ERROR
                   : SEVERITY_NOTE;
    return is_meant ? SEVERITY_NOTE : weigh_absorption(history, episode, ending);
}

static Ending own_ending(History *history, const Episode *episode, const Origins *origins,
                         Ending ending, FpClass class)
{
    ending.link = ending.code && ending.launch == episode->launch ? LINK_NONE : origins->link;
    ending.is_inferred |= origins->is_inferred;
    ending.as_nan = class == CLASS_NAN && episode->identity.kind != FP_BORN_NAN;
    ending.severity = MAX(ending.severity, weigh(history, episode, &ending));
    if (ending.kind == FATE_MEMORY && ending.severity == SEVERITY_ERROR)
        ending.by = "optimizer";
    return ending;
}

void verdict_see_ending(History *history, const Origins *origins, Ending ending, FpClass class)
{
    for (unsigned i = 0; i < origins->count; i++) {
        Episode *episode = episodes_find(history->episodes, origins->episodes[i]);
        if (!episode)
            continue;
        Ending own = own_ending(history, episode, origins, ending, class);
        if (own.kind == FATE_MEMORY && !episode->has_escaped && episode->nature != NATURE_MASK)
            episode->has_escaped = !stays_in_library(history, episode, &own);
        scaler_see_ending(history, episode, &own);
        episode_add_ending(episode, &own);
    }
}

void verdict_see_nan_prevail(History *history, const Origins *origins)
{
    for (unsigned i = 0; i < origins->count; i++) {
        Episode *episode = episodes_find(history->episodes, origins->episodes[i]);
        if (episode)
            episode->has_met_nan = true;
    }
}

static bool must_not_stay(const Episode *episode, FpClass class)
{
    switch (episode->nature) {
    case NATURE_FAULT:
        return episode->identity.kind != FP_BORN_SUBNORMAL;
    case NATURE_RESULT:
        return class == CLASS_NAN || !episode->in_library;
    case NATURE_DATA:
        return class == CLASS_NAN;
    default:
        return false;
    }
}

bool verdict_see_store(History *history, const Origins *origins, FpClass class, uint64_t launch)
{
    bool matters = false;
    for (unsigned i = 0; i < origins->count; i++) {
        Episode *episode = episodes_find(history->episodes, origins->episodes[i]);
        if (!episode || !must_not_stay(episode, class))
            continue;
        matters = true;
        episode->unread++;
        if (launch > episode->last_store)
            episode->unread_of_last = 0;
        episode->last_store = MAX(episode->last_store, launch);
        episode->unread_of_last += launch == episode->last_store;
    }
    return matters;
}

void verdict_see_read(History *history, const Origins *origins, FpClass class, uint64_t launch,
                      uint64_t reader)
{
    const Launch *noted = past_launch(history->past, reader);
    Ending ending = {FATE_KILLED, "a later kernel, which did not pass it on", .is_inferred = true,
                     .launch = reader, .place = noted ? noted->place : (HostPlace){0}};
    for (unsigned i = 0; i < origins->count; i++) {
        Episode *episode = episodes_find(history->episodes, origins->episodes[i]);
        if (!episode || !must_not_stay(episode, class))
            continue;
        episode->unread -= episode->unread > 0;
        episode->unread_of_last -= launch == episode->last_store && episode->unread_of_last;
        if (reader > episode->last_read.launch)
            episode->last_read = own_ending(history, episode, origins, ending, class);
    }
}

static bool was_absorbed(const Episode *episode, const char *by)
{
    for (const Ending *ending = episode->endings; ending < episode->endings + episode->ending_count;
         ending++)
        if (ending->kind >= FATE_BRANCH && (!by || !strcmp(ending->by, by)))
            return true;
    return false;
}

static bool is_settled(History *history, const Episode *episode, HostPlace place)
{
    if (scaler_discarded(episode) && episode->place.step)
        return place.step > episode->place.step;
    return episode->in_library && !episode->has_escaped &&
           (episode->nature == NATURE_FAULT ||
            (episode->nature == NATURE_RESULT && was_absorbed(episode, NULL))) &&
           verdict_on(episode, true) == SEVERITY_NOTE &&
           !calls_are_one(history->calls, episode->place, place);
}

bool verdict_drop_settled(History *history, Origins *origins, HostPlace place)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < origins->count; i++) {
        const Episode *episode = episodes_find(history->episodes, origins->episodes[i]);
        if (!episode || !is_settled(history, episode, place))
            origins->episodes[kept++] = origins->episodes[i];
    }
    origins->count = (uint8_t)kept;
    return kept;
}

/* A library's operation keeps workspaces, and values for a backward pass that may never come. */
static bool is_left_in_memory(const Episode *episode)
{
    if (episode->has_escaped)
        return episode->unread;
    return episode->unread_of_last && !(episode->may_be_negative && was_absorbed(episode, "exp"));
}

const Ending *verdict_implied_ending(const Episode *episode)
{
    bool is_last = episode->last_read.launch > episode->last_store && !is_left_in_memory(episode);
    for (unsigned i = 0; i < episode->ending_count; i++)
        is_last &= episode->endings[i].kind == FATE_MEMORY ||
                   (episode->endings[i].kind != FATE_HOST &&
                    episode->endings[i].launch <= episode->last_store);
    return is_last ? &episode->last_read : NULL;
}

Severity verdict_on(const Episode *episode, bool is_final)
{
    if (is_left_in_memory(episode) && (is_final || episode->has_escaped))
        return SEVERITY_ERROR;
    const Ending *implied = is_final ? verdict_implied_ending(episode) : NULL;
    bool is_in_doubt = episode->identity.kind == FP_BORN_SUBNORMAL ||
                       (episode->is_cut_off && episode->nature == NATURE_FAULT);
    Severity severity = is_in_doubt ? SEVERITY_WARNING
                        : implied   ? implied->severity
                                    : SEVERITY_NOTE;
    for (unsigned i = 0; i < episode->ending_count; i++)
        severity = MIN(severity, episode->endings[i].severity);
    return severity;
}

const char *verdict_excuse(const Episode *episode)
{
    FpTag tag = TAG_OF(episode);
    if (episode->nature == NATURE_PLACEHOLDER)
        return "a NaN that fills a buffer and is never used is taken for a placeholder";
    if (episode->nature != NATURE_FAULT)
        return "this Inf came from no arithmetic, and acts as a mask or a starting value";
    if (episode->in_library && (was_absorbed(episode, NULL) || episode->last_store))
        return "it began and ended inside one operation or module of a library";
    if (tag.signal)
        return "the screen cannot tell it from a mask, a right limit, padding or an integer";
    if (episode->ending_count && tag.tiled)
        return "it was not stored, and may lie in the padding of a matrix";
    for (unsigned i = 0; i < episode->ending_count; i++)
        if (episode->endings[i].kind == FATE_KILLED && !episode->endings[i].is_unchosen)
            return "the result is the right limit";
    return episode->has_met_nan || (episode->ending_count && !was_absorbed(episode, NULL))
               ? "another origin explains the same results"
               : "nothing used it";
}

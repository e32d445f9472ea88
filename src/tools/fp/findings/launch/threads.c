/* Follows values thread by thread. In a trace each operand has been made by an earlier event: the
   latest, in the thread that holds it, of the sites that the code leads back to. */
#include "tools/fp/findings/launch/steps.h"

#include "base/hardware.h"
#include "tools/fp/findings/expression.h"

#include <search.h>

/* In the place of a thread, and of a site. */
#define ANY_THREAD UINT32_MAX
enum {
    SHARED_WORD = FP_NO_SITE + 1,
    ANY_SHARED /* plus a format */
};

typedef struct {
    uint32_t site, block[3];
    uint32_t thread; /* or an address in shared memory */
    FpClass class;
} Key;

typedef struct Held {
    Key key;
    uint32_t sequence, site;
    Origins origins;
    const struct Held *earlier; /* of a word in shared memory: what another site had stored there */
} Held;

static int by_key(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(Key));
}

static uint32_t thread_of(const Story *s, const Event *event)
{
    const uint32_t *place = event->place;
    return place[0] + s->noted.threads[0] * (place[1] + s->noted.threads[1] * place[2]);
}

static Key key_of(const Event *event, uint32_t site, uint32_t thread, FpClass class)
{
    return (Key){site, {event->place[3], event->place[4], event->place[5]}, thread, class};
}

static const Held *find(const Story *s, Key key)
{
    Held *const *known = tfind(&key, &s->launch->held, by_key);
    return known ? *known : NULL;
}

/* What any thread holds is the sum of them all, and which is meant can then only be inferred. */
static void hold(Story *s, const Event *event, Key key, const Origins *origins)
{
    Held *held = (Held *)find(s, key);
    if (held && key.thread == ANY_THREAD) {
        held->origins.is_inferred |= !origins_are_equal(&held->origins, origins);
        origins_include(&held->origins, origins);
        held->sequence = event->sequence;
        return;
    }
    Held now = {key, event->sequence, event->site, *origins, held ? held->earlier : NULL};
    if (held && held->site != now.site)
        now.earlier = job_copy(&s->launch->job, held, sizeof *held);
    if (held)
        *held = now;
    else
        tsearch(job_copy(&s->launch->job, &now, sizeof now), &s->launch->held, by_key);
}

/* The thread from which a shuffle takes this one's value, if the instruction itself says so. */
static uint32_t shuffled_from(const Story *s, uint32_t site, uint32_t thread)
{
    Insn insn;
    if (!code_instruction(s->kernel->code, site, &insn) ||
        insn.operands[3].kind != OPERAND_IMMEDIATE || insn.operands[4].kind != OPERAND_IMMEDIATE)
        return ANY_THREAD;
    int lane = (int)(thread % WARP_SIZE), step = (int)(insn.operands[3].value % WARP_SIZE);
    int segment = (int)(insn.operands[4].value >> 8) % WARP_SIZE;
    int limit = (lane & segment) | ((int)insn.operands[4].value % WARP_SIZE & ~segment);
    bool goes_up = insn_has(&insn, "UP");
    int source = goes_up                   ? lane - step
                 : insn_has(&insn, "DOWN") ? lane + step
                 : insn_has(&insn, "BFLY") ? lane ^ step
                                           : (lane & segment) | (step & ~segment);
    return (goes_up ? source >= limit : source <= limit) ? thread + (uint32_t)(source - lane)
                                                         : thread;
}

typedef struct {
    const Event *event;
    FpClass class;
    bool merges;     /* all that it finds is in the value, and not only the latest */
    FpFormat format; /* of what can have come through shared memory */
    bool skips_own;  /* the sites of this kind at the node where it starts */
    bool is_found;
    uint32_t sequence;
    Origins origins;
} Search;

static void consider(Search *search, const Held *held)
{
    if (!held ||
        (search->is_found && !search->merges && (int32_t)(held->sequence - search->sequence) < 0))
        return;
    if (!search->merges)
        search->origins = (Origins){0};
    origins_include(&search->origins, &held->origins);
    search->sequence = held->sequence;
    search->is_found = true;
}

static void search_upstream(const Story *s, Search *search, uint32_t node, Depth depth)
{
    const Upstream *upstream = paths_upstream(s->kernel->paths, node, depth);
    uint32_t own = thread_of(s, search->event);
    bool has_address = false;
    VEC_EACH (feeder, &upstream->feeders) {
        if (search->skips_own && s->kernel->paths->sites[feeder->site].node == node &&
            SITE_TAG(s->kernel->code, feeder->site).operation ==
                SITE_TAG(s->kernel->code, search->event->site).operation)
            continue;
        /* Only a conversion makes an f16 factor of a sum, and that has a site of its own. */
        if (search->format == FP_F16 && feeder->is_through_shared &&
            SITE_TAG(s->kernel->code, feeder->site).operation == FP_MATRIX &&
            SITE_TAG(s->kernel->code, feeder->site).source != FP_F16)
            continue;
        uint32_t thread = feeder->shuffle_count > MAX_SHUFFLES ? ANY_THREAD : own;
        for (uint32_t i = 0; thread != ANY_THREAD && i < feeder->shuffle_count; i++)
            thread = shuffled_from(s, feeder->shuffles[i], thread);
        const Held *held = find(s, key_of(search->event, feeder->site, thread, search->class));
        has_address |= held && SITE_TAG(s->kernel->code, feeder->site).operation == FP_FROM_SHARED;
        consider(search, held);
    }
    for (FpFormat format = 0; upstream->has_shared && !has_address && format < FP_FORMAT_COUNT;
         format++)
        if (!search->format || format == search->format)
            consider(search, find(s, key_of(search->event, ANY_SHARED + format, ANY_THREAD,
                                            search->class)));
}

/* The sums of a matrix product pass a NaN on without a word. */
static bool search_from(const Story *s, Search *search, uint32_t node)
{
    if (node != FP_NO_NODE)
        search_upstream(s, search, node, DEPTH_NEAREST);
    search->merges |= !search->is_found;
    if (node != FP_NO_NODE && !search->is_found)
        search_upstream(s, search, node, DEPTH_PAST_SUMS);
    return search->is_found;
}

static Origins origins_of_operand(Story *s, const Sighting *sighting, unsigned operand,
                                  FpClass class)
{
    FpTag tag = TAG_OF(s, sighting);
    const FpGraphSite *wiring = wiring_of(s, sighting);
    uint32_t node = wiring->sources[operand];
    /* A function's site may stand for the constant that its last select takes. */
    Search search = {&sighting->event, class, tag.last_element,
                     .skips_own = node == FP_NO_NODE && tag.operation == FP_SELECT};
    bool is_pooled = class == CLASS_INF && s->launch->gaps == CLASS_INF && node != FP_NO_NODE &&
                     sighting->event.outcomes & FP_WITH_NAN;
    bool is_found = is_pooled ? pool_find_reaching(s, node, class, false, &search.origins)
                              : search_from(s, &search, search.skips_own ? wiring->node : node);
    search.origins.is_inferred |= is_pooled && search.origins.count > 1;
    return search.origins.count || (is_found && tag.moved)
               ? search.origins
               : starts_of_operand(s, sighting, operand, class, is_found);
}

static void hold_result(Story *s, const Event *event, FpClass class, const Origins *origins)
{
    hold(s, event, key_of(event, event->site, thread_of(s, event), class), origins);
    hold(s, event, key_of(event, event->site, ANY_THREAD, class), origins);
}

/* False if the address is not known. */
static bool shared_key(const Event *event, FpClass class, Key *key)
{
    const uint32_t *parts = &event->inputs[FP_OFFSET_INPUT];
    *key = key_of(event, SHARED_WORD, (parts[0] + parts[1] + parts[2]) & ~3U, class);
    return parts[3];
}

/* Whether the bits could still be an integer's. The first to compute on them shows what they are.
 */
static bool is_only_moved(const Story *s, uint32_t site, const Origins *origins)
{
    return SITE_TAG(s->kernel->code, site).moved && !origins->count;
}

static void follow_arrival(Story *s, const Sighting *sighting, FpClass class)
{
    const Event *event = &sighting->event;
    FpOperation operation = operation_of(s, sighting);
    uint32_t node = wiring_of(s, sighting)->node;
    Key key;
    if (operation == FP_FROM_SHARED) {
        const Held *held = shared_key(event, class, &key) ? find(s, key) : NULL;
        /* The site is where the value is first used, and the word may have been stored to since. */
        const SiteRecord *sites = s->kernel->code->sites;
        while (held && held->site < event->site &&
               sites[held->site].place.offset > sites[event->site].place.offset)
            held = held->earlier;
        if (held && (TAG_OF(s, sighting).moved || !is_only_moved(s, held->site, &held->origins)))
            hold_result(s, event, class, &held->origins);
        return;
    }
    Search searches[CLASS_NAN + 1];
    const Origins *own[CLASS_NAN + 1] = {0};
    for (FpClass each = CLASS_INF; each <= class; each++) {
        searches[each] = (Search){event, each, operation == FP_MATRIX,
                                  site_loaded_format(s->kernel->paths, event->site), true};
        if (search_from(s, &searches[each], node) &&
            (searches[each].origins.count || operation == FP_MATRIX))
            own[each] = &searches[each].origins;
    }
    /* In a loop, what the thread has made may be from an earlier turn than what it has loaded. */
    const Held *before = find(s, key_of(event, event->site, thread_of(s, event), class));
    bool is_own = own[class] && operation == FP_LOAD &&
                  (!before || (int32_t)(searches[class].sequence - before->sequence) > 0);
    Origins origins = is_own ? *own[class] : starts_of_arrival(s, sighting, class, own);
    hold_result(s, event, class, &origins);
}

/* An older NaN can keep a maximum from leaving its start of -Inf, and that then makes more. */
static Origins without_mask_s_nans(const Story *s, Origins origins)
{
    Origins others = {.is_inferred = origins.is_inferred, .link = origins.link};
    bool has_older = false;
    for (unsigned i = 0; i < origins.count; i++) {
        const Episode *episode = episodes_find(s->history->episodes, origins.episodes[i]);
        bool is_older = episode && (episode->launch < s->launch->number ||
                                    episode->identity.origin == ORIGIN_LOADED);
        has_older |= is_older && episode->identity.kind == FP_BORN_NAN;
        if (!episode || is_older ||
            (!episode->has_mask_as_cause && episode->nature != NATURE_RESULT))
            others.episodes[others.count++] = origins.episodes[i];
    }
    return has_older ? others : origins;
}

static void follow_store(Story *s, Sighting *sighting, FpClass class)
{
    const Event *event = &sighting->event;
    FpOperation operation = operation_of(s, sighting);
    Origins origins = sighting->stored[class] =
        without_mask_s_nans(s, origins_of_operand(s, sighting, 0, class));
    Key key;
    if (operation == FP_TO_SHARED && shared_key(event, class, &key))
        hold(s, event, key, &origins);
    if ((operation == FP_TO_SHARED || (operation == FP_STORE && !event_address(event))) &&
        !is_only_moved(s, event->site, &origins))
        hold(s, event, key_of(event, ANY_SHARED + sighting->format, ANY_THREAD, class), &origins);
    if (operation != FP_TO_SHARED)
        endings_add_store(s, &origins, sighting, class);
}

/* The maximum of two doubles is a compare and a select. */
static bool takes_one_of_a_kind(const Story *s, const Sighting *sighting, FpClass class)
{
    FpTag tag = TAG_OF(s, sighting);
    const Event *event = &sighting->event;
    if (fp_layouts[tag.source].exponent_bits != 11 || !has_seen(event->outcomes, 0, class) ||
        !has_seen(event->outcomes, 1, class))
        return false;
    const char *killer = expression_killer(s->kernel->code, event->site);
    return tag.extreme || !strcmp(killer, "min") || !strcmp(killer, "max");
}

static void follow_operation(Story *s, const Sighting *sighting)
{
    const Event *event = &sighting->event;
    FpOperation operation = operation_of(s, sighting);
    Origins results[CLASS_NAN + 1] = {0}, turned = {0};
    unsigned classes = 0;
    for (unsigned k = 0; k < fp_operand_count(operation); k++) {
        bool is_unchosen = operation == FP_SELECT && !event->inputs[2] == !k;
        for (FpClass class = CLASS_INF; class <= CLASS_NAN; ++class) {
            if (!has_seen(event->outcomes, k, class))
                continue;
            bool is_kept = takes_one_of_a_kind(s, sighting, class);
            bool is_dropped = is_unchosen && !is_kept;
            bool passes = !is_dropped && event->outcomes & fp_outcome(k, class, class);
            bool turns = event->outcomes & fp_birth(FP_BORN_NAN) && class == CLASS_INF &&
                         event->outcomes & fp_outcome(k, class, CLASS_NAN);
            bool stops = is_dropped || event->outcomes & (fp_outcome(k, class, CLASS_FINITE) |
                                                          fp_outcome(k, class, class - 1));
            bool yields = class == CLASS_INF && !turns && !is_dropped &&
                          event->outcomes & fp_outcome(k, class, CLASS_NAN);
            if (!passes && !turns &&
                (!(stops || yields) || wiring_of(s, sighting)->sources[k] == FP_NO_NODE))
                continue;
            Origins origins = origins_of_operand(s, sighting, k, class);
            if (yields)
                verdict_see_nan_prevail(s->history, &origins);
            classes |= passes ? class : 0;
            if (passes)
                origins_include(&results[class], &origins);
            if (turns)
                origins_include(&turned, &origins);
            if (stops && !is_kept)
                endings_add_stop(s, &origins, event->site, class);
        }
    }
    for (FpBirth kind = FP_BORN_INF; kind < FP_BIRTH_KINDS; kind++) {
        Episode *born = event->outcomes & fp_birth(kind)
                            ? starts_find(s, event->site, ORIGIN_BORN, kind)
                            : NULL;
        Origins origins = starts_set_cause(s, born, kind == FP_BORN_NAN ? &turned : &(Origins){0});
        origins_include(&results[class_of(kind)], &origins);
        classes |= born ? class_of(kind) : 0;
    }
    for (FpClass class = CLASS_INF; class <= CLASS_NAN; ++class)
        if (classes & class)
            hold_result(s, event, class, &results[class]);
}

void threads_follow(Story *s, Sighting *sighting)
{
    FpOperation operation = operation_of(s, sighting);
    sighting->is_resolved = true;
    if (operation < FP_TO_SHARED)
        follow_operation(s, sighting);
    for (FpClass class = CLASS_INF; operation >= FP_TO_SHARED && class <= CLASS_NAN; ++class)
        if (has_seen(sighting->event.outcomes, 0, class))
            (fp_is_arrival(operation) ? follow_arrival(s, sighting, class)
                                      : follow_store(s, sighting, class));
}

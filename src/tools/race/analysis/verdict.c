#include "tools/race/analysis/verdict.h"

#include "tools/race/analysis/shortage.h"

/* What to make of a pair, before its cause is known. */
typedef struct {
    bool is_race;
    WordRole excuse;
    bool is_too_narrow;
    /* These may well be meant, unless a flag hands one access over to the other. */
    bool needs_handover, is_peek;
} Charge;

static bool is_plain_data_load(const AccessSite *site)
{
    return site->kind == ACCESS_LOAD && !is_marked(site) && site->use < USE_TESTED;
}

/* The hardware keeps two marked accesses apart, but volatile data still needs its fences. */
static Charge charge_marked(const AccessSite *first, const AccessSite *second,
                            bool is_across_blocks)
{
    if (is_across_blocks && (first->is_block_scoped || second->is_block_scoped))
        return (Charge){true, NO_EXCUSE, .is_too_narrow = true};
    if (first->marking == MARK_ATOMIC && second->marking == MARK_ATOMIC)
        return (Charge){false};
    const AccessSite *load = first->kind == ACCESS_LOAD ? first : second;
    bool may_be_flag = first->may_be_atomic || second->may_be_atomic ||
                       (load->kind == ACCESS_LOAD && load->use >= USE_TESTED);
    return (Charge){!may_be_flag || (first->kind == ACCESS_STORE && second->kind == ACCESS_LOAD),
                    load->kind == ACCESS_LOAD ? WORD_ATOMIC : WORD_TESTED,
                    .needs_handover = may_be_flag};
}

static Charge charge(const Touch *touch, Stamp earlier)
{
    const AccessSite *first = site_by_id(earlier.site), *second = touch->site;
    if (is_deferred(first) || is_deferred(second))
        return (Charge){true, NO_EXCUSE};
    if (is_marked(first) && is_marked(second))
        return charge_marked(first, second, earlier.block != touch->stamp.block);
    if (first->kind == ACCESS_LOAD && !is_marked(first) && second->kind == ACCESS_STORE &&
        earlier.block != touch->stamp.block && !touch->is_shared &&
        handovers_follow_load(touch->handovers, earlier, touch->stamp.thread))
        return (Charge){false};
    if (is_plain_data_load(first) || is_plain_data_load(second))
        return (Charge){true, NO_EXCUSE};
    /* The last to count may reset the counter. */
    if (first->kind == ACCESS_UPDATE && second->kind == ACCESS_STORE &&
        handovers_have_polled(touch->handovers, touch->stamp.thread, touch->address))
        return (Charge){false};
    bool is_peek = (first->kind == ACCESS_LOAD && second->kind == ACCESS_UPDATE) ||
                   (first->kind == ACCESS_UPDATE && second->kind == ACCESS_LOAD);
    return (Charge){true, WORD_POLLED, .is_peek = is_peek};
}

static Suspect *suspect_like(const Touch *touch, Stamp earlier, bool is_repeat)
{
    Suspect *suspect = touch->line->suspects;
    while (suspect && (suspect->race.earlier.site != earlier.site ||
                       suspect->race.later.site != touch->stamp.site ||
                       (suspect->race.severity == SEVERITY_NOTE) != is_repeat))
        suspect = suspect->next;
    return suspect;
}

static Cause cause_of(const Touch *touch, Stamp earlier, bool wants_wait)
{
    const BlockOrder *order = touch->handovers->order;
    if (touch->lacks_only_proxy_fence)
        return (Cause){LACKS_PROXY_FENCE};
    if (is_deferred(site_by_id(earlier.site)))
        return (Cause){LACKS_WAIT};
    if (has_arrived_after(order, earlier, touch->stamp.thread) &&
        !precedes(order, earlier, touch->stamp.thread, true))
        return (Cause){LACKS_WIDER_ARRIVAL};
    if (is_deferred(touch->site))
        return (Cause){LACKS_ORDER};
    return handovers_explain(touch->handovers, earlier, touch->stamp, touch->address, wants_wait);
}

/* False if it is no race after all. */
static bool explain(const Touch *touch, Charge charged, Race *race)
{
    race->cause = cause_of(touch, race->earlier, charged.needs_handover);
    Lack lack = race->cause.lack;
    if (charged.is_too_narrow && lack != LACKS_ACQUIRE && lack != LACKS_WIDER_ACQUIRE)
        race->cause = (Cause){LACKS_WIDER_ACCESS};
    if (charged.is_peek && lack == LACKS_ORDER && race->severity == SEVERITY_ERROR)
        race->severity = SEVERITY_WARNING;
    bool is_flag_itself =
        race->earlier.site == race->cause.signal.site || race->later.site == race->cause.poll.site;
    return !charged.needs_handover || (lack != LACKS_ORDER && !is_flag_itself);
}

const Suspect *judge_pair(const Touch *touch, Stamp earlier)
{
    enum {
        SECOND_LOOKS = 64 /* at a pair on a line that had no explanation at first */
    };
    Line *line = touch->line;
    Charge charged = charge(touch, earlier);
    bool is_repeat = earlier.is_repeat || touch->stamp.is_repeat;
    if (!charged.is_race ||
        (is_repeat && charged.excuse != WORD_POLLED && charged.excuse != NO_EXCUSE) ||
        (charged.excuse != NO_EXCUSE && bytes_have(&line->roles[charged.excuse], touch->byte)))
        return NULL;
    Suspect *suspect = suspect_like(touch, earlier, is_repeat);
    bool is_new = !suspect;
    if (is_new || charged.needs_handover ||
        (suspect->race.cause.lack == LACKS_ORDER && suspect->count < SECOND_LOOKS)) {
        Race race = {earlier, touch->stamp,
                     touch->is_shared ? line->number << LINE_BITS | touch->byte : touch->address,
                     touch->is_shared, is_repeat ? SEVERITY_NOTE : SEVERITY_ERROR};
        if (!explain(touch, charged, &race) ||
            (is_new && !(suspect = race_alloc(1, sizeof *suspect))))
            return NULL;
        if (is_new) {
            *suspect = (Suspect){line->suspects, race, charged.excuse};
            line->suspects = suspect;
        } else if (race.cause.lack > suspect->race.cause.lack) {
            suspect->race = race;
        }
    }
    if (charged.excuse == NO_EXCUSE)
        suspect->excuse = NO_EXCUSE;
    bytes_add(&suspect->bytes, touch->byte, 1U << line->shift);
    suspect->count++;
    return is_new && charged.excuse == NO_EXCUSE ? suspect : NULL;
}

bool suspect_stands(const Line *line, const Suspect *suspect)
{
    for (size_t i = 0; suspect->excuse != NO_EXCUSE && i < COUNT(suspect->bytes.words); i++)
        if (suspect->bytes.words[i] & ~line->roles[suspect->excuse].words[i])
            return true;
    return suspect->excuse == NO_EXCUSE;
}

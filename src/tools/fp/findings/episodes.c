#include "tools/fp/findings/episodes.h"

#include "tools/fp/findings/describe.h"

#include <inttypes.h>
#include <search.h>

enum {
    OPEN_EPISODES = 1 << 13,
    MOST_TALLIES = 1 << 14, /* of NaNs, and as many of the rest */
    ENDINGS_OF_A_KIND = 3,
    /* What an episode comes to: a severity, or this. */
    DISCARDED = SEVERITY_NOTE + 1,
    VERDICTS
};

/* The closed episodes of one identity: for each verdict the first, with the counts and fates of
 * all. */
typedef struct {
    Identity identity;
    Episode *summaries[VERDICTS];
    size_t findings[VERDICTS];     /* 1 + their index in the report */
    bool is_judged, is_suppressed; /* in lockstep */
    uint8_t told;                  /* the verdicts that have been news */
} Tally;

struct Episodes {
    const Reading *reading;
    uint32_t pid;
    uint64_t latest, closed;
    Episode open[OPEN_EPISODES];
    void *tallies; /* a search tree */
    unsigned tally_counts[2];
    Tally spare; /* stands for those that found no room */
    uint64_t dropped[VERDICTS];
    bool has_news;
    VEC(Episode *) summaries;
    VEC(Finding) errors; /* in lockstep: those so far */
};

Episodes *episodes_open(const Reading *reading, uint32_t pid)
{
    Episodes *episodes = NEW(reading->job, Episodes, 1);
    episodes->reading = reading;
    episodes->pid = pid;
    return episodes;
}

Episode *episodes_find(Episodes *episodes, uint64_t id)
{
    return id > episodes->closed && id <= episodes->latest ? &episodes->open[id % OPEN_EPISODES]
                                                           : NULL;
}

uint64_t episodes_latest(const Episodes *episodes)
{
    return episodes->latest;
}

static bool is_same_text(const char *a, const char *b)
{
    return a == b || (a && b && !strcmp(a, b));
}

void episode_add_ending(Episode *episode, const Ending *ending)
{
    unsigned alike = 0;
    Ending *mildest = episode->endings;
    for (Ending *known = episode->endings; known < episode->endings + episode->ending_count;
         known++) {
        if (known->severity >= mildest->severity)
            mildest = known;
        if (known->kind != ending->kind || !is_same_text(known->by, ending->by) ||
            known->severity != ending->severity || known->is_last_resort != ending->is_last_resort)
            continue;
        bool same_call = known->code == ending->code && known->place.stack == ending->place.stack;
        if ((same_call && known->site == ending->site) || ++alike == ENDINGS_OF_A_KIND)
            return;
    }
    if (episode->ending_count < MAX_FATES)
        episode->endings[episode->ending_count++] = *ending;
    else if (!alike && ending->severity <= mildest->severity)
        *mildest = *ending;
}

/* Masks and starting values are Inf on purpose. */
static bool is_meant(const Identity *identity)
{
    return identity->origin != ORIGIN_BORN && identity->kind != FP_BORN_NAN;
}

static unsigned verdict_on(const Episode *episode)
{
    const Identity *identity = &episode->identity;
    Severity severity = identity->kind == FP_BORN_SUBNORMAL || episode->is_cut_off
                            ? SEVERITY_WARNING
                            : SEVERITY_NOTE;
    for (unsigned i = 0; i < episode->ending_count; i++)
        severity = MIN(severity, episode->endings[i].severity);
    if (is_meant(identity))
        return SEVERITY_NOTE;
    bool is_discarded = episode->may_be_discarded && episode->tested_in && !episode->is_kept;
    return is_discarded && identity->kind != FP_BORN_SUBNORMAL ? DISCARDED : severity;
}

static int by_identity(const void *a, const void *b)
{
    _Static_assert(sizeof(Identity) == sizeof(Code *) + 16, "it has no padding");
    return memcmp(a, b, sizeof(Identity));
}

static Tally *tally_of(Episodes *episodes, const Identity *identity)
{
    Tally **known = tfind(identity, &episodes->tallies, by_identity);
    if (known)
        return *known;
    unsigned *count = &episodes->tally_counts[identity->kind == FP_BORN_NAN];
    if (*count == MOST_TALLIES)
        return &episodes->spare;
    ++*count;
    Tally *tally = NEW(episodes->reading->job, Tally, 1);
    tally->identity = *identity;
    if (!tsearch(tally, &episodes->tallies, by_identity))
        fail(episodes->reading->job, REASON_OUT_OF_MEMORY, "out of memory");
    return tally;
}

static void note_verdict(Episodes *episodes, Tally *tally, unsigned verdict)
{
    episodes->has_news |= verdict < SEVERITY_NOTE && !(tally->told >> verdict & 1);
    tally->told |= 1U << verdict;
}

static void close_oldest(Episodes *episodes)
{
    Job *job = episodes->reading->job;
    const Episode *episode = &episodes->open[++episodes->closed % OPEN_EPISODES];
    Tally *tally = tally_of(episodes, &episode->identity);
    unsigned verdict = verdict_on(episode);
    Episode **summary = &tally->summaries[verdict];
    note_verdict(episodes, tally, verdict);
    if (tally == &episodes->spare) {
        episodes->dropped[verdict]++;
    } else if (!*summary) {
        *VEC_ADD(job, &episodes->summaries) = *summary = job_copy(job, episode, sizeof *episode);
    } else {
        (*summary)->count += episode->count;
        (*summary)->count_is_exact &= episode->count_is_exact;
        for (unsigned i = 0; i < episode->ending_count; i++)
            episode_add_ending(*summary, &episode->endings[i]);
    }
    if (episode->counter && episode->counter->latest == episode->id)
        episode->counter->summary = *summary;
}

Episode *episodes_add(Episodes *episodes, const Episode *episode)
{
    if (episodes->latest - episodes->closed == OPEN_EPISODES)
        close_oldest(episodes);
    Episode *added = &episodes->open[++episodes->latest % OPEN_EPISODES];
    *added = *episode;
    added->id = episodes->latest;
    added->count = 1;
    return added;
}

void episodes_count(Episodes *episodes, Counter *counter, uint64_t total, bool is_exact)
{
    Episode *episode = episodes_find(episodes, counter->latest);
    if (!episode)
        episode = counter->summary;
    uint64_t more = total - MIN(total, counter->total);
    counter->total += more;
    if (!episode)
        return;
    episode->count += more;
    episode->count_is_exact = is_exact;
}

void episodes_finish_count(Episodes *episodes, Counter *counter, uint64_t total, bool is_exact)
{
    /* Launches that ran at the same time have each been given some of the others' births. */
    for (uint64_t id = episodes->latest;
         is_exact && counter->total > total && id > episodes->closed; id--) {
        Episode *episode = episodes_find(episodes, id);
        uint64_t excess =
            episode->counter == counter ? MIN(counter->total - total, episode->count - 1) : 0;
        episode->count -= excess;
        counter->total -= excess;
    }
    episodes_count(episodes, counter, total, is_exact);
}

static bool is_asked_for(const Episodes *episodes, const Episode *episode)
{
    static const uint32_t kinds[FP_BIRTH_KINDS] = {KIND_SUBNORMAL, KIND_INF, KIND_DIV0, KIND_NAN};
    return episodes->reading->settings->kinds & kinds[episode->identity.kind];
}

/* Whether an error is one more than those so far. The report joins those of one line. */
static bool is_new_error(Episodes *episodes, const Episode *episode)
{
    const Reading *reading = episodes->reading;
    Tally *tally = tally_of(episodes, &episode->identity);
    if (tally->is_judged || !is_asked_for(episodes, episode))
        return false;
    Finding finding = describe_episode(reading, episode);
    tally->is_judged = true;
    tally->is_suppressed = suppressions_match(reading->suppressions, &finding);
    if (tally->is_suppressed ||
        (episode->cause.code && tally_of(episodes, &episode->cause)->is_suppressed))
        return false;
    VEC_EACH (known, &episodes->errors) {
        if (findings_share_place(known, &finding))
            return false;
    }
    *VEC_ADD(reading->job, &episodes->errors) = finding;
    return true;
}

static bool awaits_scaler(const Episode *episode, uint64_t step)
{
    return episode->may_be_discarded && !episode->is_kept && step && episode->place.step == step;
}

bool episodes_have_news(Episodes *episodes, uint64_t step)
{
    for (uint64_t id = episodes->closed + 1; id <= episodes->latest; id++) {
        const Episode *episode = episodes_find(episodes, id);
        unsigned verdict = verdict_on(episode);
        if (verdict < SEVERITY_NOTE && !awaits_scaler(episode, step))
            note_verdict(episodes, tally_of(episodes, &episode->identity), verdict);
    }
    bool has_news = episodes->has_news;
    episodes->has_news = false;
    return has_news;
}

uint64_t episodes_failed_launch(Episodes *episodes, uint64_t step)
{
    for (uint64_t id = episodes->closed + 1; id <= episodes->latest; id++) {
        const Episode *episode = episodes_find(episodes, id);
        if (verdict_on(episode) == SEVERITY_ERROR && !awaits_scaler(episode, step) &&
            is_new_error(episodes, episode) &&
            episodes->errors.count > episodes->reading->settings->tolerated_errors)
            return episode->launch;
    }
    return 0;
}

static const char *excuse_for(const Episode *episode, unsigned verdict)
{
    if (verdict == DISCARDED)
        return "the program looked for it and then dropped the results, as a loss scaler does";
    if (verdict != SEVERITY_NOTE)
        return NULL;
    FpTag tag = site_tag(episode->identity.code, episode->identity.site);
    if (tag.signal)
        return "the screen cannot tell it from a mask, a right limit, padding or an integer";
    if (is_meant(&episode->identity))
        return "an Inf that no operation made is taken for a mask or a starting value";
    if (episode->ending_count && tag.tiled)
        return "it was not stored, and may lie in the padding of a matrix";
    for (unsigned i = 0; i < episode->ending_count; i++)
        if (!is_same_text(episode->endings[i].by, "select"))
            return "the result is the right limit";
    return "nothing used it";
}

static void keep_node(void *tally)
{
    (void)tally;
}

void episodes_cut_off(Episodes *episodes, uint64_t launch)
{
    for (uint64_t id = episodes->closed + 1; id <= episodes->latest; id++) {
        Episode *episode = episodes_find(episodes, id);
        episode->is_cut_off = episode->launch == launch && !episode->ending_count;
    }
}

static void remark_on_dropped(const Episodes *episodes)
{
    Job *job = episodes->reading->job;
    Report *report = episodes->reading->report;
    const uint64_t *dropped = episodes->dropped;
    uint64_t notes = dropped[SEVERITY_NOTE] + dropped[DISCARDED];
    if (dropped[SEVERITY_ERROR] || dropped[SEVERITY_WARNING])
        report->lapses |= LAPSE_LOST_EVENTS;
    if (dropped[SEVERITY_ERROR] || dropped[SEVERITY_WARNING] || notes)
        *VEC_ADD(job, &report->remarks) =
            job_format(job,
                       "the table of %d origins was full, so later ones were dropped: %" PRIu64
                       " errors, %" PRIu64 " warnings and %" PRIu64 " notes, each in one launch",
                       MOST_TALLIES, dropped[SEVERITY_ERROR], dropped[SEVERITY_WARNING], notes);
}

void episodes_close(Episodes *episodes, uint64_t step)
{
    Job *job = episodes->reading->job;
    Report *report = episodes->reading->report;
    while (episodes->closed < episodes->latest)
        close_oldest(episodes);
    remark_on_dropped(episodes);
    for (int pass = 0; pass < 2; pass++) { /* the second can name causes */
        VEC_EACH (summary, &episodes->summaries) {
            const Episode *episode = *summary;
            Tally *tally = tally_of(episodes, &episode->identity);
            unsigned verdict = 0;
            while (tally->summaries[verdict] != episode)
                verdict++;
            if (!pass && is_asked_for(episodes, episode)) {
                Finding finding = describe_episode(episodes->reading, episode);
                finding.pid = episodes->pid;
                finding.severity = MIN(verdict, SEVERITY_NOTE);
                finding.excuse = excuse_for(episode, verdict);
                finding.is_provisional = episode->is_cut_off || awaits_scaler(episode, step);
                *VEC_ADD(job, &report->findings) = finding;
                tally->findings[verdict] = report->findings.count;
            }
            if (!pass || !tally->findings[verdict] || !episode->cause.code)
                continue;
            const size_t *causes = tally_of(episodes, &episode->cause)->findings;
            size_t *cause = &report->findings.items[tally->findings[verdict] - 1].cause;
            for (unsigned other = 0; other < VERDICTS && !*cause; other++)
                *cause = causes[verdict] ? causes[verdict] : causes[other];
        }
    }
    tdestroy(episodes->tallies, keep_node);
}

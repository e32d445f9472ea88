#include "tools/fp/findings/episodes.h"

#include "base/tree.h"
#include "tools/fp/findings/describe.h"
#include "tools/fp/findings/scaler.h"
#include "tools/fp/findings/verdict.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    RECENT_EPISODES = 1 << 13,
    LONGEST_STEP = 1 << 16, /* in episodes that wait for a loss scaler */
    SWEEP = 1 << 10,
    MOST_GROUPS = 1 << 14, /* of NaNs, and as many of the rest */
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
    bool is_judged, is_suppressed; /* while the agent waits for errors */
    uint8_t announced;             /* the verdicts that have been news */
} Group;

struct Episodes {
    const Reading *reading;
    uint32_t pid;
    uint64_t latest;
    Episode recent[RECENT_EPISODES];
    VEC(Episode) older; /* that are still open, by id */
    size_t kept;        /* of those, by the last sweep */
    void *groups;       /* a search tree */
    unsigned group_counts[2];
    Group spare; /* stands for those that found no room */
    uint64_t dropped[VERDICTS];
    uint64_t last_closed[VERDICTS]; /* the latest launch of an episode that came to each */
    bool has_news;
    VEC(Episode *) summaries;
    VEC(Finding) errors; /* while the agent waits for errors: those so far */
};

Episodes *episodes_open(const Reading *reading, uint32_t pid)
{
    Episodes *episodes = NEW(reading->scratch, Episodes, 1);
    episodes->reading = reading;
    episodes->pid = pid;
    return episodes;
}

static int by_id(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = ((const Episode *)right)->id;
    return (a > b) - (a < b);
}

Episode *episodes_find(Episodes *episodes, uint64_t id)
{
    if (id && episodes->latest - id < RECENT_EPISODES)
        return &episodes->recent[id % RECENT_EPISODES];
    return episodes->older.count
               ? bsearch(&id, episodes->older.items, episodes->older.count, sizeof(Episode), by_id)
               : NULL;
}

static size_t open_count(const Episodes *episodes)
{
    return MIN(episodes->latest, RECENT_EPISODES) + episodes->older.count;
}

Episode *episodes_recent(Episodes *episodes, size_t age)
{
    if (age >= open_count(episodes))
        return NULL;
    return age < RECENT_EPISODES ? &episodes->recent[(episodes->latest - age) % RECENT_EPISODES]
                                 : &episodes->older.items[open_count(episodes) - 1 - age];
}

/* From the oldest on. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH_OPEN(episode, episodes)                                                               \
    for (size_t age = open_count(episodes); age--;)                                                \
        for (Episode *episode = episodes_recent(episodes, age); episode; episode = NULL)
/* NOLINTEND(bugprone-macro-parentheses) */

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
        bool is_same = same_call && known->site == ending->site;
        if (is_same && known->is_inferred && !ending->is_inferred)
            *known = *ending;
        if (is_same || ++alike == ENDINGS_OF_A_KIND)
            return;
    }
    if (episode->ending_count < MAX_FATES)
        episode->endings[episode->ending_count++] = *ending;
    else if (!alike && ending->severity <= mildest->severity)
        *mildest = *ending;
}

static unsigned judge(const Episode *episode, bool is_final)
{
    if (!scaler_discarded(episode))
        return verdict_on(episode, is_final);
    return scaler_has_stalled(episode, 0) ? SEVERITY_ERROR : DISCARDED;
}

static int by_identity(const void *a, const void *b)
{
    _Static_assert(sizeof(Identity) == sizeof(Code *) + 16, "it has no padding");
    return memcmp(a, b, sizeof(Identity));
}

static Group *group_of(Episodes *episodes, const Identity *identity)
{
    Group **known = tfind(identity, &episodes->groups, by_identity);
    if (known)
        return *known;
    unsigned *count = &episodes->group_counts[identity->kind == FP_BORN_NAN];
    if (*count == MOST_GROUPS)
        return &episodes->spare;
    ++*count;
    Group *group = NEW(episodes->reading->scratch, Group, 1);
    group->identity = *identity;
    if (!tsearch(group, &episodes->groups, by_identity))
        fail(episodes->reading->job, REASON_OUT_OF_MEMORY, "out of memory");
    return group;
}

static void note_verdict(Episodes *episodes, Group *group, unsigned verdict)
{
    episodes->has_news |= verdict < SEVERITY_NOTE && !(group->announced >> verdict & 1);
    group->announced |= 1U << verdict;
}

/* The summary describes the earliest, which need not be the first to be closed. */
static void add_to_summary(Episode *summary, const Episode *episode)
{
    Episode later = episode->id < summary->id ? *summary : *episode;
    if (episode->id < summary->id)
        *summary = *episode;
    summary->count += later.count;
    summary->last_step = MAX(summary->last_step, later.last_step);
    summary->last_launch = MAX(summary->last_launch, later.last_launch);
    summary->gravest = MIN(summary->gravest, later.gravest);
    if (later.streak && summary->streak && later.streak->length > summary->streak->length)
        summary->streak = later.streak;
    summary->launches += later.launches;
    summary->count_is_exact &= later.count_is_exact;
    summary->counter = summary->counter ? summary->counter : later.counter;
    for (unsigned i = 0; i < later.ending_count; i++)
        episode_add_ending(summary, &later.endings[i]);
}

/* Its value is followed all the same, so that it is no finding where it is loaded either. */
static bool is_left_out(const Episodes *episodes, const Episode *episode)
{
    return episode->place.is_ignored || episode->last_launch <= episodes->reading->since;
}

static void leave_out(const Episode *episode)
{
    if (episode->counter)
        episode->counter->is_divided = true;
}

static void close_episode(Episodes *episodes, Episode *episode)
{
    if (is_left_out(episodes, episode)) {
        leave_out(episode);
        return;
    }
    Job *job = episodes->reading->scratch;
    Group *group = group_of(episodes, &episode->identity);
    unsigned verdict = judge(episode, true);
    const Ending *implied = verdict_implied_ending(episode);
    episode->gravest = verdict_on(episode, true);
    if (implied)
        episode_add_ending(episode, implied);
    Episode **summary = &group->summaries[verdict];
    note_verdict(episodes, group, verdict);
    episodes->last_closed[verdict] = MAX(episodes->last_closed[verdict], episode->launch);
    if (group == &episodes->spare)
        episodes->dropped[verdict]++;
    else if (!*summary)
        *VEC_ADD(job, &episodes->summaries) = *summary = job_copy(job, episode, sizeof *episode);
    else
        add_to_summary(*summary, episode);
    if (episode->counter && episode->counter->latest == episode->id)
        episode->counter->summary = *summary;
    if (episode->counter && !*summary)
        episode->counter->is_divided = true;
}

Episode *episodes_add(Episodes *episodes, const Episode *episode)
{
    Episode *added = &episodes->recent[++episodes->latest % RECENT_EPISODES];
    if (added->id)
        *VEC_ADD(episodes->reading->scratch, &episodes->older) = *added;
    *added = *episode;
    added->id = episodes->latest;
    added->count = added->launches = 1;
    added->last_step = added->place.step;
    added->last_launch = added->launch;
    return added;
}

bool episodes_are_crowded(const Episodes *episodes)
{
    return episodes->older.count >= 2 * episodes->kept + SWEEP;
}

void episodes_keep(Episodes *episodes, const Origins *origins)
{
    for (unsigned i = 0; i < origins->count; i++) {
        Episode *episode = episodes_find(episodes, origins->episodes[i]);
        if (episode && episodes->latest - episode->id >= RECENT_EPISODES)
            episode->is_wanted = true;
    }
}

void episodes_close_unwanted(Episodes *episodes, uint64_t step)
{
    episodes->kept = 0;
    VEC_EACH (episode, &episodes->older) {
        bool stays = episode->is_wanted || (scaler_is_awaited(episode, step) &&
                                            episodes->latest - episode->id < LONGEST_STEP);
        episode->is_wanted = false;
        if (stays)
            episodes->older.items[episodes->kept++] = *episode;
        else
            close_episode(episodes, episode);
    }
    episodes->older.count = episodes->kept;
}

/* Credits the counter's latest episode with what the device has counted since it started. */
static void count_up_to(Episodes *episodes, Counter *counter, uint64_t total, bool is_exact)
{
    Episode *episode = episodes_find(episodes, counter->latest);
    if (!episode)
        episode = counter->summary;
    uint64_t more = total - MIN(total, counter->total);
    counter->total += more;
    /* Those before the first launch that announced are a later one's. */
    counter->is_mixed |= more && !counter->launch;
    if (!episode)
        return;
    episode->count += more;
    episode->count_is_exact = is_exact;
}

void episodes_start_count(Episodes *episodes, Counter *counter, uint64_t launch, uint32_t before,
                          Episode *episode)
{
    int32_t since = (int32_t)(before - (uint32_t)counter->total);
    count_up_to(episodes, counter, counter->total + (uint32_t)MAX(since, 0), true);
    counter->is_mixed |= since < 0 || launch < counter->launch;
    counter->is_divided |= !episode;
    counter->total += since >= 0;
    counter->launch = launch;
    counter->latest = episode ? episode->id : 0;
    counter->summary = NULL;
}

void episodes_finish_count(Episodes *episodes, Counter *counter, uint64_t total, bool is_final)
{
    counter->is_mixed |= total > counter->total + UINT32_MAX; /* its low word may have wrapped */
    counter->is_final = is_final;
    count_up_to(episodes, counter, total, is_final);
}

static bool is_asked_for(const Episodes *episodes, const Episode *episode)
{
    static const uint32_t kinds[FP_BIRTH_KINDS] = {KIND_SUBNORMAL, KIND_INF, KIND_DIV0, KIND_NAN};
    return fp_settings(episodes->reading->settings)->kinds & kinds[episode->identity.kind];
}

/* Whether an error is one more than those so far. The report joins those of one line. */
static bool is_new_error(Episodes *episodes, const Episode *episode)
{
    const Reading *reading = episodes->reading;
    Group *group = group_of(episodes, &episode->identity);
    if (group->is_judged || !is_asked_for(episodes, episode))
        return false;
    Finding finding = describe_episode(reading, episode);
    group->is_judged = true;
    group->is_suppressed = finding_is_suppressed(reading->suppressions, &finding);
    if (group->is_suppressed ||
        (episode->cause.code && group_of(episodes, &episode->cause)->is_suppressed))
        return false;
    VEC_EACH (known, &episodes->errors) {
        if (findings_share_place(known, &finding))
            return false;
    }
    *VEC_ADD(reading->scratch, &episodes->errors) = finding;
    return true;
}

bool episodes_have_news(Episodes *episodes, uint64_t step)
{
    EACH_OPEN (episode, episodes) {
        unsigned verdict = judge(episode, false);
        if (verdict < SEVERITY_NOTE && !scaler_is_awaited(episode, step) &&
            !is_left_out(episodes, episode))
            note_verdict(episodes, group_of(episodes, &episode->identity), verdict);
    }
    bool has_news = episodes->has_news;
    episodes->has_news = false;
    return has_news;
}

uint64_t episodes_failed_launch(Episodes *episodes, uint64_t step)
{
    EACH_OPEN (episode, episodes) {
        /* A dump is of use only if it is of the launch where the value is born. */
        bool is_final = *episodes->reading->settings->dump_folder && episode->unread_of_last;
        if (judge(episode, is_final) == SEVERITY_ERROR && !scaler_is_awaited(episode, step) &&
            !is_left_out(episodes, episode) && is_new_error(episodes, episode) &&
            episodes->errors.count > episodes->reading->settings->tolerated_errors)
            return episode->launch;
    }
    return 0;
}

Severity episodes_gravest_since(Episodes *episodes, uint64_t since, uint64_t step)
{
    /* Whether a loss scaler has stalled is known only of the open ones. */
    const uint64_t *closed = episodes->last_closed;
    unsigned gravest = MAX(closed[SEVERITY_ERROR], closed[DISCARDED]) > since ? SEVERITY_ERROR
                       : closed[SEVERITY_WARNING] > since                     ? SEVERITY_WARNING
                                                                              : SEVERITY_NOTE;
    EACH_OPEN (episode, episodes) {
        if (episode->launch <= since || is_left_out(episodes, episode))
            continue;
        bool has_stalled = scaler_discarded(episode) && scaler_has_stalled(episode, step);
        gravest = MIN(gravest, has_stalled ? SEVERITY_ERROR : judge(episode, true));
    }
    return gravest;
}

/* What discarded episodes come to shows only at the end. */
static void judge_finding(const Episodes *episodes, const Episode *summary, unsigned verdict,
                          uint64_t step, Finding *finding)
{
    finding->severity = MIN(verdict, SEVERITY_NOTE);
    if (scaler_discarded(summary) && scaler_has_stalled(summary, step)) {
        finding->severity = SEVERITY_ERROR;
        const char *text = job_format(episodes->reading->job,
                                      "the program looked for it and dropped %" PRIu64
                                      " steps in a row, so nothing was learnt",
                                      summary->streak->length);
        *VEC_ADD(episodes->reading->job, &finding->details) = (Detail){.text = text};
    } else if (verdict == DISCARDED && !scaler_is_evident(episodes->reading, summary, step) &&
               !episodes->reading->report->is_early) {
        finding->severity = summary->gravest;
    } else if (verdict == DISCARDED) {
        finding->excuse =
            "the program looked for it and then dropped the results, as a loss scaler does";
    }
    if (finding->severity == SEVERITY_NOTE && !finding->excuse)
        finding->excuse = verdict_excuse(summary);
    finding->is_provisional = summary->is_cut_off || scaler_is_awaited(summary, step) ||
                              (verdict < SEVERITY_NOTE && !summary->has_escaped && summary->unread);
}

void episodes_cut_off(Episodes *episodes, uint64_t launch)
{
    EACH_OPEN (episode, episodes) {
        episode->is_cut_off = episode->launch == launch && !episode->ending_count;
    }
}

void episodes_blame_crash(Episodes *episodes, uint64_t launch)
{
    EACH_OPEN (episode, episodes) {
        bool is_suspect = false;
        for (const Ending *ending = episode->endings;
             ending < episode->endings + episode->ending_count; ending++)
            is_suspect |= ending->became_integer && ending->severity != SEVERITY_NOTE &&
                          launch - MIN(launch, ending->launch) < SEARCHED_LAUNCHES;
        if (is_suspect)
            episode_add_ending(episode,
                               &(Ending){FATE_CRASH, .is_inferred = true, .launch = launch});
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
                       MOST_GROUPS, dropped[SEVERITY_ERROR], dropped[SEVERITY_WARNING], notes);
}

/* For the report's last finding. `counter` may be null. */
static void note_finding(Counter *counter, const Report *report)
{
    const Finding *findings = report->findings.items;
    if (counter && !counter->finding)
        counter->finding = report->findings.count;
    else if (counter)
        counter->is_divided |= !findings_share_place(&findings[counter->finding - 1],
                                                     &findings[report->findings.count - 1]);
}

/* Of a mixed counter, only the sum is known, and that each launch had a birth. */
static void settle_count(const Episode *summary, Report *report, size_t number)
{
    const Counter *counter = summary->counter;
    Finding *finding = &report->findings.items[number - 1];
    bool is_partial = counter && counter->may_be_passed_over && *counter->may_be_passed_over;
    finding->count_is_exact &= !is_partial;
    if (!counter || !counter->is_mixed)
        return;
    finding->count_is_exact =
        counter->is_final && !counter->is_divided && !counter->lacks_some && !is_partial;
    if (counter->is_divided)
        finding->count = summary->launches;
    else /* the report adds them up */
        finding->count = number == counter->finding ? MAX(counter->total, 1) : 0;
}

static void drop_earlier_summaries(Episodes *episodes)
{
    size_t kept = 0;
    VEC_EACH (summary, &episodes->summaries) {
        if (!is_left_out(episodes, *summary)) {
            episodes->summaries.items[kept++] = *summary;
            continue;
        }
        leave_out(*summary);
        Episode **places = group_of(episodes, &(*summary)->identity)->summaries;
        for (unsigned verdict = 0; verdict < VERDICTS; verdict++)
            if (places[verdict] == *summary)
                places[verdict] = NULL;
    }
    episodes->summaries.count = kept;
}

void episodes_close(Episodes *episodes, uint64_t step)
{
    Job *job = episodes->reading->job;
    Report *report = episodes->reading->report;
    drop_earlier_summaries(episodes);
    EACH_OPEN (episode, episodes)
        close_episode(episodes, episode);
    remark_on_dropped(episodes);
    for (int pass = 0; pass < 2; pass++) { /* the second can name causes */
        VEC_EACH (summary, &episodes->summaries) {
            const Episode *episode = *summary;
            Group *group = group_of(episodes, &episode->identity);
            unsigned verdict = 0;
            while (group->summaries[verdict] != episode)
                verdict++;
            bool is_idle = episode->nature == NATURE_MASK && !episode->ending_count;
            if (!pass && !is_idle && is_asked_for(episodes, episode)) {
                Finding finding = describe_episode(episodes->reading, episode);
                finding.pid = episodes->pid;
                judge_finding(episodes, episode, verdict, step, &finding);
                *VEC_ADD(job, &report->findings) = finding;
                group->findings[verdict] = report->findings.count;
                note_finding(episode->counter, report);
            }
            if (!pass || !group->findings[verdict])
                continue;
            settle_count(episode, report, group->findings[verdict]);
            if (!episode->cause.code)
                continue;
            const size_t *causes = group_of(episodes, &episode->cause)->findings;
            size_t *cause = &report->findings.items[group->findings[verdict] - 1].cause;
            for (unsigned other = 0; other < VERDICTS && !*cause; other++)
                *cause = causes[verdict] ? causes[verdict] : causes[other];
        }
    }
    tree_release(episodes->groups);
}

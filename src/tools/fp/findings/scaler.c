#include "tools/fp/findings/scaler.h"

#include "tools/fp/findings/launch/story.h"

enum {
    /* Halving the scale that often spans more than the whole range of f16. */
    LONGEST_SEARCH = 48,
    LONGEST_LAST_SEARCH = 24 /* with which a job ends */
};

/* Whether the kernel has been launched from the same place, and stored no overflow. */
static bool ran_clean(const History *history, const Episode *episode, uint64_t since)
{
    for (uint64_t number = since + 1; number < episode->launch; number++) {
        const Launch *launch = past_launch(history->past, number);
        if (!launch || (launch->kernel == episode->identity.code->kernel &&
                        !launch->has_overflowed && launch->place.stack == episode->place.stack))
            return true;
    }
    return false;
}

/* Where no framework counts steps, each launch of the kernel stands for one. */
static uint64_t time_of(const Episode *episode)
{
    return episode->place.step ? episode->place.step : episode->launch;
}

static Streak *find_streak(History *history, const Episode *episode)
{
    uint64_t step = episode->place.step;
    Streak **latest = step ? &history->overflows : &episode->kernel->overflows, *streak = *latest;
    if (!streak || (streak->length &&
                    (step ? step > streak->last + 1 : ran_clean(history, episode, streak->last))))
        streak = *latest = NEW(history->reading->scratch, Streak, 1);
    return streak;
}

/* Lanes that a reduction does not use may overflow in every step. */
static void extend_streak(History *history, Episode *episode)
{
    Streak *streak = episode->streak;
    Launch *launch = past_launch(history->past, episode->launch);
    episode->extends_streak = false;
    episode->kernel->overflowing_launches += !launch || !launch->has_overflowed;
    if (launch)
        launch->has_overflowed = true;
    streak->length += time_of(episode) > streak->last;
    streak->last = MAX(streak->last, time_of(episode));
    /* The screen may first see an overflow after it was widened. */
    streak->is_narrow |= fp_settings(history->reading->settings)->screen ||
                         episode->format == FP_F16 || fp_layouts[episode->format].bits == 8;
}

void scaler_see_start(History *history, Episode *episode)
{
    const Identity *identity = &episode->identity;
    HostPlace place = episode->place;
    bool overflows = identity->kind == FP_BORN_INF && identity->origin == ORIGIN_BORN;
    /* The screen may see an overflow only as the NaN that it has caused. */
    overflows |= fp_settings(history->reading->settings)->screen && place.step &&
                 identity->origin == ORIGIN_BORN;
    /* Once gradients have overflowed, what follows from that is not always tied to it. */
    bool may_follow =
        identity->origin != ORIGIN_BORN ||
        episode->event.outcomes & (fp_any_operand(CLASS_INF, CLASS_NAN) | FP_AT_BOUNDARY);
    bool in_gradients = place.phase == PHASE_BACKWARD || place.phase == PHASE_UNKNOWN;
    episode->extends_streak = overflows && (!place.step || place.phase == PHASE_BACKWARD);
    if (episode->extends_streak)
        episode->streak = find_streak(history, episode);
    else if (place.step && history->overflows && place.step == history->overflows->last &&
             in_gradients && (may_follow || overflows))
        episode->streak = history->overflows;
    if (place.step && place.step == history->tested_step)
        episode->tested_in = episode->launch;
}

static bool is_of_same_step(const Episode *episode, const Episode *other)
{
    if (episode->place.step)
        return other->place.step == episode->place.step;
    return !other->tested_in && other->streak == episode->streak &&
           other->launch >= episode->launch;
}

/* One verdict covers all the gradients of a step, also those that were not followed to the test. */
static void share_test(History *history, const Episode *episode, uint64_t launch)
{
    uint64_t step = episode->place.step;
    Episode *other;
    for (size_t age = 0; (other = episodes_recent(history->episodes, age)); age++) {
        bool is_near = launch - MIN(launch, other->launch) < SEARCHED_LAUNCHES;
        if (!is_near && !(step && other->place.step >= step))
            return;
        if (is_of_same_step(episode, other))
            other->tested_in = launch;
    }
}

static void see_test(History *history, Episode *episode, uint64_t launch)
{
    if (!episode->tested_in)
        share_test(history, episode, launch);
    episode->tested_in = MAX(episode->tested_in, launch);
    history->tested_step = episode->place.step;
}

void scaler_see_ending(History *history, Episode *episode, const Ending *ending)
{
    if (!episode->streak)
        return;
    /* A compiler may fuse the test with the gradient. */
    bool is_test = ending->kind == FATE_BRANCH && !strcmp(ending->by, "test") &&
                   (ending->launch > episode->launch || episode->in_library);
    if (episode->extends_streak && (is_test || ending->kind == FATE_MEMORY))
        extend_streak(history, episode);
    if (is_test)
        see_test(history, episode, ending->launch);
    if (episode->place.step) /* a norm of the dropped gradients may still be logged */
        episode->is_kept |= ending->kind == FATE_MEMORY && ending->link != LINK_ORDER &&
                            ending->place.phase == PHASE_OPTIMIZER &&
                            ending->place.step == episode->place.step;
    else
        episode->is_kept |= ending->kind == FATE_HOST && !ending->is_scalar;
}

bool scaler_discarded(const Episode *episode)
{
    bool was_left =
        !episode->place.step && episode->unread_of_last && episode->last_store > episode->tested_in;
    return episode->streak && episode->tested_in && !episode->is_kept && !was_left &&
           episode->nature != NATURE_MASK && episode->identity.kind != FP_BORN_SUBNORMAL;
}

bool scaler_is_awaited(const Episode *episode, uint64_t step)
{
    return episode->streak && !episode->is_kept && step && episode->place.step == step;
}

/* A step's number may rise with what the program does after its last. */
static bool is_last_streak(const Episode *episode, uint64_t step)
{
    return step && step <= episode->streak->last + 1;
}

bool scaler_has_stalled(const Episode *episode, uint64_t step)
{
    return episode->streak->length >=
           (is_last_streak(episode, step) ? LONGEST_LAST_SEARCH : LONGEST_SEARCH);
}

/* Only narrow formats need a scaler, so in the others one discarded step shows none. */
bool scaler_is_evident(const Reading *reading, const Episode *episode, uint64_t step)
{
    const Streak *streak = episode->streak;
    if (!streak->is_narrow && streak->length < 2)
        return false;
    if (episode->place.step)
        return streak->is_narrow || !is_last_streak(episode, step);
    size_t size;
    const KernelEntry *kernel =
        log_entry(reading->log, episode->kernel->code->kernel, ENTRY_KERNEL, sizeof *kernel, &size);
    return kernel && kernel->checked_launches > episode->kernel->overflowing_launches;
}

#include "tools/fp/findings/scaler.h"

void scaler_see_start(History *history, Episode *episode)
{
    const Identity *identity = &episode->identity;
    HostPlace place = episode->place;
    bool overflows = identity->kind == FP_BORN_INF && identity->origin == ORIGIN_BORN;
    /* The screen may see an overflow only as the NaN that it has caused. */
    overflows |=
        history->reading->settings->screen && place.step && identity->origin == ORIGIN_BORN;
    if (overflows && place.phase == PHASE_BACKWARD)
        history->overflow_step = place.step;
    /* Once gradients have overflowed, what follows from that is not always tied to it. */
    bool may_follow =
        identity->origin != ORIGIN_BORN || identity->kind == FP_BORN_INF ||
        episode->event.outcomes & (fp_any_operand(CLASS_INF, CLASS_NAN) | FP_AT_BOUNDARY);
    bool in_gradients = place.phase == PHASE_BACKWARD || place.phase == PHASE_UNKNOWN;
    episode->may_be_discarded =
        place.step ? place.step == history->overflow_step && in_gradients && may_follow : overflows;
    if (place.step && place.step == history->tested_step)
        episode->tested_in = episode->launch;
}

/* One verdict covers all the gradients of a step. */
static void see_test(History *history, Episode *episode, uint64_t launch)
{
    Episodes *episodes = history->episodes;
    episode->tested_in = launch;
    Episode *other;
    for (size_t age = 0; episode->place.step && (other = episodes_recent(episodes, age)) &&
                         other->place.step >= episode->place.step;
         age++)
        if (other->place.step == episode->place.step)
            other->tested_in = launch;
    history->tested_step = episode->place.step;
}

void scaler_see_ending(History *history, Episode *episode, const Ending *ending)
{
    if (!episode->may_be_discarded)
        return;
    bool is_test = ending->kind == FATE_BRANCH && !strcmp(ending->by, "test");
    if (is_test && !episode->tested_in && ending->launch > episode->launch)
        see_test(history, episode, ending->launch);
    if (episode->place.step) /* a norm of the dropped gradients may still be logged */
        episode->is_kept |= ending->kind == FATE_MEMORY && ending->link != LINK_ORDER &&
                            ending->place.phase == PHASE_OPTIMIZER &&
                            ending->place.step == episode->place.step;
    else
        episode->is_kept |=
            ending->kind == FATE_HOST || (ending->kind == FATE_MEMORY && episode->tested_in &&
                                          ending->launch > episode->tested_in);
}

#include "agent/launch/selection.h"

#include "agent/host/place.h"
#include "agent/session.h"

static _Atomic uint64_t window_candidates;

bool selection_has_started(void)
{
    const Settings *settings = session_settings();
    if (settings->start_step) {
        uint64_t step = place_step();
        atomic_store_explicit(&session_process()->outcome.last_step, step, memory_order_relaxed);
        if (step < settings->start_step)
            return false;
    }
    return !settings->start_on_signal || settings->signal_came;
}

Choice selection_choose(KernelFacts *facts, bool has_started)
{
    const Settings *settings = session_settings();
    Choice choice = {.is_taken = has_started && facts && facts->passes_filters};
    if (choice.is_taken && (settings->launch_skip || settings->launch_count)) {
        uint64_t before = window_candidates++;
        choice.met_window = true;
        choice.is_taken =
            before >= settings->launch_skip &&
            (!settings->launch_count || before - settings->launch_skip < settings->launch_count);
    }
    if (choice.is_taken && settings->sample > 1) {
        choice.met_sample = true;
        choice.is_taken = facts->candidates++ % settings->sample == 0;
    }
    return choice;
}

void selection_undo(KernelFacts *facts, Choice choice)
{
    window_candidates -= choice.met_window;
    if (choice.met_sample)
        facts->candidates--;
}

bool selection_varies(void)
{
    const Settings *settings = session_settings();
    return settings->start_step || settings->start_on_signal || settings->launch_skip ||
           settings->launch_count || settings->sample > 1 || session_samples();
}

#include "tools/fp/agent/gauging.h"

#include "agent/host/python_training.h"
#include "agent/session.h"
#include "agent/twin/twin.h"
#include "tools/fp/fp.h"

enum {
    MOST_AT_START = 1024 /* of one kernel, in a second step that may never end */
};

/* A kernel's launches within a step take turns, so each is gauged once in a period and no step is
   slow. The second step is gauged whole, which gives every module a number early. */
static bool is_due(KernelEntry *kernel, uint32_t period)
{
    _Atomic uint64_t *latest_step = &kernel->own[0], *launches = &kernel->own[1];
    uint64_t step = training_step();
    if (*latest_step != step) {
        *latest_step = step;
        *launches = 0;
    }
    uint64_t index = (*launches)++;
    return (index + MAX(step, 1) - 1) % period == 0 ||
           (step == FP_FIRST_GAUGED_STEP && index < MOST_AT_START);
}

unsigned gauging_plan(const Twin *twin, const Variant *variant, const CUlaunchConfig *config,
                      void *parameter)
{
    (void)config;
    ProbeParameter *own = parameter;
    const FpSettings *settings = fp_settings(session_settings());
    /* A graph's node has another base, and would keep the choice for all its replays. */
    if (variant && settings->headroom_period && !settings->screen &&
        own->base == twin->context->bases && twin->facts->entry && !session_ignores())
        own->is_gauged = is_due(twin->facts->entry, settings->headroom_period);
    return 0;
}

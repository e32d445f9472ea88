#include "tools/hang/findings/activity.h"

enum {
    MOST_LAUNCHES = 256 /* a GPU runs at most 128 at once */
};

static uint32_t lanes_in(const WarpNotes *warp, LaneState state)
{
    uint32_t lanes = 0;
    for (unsigned i = 0; i < WARP_SIZE; i++)
        lanes |= (uint32_t)(warp->lanes[i].state == state) << i;
    return lanes;
}

uint32_t activity_stirred(const Activity *activity, size_t warp)
{
    uint32_t stirred = 0;
    for (unsigned i = 0; i < RECENT_COPIES; i++)
        stirred |= activity->stirred[warp][i];
    return stirred;
}

uint32_t activity_lanes(const Activity *activity, size_t warp)
{
    const WarpNotes *notes = &activity->warps[warp];
    return lanes_in(notes, LANE_WAITS) |
           (activity_stirred(activity, warp) & ~lanes_in(notes, LANE_ENDS));
}

static Running *find_launch(Job *job, Activity *activity, const WarpNotes *warp, uint64_t time)
{
    VEC_EACH (launch, &activity->launches) {
        if (warp_is_of(warp, launch))
            return launch;
    }
    if (activity->launches.count == MOST_LAUNCHES)
        return NULL;
    Running *launch = VEC_ADD(job, &activity->launches);
    *launch = (Running){warp->sites, warp->launch, .first_seen = time};
    return launch;
}

static void take_warp(Job *job, Activity *activity, size_t index, uint64_t time)
{
    WarpNotes *warp = &activity->warps[index], before = *warp;
    uint32_t *stirred = activity->stirred[index];
    *warp = activity->entry->notes.warps[index];
    bool is_new = warp->sites != before.sites || warp->launch != before.launch;
    for (unsigned i = RECENT_COPIES - 1; i; i--)
        stirred[i] = is_new ? 0 : stirred[i - 1];
    stirred[0] = 0;
    for (unsigned i = 0; i < WARP_SIZE; i++)
        stirred[0] |= (uint32_t) !!memcmp(&warp->lanes[i], &before.lanes[i], sizeof(LaneNote)) << i;
    bool has_advanced = warp->advanced != before.advanced;
    if (!stirred[0] && !has_advanced && !lanes_in(warp, LANE_WAITS))
        return;
    activity->seen_at = time;
    Running *launch = find_launch(job, activity, warp, time);
    if (!launch)
        return;
    launch->ran_at = MAX(activity->copied_at, launch->first_seen);
    launch->unseen = 0;
    if (has_advanced)
        launch->unmoving = 0;
    if (activity_lanes(activity, index))
        launch->replay = warp->replay;
}

void activity_update(Job *job, Activity *activity)
{
    uint64_t time = activity->entry->copied_at;
    if (!watch_is_stalled(activity->entry))
        activity->launches.count = 0;
    if (!time)
        return;
    if (!activity->warps) {
        activity->warps = NEW(job, WarpNotes, WARP_SLOTS);
        activity->stirred = job_alloc(job, WARP_SLOTS, sizeof *activity->stirred);
    }
    size_t kept = 0;
    VEC_EACH (launch, &activity->launches) {
        launch->copies++;
        launch->unmoving++;
        if (launch->unseen++ < RECENT_COPIES)
            activity->launches.items[kept++] = *launch;
    }
    activity->launches.count = kept;
    for (size_t i = 0; i < WARP_SLOTS; i++)
        if (activity->entry->notes.warps[i].sites)
            take_warp(job, activity, i, time);
    activity->copied_at = time;
    activity->entry->copied_at = 0;
}

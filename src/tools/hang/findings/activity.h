/* Which launches of one context still run, from successive copies of their warps' notes. */
#pragma once

#include "tools/hang/watch.h"

#include "base/vec.h"

enum {
    RECENT_COPIES = 3 /* in which a lane that goes round a loop is sure to have been seen */
};

/* Times are those of copies. */
typedef struct {
    EntryId sites;
    uint32_t number, replay; /* their low words */
    uint64_t first_seen;
    uint64_t ran_at;           /* it had not ended by then */
    unsigned copies;           /* since it was first seen */
    unsigned unseen, unmoving; /* the latest copies without a sign of it, and without progress */
    Note note;                 /* of its launch; empty if that is forgotten */
    GridShape grid;
} Running;

typedef struct {
    WatchEntry *entry;
    WarpNotes *warps;                   /* the latest copy */
    uint32_t (*stirred)[RECENT_COPIES]; /* by warp: the lanes whose notes changed */
    uint64_t copied_at, seen_at;        /* the latest copy, and the latest with a sign of life */
    VEC(Running) launches;
} Activity;

/* Takes a new copy, if there is one. A launch that is new to it has no note yet. */
void activity_update(Job *job, Activity *activity);

/* The lanes of a warp that have lately left a note. */
uint32_t activity_stirred(const Activity *activity, size_t warp);

/* The lanes of a warp that are still where their notes say. */
uint32_t activity_lanes(const Activity *activity, size_t warp);

static inline bool warp_is_of(const WarpNotes *warp, const Running *launch)
{
    return warp->sites == launch->sites && warp->launch == launch->number;
}

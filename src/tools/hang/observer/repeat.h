/* Runs a sandbox in rounds until its state repeats. */
#pragma once

#include "tools/hang/observer/sandbox.h"

typedef enum {
    COURSE_UNKNOWN,
    COURSE_ENDS,
    COURSE_REPEATS
} Course;

typedef struct {
    Course course;
    uint64_t rounds; /* of one cycle, or 0 for a deadlock; else of the whole run */
    bool has_exits;  /* some thread ended on the way */
    bool disturbs;   /* the cycle changes what threads read, so another order might leave it */
    bool reads_global;
} Repeat;

/* Leaves the sandbox on the cycle, if it finds one within about `budget` instructions. */
Repeat find_repeat(Sandbox *box, uint64_t budget, bool stops_at_exit);

/* Each choice of each warp runs to the end of its loop. False if nothing could move. */
bool play_round(Sandbox *box);

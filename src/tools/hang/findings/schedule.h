/* An interleaving that leads to a hang, and its text for --replay: LAUNCH/POINTS/PREFIX/CYCLE. */
#pragma once

#include "base/vec.h"

typedef struct {
    uint64_t launch;
    Indices points; /* the instructions before which another thread may be chosen */
    /* Threads, numbered through the grid. Each runs from its point up to its next. The cycle leads
       back to where it began, and is empty for a deadlock. */
    Indices prefix, cycle;
} Schedule;

/* In a list, 2-4 stands for 2,3,4 and 7x3 for 7,7,7. */
const char *schedule_text(Job *job, const Schedule *schedule);

/* False if the text is not one. */
bool schedule_read(Job *job, const char *text, Schedule *schedule);

/* When to write an early report while the program runs. A forked copy of the launcher writes it,
   so that the reading goes on and nothing of the report stays in the launcher's memory. */
#pragma once

#include "base/job.h"

#include <sys/types.h>

/* Set `period`, and leave the rest 0. */
typedef struct {
    double period;                   /* in seconds; 0 for never */
    double started_at, rested_at;    /* of the latest copy; the earliest for the next */
    double looked_at, due_at, pause; /* `pause` is the time between two without news */
    pid_t copy;
} Refresh;

/* Whether it is time to look for new findings. */
bool refresh_wants_news(Refresh *refresh);
void refresh_soon(Refresh *refresh);
void refresh_at_once(Refresh *refresh);

/* Starts a copy if one is due. True in that copy, which must end with _exit(). */
bool refresh_forks(Refresh *refresh);

/* Ends any copy, so that it cannot write over the final report. */
void refresh_end(Refresh *refresh);

/* Zeroed memory in which a copy can leave word for the next. */
void *shared_with_copies(Job *job, size_t size);

#include "cpu/driver/marks.h"

#include "cpu/driver/work/queue.h"

#include <stdlib.h>
#include <unistd.h>

static _Thread_local const LaunchMark *marks;
static _Thread_local size_t mark_count;

static pid_t marking_process;

/* A program may end without waiting for its last launches, which would then go unobserved. Not for
   ever, since it may have left one running on purpose. */
static void await_launches(void)
{
    enum {
        POLL_MICROSECONDS = 1000,
        POLLS = 10000
    };
    for (unsigned polls = 0; polls < POLLS && getpid() == marking_process && !queues_are_idle();
         polls++)
        usleep(POLL_MICROSECONDS);
}

static void await_launches_at_exit(void)
{
    marking_process = getpid();
    atexit(await_launches);
}

/* Not CUDA's: the agent calls it before a launch, and with no marks after it. */
CUresult cuWarpsanMarkLaunches(const LaunchMark *given, size_t count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    for (size_t i = 0; i < count; i++)
        if (given[i].is_observed)
            pthread_once(&once, await_launches_at_exit);
    marks = given;
    mark_count = count;
    return CUDA_SUCCESS;
}

LaunchMark mark_of_kernel(size_t index)
{
    return index < mark_count ? marks[index] : (LaunchMark){0};
}

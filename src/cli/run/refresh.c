#include "cli/run/refresh.h"

#include "base/clock.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* Thousands of ranks may share a file system, so counts alone are saved ever more seldom. */
    LONGEST_PAUSE = 60, /* periods */
    REST = 9            /* times as long as a copy took */
};

bool refresh_wants_news(Refresh *refresh)
{
    double now = clock_seconds();
    if (!refresh->period || now - refresh->looked_at < refresh->period / 2)
        return false;
    refresh->looked_at = now;
    return true;
}

/* Not at once, since a value's fates follow its birth. */
void refresh_soon(Refresh *refresh)
{
    refresh->due_at = MIN(refresh->due_at, clock_seconds() + refresh->period / 2);
}

void refresh_at_once(Refresh *refresh)
{
    refresh->due_at = refresh->rested_at = 0;
}

bool refresh_forks(Refresh *refresh)
{
    double now = clock_seconds();
    if (refresh->copy && waitpid(refresh->copy, NULL, WNOHANG)) {
        double rest = MIN(REST * (now - refresh->started_at), 5 * refresh->period);
        refresh->rested_at = refresh->due_at ? now + rest : 0;
        refresh->copy = 0;
    }
    if (!refresh->period || refresh->copy || now < MAX(refresh->due_at, refresh->rested_at))
        return false;
    refresh->pause = MIN(2 * MAX(refresh->pause, refresh->period), LONGEST_PAUSE * refresh->period);
    refresh->due_at = now + refresh->pause;
    refresh->started_at = now;
    pid_t copy = fork();
    refresh->copy = MAX(copy, 0);
    return !copy;
}

void refresh_end(Refresh *refresh)
{
    if (refresh->copy && !waitpid(refresh->copy, NULL, WNOHANG) && !kill(refresh->copy, SIGKILL))
        waitpid(refresh->copy, NULL, 0);
    refresh->copy = 0;
}

void *shared_with_copies(Job *job, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        fail(job, REASON_OUT_OF_MEMORY, "out of memory");
    return memory;
}

#include "base/batch.h"

#include "base/job.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

enum {
    MAX_THREADS = 64
};

typedef struct {
    void (*work)(void *argument, size_t number);
    void *argument;
    size_t count;
    atomic_size_t next;
} Batch;

static void *take_part(void *argument)
{
    Batch *batch = argument;
    for (size_t i; (i = batch->next++) < batch->count;)
        batch->work(batch->argument, i);
    return NULL;
}

void batch_run(size_t count, void (*work)(void *argument, size_t number), void *argument)
{
    Batch batch = {work, argument, count};
    cpu_set_t cpus;
    size_t wanted = sched_getaffinity(0, sizeof cpus, &cpus) ? 1 : (size_t)CPU_COUNT(&cpus);
    pthread_t threads[MAX_THREADS];
    size_t started = 0;
    sigset_t all, before; /* signals are for the threads that the program knows */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (started + 1 < MIN(MIN(wanted, count), MAX_THREADS) &&
           !pthread_create(&threads[started], NULL, take_part, &batch))
        started++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    take_part(&batch);
    while (started)
        pthread_join(threads[--started], NULL);
}

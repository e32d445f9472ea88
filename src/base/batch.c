#include "base/batch.h"

#include "base/job.h"
#include "base/threads.h"

#include <pthread.h>
#include <sched.h>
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
    while (started + 1 < MIN(MIN(wanted, count), MAX_THREADS) &&
           !start_unseen_thread(&threads[started], take_part, &batch))
        started++;
    take_part(&batch);
    while (started)
        pthread_join(threads[--started], NULL);
}

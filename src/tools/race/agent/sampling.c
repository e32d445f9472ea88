#include "tools/race/agent/sampling.h"

#include "agent/host/place.h"
#include "agent/session.h"
#include "base/hash.h"
#include "tools/race/race.h"

#include <math.h>

enum {
    COUNTERS = 1 << 16,
    NEIGHBOURS = 16,
    LIGHT_SHARE = 16,    /* a later trace is so many times smaller than the first */
    THREAD_BYTES = 256,  /* the room that a trace plans for each thread */
    SMALL_LAUNCHES = 16, /* so many in a row are traced if each fits a light trace */
    FEWEST_BLOCKS = 2
};

/* How often `key` has come, with this time. Where the table is crowded, keys share a count. */
static uint64_t count_key(uint64_t key)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct {
        uint64_t key, count;
    } counters[COUNTERS];
    pthread_mutex_lock(&lock);
    size_t at = key % COUNTERS;
    for (unsigned tries = 1; tries < NEIGHBOURS && counters[at].count && counters[at].key != key;
         tries++)
        at = (at + 1) % COUNTERS;
    if (!counters[at].count)
        counters[at].key = key;
    uint64_t count = ++counters[at].count;
    pthread_mutex_unlock(&lock);
    return count;
}

/* The start, the end, and then places that spread evenly. Launches that go together in a loop get
   the same, and so are likely to meet in memory. */
static double place_in_grid(uint64_t count)
{
    const double golden = 0.6180339887498949;
    return count <= 2 ? (double)(count - 1) : fmod((double)count * golden, 1);
}

Sample sample_launch(const LaunchRecord *launch)
{
    const RaceSettings *settings = race_settings(session_settings());
    uint64_t full = settings->trace_megabytes << 20, light = full / LIGHT_SHARE;
    uint64_t kernel =
        hash_bytes(launch->block, sizeof launch->block, (uintptr_t)launch->facts->entry);
    uint64_t caller = launch->node ? (uintptr_t)launch->node
                                   : hash_add(place_here().stack, (uintptr_t)launch->stream);
    uint64_t count = count_key(hash_add(kernel, caller));
    double threads = 1;
    for (unsigned axis = 0; axis < 3; axis++)
        threads *= (double)launch->grid[axis] * launch->block[axis];
    bool is_due = !(count & (count - 1)) ||
                  (count <= SMALL_LAUNCHES && threads * THREAD_BYTES <= (double)light);
    if (settings->traces_every_launch || (count == 1 && count_key(kernel) == 1))
        return (Sample){full, place_in_grid(count)};
    return (Sample){is_due ? light : 0, place_in_grid(count)};
}

Box sample_blocks(Sample sample, const uint32_t grid[3], const uint32_t cluster[3],
                  uint32_t threads)
{
    uint32_t size = cluster[0] * cluster[1] * cluster[2];
    uint64_t left = MAX(sample.bytes / THREAD_BYTES / threads, FEWEST_BLOCKS) / size;
    uint32_t long_left = FEWEST_BLOCKS / size;
    Box box;
    for (unsigned axis = 0; axis < 3; axis++) {
        uint32_t all = MAX(grid[axis] / cluster[axis], 1);
        uint32_t taken = (uint32_t)MIN(MAX(left, 1), all), followed = MIN(MAX(long_left, 1), taken);
        left /= taken;
        long_left /= followed;
        box.origin[axis] = (uint32_t)(sample.place * (all - taken)) * cluster[axis];
        box.sides[axis] = taken * cluster[axis];
        box.long_corner[axis] = followed * cluster[axis];
    }
    return box;
}

#include "tools/fence/observer/launches/overlap.h"

#include "tools/fence/observer/explain/describe.h"
#include "tools/fence/observer/launches/footprint.h"

#include <stdlib.h>

enum {
    KEPT_LAUNCHES = 2 * OVERLAP_WINDOW,
    KEPT_PRINTS = 1 << 20
};

typedef struct {
    Grid grid;
    Footprint footprint;
    bool allows_dependents;
    bool is_forgotten; /* its footprint, for lack of room */
} Ended;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Ended ended[KEPT_LAUNCHES]; /* the oldest is at `next` */
static size_t next, kept_prints;

typedef struct {
    const Ended *earlier, *later;
    Lack lack;
} Pair;

/* Two reductions tell each other nothing. Any other pair of marked accesses may be a flag. */
static bool is_no_flag(const Print *a, const Print *b, uint64_t address, void *context)
{
    (void)address, (void)context;
    const Site *first = site_by_id(a->stamp.site), *second = site_by_id(b->stamp.site);
    bool only_reduce = first->kind == ACCESS_UPDATE && first->use == USE_NONE &&
                       second->kind == ACCESS_UPDATE && second->use == USE_NONE;
    return !is_marked(first) || !is_marked(second) || only_reduce;
}

static bool report(const Print *a, const Print *b, uint64_t address, void *context)
{
    const Pair *pair = context;
    const Site *first = site_by_id(a->stamp.site), *second = site_by_id(b->stamp.site);
    /* A launch that does not let its dependent start early has made all its loads by then. */
    bool has_loaded = pair->lack == LACKS_GRID_WAIT && first->kind == ACCESS_LOAD &&
                      !pair->earlier->allows_dependents;
    if (!has_loaded && !(is_marked(first) && is_marked(second)))
        race_report(&(Launch){&pair->later->grid, .is_counted = true},
                    &(Race){a->stamp,
                            b->stamp,
                            address,
                            false,
                            SEVERITY_ERROR,
                            {pair->lack},
                            &pair->earlier->grid},
                    1);
    return true;
}

/* `part` is what the later launch may do before the earlier one has ended. */
static void compare(Ended *earlier, const Ended *later, Footprint *part, Lack lack)
{
    if (earlier->is_forgotten || later->is_forgotten)
        log_publish_remark(later->grid.mark.log, "some launches that may overlap touched too much "
                                                 "memory to be compared with each other");
    else if (footprints_compare(&earlier->footprint, part, is_no_flag, NULL))
        footprints_compare(&earlier->footprint, part, report, &(Pair){earlier, later, lack});
}

static bool may_overtake(const Ended *later, const Ended *earlier)
{
    uint64_t distance = later->grid.overlaps.number - earlier->grid.overlaps.number;
    return earlier->grid.overlaps.number && distance < OVERLAP_WINDOW &&
           later->grid.overlaps.unordered >> distance & 1;
}

/* The host may wait for such a flag, which the driver does not see. */
static bool signals_host(const Ended *launch)
{
    const Surroundings *surroundings = launch->grid.surroundings;
    for (size_t i = 0; i < launch->footprint.count; i++) {
        const Print *print = &launch->footprint.prints[i];
        const Site *site = site_by_id(print->stamp.site);
        unsigned byte = 0;
        if (site->kind == ACCESS_LOAD || !is_marked(site) || site->is_block_scoped)
            continue;
        while (!bytes_have(&print->bytes, byte))
            byte++;
        if (surroundings->owner_of(print->line << LINE_BITS | byte) != OWNED_BY_DEVICE)
            return true;
    }
    return false;
}

static void forget(Ended *launch)
{
    kept_prints -= launch->footprint.capacity;
    free(launch->footprint.prints);
    launch->is_forgotten |= launch->footprint.count != 0;
    launch->footprint = (Footprint){0};
}

/* The newest stays whatever its size, since it is smaller than its shadow was. */
static void keep(const Ended *launch)
{
    forget(&ended[next]);
    for (size_t i = 1; i < KEPT_LAUNCHES && kept_prints > KEPT_PRINTS; i++)
        forget(&ended[(next + i) % KEPT_LAUNCHES]);
    ended[next] = *launch;
    kept_prints += launch->footprint.capacity;
    next = (next + 1) % KEPT_LAUNCHES;
}

void compare_launches(const GridState *state)
{
    const Grid *grid = state->launch->grid;
    if (!grid->overlaps.number)
        return;
    Ended own = {*grid, footprint_of(&state->shadow), state->allows_dependents};
    Footprint prologue = footprint_of(&state->prologue);
    bool is_heard = signals_host(&own);
    pthread_mutex_lock(&lock);
    for (Ended *other = ended; other < ended + KEPT_LAUNCHES; other++) {
        if (may_overtake(&own, other))
            compare(other, &own, &own.footprint, LACKS_STREAM_ORDER);
        else if (may_overtake(other, &own) && !is_heard)
            compare(&own, other, &other->footprint, LACKS_STREAM_ORDER);
        else if (prologue.count && other->grid.overlaps.number == grid->overlaps.primary)
            compare(other, &own, &prologue, LACKS_GRID_WAIT);
    }
    if (is_heard)
        free(own.footprint.prints);
    else
        keep(&own);
    pthread_mutex_unlock(&lock);
    free(prologue.prints);
}

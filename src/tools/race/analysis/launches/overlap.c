#include "tools/race/analysis/launches/overlap.h"

#include "tools/race/analysis/explain/describe.h"
#include "tools/race/analysis/launches/footprint.h"
#include "tools/race/analysis/shortage.h"

#include <stdlib.h>

enum {
    KEPT_LAUNCHES = 128,
    KEPT_TRANSFERS = 512,
    KEPT_PRINTS = 1 << 20
};

typedef struct {
    Subject *subject; /* a copy; null for a place that is empty */
    Footprint footprint;
    bool allows_dependents;
    bool is_forgotten;  /* its footprint, for lack of room */
    Footprint prologue; /* its primary may be judged after it */
} Ended;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Ended ended[KEPT_LAUNCHES]; /* the oldest is at `next` */
static Subject *transfers[KEPT_TRANSFERS];
static size_t next, next_transfer, kept_prints;

typedef struct {
    const Ended *earlier, *later;
    Lack lack;
} Pair;

/* Two reductions tell each other nothing. Any other pair of marked accesses may be a flag. */
static bool is_no_flag(const Print *a, const Print *b, uint64_t address, void *context)
{
    (void)address, (void)context;
    const AccessSite *first = site_by_id(a->stamp.site), *second = site_by_id(b->stamp.site);
    bool only_reduce = first->kind == ACCESS_UPDATE && first->use == USE_NONE &&
                       second->kind == ACCESS_UPDATE && second->use == USE_NONE;
    return !is_marked(first) || !is_marked(second) || only_reduce;
}

static void report_between(const Subject *earlier, const Subject *later, Race race)
{
    race.earlier_subject = earlier;
    if (!later->feed->was_renewed || !later->feed->was_renewed(earlier, later, race.address))
        report_race(later, &race, 1);
}

static bool report(const Print *a, const Print *b, uint64_t address, void *context)
{
    const Pair *pair = context;
    const AccessSite *first = site_by_id(a->stamp.site), *second = site_by_id(b->stamp.site);
    /* A launch that does not let its dependent start early has made all its loads by then. */
    bool has_loaded = pair->lack == LACKS_GRID_WAIT && first->kind == ACCESS_LOAD &&
                      !pair->earlier->allows_dependents;
    if (!has_loaded && !(is_marked(first) && is_marked(second)))
        report_between(pair->earlier->subject, pair->later->subject,
                       (Race){a->stamp, b->stamp, address, false, SEVERITY_ERROR, {pair->lack}});
    return true;
}

/* `part` is what the later launch may do before the earlier one has ended. */
static void compare(Ended *earlier, const Ended *later, Footprint *part, Lack lack)
{
    const Subject *first = earlier->subject, *second = later->subject;
    bool may_hide_flag =
        (first->is_partial || second->is_partial) &&
        ((first->may_signal && second->may_wait) || (second->may_signal && first->may_wait));
    if (may_hide_flag)
        return;
    if (earlier->is_forgotten || later->is_forgotten)
        log_publish_remark(second->mark.log, "some launches that may overlap touched too much "
                                             "memory to be compared with each other");
    else if (footprints_compare(&earlier->footprint, part, is_no_flag, NULL))
        footprints_compare(&earlier->footprint, part, report, &(Pair){earlier, later, lack});
}

static bool rows_hold(const Rows *rows, uint64_t address)
{
    uint64_t offset = address - rows->start;
    if (rows->slices > 1 && rows->slice_step)
        offset -= MIN(offset / rows->slice_step, rows->slices - 1) * rows->slice_step;
    if (rows->rows > 1 && rows->row_step)
        offset -= MIN(offset / rows->row_step, rows->rows - 1) * rows->row_step;
    return offset < rows->width;
}

/* The first address of the print that the rows hold, or 0. */
static uint64_t first_shared_byte(const Print *print, const Rows *rows)
{
    uint64_t start = print->line << LINE_BITS;
    uint64_t span =
        (rows->slices - 1) * rows->slice_step + (rows->rows - 1) * rows->row_step + rows->width;
    if (!rows->width || start + LINE_BYTES <= rows->start || start >= rows->start + span)
        return 0;
    for (unsigned byte = 0; byte < LINE_BYTES; byte++)
        if (bytes_have(&print->bytes, byte) && rows_hold(rows, start + byte))
            return start + byte;
    return 0;
}

/* A copy that meets a volatile or atomic access may be a signal, or a look at a kernel's progress.
 */
static void compare_with_transfer(const Ended *launch, const Subject *transfer)
{
    const Subject *kernel = launch->subject;
    bool is_earlier = kernel->feed->relate(transfer, kernel) == MAY_OVERTAKE;
    if (!is_earlier && kernel->feed->relate(kernel, transfer) != MAY_OVERTAKE)
        return;
    for (size_t i = 0; i < launch->footprint.count; i++) {
        const Print *print = &launch->footprint.prints[i];
        const AccessSite *site = site_by_id(print->stamp.site);
        uint64_t written = first_shared_byte(print, &transfer->written);
        uint64_t address = written || site->kind == ACCESS_LOAD
                               ? written
                               : first_shared_byte(print, &transfer->read);
        bool only_reduces = site->kind == ACCESS_UPDATE && site->use == USE_NONE;
        if (!address || (is_marked(site) && !(only_reduces && written)))
            continue;
        Stamp copied = {.time = 1, .thread = written != 0};
        report_between(is_earlier ? transfer : kernel, is_earlier ? kernel : transfer,
                       (Race){is_earlier ? copied : print->stamp,
                              is_earlier ? print->stamp : copied,
                              address,
                              false,
                              SEVERITY_ERROR,
                              {LACKS_STREAM_ORDER}});
    }
}

/* The host may wait for such a flag, which the driver does not see. */
static bool signals_host(const Ended *launch)
{
    const Subject *subject = launch->subject;
    for (size_t i = 0; i < launch->footprint.count; i++) {
        const Print *print = &launch->footprint.prints[i];
        const AccessSite *site = site_by_id(print->stamp.site);
        unsigned byte = 0;
        if (site->kind == ACCESS_LOAD || !is_marked(site) || site->is_block_scoped)
            continue;
        while (!bytes_have(&print->bytes, byte))
            byte++;
        if (subject->feed->host_can_see(subject, print->line << LINE_BITS | byte))
            return true;
    }
    return false;
}

static void forget(Ended *launch)
{
    kept_prints -= launch->footprint.capacity + launch->prologue.capacity;
    free(launch->prologue.prints);
    free(launch->footprint.prints);
    launch->is_forgotten |= launch->footprint.count != 0;
    launch->footprint = launch->prologue = (Footprint){0};
}

/* The newest stays whatever its size, since it is smaller than its shadow was. */
static void keep(const Ended *launch)
{
    forget(&ended[next]);
    free(ended[next].subject);
    for (size_t i = 1; i < KEPT_LAUNCHES && kept_prints > KEPT_PRINTS; i++)
        forget(&ended[(next + i) % KEPT_LAUNCHES]);
    ended[next] = *launch;
    kept_prints += launch->footprint.capacity + launch->prologue.capacity;
    next = (next + 1) % KEPT_LAUNCHES;
}

/* Null after a shortage. */
static Subject *copy_of(const Subject *subject)
{
    void *copy = race_alloc_unset(subject->feed->subject_size);
    return copy ? memcpy(copy, subject, subject->feed->subject_size) : NULL;
}

void compare_launches(const GridState *state)
{
    Subject *subject = state->subject->is_compared ? copy_of(state->subject) : NULL;
    if (!subject)
        return;
    Ended own = {subject, footprint_of(&state->shadow), state->allows_dependents};
    Footprint prologue = footprint_of(&state->prologue);
    bool is_heard = signals_host(&own);
    pthread_mutex_lock(&lock);
    for (Ended *other = ended; other < ended + KEPT_LAUNCHES; other++) {
        if (!other->subject)
            continue;
        Relation relation = subject->feed->relate(other->subject, subject);
        if (relation == MAY_OVERTAKE)
            compare(other, &own, &own.footprint, LACKS_STREAM_ORDER);
        else if (relation == FOLLOWS_AT_WAIT && prologue.count)
            compare(other, &own, &prologue, LACKS_GRID_WAIT);
        relation = is_heard ? FOLLOWS : subject->feed->relate(subject, other->subject);
        if (relation == MAY_OVERTAKE)
            compare(&own, other, &other->footprint, LACKS_STREAM_ORDER);
        else if (relation == FOLLOWS_AT_WAIT && other->prologue.count)
            compare(&own, other, &other->prologue, LACKS_GRID_WAIT);
    }
    for (size_t i = 0; i < KEPT_TRANSFERS && transfers[i] && !is_heard; i++)
        compare_with_transfer(&own, transfers[i]);
    own.prologue = prologue;
    if (is_heard) {
        free(own.footprint.prints);
        free(prologue.prints);
        free(subject);
    } else {
        keep(&own);
    }
    pthread_mutex_unlock(&lock);
}

void compare_transfer(const Subject *transfer)
{
    Subject *copy = copy_of(transfer);
    if (!copy)
        return;
    pthread_mutex_lock(&lock);
    for (const Ended *launch = ended; launch < ended + KEPT_LAUNCHES && launch->subject; launch++)
        compare_with_transfer(launch, copy);
    free(transfers[next_transfer]);
    transfers[next_transfer] = copy;
    next_transfer = (next_transfer + 1) % KEPT_TRANSFERS;
    pthread_mutex_unlock(&lock);
}

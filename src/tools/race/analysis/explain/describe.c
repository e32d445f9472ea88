#include "tools/race/analysis/explain/describe.h"

#include "tools/race/analysis/explain/course.h"
#include "tools/race/analysis/shortage.h"
#include "tools/race/analysis/sites.h"

#include <inttypes.h>
#include <pthread.h>
#include <search.h>

typedef struct {
    struct Pair {
        const KernelEntry *kernel;
        uint32_t sites[2];
        uint32_t is_across_launches;
        uint32_t transfer_stack; /* where a copy or a fill was asked for */
    } pair;
    Severity severity;
    Lack lack;
    FindingEntry *entry;
} Reported;

typedef struct {
    Job *job;
    const Subject *subject;
    const Race *race;
    bool is_between_launches;
    Draft draft;
    FindingEntry *entry;
} Writer;

static void split(uint32_t number, const uint32_t shape[3], uint32_t coordinates[3])
{
    for (unsigned axis = 0; axis < 3; axis++) {
        coordinates[axis] = number % shape[axis];
        number /= shape[axis];
    }
}

/* The text names the thread, and goes on with `deed`. */
static void add_place_of(Writer *w, const Subject *subject, Stamp stamp, const char *role,
                         const char *lead, const char *deed)
{
    if (!stamp.time)
        return;
    const LaunchMark *launch = w->is_between_launches ? &subject->mark : NULL;
    if (subject->transfer) {
        *VEC_ADD(w->job, &w->draft.places) = (DraftPlace){
            .role = role, job_format(w->job, "a %s %s", subject->transfer, deed), launch};
        return;
    }
    uint32_t block[3], thread[3];
    split(stamp.block, subject->box, block);
    split(stamp.thread, subject->block, thread);
    for (unsigned axis = 0; axis < 3; axis++)
        block[axis] += subject->origin[axis];
    if (!w->draft.places.count) {
        memcpy(w->draft.block, block, sizeof block);
        memcpy(w->draft.thread, thread, sizeof thread);
    }
    *VEC_ADD(w->job, &w->draft.places) =
        (DraftPlace){subject->feed->refer(subject, site_by_id(stamp.site)), role,
                     job_format(w->job, "%sblock (%u,%u,%u), thread (%u,%u,%u) %s", lead, block[0],
                                block[1], block[2], thread[0], thread[1], thread[2], deed),
                     launch};
}

static void add_place(Writer *w, Stamp stamp, const char *role, const char *lead, const char *deed)
{
    add_place_of(w, w->subject, stamp, role, lead, deed);
}

static const char *deed_of(Stamp stamp)
{
    static const char *const deeds[][3] = {
        [BY_THREAD] = {"loads", "stores", "updates atomically"},
        [BY_THREAD_ON_MBARRIER] = {"uses the mbarrier", "initialises an mbarrier"},
        [BY_SMALL_COPY] = {NULL, "starts a cp.async that stores"},
        [BY_MESSAGE] = {NULL, "stores asynchronously", "updates asynchronously"},
        [BY_COPY] = {"starts a copy that loads", "starts a copy that stores",
                     "starts a copy that updates"},
        [BY_PRODUCT] = {"starts a wgmma that loads"},
    };
    const AccessSite *site = site_by_id(stamp.site);
    return deeds[site->maker][site->kind];
}

/* A copy has no site, and its stamp's thread is 1 where it writes. */
static const char *deed_in(const Subject *subject, Stamp stamp)
{
    return !subject->transfer ? deed_of(stamp) : stamp.thread ? "writes" : "reads";
}

static void add_accesses(Writer *w)
{
    const Race *race = w->race;
    const Subject *other = race->earlier_subject, *earlier = other ? other : w->subject;
    add_place_of(
        w, earlier, race->earlier, "earlier",
        other ? job_format(w->job, "in launch %" PRIu64 ", ", other->mark.number) : "earlier, ",
        job_format(w->job, "%s at 0x%" PRIx64 " in %s memory", deed_in(earlier, race->earlier),
                   race->address, race->is_shared ? "shared" : "global"));
    add_place(w, race->later, "later", other ? "in this launch, " : "later, ",
              job_format(w->job, "%s there", deed_in(w->subject, race->later)));
}

static const char *barrier_for(Stamp a, Stamp b)
{
    return same_warp(a, b) ? "__syncwarp()" : "__syncthreads()";
}

/* Each of these adds the places, the one to change first, and gives its advice. */

static const char *tell_of_release(Writer *w)
{
    const Race *race = w->race;
    const Cause *cause = &race->cause;
    /* Two threads of one block that race in global memory may well stand for any two. */
    const char *fence = race->is_shared ? "__threadfence_block()" : "__threadfence()";
    add_place(w, cause->signal, "signal", "",
              cause->lack == LACKS_BARRIER
                  ? "signals here, and has not waited for the earlier access"
              : cause->lack == LACKS_RELEASE
                  ? "signals here, and no fence has released the earlier access"
                  : "signals here, with the earlier access released only to its own block");
    add_accesses(w);
    add_place(w, cause->fence, "fence", "", "runs a fence of the block's scope");
    add_place(w, cause->poll, "poll", "", "reads the signal");
    const char *advice =
        cause->lack == LACKS_WIDER_RELEASE ? "widen the fence before the signal to __threadfence()"
        : cause->lack == LACKS_RELEASE
            ? job_format(w->job, "put %s between the earlier access and the signal", fence)
            : job_format(w->job, "put %s, and then %s, between the earlier access and the signal",
                         barrier_for(race->earlier, cause->signal), fence);
    return cause->also_lacks_acquire
               ? job_format(w->job, "%s, and another fence after the signal is read", advice)
               : advice;
}

static const char *tell_of_acquire(Writer *w)
{
    const Cause *cause = &w->race->cause;
    bool is_narrow = cause->lack == LACKS_WIDER_ACQUIRE;
    add_place(w, cause->poll, "poll", "",
              is_narrow
                  ? "reads the signal here, and acquires only from its own block"
                  : "reads the signal here, and no fence follows to acquire the earlier access");
    if (!cause->poll.time)
        add_place(w, w->race->later, "access", "", "has not acquired the earlier access");
    add_accesses(w);
    add_place(w, cause->fence, "fence", "", "runs a fence of the block's scope");
    add_place(w, cause->signal, "signal", "", "gives the signal");
    return is_narrow ? "widen the fence after the signal is read to __threadfence()"
                     : "put __threadfence() between reading the signal and the later access";
}

static const char *tell_of_lock(Writer *w)
{
    const Race *race = w->race;
    add_place(
        w, site_by_id(race->later.site)->locking == UNDER_BARE_LOCK ? race->later : race->earlier,
        "access", "",
        "stores under a lock that it has taken without a fence of the device's scope");
    add_accesses(w);
    return "put __threadfence() between taking the lock and this store";
}

static const char *tell_of_scope(Writer *w)
{
    const Race *race = w->race;
    add_place(w, site_by_id(race->later.site)->is_block_scoped ? race->later : race->earlier,
              "access", "", "makes an access that is atomic only within its block");
    add_accesses(w);
    return "give it the device's scope, since another block uses the word";
}

static const char *tell_of_order(Writer *w)
{
    const Race *race = w->race;
    /* A warp that is ahead may make the access first that the code has second. */
    const AccessSite *earlier = site_by_id(race->earlier.site),
                     *later = site_by_id(race->later.site);
    bool has_overtaken = race->earlier.block == race->later.block &&
                         earlier->section == later->section &&
                         only_leads_to(w->job, w->subject->feed->code_around(w->subject, later),
                                       later->offset / INSN_SIZE, earlier->offset / INSN_SIZE);
    add_place(w, has_overtaken ? race->earlier : race->later, "access", "",
              "meets an access that nothing orders before its own");
    add_accesses(w);
    if (race->severity == SEVERITY_WARNING)
        return "the plain load may give an old value; make it volatile or atomic if that is meant";
    Maker maker = later->maker;
    bool is_across_blocks = race->earlier.block != race->later.block % w->subject->blocks;
    const char *barrier = is_across_blocks ? "cluster.sync()" : "__syncthreads()";
    if (maker == BY_THREAD_ON_MBARRIER)
        return job_format(w->job, "put %s between mbarrier.init and the first use", barrier);
    if (is_across_blocks ? race->is_shared : maker != BY_THREAD)
        return job_format(w->job, "put %s%s or an mbarrier between the two",
                          maker >= BY_COPY ? "fence.proxy.async, and then " : "", barrier);
    if (is_across_blocks)
        return "order the two with a flag or a lock and its fences, or make both atomic";
    return job_format(w->job, "put %s between the two, or make both atomic",
                      barrier_for(race->earlier, race->later));
}

static const char *tell_of_arrival(Writer *w)
{
    add_place(w, w->race->later, "access", "", "meets a store that its block has not released");
    add_accesses(w);
    return "give the arrival that follows the earlier access .release.cluster";
}

static const char *tell_of_wait(Writer *w)
{
    add_place(w, w->race->later, "access", "", "has not waited for an asynchronous operation");
    add_accesses(w);
    switch (w->race->earlier.block / w->subject->blocks) {
    case CHANNEL_OF_STORES:
        return "let the thread that started the copy run cp.async.bulk.wait_group first";
    case CHANNEL_OF_PRODUCTS:
        return "let the warp group run wgmma.wait_group first";
    case CHANNEL_OF_SMALL_COPIES:
        return "let the thread that started the copy run cp.async.wait_group first, and then a "
               "barrier";
    default:
        return "wait for the copy's mbarrier first, and check its parity and its count of bytes";
    }
}

static const char *tell_of_proxy(Writer *w)
{
    add_place(w, w->race->later, "access", "",
              "uses the async proxy, and no fence lies between that and an ordinary access");
    add_accesses(w);
    return "put fence.proxy.async after the earlier access, before the barrier that follows it";
}

/* A finding's own place is in a kernel, so of a launch and a copy the launch has it. */
static const Subject *blamed_subject(const Subject *later, const Race *race)
{
    return later->transfer ? race->earlier_subject : later;
}

static const char *tell_of_launches(Writer *w)
{
    const Race *race = w->race;
    const Subject *own = blamed_subject(w->subject, race);
    const Subject *other = own == w->subject ? race->earlier_subject : w->subject;
    bool is_dependent = race->cause.lack == LACKS_GRID_WAIT;
    add_place_of(
        w, own, own == w->subject ? race->later : race->earlier, "access", "",
        is_dependent ? "has not waited for the launch before"
        : other->transfer
            ? job_format(w->job, "meets a %s that nothing orders with its launch", other->transfer)
        : own->mark.replay && other->mark.replay
            ? "meets an access of a node that no edge or stream orders with its own"
            : "meets an access of a launch in another stream");
    add_accesses(w);
    return is_dependent      ? "put griddepcontrol.wait before this access"
           : other->transfer ? "put both in one stream, or let the later wait for an event"
           : own->mark.replay && other->mark.replay
               ? "add an edge between the nodes, or let the later wait for an event when it is "
                 "captured"
               : "launch both in one stream, or let the later wait for an event";
}

static void publish(Job *job, void *argument)
{
    static const struct {
        const char *missing, *title;
        const char *(*tell)(Writer *w);
    } lacks[] = {
        [LACKS_ORDER] = {"synchronisation", "no synchronisation", tell_of_order},
        [LACKS_BARRIER] = {"barrier", "missing barrier", tell_of_release},
        [LACKS_LOCK_ACQUIRE] = {"acquire", "missing acquire", tell_of_lock},
        [LACKS_RELEASE] = {"release", "missing release", tell_of_release},
        [LACKS_ACQUIRE] = {"acquire", "missing acquire", tell_of_acquire},
        [LACKS_WIDER_RELEASE] = {"scope", "scope too narrow", tell_of_release},
        [LACKS_WIDER_ACQUIRE] = {"scope", "scope too narrow", tell_of_acquire},
        [LACKS_WIDER_ACCESS] = {"scope", "scope too narrow", tell_of_scope},
        [LACKS_WIDER_ARRIVAL] = {"scope", "scope too narrow", tell_of_arrival},
        [LACKS_WAIT] = {"wait", "missing wait", tell_of_wait},
        [LACKS_PROXY_FENCE] = {"proxy-fence", "missing proxy fence", tell_of_proxy},
        [LACKS_GRID_WAIT] = {"wait", "missing wait", tell_of_launches},
        [LACKS_STREAM_ORDER] = {"stream-order", "unordered launches", tell_of_launches},
    };
    Writer *w = argument;
    const Race *race = w->race;
    Lack lack = race->cause.lack;
    w->job = job;
    w->draft = (Draft){"race", job_format(job, "race (%s)", lacks[lack].title), race->severity,
                       .pools_places = true};
    const char *advice = lacks[lack].tell(w);
    if (race->severity == SEVERITY_NOTE)
        advice = "the threads that store here all store the same value";
    const Detail details[] = {
        {"missing", lacks[lack].missing},
        {"advice", advice, advice},
        {"space", race->is_shared ? "shared" : "global"},
        {"address", job_format(job, "0x%" PRIx64, race->address)},
    };
    for (size_t i = 0; i < COUNT(details); i++)
        *VEC_ADD(job, &w->draft.details) = details[i];
    const Subject *blamed = blamed_subject(w->subject, race);
    if (race->severity == SEVERITY_ERROR && blamed->feed->note_error && !race->earlier_subject)
        blamed->feed->note_error(blamed);
    w->entry = finding_publish(&blamed->mark, &w->draft);
}

static int compare_pairs(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct Pair));
}

/* Null after a shortage. */
static Reported *find_or_add(struct Pair pair)
{
    static void *tree;
    Reported **node = tfind(&pair, &tree, compare_pairs);
    Reported *added = node ? NULL : race_alloc(1, sizeof *added);
    if (!added)
        return node ? *node : NULL;
    added->pair = pair;
    if (tsearch(added, &tree, compare_pairs))
        return added;
    free(added);
    race_shortages++;
    return NULL;
}

static void replace(Reported *reported, const Subject *subject, const Race *race)
{
    Job job = {0};
    Writer writer = {
        .subject = subject, .race = race, .is_between_launches = race->earlier_subject};
    if (!job_try(&job, publish, &writer))
        race_shortages++;
    job_release(&job);
    if (!writer.entry)
        return;
    writer.entry->count = reported->entry ? reported->entry->count : 1;
    if (reported->entry) {
        writer.entry->last_launch = MAX(writer.entry->last_launch, reported->entry->last_launch);
        reported->entry->is_withdrawn = true;
    }
    *reported = (Reported){reported->pair, race->severity, race->cause.lack, writer.entry};
}

void report_race(const Subject *subject, const Race *race, uint64_t count)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    uint32_t a = race->earlier.site, b = race->later.site;
    const Subject *other = race->earlier_subject, *blamed = blamed_subject(subject, race);
    const Subject *transfer = subject->transfer ? subject : other && other->transfer ? other : NULL;
    pthread_mutex_lock(&lock);
    Reported *reported = find_or_add((struct Pair){blamed->mark.kernel,
                                                   {MIN(a, b), MAX(a, b)},
                                                   other != NULL,
                                                   transfer ? transfer->mark.place.stack : 0});
    bool is_new = reported && !reported->entry;
    if (is_new ||
        (reported && (race->severity != reported->severity ? race->severity < reported->severity
                                                           : race->cause.lack > reported->lack)))
        replace(reported, subject, race);
    if (reported && reported->entry)
        finding_repeat(reported->entry, &blamed->mark, count - is_new);
    pthread_mutex_unlock(&lock);
}

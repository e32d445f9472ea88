/* The hooks that take a launch from its choice to its trace, and tell the order of all work. */
#include "agent/launch/transfer.h"
#include "agent/session.h"
#include "agent/stream_capture.h"
#include "tools/race/agent/traces.h"
#include "tools/race/analysis/launches/overlap.h"

/* What one hook leaves for the next, within one of the program's calls. */
static _Thread_local struct {
    Sample sample;   /* for the plan */
    unsigned ticket; /* of a launch in a stream */
    Turn replay;
} current;

static uint64_t blocks_in(const unsigned grid[3])
{
    return (uint64_t)grid[0] * grid[1] * grid[2];
}

static bool chooses(const LaunchRecord *launch, size_t count)
{
    ShareEntry *share = share_of(launch->facts->entry);
    if (share) {
        share->launches++;
        share->blocks += blocks_in(launch->grid);
    }
    current.sample = sample_launch(launch);
    current.sample.bytes = MIN(current.sample.bytes, traces_share(count));
    return current.sample.bytes;
}

static unsigned function_attribute(const Twin *twin, CUfunction_attribute which)
{
    int value = 0;
    driver.cuFuncGetAttribute(&value, which, twin->original);
    return (unsigned)value;
}

static const CUlaunchAttributeValue *launch_attribute(const CUlaunchConfig *config,
                                                      CUlaunchAttributeID id)
{
    for (unsigned i = 0; config && config->attrs && i < config->numAttrs; i++)
        if (config->attrs[i].id == id)
            return &config->attrs[i].value;
    return NULL;
}

static void find_cluster(const Twin *twin, const CUlaunchConfig *config, uint32_t cluster[3])
{
    const CUlaunchAttributeValue *given =
        launch_attribute(config, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
    if (given && given->clusterDim.x)
        memcpy(cluster, &given->clusterDim, sizeof given->clusterDim);
    for (unsigned axis = 0; axis < 3; axis++) {
        if (!cluster[axis])
            cluster[axis] =
                function_attribute(twin, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + axis);
        cluster[axis] = MIN(MAX(cluster[axis], 1), MOST_CLUSTER_BLOCKS);
    }
}

static void describe(Traced *traced, Sample sample, const Twin *twin, const CUlaunchConfig *c)
{
    enum {
        MOST_SHARED = 256 << 10
    };
    const uint32_t grid[] = {c->gridDimX, c->gridDimY, c->gridDimZ};
    uint32_t threads = MAX(c->blockDimX * c->blockDimY * c->blockDimZ, 1);
    find_cluster(twin, c, traced->cluster);
    Box box = traced->box = sample_blocks(sample, grid, traced->cluster, threads);
    uint64_t shared = (uint64_t)c->sharedMemBytes + traced->kernel->arch->reserved_shared +
                      function_attribute(twin, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    traced->subject = (Subject){&trace_feed,
                                .origin = {box.origin[0], box.origin[1], box.origin[2]},
                                .box = {box.sides[0], box.sides[1], box.sides[2]},
                                .block = {c->blockDimX, c->blockDimY, c->blockDimZ},
                                .blocks = (uint32_t)blocks_in(box.sides),
                                .cluster_size = (uint32_t)blocks_in(traced->cluster),
                                .warp_count = (threads + LANES - 1) / LANES,
                                .shared_size = (uint32_t)MIN(shared, MOST_SHARED),
                                .is_compared = true,
                                .is_replayed = true,
                                .is_partial = blocks_in(box.sides) < blocks_in(grid),
                                .may_signal = traced->kernel->may_signal,
                                .may_wait = traced->kernel->may_wait};
}

/* Without a ticket the box stays empty, and the twin writes nothing. */
static unsigned plan(const Twin *twin, const Variant *variant, const CUlaunchConfig *config,
                     void *parameter)
{
    Sample sample = current.sample;
    current.sample = (Sample){0};
    if (!variant) {
        trace_cancel(current.ticket);
        return 0;
    }
    TraceParameter own = {*(ProbeParameter *)parameter};
    Traced traced = {.sites = log_entry(session_log(), own.common.sites, ENTRY_SITES,
                                        sizeof(SitesEntry), &(size_t){0})};
    traced.kernel = traced.sites ? kernel_of(twin, traced.sites) : NULL;
    current.ticket = 0;
    if (sample.bytes && traced.kernel && !traced.kernel->failure.reason) {
        describe(&traced, sample, twin, config);
        const uint32_t *corner = traced.box.long_corner, *sides = traced.box.sides;
        own.long_blocks = corner[0] + sides[0] * (corner[1] - 1 + sides[1] * (corner[2] - 1));
        current.ticket = trace_reserve(twin->context, sample.bytes, &traced, &own);
    }
    if (current.ticket) {
        memcpy(own.origin, traced.box.origin, sizeof own.origin);
        memcpy(own.box, traced.box.sides, sizeof own.box);
    }
    memcpy(parameter, &own, sizeof own);
    return current.ticket;
}

static void after_work(Work *work)
{
    if (work->config || session_observes())
        return;
    for (size_t i = 0; work->is_refused && i < work->count; i++)
        trace_cancel(work->launches[i].plan);
    if (!work->is_refused)
        current.replay = streams_queue(work->stream, work->has_unknown_order ? WORK_OF_UNKNOWN_ORDER
                                                                             : WORK_OTHER);
}

static Turn turn_of(const NodeOrder *node, CUstream stream, WorkKind kind)
{
    Turn turn = node ? current.replay : streams_queue(stream, kind);
    turn.rank = node ? ++current.replay.rank : 0;
    turn.node = node ? *node : (NodeOrder){0};
    return turn;
}

static void launched(const LaunchRecord *launch, Note note)
{
    static const Failure no_room = {REASON_DEVICE_BUSY, "it got no room for a trace"};
    if (session_observes())
        return;
    const CUlaunchAttributeValue *early =
        launch_attribute(launch->config, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
    bool is_dependent = early && early->programmaticStreamSerializationAllowed;
    if (!launch->node && !launch->stream) /* a deprecated call does not tell it */
        return;
    Turn turn =
        turn_of(launch->node, launch->stream, is_dependent ? WORK_DEPENDENT_LAUNCH : WORK_LAUNCH);
    if (launch->state != LAUNCH_CHECKED) {
        trace_cancel(launch->plan);
        return;
    }
    LaunchMark mark = launch_mark(launch, note.place);
    mark.is_observed = true;
    if (!trace_send(launch->plan, launch->stream, &mark, &turn)) {
        const Failure *obstacle = kernel_obstacle(mark.kernel);
        launch_count_unfinished(&mark, obstacle ? obstacle : &no_room);
    }
}

static Rows rows_of(const Transfer *transfer, Side side)
{
    bool is_reached = side.memory == MEMORY_DEVICE || side.memory == MEMORY_PINNED;
    return (Rows){side.start,       is_reached ? transfer->width : 0,
                  transfer->height, side.row_step,
                  transfer->depth,  side.slice_step};
}

/* The host does not wait for a fill, nor for a copy within the device, whatever the call. */
static void transferred(const Transfer *transfer, Note call, CUstream stream, bool is_done)
{
    if (session_observes())
        return;
    Traced traced = {{&trace_feed,
                      {session_log(), .number = call.launch, .place = call.place},
                      .transfer = transfer->is_fill ? "fill" : "copy",
                      .read = transfer->is_fill ? (Rows){0} : rows_of(transfer, transfer->from),
                      .written = rows_of(transfer, transfer->to)},
                     turn_of(transfer->node, stream, WORK_OTHER)};
    compare_transfer(&traced.subject);
    bool stays = transfer->to.memory == MEMORY_DEVICE &&
                 (transfer->is_fill || transfer->from.memory == MEMORY_DEVICE);
    if (is_done && !stays)
        streams_order(ORDER_SEEN, stream, NULL);
}

static bool allocated(CUdeviceptr address, size_t size, CUstream stream)
{
    (void)stream;
    streams_note_allocation(address, size);
    return false;
}

/* What a stream captures becomes part of a graph. Asking for its flags would also end the capture.
 */
static void ordered(Ordering kind, CUstream stream, CUevent event)
{
    if (!session_observes() && !(stream && stream_is_captured(stream)))
        streams_order(kind, stream, event);
}

const ToolAgent race_agent = {&race_probe,
                              sizeof(void *),
                              traces_open_context,
                              traces_pause_context,
                              traces_resume_context,
                              kernel_keep,
                              .chooses = chooses,
                              .judges_later = true,
                              .plan = plan,
                              .after_work = after_work,
                              .ordered = ordered,
                              .launched = launched,
                              .transferred = transferred,
                              .allocated = allocated};

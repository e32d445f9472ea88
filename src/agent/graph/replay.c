/* One launch of an executable graph. */
#include "agent/graph/graph.h"
#include "agent/graph/split.h"
#include "agent/host/place.h"
#include "agent/journal.h"
#include "agent/launch/allocation.h"
#include "agent/launch/error_wait.h"
#include "agent/session.h"

static LaunchRecord choose(CheckedGraph *checked, KernelNode *kernel, bool has_started)
{
    static const Failure stuck = {REASON_GRAPH, "its node cannot be changed between replays"};
    if (kernel->found.is_disabled) {
        kernel->choice = (Choice){0};
        return (LaunchRecord){.state = LAUNCH_SKIPPED};
    }
    kernel->choice = selection_choose(kernel->facts, has_started);
    const CUDA_KERNEL_NODE_PARAMS *p = &kernel->original;
    LaunchRecord launch = {
        .facts = kernel->facts,
        .parameters = buffer_bytes(&kernel->parameters),
        .grid = {p->gridDimX, p->gridDimY, p->gridDimZ},
        .block = {p->blockDimX, p->blockDimY, p->blockDimZ},
        .shared_size = p->sharedMemBytes,
        .node = &kernel->found.order,
    };
    kernel->choice.is_taken =
        kernel->choice.is_taken && launch_is_wanted(&launch, checked->kernels.count);
    graph_switch(checked, kernel, kernel->choice.is_taken);
    launch.state = kernel->is_chosen && !kernel->failure.reason ? LAUNCH_CHECKED
                   : kernel->choice.is_taken                    ? LAUNCH_UNCHECKED
                                                                : LAUNCH_SKIPPED;
    launch.failure = kernel->is_chosen ? &kernel->failure : &stuck;
    launch.plan = kernel->plan;
    return launch;
}

static void prepare_twins(const CheckedGraph *checked, LaunchBase base, CUstream stream)
{
    if (checked->base) {
        driver.cuStreamWriteValue64(stream, checked->base + offsetof(LaunchBase, launches_before),
                                    base.launches_before, 0);
        driver.cuStreamWriteValue64(stream, checked->base + offsetof(LaunchBase, replay),
                                    base.replay, 0);
    }
    VEC_EACH (context, &checked->contexts)
        context_note_launch(*context);
}

static void note_memory_node(const MemoryNode *node, Note call, CUstream stream)
{
    Transfer transfer = node->transfer;
    uint64_t start = transfer.to.start;
    transfer.node = &node->found.order;
    if (node->found.is_disabled)
        return;
    if (node->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        memory_note_allocation(call, (Range){start, node->transfer.width}, node->is_filled);
    else if (node->type == CU_GRAPH_NODE_TYPE_MEM_FREE)
        memory_note_free(call, ranges_find(start));
    else
        transfer_note(&transfer, call, stream, false);
}

/* In the order in which the nodes were made, which for a capture is that of the program's calls. */
static void note_replay(const CheckedGraph *checked, LaunchBase base, CUstream stream)
{
    HostPlace here = journal_is_kept() ? place_here() : (HostPlace){0};
    size_t next = journal_is_kept() ? 0 : checked->memory.count;
    for (size_t i = 0; i <= checked->kernels.count; i++) {
        Note call = {.launch = base.launches_before + i, .place = here};
        while (next < checked->memory.count && checked->memory.items[next].kernels_before == i)
            note_memory_node(&checked->memory.items[next++], call, stream);
        if (i == checked->kernels.count)
            break;
        if (checked->kernels.items[i].found.is_disabled)
            continue;
        HostPlace place = place_in_replay(checked->kernels.items[i].place, here);
        launch_note(&checked->launches[i], &place);
    }
    if (checked->hidden.reason)
        kernel_count_launch(image_kernel_entry(image_of(NULL), "(part of a graph)"),
                            LAUNCH_UNCHECKED, &checked->hidden);
}

static void mark_replay(const CheckedGraph *checked)
{
    HostPlace here = place_here();
    for (size_t i = 0; i < checked->kernels.count; i++)
        checked->marks[i] = launch_mark(&checked->launches[i],
                                        place_in_replay(checked->kernels.items[i].place, here));
    driver.mark_launches(checked->marks, checked->kernels.count);
}

static Work work_of(const CheckedGraph *checked, CUstream stream)
{
    Work work = {
        NULL, stream, NULL, checked->launches, checked->kernels.count, checked->has_unknown_order};
    for (size_t i = 0; i < work.count; i++)
        if (work.launches[i].state != LAUNCH_SKIPPED)
            work.context = checked->kernels.items[i].original.ctx;
    return work;
}

typedef CUresult (*Replay)(CUgraphExec, CUstream);

static CUresult run_marked(const CheckedGraph *checked, CUstream stream, Replay replay)
{
    if (driver.mark_launches)
        mark_replay(checked);
    CUresult result = replay(checked->exec, stream);
    if (driver.mark_launches)
        driver.mark_launches(NULL, 0);
    return result;
}

static CUresult run_in_parts(const CheckedGraph *checked, const Split *split, size_t number,
                             Replay replay)
{
    LaunchRecord alone = checked->launches[number];
    alone.twin = graph_twin(&checked->kernels.items[number].original);
    alone.config = &split->config;
    Work work = {checked->kernels.items[number].original.ctx, alone.stream, alone.config, &alone,
                 1};
    CUresult result = CUDA_SUCCESS;
    for (GraphPart part = PART_BEFORE; part < PART_ALL && !result; part++) {
        if (part == PART_LAUNCH) /* first, so that the tool can let the part before it end */
            work_begin(&work);
        split_choose(split, part);
        result = run_marked(checked, alone.stream, replay);
        work.is_refused = result;
        if (part == PART_LAUNCH)
            work_end(&work);
    }
    return result;
}

static CUresult run_with_hooks(const CheckedGraph *checked, CUstream stream, Replay replay)
{
    size_t first = session_tool()->isolates_launch ? 0 : checked->kernels.count;
    while (first < checked->kernels.count && checked->launches[first].state == LAUNCH_SKIPPED)
        first++;
    Split split;
    CUresult result;
    if (first < checked->kernels.count &&
        split_open(&split, checked, &checked->kernels.items[first])) {
        result = run_in_parts(checked, &split, first, replay);
        split_close(&split);
        return result;
    }
    Work work = work_of(checked, stream);
    work_begin(&work);
    result = run_marked(checked, stream, replay);
    work.is_refused = result;
    work_end(&work);
    return result;
}

CUresult graph_launch(CUgraphExec exec, CUstream stream, CUresult (*launch)(CUgraphExec, CUstream))
{
    CheckedGraph *checked = graph_find(exec);
    if (!session_active())
        session_count_stray();
    if (!checked || !session_active())
        return launch(exec, stream);
    size_t count = checked->kernels.count;
    LaunchBase base = {session_count_launches(count), checked->replays + 1};
    bool has_started = selection_has_started();
    for (size_t i = 0; i < count; i++) {
        checked->launches[i] = choose(checked, &checked->kernels.items[i], has_started);
        checked->launches[i].number = base.launches_before + i + 1;
        checked->launches[i].replay = base.replay;
        checked->launches[i].stream = stream;
    }
    ErrorWait wait = error_wait_begin(stream, checked->launches, count);
    prepare_twins(checked, base, stream);
    CUresult result = run_with_hooks(checked, stream, launch);
    if (!result) {
        checked->replays++;
        note_replay(checked, base, stream);
    }
    for (size_t i = 0; result && i < count; i++)
        selection_undo(checked->kernels.items[i].facts, checked->kernels.items[i].choice);
    error_wait_end(&wait, !result);
    return result;
}

/* One launch of an executable graph. */
#include "agent/capture.h"
#include "agent/graph.h"
#include "agent/graph_state.h"
#include "agent/journal.h"
#include "agent/lockstep.h"
#include "agent/memory.h"
#include "agent/place.h"
#include "agent/session.h"
#include "agent/shake.h"

static LaunchRecord choose(CheckedGraph *checked, KernelNode *kernel, bool has_started)
{
    static const Failure stuck = {REASON_GRAPH, "its node cannot be changed between replays"};
    if (kernel->found.is_disabled) {
        kernel->choice = (Choice){0};
        return (LaunchRecord){.state = LAUNCH_SKIPPED};
    }
    kernel->choice = selection_choose(kernel->profile, has_started);
    graph_switch(checked, kernel, kernel->choice.is_taken);
    const CUDA_KERNEL_NODE_PARAMS *p = &kernel->original;
    return (LaunchRecord){
        .profile = kernel->profile,
        .state = kernel->is_chosen && !kernel->failure.reason ? LAUNCH_CHECKED
                 : kernel->choice.is_taken                    ? LAUNCH_UNCHECKED
                                                              : LAUNCH_SKIPPED,
        .failure = kernel->is_chosen ? &kernel->failure : &stuck,
        .parameters = buffer_bytes(&kernel->parameters),
        .grid = {p->gridDimX, p->gridDimY, p->gridDimZ},
        .block = {p->blockDimX, p->blockDimY, p->blockDimZ},
        .shared_size = p->sharedMemBytes,
        .crowd = kernel->crowd,
    };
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
    uint64_t start = node->transfer.to.start;
    if (node->found.is_disabled)
        return;
    if (node->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        memory_note_allocation(call, (Range){start, node->transfer.width}, node->is_poisoned);
    else if (node->type == CU_GRAPH_NODE_TYPE_MEM_FREE)
        memory_note_free(call, ranges_find(start));
    else
        transfer_note(&node->transfer, call, stream, false);
}

/* In the order in which the nodes were made, which for a capture is that of the program's calls. */
static void tally_replay(const CheckedGraph *checked, LaunchBase base, CUstream stream)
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
        tally_launch(&checked->launches[i], &place);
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

static Shaking shake_replay(const CheckedGraph *checked, CUstream stream)
{
    CUcontext handle = NULL;
    unsigned reserved = 0;
    for (size_t i = 0; i < checked->kernels.count; i++) {
        reserved = MAX(reserved, checked->kernels.items[i].reserved);
        if (checked->launches[i].state != LAUNCH_SKIPPED)
            handle = checked->kernels.items[i].original.ctx;
    }
    bool is_shaken = handle && session_settings()->shake.is_on && !stream_is_captured(stream);
    return shake_begin(is_shaken ? context_get(handle) : NULL, stream, reserved);
}

CUresult graph_launch(CUgraphExec exec, CUstream stream, CUresult (*launch)(CUgraphExec, CUstream))
{
    CheckedGraph *checked = graph_find(exec);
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
    Lockstep lockstep = lockstep_begin(stream, checked->launches, count);
    prepare_twins(checked, base, stream);
    Shaking shaking = shake_replay(checked, stream);
    if (driver.mark_launches)
        mark_replay(checked);
    CUresult result = launch(exec, stream);
    if (driver.mark_launches)
        driver.mark_launches(NULL, 0);
    shake_end(&shaking);
    if (!result) {
        checked->replays++;
        tally_replay(checked, base, stream);
    }
    for (size_t i = 0; result && i < count; i++)
        selection_undo(checked->kernels.items[i].profile, checked->kernels.items[i].choice);
    lockstep_end(&lockstep, !result);
    return result;
}

#include "agent/host/place.h"

#include "agent/host/place_native.h"
#include "agent/host/place_table.h"
#include "agent/host/python_generated.h"
#include "agent/host/python_modules.h"
#include "agent/host/python_training.h"
#include "agent/session.h"

#include <errno.h>

static EntryId stack_entry(StackParts parts)
{
    uint64_t key = hash_add(KEY_STACK, (uint64_t)parts.native << 32 | parts.python);
    key = hash_add(key, (uint64_t)parts.backward_call << 32 | parts.forward);
    _Atomic uint64_t *slot =
        place_slot(hash_add(key, (uint64_t)parts.module << 32 | parts.source_maps));
    StackEntry *entry = slot && !*slot ? place_append(sizeof *entry) : NULL;
    if (entry) {
        entry->parts = parts;
        *slot = place_publish(&entry->entry, ENTRY_STACK);
    }
    return slot ? (EntryId)*slot : 0;
}

HostPlace place_here(void)
{
    if (!session_active())
        return (HostPlace){0};
    int programs_errno = errno;
    PythonStack python;
    python_stack(&python);
    Training training = training_observe(python.roles);
    EntryId stack =
        stack_entry((StackParts){native_frames(), python.frames, training.backward_call,
                                 training.forward, module_path(&python), source_maps_entry()});
    training_keep_forward(stack);
    errno = programs_errno;
    return (HostPlace){stack, training.phase, training.step, session_ignores()};
}

uint64_t place_step(void)
{
    if (!training_step() || !session_active())
        return 0;
    PythonStack python;
    python_stack(&python);
    return training_observe(python.roles).step;
}

bool place_is_trial(void)
{
    return generated_is_compiling();
}

/* A destroyed node leaves its handle to another, so the kernel counts too. */
static uint64_t key_of(CUgraphNode node)
{
    CUDA_KERNEL_NODE_PARAMS launch = {0};
    driver.cuGraphKernelNodeGetParams(node, &launch);
    return hash_add(hash_add(KEY_GRAPH_NODE, (uintptr_t)node), (uintptr_t)launch.func);
}

void place_keep_captured(CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUgraphNode *last = NULL;
    size_t count = 0;
    if (driver.cuStreamGetCaptureInfo(stream, &status, NULL, NULL, &last, NULL, &count) ||
        status != CU_STREAM_CAPTURE_STATUS_ACTIVE || count != 1)
        return;
    HostPlace place = place_here();
    _Atomic uint64_t *slot = place_slot(key_of(*last));
    if (slot)
        *slot = (uint64_t)place.phase << 32 | place.stack;
}

HostPlace place_of_node(CUgraphNode node)
{
    uint64_t kept = place_value(key_of(node));
    return (HostPlace){(EntryId)kept, (uint32_t)(kept >> 32)};
}

HostPlace place_in_replay(HostPlace node, HostPlace launch)
{
    training_replay(node.phase);
    return (HostPlace){node.stack ? node.stack : launch.stack,
                       node.phase ? node.phase : launch.phase, launch.step, launch.is_ignored};
}

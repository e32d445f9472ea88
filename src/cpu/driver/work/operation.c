#include "cpu/driver/work/operation.h"

#include "cpu/driver/memory/allocation.h"
#include "cpu/driver/memory/graph_memory.h"

#include <stdlib.h>
#include <string.h>

Operation operation_clone(const Operation *operation)
{
    Operation clone = *operation;
    if (clone.data)
        clone.data = memcpy(record_new(clone.data_size), operation->data, clone.data_size);
    if (clone.memory)
        clone.memory->users++;
    return clone;
}

void operation_release(Operation *operation)
{
    free(operation->data);
    if (operation->memory)
        graph_memory_drop(operation->memory);
    *operation = (Operation){0};
}

CUresult host_operation(Operation *operation, const CUDA_HOST_NODE_PARAMS *host)
{
    VALID(host && host->fn);
    *operation = (Operation){DO_HOST_FUNCTION, .host = *host};
    return CUDA_SUCCESS;
}

CUresult operation_run(const Operation *operation, CUcontext context)
{
    CUresult fault = context->fault;
    if (fault && operation->kind == DO_KERNEL && operation->kernel.mark.state == LAUNCH_CHECKED)
        launch_count_unfinished(
            &operation->kernel.mark,
            &(Failure){REASON_UNFINISHED, "an earlier launch stopped the device"});
    /* A callback is the one kind that is told of a fault. */
    if (fault && operation->kind != DO_CALLBACK)
        return fault;
    switch (operation->kind) {
    case DO_KERNEL:
        return run_kernel_operation(operation, context);
    case DO_COPY:
        return run_copy_operation(operation);
    case DO_FILL:
        return run_fill_operation(operation);
    case DO_HOST_FUNCTION:
        state_unlock();
        operation->host.fn(operation->host.userData);
        state_lock();
        break;
    case DO_CALLBACK:
        state_unlock();
        operation->callback.function(operation->callback.stream, fault,
                                     operation->callback.argument);
        state_lock();
        break;
    case DO_FREE:
        allocation_free(operation->freed);
        break;
    case DO_ALLOCATE:
        return run_allocate_operation(operation, context);
    case DO_GIVE_BACK:
        run_give_back_operation(operation);
        break;
    case DO_NOTHING:
        break;
    }
    return fault;
}

#include "cpu/driver/memory/graph_memory.h"

#include "cpu/driver/memory/allocation.h"
#include "cpu/driver/memory/pool.h"

#include <stdlib.h>
#include <sys/mman.h>

static GraphMemory *all;

CUresult allocate_operation(Operation *operation, CUDA_MEM_ALLOC_NODE_PARAMS *params)
{
    CUcontext context;
    TRY(context_usable(&context));
    VALID(params && params->bytesize && (params->accessDescs || !params->accessDescCount));
    TRY(pool_check_properties(&params->poolProps));
    for (size_t i = 0; i < params->accessDescCount; i++)
        TRY(location_check(params->accessDescs[i].location));
    REQUIRE(params->bytesize <= device_memory_size(), CUDA_ERROR_OUT_OF_MEMORY);
    void *start = mmap(NULL, params->bytesize + ALLOCATION_GAP, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(start != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
    params->dptr = (uintptr_t)start;
    GraphMemory *memory = record_new(sizeof *memory);
    *memory = (GraphMemory){{params->poolProps, .bytesize = params->bytesize, .dptr = params->dptr},
                            context,
                            .users = 1,
                            .next = all};
    all = memory;
    *operation = (Operation){DO_ALLOCATE, .memory = memory};
    return CUDA_SUCCESS;
}

CUresult give_back_operation(Operation *operation, CUdeviceptr address)
{
    GraphMemory *memory = graph_memory_find(address);
    VALID(memory && memory->params.dptr == address);
    memory->users++;
    *operation = (Operation){DO_GIVE_BACK, .memory = memory};
    return CUDA_SUCCESS;
}

GraphMemory *graph_memory_find(uint64_t address)
{
    GraphMemory *memory = all;
    while (memory && address - memory->params.dptr >= memory->params.bytesize)
        memory = memory->next;
    return memory;
}

static void end_use(const GraphMemory *memory)
{
    if (!allocation_find(memory->params.dptr))
        return;
    allocation_free(memory->params.dptr);
    madvise((void *)memory->params.dptr, memory->params.bytesize, MADV_DONTNEED);
}

void graph_memory_drop(GraphMemory *memory)
{
    if (--memory->users)
        return;
    GraphMemory **link = &all;
    while (*link != memory)
        link = &(*link)->next;
    *link = memory->next;
    end_use(memory); /* a fault may have kept its free from running */
    munmap((void *)memory->params.dptr, memory->params.bytesize + ALLOCATION_GAP);
    free(memory);
}

void graph_memory_claim(GraphMemory *memory, bool is_claimed)
{
    if (memory->is_claimed == is_claimed)
        return;
    memory->is_claimed = is_claimed;
    if (is_claimed)
        memory->users++;
    else
        graph_memory_drop(memory);
}

/* An allocation that is still there belongs to a graph that frees it at each launch. */
CUresult run_allocate_operation(const Operation *operation, CUcontext context)
{
    const GraphMemory *memory = operation->memory;
    end_use(memory);
    return allocation_borrow(memory->params.dptr, memory->params.bytesize, context);
}

void run_give_back_operation(const Operation *operation)
{
    end_use(operation->memory);
}

void graph_memory_forget(CUcontext context)
{
    for (GraphMemory *memory = all, *next; memory; memory = next) {
        next = memory->next;
        if (memory->context == context) {
            memory->context = NULL;
            graph_memory_claim(memory, false);
        }
    }
}

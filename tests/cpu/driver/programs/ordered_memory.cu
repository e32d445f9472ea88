// Pools, and the memory that graphs allocate. Each scenario checks its own results.
#include "buffer.cuh"

#define EXPECT(condition) OK(!(condition))

__global__ void increment(int *x)
{
    ++*x;
}

unsigned long long amount(cudaMemPool_t pool, cudaMemPoolAttr attribute)
{
    unsigned long long value = ~0ull;
    OK(cudaMemPoolGetAttribute(pool, attribute, &value));
    return value;
}

cudaMemPoolProps on_device()
{
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    return properties;
}

int word_at(const void *address)
{
    int word = 0;
    OK(cudaDeviceSynchronize() || cudaMemcpy(&word, address, sizeof word, cudaMemcpyDefault));
    return word;
}

void pools()
{
    cudaMemPool_t usual, own, current;
    cudaMemPoolProps properties = on_device();
    properties.maxSize = 3 << 20;
    OK(cudaDeviceGetDefaultMemPool(&usual, 0) || cudaMemPoolCreate(&own, &properties));
    unsigned long long threshold = 1ull << 40, zero = 0;
    OK(cudaMemPoolSetAttribute(own, cudaMemPoolAttrReleaseThreshold, &threshold));
    EXPECT(amount(own, cudaMemPoolAttrReleaseThreshold) == threshold);

    int *first, *second, *third;
    OK(cudaMallocFromPoolAsync(&first, 1 << 20, own, 0));
    OK(cudaDeviceSetMemPool(0, own) || cudaMallocAsync(&second, 2 << 20, 0));
    EXPECT(cudaMallocAsync(&third, 1, 0) == cudaErrorMemoryAllocation);
    EXPECT(amount(usual, cudaMemPoolAttrUsedMemCurrent) == 0);
    OK(cudaFreeAsync(second, 0) || cudaDeviceSynchronize() || cudaMemPoolTrimTo(own, 0));
    EXPECT(amount(own, cudaMemPoolAttrUsedMemCurrent) == 1 << 20);
    EXPECT(amount(own, cudaMemPoolAttrUsedMemHigh) == 3 << 20);
    EXPECT(cudaMemPoolSetAttribute(own, cudaMemPoolAttrUsedMemHigh, &threshold));
    OK(cudaMemPoolSetAttribute(own, cudaMemPoolAttrUsedMemHigh, &zero));

    // Its memory outlives a pool.
    EXPECT(cudaMemPoolDestroy(usual) == cudaErrorInvalidValue);
    OK(cudaMemPoolDestroy(own) || cudaDeviceGetMemPool(&current, 0) || cudaMemset(first, 0, 4));
    increment<<<1, 1>>>(first);
    EXPECT(current == usual && word_at(first) == 1);
    OK(cudaFree(first));
}

// It allocates a word and sets it to 42.
cudaGraph_t allocating_graph(int **word, cudaGraphNode_t *last)
{
    cudaGraph_t graph;
    cudaGraphNode_t allocation, fill;
    cudaMemAllocNodeParams params = {on_device(), nullptr, 0, sizeof(int)}, kept;
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddMemAllocNode(&allocation, graph, nullptr, 0, &params));
    OK(cudaGraphMemAllocNodeGetParams(allocation, &kept));
    EXPECT(kept.dptr == params.dptr && kept.bytesize == sizeof(int));
    *word = static_cast<int *>(params.dptr);
    void *arguments[] = {word};
    cudaMemsetParams fill_params = {*word, 0, 41, 4, 1, 1};
    cudaKernelNodeParams kernel_params = {(void *)increment, 1, 1, 0, arguments};
    OK(cudaGraphAddMemsetNode(&fill, graph, &allocation, 1, &fill_params));
    OK(cudaGraphAddKernelNode(last, graph, &fill, 1, &kernel_params));
    return graph;
}

void outliving_its_graph()
{
    int *word;
    cudaGraphNode_t last;
    cudaGraphExec_t exec;
    cudaGraph_t graph = allocating_graph(&word, &last), clone;
    EXPECT(cudaGraphClone(&clone, graph) == cudaErrorNotSupported);
    OK(cudaGraphInstantiate(&exec, graph) || cudaGraphLaunch(exec, 0));
    EXPECT(cudaGraphLaunch(exec, 0) == cudaErrorInvalidValue);
    OK(cudaFreeAsync(word, 0) || cudaGraphLaunch(exec, 0));
    OK(cudaGraphExecDestroy(exec));
    OK(cudaGraphInstantiate(&exec, graph, cudaGraphInstantiateFlagAutoFreeOnLaunch));
    OK(cudaGraphLaunch(exec, 0) || cudaGraphLaunch(exec, 0));
    OK(cudaGraphExecDestroy(exec) || cudaGraphDestroy(graph));
    EXPECT(word_at(word) == 42);
    OK(cudaFree(word));
    EXPECT(cudaFree(word) == cudaErrorInvalidValue);
}

void freed_by_another_graph()
{
    int *word, result = 0;
    cudaGraphNode_t last;
    cudaGraph_t freeing;
    cudaGraphExec_t first, second;
    cudaStream_t stream = new_stream();
    OK(cudaGraphInstantiate(&first, allocating_graph(&word, &last)));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    increment<<<1, 1, 0, stream>>>(word);
    OK(cudaMemcpyAsync(&result, word, sizeof result, cudaMemcpyDefault, stream));
    OK(cudaFreeAsync(word, stream) || cudaStreamEndCapture(stream, &freeing));
    OK(cudaGraphInstantiate(&second, freeing));
    for (int round = 0; round < 2; round++)
        OK(cudaGraphLaunch(first, stream) || cudaGraphLaunch(second, stream));
    OK(cudaStreamSynchronize(stream));
    EXPECT(result == 43);
    OK(cudaGraphLaunch(first, stream) || cudaDeviceReset());
}

void used_after_its_free()
{
    int *word;
    void *freed;
    cudaGraphNode_t last, node;
    cudaGraphExec_t exec;
    cudaGraph_t graph = allocating_graph(&word, &last);
    EXPECT(cudaGraphAddMemFreeNode(&node, graph, &last, 1, Buffer<int>(1).data));
    OK(cudaGraphAddMemFreeNode(&node, graph, &last, 1, word));
    OK(cudaGraphMemFreeNodeGetParams(node, &freed));
    EXPECT(freed == word);
    OK(cudaGraphInstantiate(&exec, graph) || cudaGraphLaunch(exec, 0) || cudaDeviceSynchronize());
    increment<<<1, 1>>>(word);
    EXPECT(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {SCENARIO(pools), SCENARIO(outliving_its_graph),
                         SCENARIO(freed_by_another_graph), SCENARIO(used_after_its_free)});
}

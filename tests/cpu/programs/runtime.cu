// The runtime's calls. Each scenario checks its own results.
#include "buffer.cuh"

#include <atomic>
#include <thread>

#define EXPECT(condition) OK(!(condition))

__global__ void store(int *x, long long index)
{
    x[index] = 7; // fault store
}

__global__ void increment(int *x)
{
    x[blockIdx.x * blockDim.x + threadIdx.x]++;
}

void store_at(size_t bytes, long long index)
{
    char *memory;
    OK(cudaMalloc(&memory, 1024));
    store<<<1, 1>>>(reinterpret_cast<int *>(memory + bytes), index);
    puts(cudaGetErrorName(cudaDeviceSynchronize()));
    puts(cudaGetErrorName(cudaMalloc(&memory, 1024)));
}

void past_the_end()
{
    store_at(0, 256);
}

void far_away()
{
    store_at(0, 1ll << 40);
}

void misaligned()
{
    store_at(2, 0);
}

void host_memory()
{
    static int on_host = 1;
    store<<<1, 1>>>(&on_host, 0);
    puts(cudaGetErrorName(cudaDeviceSynchronize()));
    EXPECT(on_host == 1);
    puts(cudaGetErrorName(cudaDeviceSynchronize()));
}

void errors()
{
    int local;
    EXPECT(cudaSetDevice(1) == cudaErrorInvalidDevice);
    std::thread([] { OK(cudaGetLastError()); }).join();
    EXPECT(cudaPeekAtLastError() == cudaErrorInvalidDevice);
    EXPECT(cudaGetLastError() == cudaErrorInvalidDevice);
    OK(cudaGetLastError());
    EXPECT(cudaMemcpyToSymbol(local, &local, sizeof local) == cudaErrorInvalidSymbol);
    EXPECT(cudaLaunchKernel((void *)errors, 1, 1, nullptr) == cudaErrorInvalidDeviceFunction);
    EXPECT(cudaMemcpy(&local, &local, 4, cudaMemcpyKind(7)) == cudaErrorInvalidMemcpyDirection);
    EXPECT(cudaFree(&local) == cudaErrorInvalidValue);
    void *memory;
    EXPECT(cudaMalloc(&memory, size_t(1) << 60) == cudaErrorMemoryAllocation);
    increment<<<0, 1>>>(nullptr);
    EXPECT(cudaGetLastError() == cudaErrorInvalidConfiguration);
    EXPECT(!strcmp(cudaGetErrorString(cudaErrorMemoryAllocation), "out of memory"));
    EXPECT(!strcmp(cudaGetErrorName(cudaErrorUnknown), "cudaErrorUnknown"));
}

void properties()
{
    int count, blocks, threads;
    size_t stack, available, total;
    cudaDeviceProp device;
    OK(cudaGetDeviceCount(&count));
    OK(cudaGetDeviceProperties(&device, 0));
    EXPECT(count == 1 && device.major == __CUDA_ARCH_LIST__ / 100 && device.warpSize == 32 && device.name[0]);
    EXPECT(device.maxThreadsDim[2] == 64 && device.sharedMemPerBlock == 48 << 10);
    OK(cudaMemGetInfo(&available, &total));
    EXPECT(available <= total && total == device.totalGlobalMem);
    OK(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
    OK(cudaDeviceGetLimit(&stack, cudaLimitStackSize));
    EXPECT(stack == 2048);
    OK(cudaFuncSetCacheConfig(increment, cudaFuncCachePreferL1));
    OK(cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, increment));
    EXPECT(threads == 1024 && blocks >= device.multiProcessorCount);
}

cudaMemoryType type_of(const void *pointer)
{
    cudaPointerAttributes attributes;
    OK(cudaPointerGetAttributes(&attributes, pointer));
    return attributes.type;
}

void allocations()
{
    int *device, *pinned, *managed, *ordered, *mapped, local = 0;
    cudaStream_t stream = new_stream();
    OK(cudaMalloc(&device, 0));
    EXPECT(!device);
    OK(cudaMalloc(&device, 4));
    OK(cudaMallocHost(&pinned, 4));
    OK(cudaMallocManaged(&managed, 4));
    OK(cudaMallocAsync(&ordered, 4, stream));
    EXPECT(type_of(device) == cudaMemoryTypeDevice && type_of(pinned) == cudaMemoryTypeHost);
    EXPECT(type_of(managed) == cudaMemoryTypeManaged);
    EXPECT(type_of(&local) == cudaMemoryTypeUnregistered);
    *managed = 1;
    OK(cudaMemPrefetchAsync(managed, 4, {cudaMemLocationTypeDevice, 0}, 0, stream));
    OK(cudaHostGetDevicePointer(&mapped, pinned, 0));
    increment<<<1, 1, 0, stream>>>(managed);
    OK(cudaMemcpyAsync(ordered, managed, 4, cudaMemcpyDefault, stream));
    OK(cudaMemcpyAsync(pinned, ordered, 4, cudaMemcpyDeviceToHost, stream));
    increment<<<1, 1, 0, stream>>>(mapped);
    OK(cudaFreeAsync(ordered, stream));
    OK(cudaStreamSynchronize(stream));
    EXPECT(*managed == 2 && *pinned == 3);
    OK(cudaFree(device) || cudaFree(managed) || cudaFreeHost(pinned) || cudaFree(nullptr));
}

void pitched()
{
    char *device, rows[3][5] = {"abcd", "efgh", "ijkl"};
    size_t pitch;
    OK(cudaMallocPitch(&device, &pitch, 5, 3));
    OK(cudaMemcpy2D(device, pitch, rows, 5, 5, 3, cudaMemcpyHostToDevice));
    OK(cudaMemset2D(device + 1, pitch, '.', 2, 2));
    OK(cudaMemcpy2DAsync(rows, 5, device, pitch, 5, 3, cudaMemcpyDefault));
    OK(cudaDeviceSynchronize());
    EXPECT(!memcmp(rows, "a..d\0e..h\0ijkl", sizeof rows));
    EXPECT(cudaMemcpy2D(rows, 4, device, pitch, 5, 3, cudaMemcpyDefault) ==
           cudaErrorInvalidPitchValue);
}

__device__ int table[4] = {1, 2, 3, 4};

void symbols()
{
    int value, *address;
    size_t size;
    OK(cudaGetSymbolAddress((void **)&address, table) || cudaGetSymbolSize(&size, table));
    increment<<<1, 4>>>(address);
    OK(cudaMemcpyFromSymbol(&value, table, 4, 12));
    EXPECT(value == 5 && size == 16);
    EXPECT(cudaMemcpyFromSymbol(&value, table, 4, 13) == cudaErrorInvalidValue);
    OK(cudaDeviceReset());
    OK(cudaMemcpyFromSymbol(&value, table, 4, 12));
    EXPECT(value == 4);
}

struct Row {
    int values[32];
};

__global__ void pick(const __grid_constant__ Row row, const int *otherwise, int *out)
{
    out[threadIdx.x] = (otherwise ? otherwise : row.values)[threadIdx.x];
}

void parameter_address()
{
    int *out;
    OK(cudaMallocManaged(&out, sizeof(Row)));
    pick<<<1, 32>>>({{5, 6, 7}}, nullptr, out);
    OK(cudaDeviceSynchronize());
    EXPECT(out[0] == 5 && out[2] == 7);
}

__global__ void sum_by_label(int *x)
{
    unsigned group = __match_any_sync(~0U, threadIdx.x % 3);
#if __CUDA_ARCH__ >= 800
    x[threadIdx.x] = __reduce_add_sync(group, x[threadIdx.x]);
#else
    int sum = 0;
    for (unsigned rest = group; rest; rest &= rest - 1)
        sum += __shfl_sync(group, x[threadIdx.x], __ffs(rest) - 1);
    x[threadIdx.x] = sum;
#endif
}

void lane_groups()
{
    int *x;
    OK(cudaMallocManaged(&x, 32 * sizeof *x));
    for (int i = 0; i < 32; i++)
        x[i] = 1;
    sum_by_label<<<1, 32>>>(x);
    OK(cudaDeviceSynchronize());
    for (int i = 0; i < 32; i++)
        EXPECT(x[i] == (i % 3 == 2 ? 10 : 11));
}

void events()
{
    static std::atomic<int> stage;
    cudaStream_t first = new_stream(), second = new_stream();
    cudaEvent_t start, end;
    OK(cudaEventCreate(&start) || cudaEventCreate(&end) || cudaEventRecord(start, first));
    auto hold = [](void *) {
        while (!stage)
            std::this_thread::yield();
        stage = 2;
    };
    auto follow = [](cudaStream_t, cudaError_t, void *) { stage = stage * 10; };
    OK(cudaLaunchHostFunc(first, hold, nullptr) || cudaEventRecord(end, first));
    OK(cudaStreamWaitEvent(second, end) || cudaStreamAddCallback(second, follow, nullptr, 0));
    EXPECT(cudaEventQuery(end) == cudaErrorNotReady);
    OK(cudaGetLastError());
    stage = 1;
    float milliseconds = -1;
    OK(cudaStreamSynchronize(second) || cudaEventElapsedTime(&milliseconds, start, end));
    EXPECT(stage == 20 && milliseconds >= 0);
    OK(cudaEventDestroy(start) || cudaStreamDestroy(first));
}

void built_graph()
{
    Buffer<int> x(1);
    int result = 0;
    void *arguments[] = {&x.data};
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    cudaGraphNode_t fill, kernel, copy;
    cudaMemsetParams fill_params = {x.data, 0, 41, 4, 1, 1};
    cudaKernelNodeParams kernel_params = {(void *)increment, 1, 1, 0, arguments};
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &fill_params));
    OK(cudaGraphAddKernelNode(&kernel, graph, &fill, 1, &kernel_params));
    OK(cudaGraphAddMemcpyNode1D(&copy, graph, &kernel, 1, &result, x.data, 4, cudaMemcpyDefault));
    OK(cudaGraphInstantiate(&exec, graph));
    OK(cudaGraphLaunch(exec, nullptr) || cudaDeviceSynchronize());
    EXPECT(result == 42);
    OK(cudaGraphExecDestroy(exec) || cudaGraphDestroy(graph));
}

// It stores 7 through its one parameter.
const char SEVEN[] = ".version 8.0\n.target sm_75\n.address_size 64\n"
                     ".visible .entry seven(.param .u64 at) {\n"
                     ".reg .u64 x; ld.param.u64 x, [at]; st.u32 [x], 7; }\n";

void library()
{
    Buffer<int> x(1);
    void *arguments[] = {&x.data};
    cudaLibrary_t loaded;
    cudaKernel_t kernel;
    int result = 0;
    OK(cudaLibraryLoadData(&loaded, SEVEN, nullptr, nullptr, 0, nullptr, nullptr, 0));
    OK(cudaLibraryGetKernel(&kernel, loaded, "seven"));
    OK(cudaLaunchKernel((const void *)kernel, 1, 1, arguments, 0, nullptr));
    OK(cudaMemcpy(&result, x.data, 4, cudaMemcpyDefault) || cudaLibraryUnload(loaded));
    EXPECT(result == 7);
}

// The compiler reads these three words with one load of four.
__global__ void sum_of_three(int *x)
{
    extern __shared__ __align__(16) int words[];
    words[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = words[0] + words[1] + words[2];
}

void widened_load()
{
    Buffer<int> x(3);
    sum_of_three<<<1, 3, 3 * sizeof(int)>>>(x.data);
    OK(cudaDeviceSynchronize());
}

void array()
{
    cudaArray_t array;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    EXPECT(cudaMallocArray(&array, &format, 8) == cudaErrorNotSupported);
    EXPECT(cudaGetLastError() == cudaErrorNotSupported);
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {SCENARIO(past_the_end), SCENARIO(far_away), SCENARIO(misaligned),
                         SCENARIO(host_memory), SCENARIO(errors), SCENARIO(properties),
                         SCENARIO(allocations), SCENARIO(pitched), SCENARIO(symbols),
                         SCENARIO(events), SCENARIO(built_graph), SCENARIO(array),
                         SCENARIO(parameter_address), SCENARIO(lane_groups), SCENARIO(library),
                         SCENARIO(widened_load)});
}

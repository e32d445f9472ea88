// Launches to capture. SEED and MEGABYTES in the environment shape `scattered`.
#include "buffer.cuh"

#include <cooperative_groups.h>
#include <cuda.h>
#include <random>

extern "C" __global__ void add(float *y, const float *x, float a, int n)
{
    int i = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] += a * x[i];
}

static void repeated()
{
    Buffer<> x(1000), y(1000);
    for (int round = 1; round <= 3; round++)
        add<<<dim3(4, 2), 128>>>(y.data, x.data, round, 1000);
    y.print();
}

// Its places are known only from memory, and it writes pointers too.
extern "C" __global__ void follow(unsigned **table, int n)
{
    for (int i = threadIdx.x; i < n; i += blockDim.x) {
        *table[n + i] = *table[n + i] * 3 + table[i][1];
        table[i]++;
    }
}

static void scattered()
{
    std::mt19937_64 chance(atoi(getenv("SEED")));
    size_t words = (size_t)atoi(getenv("MEGABYTES")) << 18, n = 1 + chance() % 40;
    unsigned *large;
    OK(cudaMalloc(&large, 4 * words));
    std::vector<unsigned *> places(2 * n);
    for (size_t i = 0; i < 2 * n; i++) {
        unsigned values[] = {unsigned(chance()), unsigned(chance())};
        places[i] = large + (chance() % (words / 256)) * 256 + 2 * i;
        OK(cudaMemcpy(places[i], values, sizeof values, cudaMemcpyHostToDevice));
    }
    Buffer<unsigned *> table(places);
    follow<<<1, 32>>>(table.data, n);
    unsigned first;
    OK(cudaMemcpy(&first, places[n], sizeof first, cudaMemcpyDeviceToHost));
    printf("%u\n", first);
}

static void in_a_large_allocation()
{
    float *large;
    size_t count = (size_t)atoi(getenv("MEGABYTES")) << 18;
    OK(cudaMalloc(&large, 4 * count));
    Buffer<> x(1000);
    OK(cudaMemcpy(large + count / 2, x.data, 4000, cudaMemcpyDeviceToDevice));
    add<<<8, 128>>>(large + count / 2, x.data, 2, 1000);
    OK(cudaDeviceSynchronize());
}

__constant__ float weights[4];
__device__ int calls = 7;
__device__ float totals[32];

extern "C" __global__ void weigh(float *sums, const float *pinned)
{
    sums[threadIdx.x] += weights[threadIdx.x % 4] * pinned[threadIdx.x];
    __syncthreads();
    totals[threadIdx.x] *= 2;
    atomicAdd(&calls, 1);
}

static void variables()
{
    float values[] = {2, 3, 5, 7}, *sums, *pinned;
    OK(cudaMemcpyToSymbol(weights, values, sizeof values));
    OK(cudaGetSymbolAddress((void **)&sums, totals));
    OK(cudaMallocHost(&pinned, 32 * sizeof(float)));
    for (int i = 0; i < 32; i++)
        pinned[i] = i;
    for (int round = 0; round < 2; round++)
        weigh<<<1, 32>>>(sums, pinned);
    OK(cudaMemcpyFromSymbol(values, totals, sizeof values));
    print_checksum(values, sizeof values);
}

static void CUDART_CB do_nothing(void *) {}

// Each replay has four launches. The second is on a branch of its own.
static void replay_graph(bool calls_host)
{
    Buffer<> x(1000), y(1000), z(1000);
    cudaStream_t stream = new_stream(), side = new_stream();
    cudaEvent_t event;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    OK(cudaEventCreate(&event));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    add<<<8, 128, 0, stream>>>(y.data, x.data, 1, 1000);
    OK(cudaEventRecord(event, stream));
    OK(cudaStreamWaitEvent(side, event));
    add<<<8, 128, 0, side>>>(z.data, x.data, 2, 1000);
    OK(cudaMemsetAsync(y.data, 0, 40, stream));
    add<<<8, 128, 0, stream>>>(y.data, x.data, 3, 1000);
    OK(cudaEventRecord(event, side));
    OK(cudaStreamWaitEvent(stream, event));
    add<<<8, 128, 0, stream>>>(y.data, z.data, 4, 1000);
    if (calls_host)
        OK(cudaLaunchHostFunc(stream, do_nothing, nullptr));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&exec, graph));
    OK(cudaGraphDestroy(graph));
    for (int round = 0; round < 3; round++)
        OK(cudaGraphLaunch(exec, stream));
    y.print();
    z.print();
}

static void graph() { replay_graph(false); }
static void graph_with_host() { replay_graph(true); }

extern "C" __global__ void reverse(float *x)
{
    extern __shared__ float tile[];
    int i = blockIdx.x * blockDim.x + threadIdx.x, n = gridDim.x * blockDim.x;
    tile[15000 + threadIdx.x] = x[n - 1 - i];
    cooperative_groups::this_grid().sync();
    x[i] = tile[15000 + threadIdx.x];
}

static void cooperative()
{
    Buffer<> x(128);
    void *arguments[] = {&x.data};
    OK(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, 62000));
    OK(cudaLaunchCooperativeKernel((void *)reverse, 2, 64, arguments, 62000));
    x.print();
}

struct Weights {
    float values[32];
};

__device__ __noinline__ float pick(const float *values, int i)
{
    return values[i];
}

// Odd threads are in the padding, where their address leads nowhere. All read the parameters through
// a pointer.
extern "C" __global__ void load_padded(float *x, const __grid_constant__ Weights weights, size_t far)
{
    __shared__ float tile[32];
    int i = threadIdx.x;
#if __CUDA_ARCH__ >= 800
    asm volatile("{.reg .pred p; setp.ne.s32 p, %2, 0; cp.async.ca.shared.global [%0], [%1], 4, p;}"
                 ::"r"((unsigned)__cvta_generic_to_shared(tile + i)), "l"(x + i + i % 2 * i * far), "r"(i % 2)
                 : "memory");
    asm volatile("cp.async.wait_all;" ::: "memory");
#else
    tile[i] = i % 2 ? 0 : x[i];
#endif
    x[32 + i] = tile[i] + pick(weights.values, i) + pick(x, i);
}

static void padded()
{
    Buffer<> x(64);
    load_padded<<<1, 32>>>(x.data, {{5, 6}}, 1 << 28);
    x.print();
}

// Only this tells where the copies lead.
struct Route {
    CUtensorMap from, to;
    const int *source;
    int *target;
};

constexpr int SIDE = 1024, BOX = 8, RANGE = 4096;

extern "C" __global__ void copy_tiles(const Route *route)
{
#if __CUDA_ARCH__ == 900
    __shared__ alignas(128) int box[BOX * BOX], range[RANGE / 4];
    __shared__ uint64_t full;
    unsigned at_box = __cvta_generic_to_shared(box), at_range = __cvta_generic_to_shared(range);
    asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;"
                 "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %8;"
                 "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%3, {%7, %7}], [%0];"
                 "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%2], [%5], %9, [%0];"
                 "{.reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra again;}"
                 "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%4, {%7, %7}], [%1];"
                 "cp.async.bulk.global.shared::cta.bulk_group [%6], [%2], %9;"
                 "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
                 ::"r"((unsigned)__cvta_generic_to_shared(&full)), "r"(at_box), "r"(at_range), "l"(&route->from),
                 "l"(&route->to), "l"(route->source), "l"(route->target), "r"(SIDE - BOX),
                 "n"(4 * BOX * BOX + RANGE), "n"(RANGE) : "memory");
#endif
}

// The last box of one tensor goes to another. So does a range, whose last 16 bytes begin a page.
static void tiles()
{
    constexpr size_t PART = 4 << 20, PAGE = 1 << 14; // in words
    int *large;
    OK(cudaMalloc(&large, 4 * 5 * PART));
    OK(cudaMemset(large, 0, 4 * 5 * PART));
    int *start = (int *)(((size_t)large / (4 * PAGE) + 1) * 4 * PAGE);
    Route route = {{}, {}, start + 2 * PART + 4 - RANGE / 4, start + 3 * PART + 4 - RANGE / 4};
    Buffer<int> values(SIDE * SIDE);
    OK(cudaMemcpy(start, values.data, 4 * SIDE * SIDE, cudaMemcpyDeviceToDevice));
    OK(cudaMemcpy((int *)route.source, values.data, RANGE, cudaMemcpyDeviceToDevice));
    decltype(&cuTensorMapEncodeTiled) encode;
    OK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&encode, 12000, 0));
    const cuuint64_t sizes[] = {SIDE, SIDE}, stride = 4 * SIDE;
    const cuuint32_t box[] = {BOX, BOX}, steps[] = {1, 1};
    for (int i = 0; i < 2; i++)
        OK(encode(i ? &route.to : &route.from, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, start + i * PART, sizes, &stride,
                  box, steps, {}, {}, {}, {}));
    Buffer<char> copy(std::vector<char>((char *)&route, (char *)(&route + 1)));
    copy_tiles<<<1, 1>>>((Route *)copy.data);
    int last[2];
    OK(cudaMemcpy(last, start + PART + SIDE * SIDE - 1, 4, cudaMemcpyDeviceToHost));
    OK(cudaMemcpy(last + 1, route.target + RANGE / 4 - 1, 4, cudaMemcpyDeviceToHost));
    printf("%d %d\n", last[0], last[1]);
}

extern "C" __global__ void take_roots(float *x)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    x[i] = sqrtf(x[i] - weights[0]); // birth root
}

static void bad_root()
{
    Buffer<> x(512);
    float least = 1;
    OK(cudaMemcpyToSymbol(weights, &least, sizeof least));
    x.set(300, 0.75f);
    take_roots<<<4, 128>>>(x.data);
    x.print();
}

extern "C" __global__ void await_zero(volatile float *flag)
{
    while (flag[0] != 0) { // birth spin
    }
}

static void hangs()
{
    Buffer<> flag(1);
    await_zero<<<1, 1>>>(flag.data);
    if (getenv("LEAVES"))
        _Exit(0);
    flag.print();
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {SCENARIO(repeated), SCENARIO(scattered), SCENARIO(in_a_large_allocation),
                         SCENARIO(variables), SCENARIO(graph), SCENARIO(graph_with_host),
                         SCENARIO(cooperative), SCENARIO(padded), SCENARIO(tiles),
                         SCENARIO(bad_root), SCENARIO(hangs)});
}

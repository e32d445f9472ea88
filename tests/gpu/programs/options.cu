// Scenarios for the journal, the choice of launches, poison and dumps.
#include "buffer.cuh"

#include <chrono>
#include <cmath>
#include <unistd.h>

constexpr int COUNT = 64;
constexpr size_t SIZE = COUNT * sizeof(float);

__device__ float table[COUNT];

__global__ void scale(float *x, float factor)
{
    x[threadIdx.x] *= factor; // birth scale
}

template <class T> __global__ void shift(T *x, T amount)
{
    x[threadIdx.x] += amount;
}

struct Sources {
    int count;
    const float *rows[12];
};

__global__ void gather(char, Sources sources, float *sum)
{
    for (int i = 0; i < sources.count; i++)
        sum[threadIdx.x] += sources.rows[i][threadIdx.x];
}

__global__ void wait_for_flag(volatile int *flag)
{
    while (!*flag) {
    }
}

__global__ void set_flag(volatile int *flag)
{
    *flag = 1;
}

static void name(const char *label, const void *address)
{
    printf("address %s %zu\n", label, size_t(address));
}

template <class Work> static cudaGraph_t record(cudaStream_t stream, Work work)
{
    cudaGraph_t graph;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work();
    OK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

// As PyTorch does, it destroys the graph at once.
template <class Work> static cudaGraphExec_t capture(cudaStream_t stream, Work work)
{
    cudaGraphExec_t exec;
    cudaGraph_t graph = record(stream, work);
    OK(cudaGraphInstantiate(&exec, graph, 0));
    OK(cudaGraphDestroy(graph));
    return exec;
}

static void allocations()
{
    void *plain, *pitched, *managed, *ordered;
    size_t pitch;
    OK(cudaMalloc(&plain, SIZE));
    OK(cudaMallocPitch(&pitched, &pitch, 512, 2));
    OK(cudaMallocManaged(&managed, SIZE));
    OK(cudaMallocAsync(&ordered, SIZE, 0));
    name("plain", plain), name("pitched", pitched), name("managed", managed);
    name("ordered", ordered);
    for (void *memory : {plain, pitched, managed, ordered}) {
        unsigned char bytes[SIZE];
        OK(cudaMemcpy(bytes, memory, SIZE, cudaMemcpyDefault));
        size_t poisoned = 0;
        for (unsigned char byte : bytes)
            poisoned += byte == 0xff;
        printf("poisoned %zu\n", poisoned);
    }
    OK(cudaFreeAsync(ordered, 0));
    for (void *memory : {plain, pitched, managed})
        OK(cudaFree(memory));
}

static void copies()
{
    Buffer<> a(COUNT), b(COUNT);
    float host[COUNT] = {}, *pinned;
    cudaStream_t stream = new_stream();
    OK(cudaMallocHost(&pinned, SIZE));
    name("a", a.data), name("b", b.data);
    OK(cudaMemset(b.data, 0x12, 16));
    OK(cudaMemset2DAsync(b.data, 32, 0, 8, 3));
    OK(cudaMemcpy(b.data + 1, a.data, 20, cudaMemcpyDefault));
    OK(cudaMemcpy2D(b.data, 64, host, 16, 16, 4, cudaMemcpyHostToDevice));
    a.set(5, HUGE_FLOAT);
    scale<<<1, COUNT, 0, stream>>>(a.data, 2);
    OK(cudaMemcpyAsync(pinned, a.data, SIZE, cudaMemcpyDeviceToHost, stream));
    OK(cudaStreamSynchronize(stream));
    OK(cudaMemcpy(host, a.data, 16, cudaMemcpyDeviceToHost));
    OK(cudaMemcpyAsync(host, a.data + 5, 4, cudaMemcpyDefault));
    OK(cudaMemcpy2D(host, 8, a.data, 16, 8, 2, cudaMemcpyDeviceToHost));
    print_checksum(pinned, SIZE);
}

static void pointers()
{
    Buffer<> rows(11 * COUNT), sum(COUNT);
    static Sources sources = {12};
    for (int i = 0; i < 11; i++)
        sources.rows[i] = rows.data + i * COUNT;
    OK(cudaGetSymbolAddress((void **)&sources.rows[11], table));
    name("rows", rows.data), name("table", sources.rows[11]), name("sum", sum.data);
    gather<<<1, COUNT>>>('x', sources, sum.data);
    sum.print();
}

static void graph_copies()
{
    Buffer<> a(COUNT), b(COUNT);
    float *pinned;
    OK(cudaMallocHost(&pinned, SIZE));
    name("a", a.data), name("b", b.data);
    cudaStream_t stream = new_stream();
    auto work = [&](float *from, float *to, float factor) {
        OK(cudaMemsetAsync(to, 0, SIZE, stream));
        scale<<<1, COUNT, 0, stream>>>(from, factor);
        OK(cudaMemcpyAsync(to, from, SIZE, cudaMemcpyDeviceToDevice, stream));
        OK(cudaMemcpyAsync(pinned, to, SIZE, cudaMemcpyDeviceToHost, stream));
    };
    cudaGraphExec_t exec = capture(stream, [&] { work(a.data, b.data, 1); });
    OK(cudaGraphLaunch(exec, stream));
    OK(cudaStreamSynchronize(stream));
    cudaGraphExecUpdateResultInfo info;
    OK(cudaGraphExecUpdate(exec, record(stream, [&] { work(b.data, a.data, HUGE_FLOAT); }), &info));
    OK(cudaGraphLaunch(exec, stream));
    a.print();
}

static void graph_allocations()
{
    Buffer<> out(COUNT);
    cudaStream_t stream = new_stream();
    cudaGraphExec_t exec = capture(stream, [&] {
        float *scratch;
        OK(cudaMallocAsync(&scratch, SIZE, stream));
        name("scratch", scratch);
        OK(cudaMemcpyAsync(out.data, scratch, SIZE, cudaMemcpyDeviceToDevice, stream));
        scale<<<1, COUNT, 0, stream>>>(scratch, 0);
        OK(cudaMemcpyAsync(scratch, out.data, SIZE, cudaMemcpyDefault, stream));
        OK(cudaFreeAsync(scratch, stream));
    });
    OK(cudaGraphLaunch(exec, stream));
    OK(cudaGraphLaunch(exec, stream));
    OK(cudaStreamSynchronize(stream));
    unsigned first;
    OK(cudaMemcpy(&first, out.data, sizeof first, cudaMemcpyDeviceToHost));
    printf("first %x\n", first);
}

static void unwritten()
{
    float *x, first;
    OK(cudaMalloc(&x, SIZE));
    scale<<<1, COUNT>>>(x, 0);
    OK(cudaMemcpy(&first, x, sizeof first, cudaMemcpyDeviceToHost));
    printf("%s\n", std::isnan(first) ? "NaN" : "a number");
}

// Six rounds of two launches. Only the fourth round's `scale`, which is launch 7, overflows.
template <class Round> static void six_rounds(const Buffer<> &x, Round round)
{
    for (int i = 1; i <= 6; i++) {
        x.set(5, i == 4 ? HUGE_FLOAT : 1);
        round();
        OK(cudaDeviceSynchronize());
        printf("round %d\n", i);
        fflush(stdout);
    }
    x.print();
}

static void one_round(float *x, int *y, cudaStream_t stream)
{
    scale<<<1, COUNT, 0, stream>>>(x + 2, 2);
    shift<<<1, COUNT, 0, stream>>>(y, 1);
}

static void rounds()
{
    Buffer<> x(2 + COUNT);
    Buffer<int> y(COUNT);
    six_rounds(x, [&] { one_round(x.data, y.data, 0); });
    y.print();
}

static void replays()
{
    Buffer<> x(2 + COUNT);
    Buffer<int> y(COUNT);
    cudaStream_t stream = new_stream();
    cudaGraphExec_t exec = capture(stream, [&] { one_round(x.data, y.data, stream); });
    six_rounds(x, [&] { OK(cudaGraphLaunch(exec, stream)); });
    OK(cudaGraphExecDestroy(exec));
    y.print();
}

// The graph is updated before each replay, from one that is then destroyed.
static void updates()
{
    Buffer<> x(2 + COUNT), unused(2 + COUNT);
    Buffer<int> y(COUNT);
    cudaStream_t stream = new_stream();
    cudaGraphExec_t exec = capture(stream, [&] { one_round(unused.data, y.data, stream); });
    six_rounds(x, [&] {
        cudaGraphExecUpdateResultInfo info;
        cudaGraph_t graph = record(stream, [&] { one_round(x.data, y.data, stream); });
        OK(cudaGraphExecUpdate(exec, graph, &info));
        OK(cudaGraphDestroy(graph));
        OK(cudaGraphLaunch(exec, stream));
    });
    y.print();
}

// The program takes the node that overflows out of its own graph, which the replays do not feel.
static void lost_node()
{
    Buffer<> x(COUNT);
    cudaStream_t stream = new_stream();
    cudaGraph_t graph = record(stream, [&] { scale<<<1, COUNT, 0, stream>>>(x.data, 2); });
    cudaGraphExec_t exec;
    cudaGraphNode_t node;
    size_t count = 1;
    OK(cudaGraphInstantiate(&exec, graph, 0));
    OK(cudaGraphGetNodes(graph, &node, &count));
    OK(cudaGraphDestroyNode(node));
    six_rounds(x, [&] { OK(cudaGraphLaunch(exec, stream)); });
}

// A launch for each line of input.
static void on_demand()
{
    Buffer<> x(COUNT);
    do {
        x.set(0, HUGE_FLOAT);
        scale<<<1, COUNT>>>(x.data, 2);
        x.print();
        fflush(stdout);
    } while (getchar() == '\n');
}

static void waiting()
{
    Buffer<int> flag(1);
    flag.set(0, 0);
    cudaFuncAttributes attributes;
    OK(cudaFuncGetAttributes(&attributes, set_flag));
    wait_for_flag<<<1, 1, 0, new_stream()>>>(flag.data);
    set_flag<<<1, 1, 0, new_stream()>>>(flag.data);
    flag.print();
}

// More notes than the journal holds, once a line of input has come.
static void flood()
{
    Buffer<> x(COUNT);
    puts("ready");
    fflush(stdout);
    getchar();
    for (int i = 0; i < 20000; i++)
        OK(cudaMemsetAsync(x.data, 0, 4));
    scale<<<1, COUNT>>>(x.data, HUGE_FLOAT);
    x.print();
}

// The failing launch has a buffer that is too large to keep as it was before.
static void large()
{
    float *x;
    OK(cudaMalloc(&x, 300 << 20));
    OK(cudaMemset(x, 0x7e, 300 << 20));
    scale<<<1, COUNT>>>(x + (1 << 18), 100);
    OK(cudaDeviceSynchronize());
}

static void launch_cost()
{
    Buffer<> x(COUNT);
    double best = INFINITY;
    for (int round = 0; round < 200; round++) {
        auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < 200; i++)
            scale<<<1, COUNT>>>(x.data, 1);
        std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
        best = fmin(best, time.count() / 200);
        OK(cudaDeviceSynchronize());
    }
    printf("%.2f microseconds a launch\n", best);
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {SCENARIO(allocations), SCENARIO(copies), SCENARIO(pointers),
                         SCENARIO(graph_copies), SCENARIO(rounds), SCENARIO(replays),
                         SCENARIO(updates), SCENARIO(on_demand), SCENARIO(waiting), SCENARIO(flood),
                         SCENARIO(large), SCENARIO(launch_cost),
                         SCENARIO(graph_allocations), SCENARIO(lost_node),
                         SCENARIO(unwritten)});
}

// How and from where a kernel can be launched, and how a program can end.
#include "buffer.cuh"

#include <csignal>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

__global__ void scale(float *x, float factor)
{
    x[threadIdx.x] *= factor; // birth scale
}

// Only the last of 32 values overflows.
constexpr float TOO_MUCH = 1.08e37f;

__global__ void slow_scale(float *x, float factor, long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
    x[threadIdx.x] *= factor; // birth streams
}

// The birth is in launch 3, which ends after launch 4.
void streams()
{
    Buffer<> x(32), y(32);
    cudaStream_t first = new_stream(), second = new_stream();
    slow_scale<<<1, 32, 0, first>>>(x.data, 1, 0);
    slow_scale<<<1, 32, 0, second>>>(y.data, 1, 0);
    slow_scale<<<1, 32, 0, first>>>(x.data, TOO_MUCH, 20000000);
    slow_scale<<<1, 32, 0, second>>>(y.data, 2, 0);
    x.print();
    y.print();
}

template <class Work> cudaGraph_t capture_of(Work work)
{
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work(stream);
    OK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

cudaGraph_t scaling_graph(float *x, float first, float second)
{
    return capture_of([&](cudaStream_t stream) {
        scale<<<1, 32, 0, stream>>>(x, first);
        scale<<<1, 32, 0, stream>>>(x, second);
    });
}

cudaGraphExec_t instantiate(cudaGraph_t graph)
{
    cudaGraphExec_t exec;
    OK(cudaGraphInstantiate(&exec, graph));
    return exec;
}

// The first launch is under capture. The birth is in the second kernel of the third replay.
void capture()
{
    Buffer<> x(32);
    cudaGraph_t graph = scaling_graph(x.data, 1, 2.3e12f);
    cudaGraphExec_t exec = instantiate(graph);
    OK(cudaGraphDestroy(graph));
    for (int replay = 0; replay < 4; replay++)
        OK(cudaGraphLaunch(exec, nullptr));
    x.print();
}

// One stream is being captured while another launches a kernel for the first time.
void beside_capture()
{
    Buffer<> x(32), y(32);
    cudaStream_t other = new_stream();
    cudaGraph_t graph = capture_of([&](cudaStream_t stream) {
        scale<<<1, 32, 0, stream>>>(y.data, 2);
        scale<<<1, 32, 0, other>>>(x.data, TOO_MUCH);
    });
    OK(cudaGraphLaunch(instantiate(graph), nullptr));
    x.print();
    y.print();
}

void graph_update()
{
    Buffer<> x(32);
    cudaGraph_t first = scaling_graph(x.data, 1, 1);
    cudaGraphExec_t exec = instantiate(first);
    OK(cudaGraphDestroy(first));
    OK(cudaGraphLaunch(exec, nullptr));
    cudaGraphExecUpdateResultInfo outcome;
    OK(cudaGraphExecUpdate(exec, scaling_graph(x.data, TOO_MUCH, 1), &outcome));
    OK(cudaGraphLaunch(exec, nullptr));
    x.print();
}

cudaGraphNode_t add_scale(cudaGraph_t graph, float *x, float factor, cudaGraphExec_t exec = nullptr,
                          cudaGraphNode_t node = nullptr)
{
    void *arguments[] = {&x, &factor};
    cudaKernelNodeParams params = {(void *)scale, 1, 32, 0, arguments};
    OK(exec ? cudaGraphExecKernelNodeSetParams(exec, node, &params)
            : cudaGraphAddKernelNode(&node, graph, nullptr, 0, &params));
    return node;
}

void node_update()
{
    Buffer<> x(32);
    cudaGraph_t graph;
    OK(cudaGraphCreate(&graph, 0));
    cudaGraphNode_t node = add_scale(graph, x.data, 1);
    cudaGraphExec_t exec = instantiate(graph);
    OK(cudaGraphLaunch(exec, nullptr));
    add_scale(graph, x.data, TOO_MUCH, exec, node);
    OK(cudaGraphLaunch(exec, nullptr));
    cudaKernelNodeParams kept;
    OK(cudaGraphKernelNodeGetParams(node, &kept));
    printf("the graph keeps its kernel: %d\n", kept.func == (void *)scale);
    x.print();
}

// Three replays, of which only the last runs the second node and its birth.
void disabled_node()
{
    Buffer<> x(32);
    cudaGraph_t graph = scaling_graph(x.data, 1, TOO_MUCH);
    cudaGraphExec_t exec = instantiate(graph);
    cudaGraphNode_t nodes[2];
    size_t count = 2;
    OK(cudaGraphGetNodes(graph, nodes, &count));
    for (bool is_enabled : {false, false, true}) {
        OK(cudaGraphNodeSetEnabled(exec, nodes[1], is_enabled));
        OK(cudaGraphLaunch(exec, nullptr));
        x.print();
    }
}

void child_graph()
{
    Buffer<> x(32);
    cudaGraph_t graph;
    cudaGraphNode_t node;
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddChildGraphNode(&node, graph, nullptr, 0, scaling_graph(x.data, 1, TOO_MUCH)));
    OK(cudaGraphLaunch(instantiate(graph), nullptr));
    x.print();
}

template <int N> struct Terms {
    float values[N];
};

template <int N> __global__ void add_terms(Terms<N> terms, float *x)
{
    for (int i = 0; i < N; i++)
        x[threadIdx.x] += terms.values[i] * (i + 1);
}

template <int N> void launch_terms(float *x, int round, cudaStream_t stream)
{
    Terms<N> terms;
    for (int i = 0; i < N; i++)
        terms.values[i] = round + i % 3;
    add_terms<<<1, 32, 0, stream>>>(terms, x);
}

// Every byte of the arguments counts, whatever their size, in updates of the whole and of a child.
void many_updates()
{
    Buffer<> x(32);
    auto adding = [&](int round) {
        return capture_of([&](cudaStream_t stream) {
            launch_terms<2>(x.data, round, stream);
            launch_terms<30>(x.data, round, stream);
            launch_terms<300>(x.data, round, stream);
        });
    };
    cudaGraph_t parent;
    cudaGraphNode_t child;
    OK(cudaGraphCreate(&parent, 0));
    OK(cudaGraphAddChildGraphNode(&child, parent, nullptr, 0, adding(0)));
    cudaGraphExec_t whole = instantiate(adding(0)), nested = instantiate(parent);
    for (int round = 1; round < 6; round++) {
        cudaGraphExecUpdateResultInfo outcome;
        OK(cudaGraphExecUpdate(whole, adding(round), &outcome));
        OK(cudaGraphLaunch(whole, nullptr));
        x.print();
        OK(cudaGraphExecChildGraphNodeSetParams(nested, child, adding(-round)));
        OK(cudaGraphLaunch(nested, nullptr));
        x.print();
    }
}

void conditional()
{
    Buffer<> x(32);
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphNodeParams params = {cudaGraphNodeTypeConditional};
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphConditionalHandleCreate(&params.conditional.handle, graph, 1,
                                        cudaGraphCondAssignDefault));
    params.conditional.type = cudaGraphCondTypeIf;
    params.conditional.size = 1;
    OK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &params));
    add_scale(params.conditional.phGraph_out[0], x.data, TOO_MUCH);
    OK(cudaGraphLaunch(instantiate(graph), nullptr));
    x.print();
}

__constant__ float shared_factor;

__global__ void scale_by_constant(float *x)
{
    x[threadIdx.x] *= shared_factor; // birth constant
}

void graph_constants()
{
    Buffer<> x(32);
    cudaGraphExec_t exec = instantiate(
        capture_of([&](cudaStream_t stream) { scale_by_constant<<<1, 32, 0, stream>>>(x.data); }));
    for (float factor : {1.f, TOO_MUCH}) {
        OK(cudaMemcpyToSymbol(shared_factor, &factor, sizeof factor));
        OK(cudaGraphLaunch(exec, nullptr));
    }
    x.print();
}

void graph_sets_constants()
{
    Buffer<> x(32);
    OK(cudaGraphLaunch(instantiate(capture_of([&](cudaStream_t stream) {
                           OK(cudaMemcpyToSymbolAsync(shared_factor, x.data + 2, sizeof(float), 0,
                                                      cudaMemcpyDeviceToDevice, stream));
                           scale_by_constant<<<1, 32, 0, stream>>>(x.data);
                       })),
                       nullptr));
    x.print();
}

void one_birth()
{
    Buffer<> x(32);
    scale<<<1, 32>>>(x.data, TOO_MUCH);
    x.print();
    fflush(stdout);
}

void reset()
{
    for (int round = 0; round < 3; round++) {
        one_birth();
        OK(cudaDeviceReset());
    }
}

void threads()
{
    std::vector<Buffer<>> buffers;
    std::vector<std::thread> workers;
    for (int i = 0; i < 8; i++)
        buffers.emplace_back(32);
    for (const Buffer<> &x : buffers) {
        workers.emplace_back([&x] {
            for (int round = 0; round < 100; round++)
                scale<<<1, 32, 0, cudaStreamPerThread>>>(x.data, round == 50 ? TOO_MUCH : 1);
            OK(cudaStreamSynchronize(cudaStreamPerThread));
        });
    }
    for (std::thread &worker : workers)
        worker.join();
    for (const Buffer<> &x : buffers)
        x.print();
}

void children()
{
    for (int child = 0; child < 2; child++) {
        if (!fork()) {
            if (child)
                execl("/proc/self/exe", "launches", "one_birth", nullptr);
            one_birth();
            exit(0);
        }
        wait(nullptr);
    }
    one_birth();
}

__global__ void await(volatile float *flag, float *x)
{
    for (long long start = clock64(); *flag != 0 && clock64() - start < 4000000000;) {
    }
    x[threadIdx.x] += *flag;
}

// The first kernel runs until the second, never launched before, releases it.
void waiting()
{
    Buffer<> flag(32), x(32);
    cudaStream_t first = new_stream(), second = new_stream();
    cudaFuncAttributes loaded;
    OK(cudaFuncGetAttributes(&loaded, scale));
    await<<<1, 32, 0, first>>>(flag.data, x.data);
    scale<<<1, 32, 0, second>>>(flag.data, 0);
    x.print();
}

void unsynchronised()
{
    Buffer<> x(32);
    slow_scale<<<1, 32>>>(x.data, TOO_MUCH, 40000000);
}

void aborts()
{
    one_birth();
    abort();
}

void killed()
{
    one_birth();
    raise(SIGKILL);
}

void faults()
{
    one_birth();
    scale<<<1, 32>>>(nullptr, 1);
    printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
    exit(3);
}

void bad_launch()
{
    Buffer<> x(32);
    scale<<<1, 2048>>>(x.data, 1);
    printf("%s\n", cudaGetErrorName(cudaGetLastError()));
    one_birth();
}

void idle()
{
    Buffer<>(32).print();
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {SCENARIO(streams),
                         SCENARIO(capture),
                         SCENARIO(beside_capture),
                         SCENARIO(graph_update),
                         SCENARIO(node_update),
                         SCENARIO(disabled_node),
                         SCENARIO(child_graph),
                         SCENARIO(many_updates),
                         SCENARIO(conditional),
                         SCENARIO(graph_constants),
                         SCENARIO(graph_sets_constants),
                         SCENARIO(one_birth),
                         SCENARIO(reset),
                         SCENARIO(threads),
                         SCENARIO(children),
                         SCENARIO(waiting),
                         SCENARIO(unsynchronised),
                         SCENARIO(aborts),
                         SCENARIO(killed),
                         SCENARIO(faults),
                         SCENARIO(bad_launch),
                         SCENARIO(idle)});
}

// What a twin shares with the program's own module: constants, and pointers to functions.
#include "buffer.cuh"

__constant__ float weights[64];
__constant__ double wide[8] = {1, 2, 3, 4, 5, 6, 7, 8};
__constant__ signed char steps[16] = {1, -2, 3, -4, 5, -6, 7, -8};
__device__ const float *kept_weights;

// Every way to read: at a fixed place, at one index for the warp, and at one for each lane.
__global__ void weigh(float *x, int taps, int first)
{
    float sum = weights[1] + weights[threadIdx.x];
#pragma unroll 1
    for (int i = first; i < taps; i++)
        sum += x[(threadIdx.x + i) % 32] * weights[i] + float(wide[i % 8] * steps[i % 16]);
    __syncthreads();
    x[threadIdx.x] = sum * weights[63]; // birth weigh
}

void set_weights(float scale, cudaStream_t stream = nullptr)
{
    float *values;
    OK(cudaMallocHost(&values, sizeof weights));
    for (int i = 0; i < 64; i++)
        values[i] = i == 63 ? scale : 0.25f * float(i % 5) + 1;
    OK(cudaMemcpyToSymbolAsync(weights, values, sizeof weights, 0, cudaMemcpyHostToDevice, stream));
}

void reads()
{
    Buffer<> x(32);
    set_weights(0.5f);
    weigh<<<1, 32>>>(x.data, 19, 2);
    x.print();
    set_weights(HUGE_FLOAT);
    weigh<<<1, 32>>>(x.data, 7, 0);
    x.print();
}

__global__ void keep_weights()
{
    kept_weights = weights;
}

__global__ void compare_weights(int *same, const float *from_host)
{
    same[0] = kept_weights == weights;
    same[1] = from_host == weights;
    same[2] = __isConstant(kept_weights + 3);
}

void addresses()
{
    Buffer<int> same(3);
    float *address;
    OK(cudaGetSymbolAddress((void **)&address, weights));
    keep_weights<<<1, 1>>>();
    compare_weights<<<1, 1>>>(same.data, address);
    same.print();
}

__global__ void add_weight(float *x, int slot)
{
    x[threadIdx.x] += weights[slot];
}

// Each stream has a constant of its own, which it sets before each launch.
void streams()
{
    constexpr int STREAMS = 4, ROUNDS = 200;
    Buffer<> source(ROUNDS), sums(32 * STREAMS);
    cudaStream_t all[STREAMS];
    for (cudaStream_t &stream : all)
        stream = new_stream();
    for (int round = 0; round < ROUNDS; round++) {
        for (int s = 0; s < STREAMS; s++) {
            OK(cudaMemcpyToSymbolAsync(weights, source.data + round, sizeof(float),
                                       s * sizeof(float), cudaMemcpyDeviceToDevice, all[s]));
            add_weight<<<1, 32, 0, all[s]>>>(sums.data + 32 * s, s);
        }
    }
    sums.print();
}

// The copy goes elsewhere until the graph is edited.
void edited_copy()
{
    Buffer<> x(32), spare(1);
    float *address;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    cudaGraphNode_t copy, kernel;
    int slot = 0;
    void *arguments[] = {&x.data, &slot};
    cudaKernelNodeParams params = {(void *)add_weight, 1, 32, 0, arguments};
    OK(cudaGetSymbolAddress((void **)&address, weights));
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddMemcpyNode1D(&copy, graph, nullptr, 0, spare.data, x.data + 5, sizeof(float),
                                cudaMemcpyDeviceToDevice));
    OK(cudaGraphAddKernelNode(&kernel, graph, &copy, 1, &params));
    OK(cudaGraphInstantiate(&exec, graph));
    OK(cudaGraphLaunch(exec, nullptr));
    OK(cudaGraphExecMemcpyNodeSetParams1D(exec, copy, address, x.data + 5, sizeof(float),
                                          cudaMemcpyDeviceToDevice));
    OK(cudaGraphLaunch(exec, nullptr));
    x.print();
}

using Rule = float (*)(float, float);

__device__ __noinline__ float ratio(float a, float b)
{
    return a / b; // birth ratio
}

__device__ __noinline__ float weighted(float a, float b)
{
    return a * weights[2] + b;
}

__device__ __noinline__ float nested(float a, float b);

__device__ Rule rules[] = {weighted, ratio, nested};
__constant__ Rule fixed_rules[] = {nested, weighted};
__device__ Rule chosen;

__device__ __noinline__ float nested(float a, float b)
{
    chosen = nested;
    return rules[int(a) % 2](a, b + 1) + 1;
}

__global__ void choose(bool divides)
{
    chosen = divides ? ratio : weighted;
}

// Lanes call different functions, and must be together again for the shuffle.
__global__ void apply_rules(float *x, Rule from_host, int *same)
{
    int lane = threadIdx.x;
    same[0] = chosen == rules[1];
    same[1] = from_host == weighted;
    __syncthreads();
    float value = rules[lane % 3](x[lane], 2) + fixed_rules[lane % 2](x[lane], 3);
    if (lane % 4)
        value = from_host(value, 1);
    x[lane] = __shfl_xor_sync(~0u, value, 1);
}

__global__ void apply_chosen(float *x)
{
    x[threadIdx.x] = chosen(x[threadIdx.x], threadIdx.x);
}

void pointers()
{
    Buffer<> x(32);
    Buffer<int> same(2);
    Rule first;
    set_weights(1);
    OK(cudaMemcpyFromSymbol(&first, rules, sizeof first));
    choose<<<1, 1>>>(true);
    apply_rules<<<1, 32>>>(x.data, first, same.data);
    choose<<<1, 1>>>(true);
    apply_chosen<<<1, 32>>>(x.data);
    x.print();
    same.print();
}

struct Shape {
    __device__ virtual float area(float side) const = 0;
};

struct Square : Shape {
    __device__ float area(float side) const override
    {
        if (side == 2)
            printf("a square of side %g\n", side);
        return side * side;
    }
};

struct Ring : Shape {
    float hole;
    __device__ explicit Ring(float radius) : hole(radius) {}
    __device__ float area(float side) const override
    {
        return sqrtf(side - hole); // birth ring
    }
};

__global__ void make_shapes(Shape **shapes)
{
    shapes[threadIdx.x] = threadIdx.x % 2 ? (Shape *)new Square : new Ring(1.5f);
}

__global__ void measure(Shape **shapes, float *x)
{
    x[threadIdx.x] = shapes[threadIdx.x]->area(x[threadIdx.x]);
}

// One kernel makes the objects, and another calls them.
void objects()
{
    Buffer<> x(32);
    Buffer<Shape *> shapes(std::vector<Shape *>(32));
    make_shapes<<<1, 32>>>(shapes.data);
    measure<<<1, 32>>>(shapes.data, x.data);
    x.print();
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {SCENARIO(reads), SCENARIO(addresses), SCENARIO(streams),
                         SCENARIO(edited_copy), SCENARIO(pointers), SCENARIO(objects)});
}

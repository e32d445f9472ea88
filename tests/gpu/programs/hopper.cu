// Hopper's asynchronous operations and clusters, and launches that overlap. Each scenario compares
// its results with the host's. A second argument names a mistake for it to make, and a comment
// "MISTAKE earlier" or "MISTAKE later" marks the lines that then race.
#include "scenario.cuh"

#include <cstdint>
#include <cuda.h>

#define PTX(...) asm volatile(__VA_ARGS__ : "memory")

#define MISTAKES(X)                                                                                \
    X(early_use) X(wrong_parity) X(unfenced_store) X(reused_source) X(lost_arrival)                \
    X(unfenced_factor) X(reused_factor) X(relaxed_arrival) X(early_read) X(absent_block)           \
    X(ended_block) X(greedy) X(no_event) X(no_grid_wait) X(nan_fill)
#define X(name) name,
enum Mistake { none, MISTAKES(X) };
#undef X
Mistake mistake;

template <class T> T *managed(size_t count)
{
    T *memory;
    OK(cudaMallocManaged(&memory, count * sizeof(T)));
    return (T *)memset(memory, 0, count * sizeof(T));
}

void finish()
{
    OK(cudaGetLastError());
    OK(cudaDeviceSynchronize());
}

template <class T, class F> void check(const char *name, const T *values, int count, F expected)
{
    int wrong = 0;
    for (int i = 0; i < count; i++)
        wrong += values[i] != (T)expected(i);
    printf("%s: wrong=%d\n", name, wrong);
}

__device__ unsigned shared(const void *pointer)
{
    return (unsigned)__cvta_generic_to_shared(pointer);
}

__device__ void init(uint64_t *bar, unsigned count)
{
    PTX("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared(bar)), "r"(count)); // early_use earlier
}

__device__ void expect(uint64_t *bar, unsigned bytes)
{
    PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared(bar)), "r"(bytes));
}

__device__ void wait(uint64_t *bar, unsigned parity)
{
    for (unsigned ok = 0; !ok;)
        PTX("{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p;}" // early_use later lost_arrival waits
            : "=r"(ok) : "r"(shared(bar)), "r"(parity));
}

__device__ void fence_proxies()
{
    PTX("fence.proxy.async.shared::cta;" ::);
}

__device__ void await_stores()
{
    PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::);
}

#define BULK_LOAD "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"

// A producer warp fills two stages in turn. Two warps add them up, and hand on their sums twice.
constexpr int WIDTH = 64, TILES = 7;

__global__ void sum_stages(const int *in, int *out, Mistake mistake)
{
    __shared__ alignas(128) int stages[2][WIDTH], sums[WIDTH];
    __shared__ uint64_t full[2], empty[2];
    unsigned t = threadIdx.x;
    for (int i = 0; t == WIDTH && i < 2; i++)
        init(&full[i], 1), init(&empty[i], WIDTH + (mistake == lost_arrival));
    fence_proxies();
    if (mistake != early_use)
        __syncthreads();
    int sum = 0;
#pragma unroll 1
    for (int k = 0; k < TILES; k++) {
        if (t == WIDTH) {
            wait(&empty[k % 2], k / 2 % 2 ^ 1);
            expect(&full[k % 2], 4 * WIDTH);
            PTX(BULK_LOAD " [%0], [%1], 256, [%2];" ::"r"(shared(stages[k % 2])), // wrong_parity earlier
                "l"(in + k * WIDTH), "r"(shared(&full[k % 2])));
        } else if (t < WIDTH) {
            if (mistake == wrong_parity && k == TILES - 1)
                for (int i = 0; i < 1000; i++) // until the copy has started
                    __nanosleep(10);
            wait(&full[k % 2], k / 2 % 2 ^ (mistake == wrong_parity && k == TILES - 1));
            sum += stages[k % 2][WIDTH - 1 - t]; // wrong_parity later
            fence_proxies();
            PTX("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared(&empty[k % 2])));
        }
    }
#pragma unroll 1
    for (int round = 1; t < WIDTH && round <= 2; round++) {
        sums[t] = round * sum; // unfenced_store earlier reused_source later
        if (mistake != unfenced_store)
            fence_proxies();
        PTX("bar.sync 1, 64;" ::);
        if (t == 0)
            PTX("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.s32 [%0], [%1], 256;" // unfenced_store later reused_source earlier
                ::"l"(out), "r"(shared(sums)));
        if (t == 0 && (mistake != reused_source || round == 2))
            await_stores();
        PTX("bar.sync 1, 64;" ::);
    }
}

void pipeline()
{
    int *in = managed<int>(TILES * WIDTH), *out = managed<int>(WIDTH);
    for (int i = 0; i < TILES * WIDTH; i++)
        in[i] = i;
    sum_stages<<<3, WIDTH + 32>>>(in, out, mistake);
    finish();
    check("pipeline", out, WIDTH,
          [](int i) { return 9 * (TILES * (WIDTH - 1 - i) + WIDTH * TILES * (TILES - 1) / 2); });
}

// Loads a box, shows it as it lies in shared memory, stores it to a second tensor, and adds it there.
__global__ void move_box(const __grid_constant__ CUtensorMap from,
                         const __grid_constant__ CUtensorMap to, int x, int y, int words, int *raw)
{
    __shared__ alignas(1024) int box[512];
    __shared__ uint64_t full;
    init(&full, 1);
    fence_proxies();
    expect(&full, 4 * words);
    PTX("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes "
        "[%0], [%1, {%2, %3, 1}], [%4];" ::"r"(shared(box)), "l"(&from), "r"(x), "r"(y), "r"(shared(&full)));
    wait(&full, 0);
    for (int i = 0; i < words; i++)
        raw[i] = box[i];
    PTX("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {36, 3, 0}], [%1];" ::"l"(&to),
        "r"(shared(box)));
    PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::);
    PTX("cp.reduce.async.bulk.tensor.3d.global.shared::cta.add.bulk_group [%0, {36, 3, 0}], [%1];" ::"l"(&to),
        "r"(shared(box)));
    await_stores();
}

constexpr int COLUMNS = 44, PITCH = 48, ROWS = 9, PLANE = ROWS * PITCH, BOX_ROWS = 8;

CUtensorMap map_of(int *tensor, unsigned width, int swizzle)
{
    decltype(&cuTensorMapEncodeTiled) encode;
    OK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&encode, 12000, 0));
    const cuuint64_t sizes[] = {COLUMNS, ROWS, 2}, strides[] = {4 * PITCH, 4 * PLANE};
    const cuuint32_t box[] = {width, BOX_ROWS, 1}, steps[] = {1, 1, 1};
    bool has_nans = mistake == nan_fill;
    CUtensorMap map;
    OK(encode(&map, has_nans ? CU_TENSOR_MAP_DATA_TYPE_FLOAT32 : CU_TENSOR_MAP_DATA_TYPE_INT32, 3,
              tensor, sizes, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
              (CUtensorMapSwizzle)swizzle, CU_TENSOR_MAP_L2_PROMOTION_NONE,
              (CUtensorMapFloatOOBfill)has_nans));
    return map;
}

// Pieces of 16 bytes change places by the number of their line of 128. `swizzle` is 0 to 3.
__host__ __device__ int swizzled(int byte, int swizzle)
{
    return byte ^ byte / 128 % (1 << swizzle) * 16;
}

void tensors()
{
    int *from = managed<int>(2 * PLANE), *raw = managed<int>(512);
    for (int i = 0; i < 2 * PLANE; i++)
        from[i] = i + 1;
    for (int swizzle = 0; swizzle < 4; swizzle++) {
        int width = swizzle ? 4 << swizzle : 12, x = swizzle % 2 ? -4 : 36, y = swizzle - 1;
        int *to = managed<int>(2 * PLANE);
        auto in_box = [&](int column, int row) {
            bool is_inside = column >= 0 && column < width && row >= 0 && row < BOX_ROWS &&
                             unsigned(x + column) < COLUMNS && unsigned(y + row) < ROWS;
            return is_inside ? from[PLANE + (y + row) * PITCH + x + column] : 0;
        };
        move_box<<<1, 1>>>(map_of(from, width, swizzle), map_of(to, width, swizzle), x, y,
                           width * BOX_ROWS, raw);
        finish();
        check("tensor load", raw, width * BOX_ROWS, [&](int i) {
            int word = swizzled(4 * i, swizzle) / 4;
            return in_box(word % width, word / width);
        });
        check("tensor store", to, 2 * PLANE, [&](int i) {
            return i < PLANE && i % PITCH < COLUMNS ? 2 * in_box(i % PITCH - 36, i / PITCH - 3) : 0;
        });
    }
}

// Two steps of a product of 64 rows and 16 columns. Each step is 32 bytes deep.
enum Form { F16, BF16_TRANSPOSED, F16_IN_REGISTERS, TF32, E4M3, S8, FORMS };
constexpr int FACTOR_BYTES = 8192;

struct Layout {
    int swizzle, leading, stride, step; // the last three in bytes
};

__device__ uint64_t descriptor(const void *start, Layout layout, int step)
{
    return (shared(start) + step * layout.step) % (1 << 18) / 16 | uint64_t(layout.leading / 16) << 16 |
           uint64_t(layout.stride / 16) << 32 | uint64_t(-layout.swizzle & 3) << 62;
}

#define RESULTS(c, d) c(d[0]), c(d[1]), c(d[2]), c(d[3]), c(d[4]), c(d[5]), c(d[6]), c(d[7])
#define WGMMA(shape) "wgmma.mma_async.sync.aligned.m64n16" shape " {%0,%1,%2,%3,%4,%5,%6,%7}, "

template <Form form, class T>
__global__ void multiply(const int *factors, Layout layout, T *out, Mistake mistake)
{
    __shared__ alignas(1024) int tiles[2][FACTOR_BYTES / 4];
    unsigned t = threadIdx.x, row = t / 32 * 16 + t % 32 / 4;
#pragma unroll 1
    for (int i = t; i < FACTOR_BYTES / 2; i += 128)
        tiles[0][i] = factors[i]; // unfenced_factor earlier
    if (mistake != unfenced_factor)
        fence_proxies();
    __syncthreads();
    T d[8] = {};
    int held[8] = {}; // from the layout with a swizzle of 128 bytes
    for (int i = 0; form == F16_IN_REGISTERS && i < 8; i++)
        held[i] = tiles[0][swizzled((row + i % 2 * 8) * 128 + i / 2 * 16 + t % 4 * 4, 3) / 4];
    PTX("wgmma.fence.sync.aligned;" ::);
    for (int step = 0; step < 2; step++) {
        uint64_t a = descriptor(tiles[0], layout, step), b = descriptor(tiles[1], layout, step);
        const int *r = held + 4 * step;
        if constexpr (form == F16)
            PTX(WGMMA("k16.f32.f16.f16") "%8, %9, 1, 1, 1, 0, 0;" : RESULTS("+f", d) : "l"(a), "l"(b)); // unfenced_factor later reused_factor earlier
        if constexpr (form == BF16_TRANSPOSED)
            PTX(WGMMA("k16.f32.bf16.bf16") "%8, %9, 1, 1, 1, 1, 1;" : RESULTS("+f", d) : "l"(a), "l"(b));
        if constexpr (form == F16_IN_REGISTERS)
            PTX(WGMMA("k16.f32.f16.f16") "{%8,%9,%10,%11}, %12, 1, -1, -1, 0;"
                : RESULTS("+f", d) : "r"(r[0]), "r"(r[1]), "r"(r[2]), "r"(r[3]), "l"(b));
        if constexpr (form == TF32)
            PTX(WGMMA("k8.f32.tf32.tf32") "%8, %9, 1, 1, 1;" : RESULTS("+f", d) : "l"(a), "l"(b));
        if constexpr (form == E4M3)
            PTX(WGMMA("k32.f32.e4m3.e4m3") "%8, %9, 1, 1, 1;" : RESULTS("+f", d) : "l"(a), "l"(b));
        if constexpr (form == S8)
            PTX(WGMMA("k32.s32.s8.s8") "%8, %9, 1;" : RESULTS("+r", d) : "l"(a), "l"(b));
    }
    PTX("wgmma.commit_group.sync.aligned;" ::);
    if (mistake == reused_factor) {
        __syncthreads();
        tiles[1][t] = 0; // reused_factor later
    }
    PTX("wgmma.wait_group.sync.aligned 0;" ::);
    for (int i = 0; i < 8; i++) {
        if constexpr (form == S8)
            PTX("" : "+r"(d[i]) :);
        else
            PTX("" : "+f"(d[i]) :);
        out[(row + i / 2 % 2 * 8) * 16 + i / 4 * 8 + t % 4 * 2 + i % 2] = d[i];
    }
    __syncthreads();
    tiles[1][t] = 0;
}

// Drops the bits that the form lacks. The value is 0, or at least 1/64 in size.
uint32_t encode(Form form, float value)
{
    uint32_t bits;
    memcpy(&bits, &value, 4);
    uint32_t sign = bits >> 31, rest = bits << 1 >> 1;
    if (form == S8 || !value)
        return (uint32_t)(int)value;
    if (form == E4M3)
        return sign << 7 | (rest >> 20) - (120 << 3);
    return form == TF32 ? bits : form == BF16_TRANSPOSED ? bits >> 16 : sign << 15 | (rest >> 13) - (112 << 10);
}

// Small integers, whose sums are exact; or values from 1/32 to 2 in size, with all their bits.
float factor(int which, int row, int k, bool is_rounded)
{
    uint32_t random = (which * 4096 + row * 64 + k + 1) * 2654435761u;
    random = (random ^ random >> 15) * 2246822519u;
    if (!is_rounded)
        return int(random >> 29) - 3;
    return (random >> 31 ? -1 : 1) * (1 + (random >> 8 & 0xffff) / 65536.f) / (1 << (random >> 24) % 6);
}

template <Form form, class T = float> void product(const char *name, int swizzle, bool is_rounded)
{
    int size = form == TF32 ? 4 : form >= E4M3 ? 1 : 2, depth = 64 / size, span = 16 << swizzle;
    Layout layout = swizzle ? Layout{swizzle, 16, 8 * span, 32} : Layout{0, 128, 512, 256};
    if (form == BF16_TRANSPOSED)
        layout = swizzle ? Layout{swizzle, 32 * span, 8 * span, 16 * span} : layout;
    char *factors = managed<char>(2 * FACTOR_BYTES);
    for (int which = 0; which < 2; which++) {
        for (int i = 0; i < (which ? 16 : 64) * depth; i++) {
            int row = i / depth, k = i % depth, byte = k * size;
            int at = row / 8 * layout.stride + row % 8 * span + byte / span * layout.leading + byte % span;
            if (form == BF16_TRANSPOSED)
                at = 2 * row / span * (swizzle ? layout.leading : layout.stride) + 2 * row % span +
                     k / 8 * (swizzle ? layout.stride : layout.leading) + k % 8 * span;
            uint32_t bits = encode(form, factor(which, row, k, is_rounded));
            memcpy(factors + which * FACTOR_BYTES + swizzled(at, swizzle), &bits, size);
        }
    }
    T *out = managed<T>(64 * 16);
    multiply<form><<<1, 128>>>((int *)factors, layout, out, mistake);
    finish();
    if (is_rounded) {
        printf("rounded %s:", name);
        for (int i = 0; i < 64 * 16; i++)
            printf(" %.9g", (double)out[i]);
        puts("");
        return;
    }
    check(name, out, 64 * 16, [&](int i) {
        float sum = 0;
        for (int k = 0; k < depth; k++)
            sum += factor(0, i / 16, k, false) * factor(1, i % 16, k, false);
        return sum;
    });
}

void products()
{
    for (int swizzle : {0, 2, 3})
        product<F16>("f16", swizzle, false);
    if (mistake)
        return;
    for (int swizzle = 0; swizzle < 4; swizzle++)
        product<BF16_TRANSPOSED>("bf16, transposed", swizzle, false);
    product<F16_IN_REGISTERS>("f16, in registers", 3, false);
    product<TF32>("tf32", 3, false);
    product<E4M3>("e4m3", 3, false);
    product<S8, int>("s8", 3, false);
}

// Only for comparing two devices.
void rounded_products()
{
    product<F16>("f16", 3, true);
    product<BF16_TRANSPOSED>("bf16", 3, true);
    product<TF32>("tf32", 3, true);
    product<E4M3>("e4m3", 3, true);
}

__device__ unsigned in_block(const void *pointer, unsigned rank)
{
    unsigned address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared(pointer)), "r"(rank));
    return address;
}

// Each of six blocks reads from the next, sends to it, and counts at the first, which multicasts.
constexpr int RING = 6, RESULTS_EACH = 5;

__global__ void pass_round(const int *in, int *out, Mistake mistake)
{
    __shared__ alignas(128) int own[WIDTH], sent[WIDTH], common[WIDTH], count;
    __shared__ uint64_t full;
    unsigned t = threadIdx.x, rank, cluster, theirs;
    asm("mov.u32 %0, %%cluster_ctarank; mov.u32 %1, %%clusterid.x;" : "=r"(rank), "=r"(cluster));
    unsigned next = (rank + 1) % RING;
    if (t == 0)
        init(&full, 1), count = 0;
    fence_proxies();
    PTX("barrier.cluster.arrive; barrier.cluster.wait;" ::);
    own[t] = 1000 * blockIdx.x + 100 * blockIdx.y + t; // relaxed_arrival earlier
    if (mistake == absent_block && rank == 4)
        wait(&full, 0);
    if (mistake == relaxed_arrival)
        PTX("barrier.cluster.arrive.relaxed;" ::);
    else
        PTX("barrier.cluster.arrive;" ::);
    PTX("barrier.cluster.wait;" ::); // absent_block waits
    if (mistake == ended_block && rank)
        return;
    for (int i = 0; mistake == ended_block && i < 10000; i++)
        __nanosleep(10);
    PTX("ld.shared::cluster.u32 %0, [%1];" : "=r"(theirs) : "r"(in_block(own + t, next))); // relaxed_arrival later
    PTX("red.shared::cluster.add.u32 [%0], 1;" ::"r"(in_block(&count, 0)));
    PTX("st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [%0], %1, [%2];" // early_read earlier
        ::"r"(in_block(sent + t, next)), "r"(rank + t), "r"(in_block(&full, next)));
    if (t == 0)
        expect(&full, 8 * WIDTH);
    if (t == 0 && rank == 0)
        PTX(BULK_LOAD ".multicast::cluster [%0], [%1], 256, [%2], 63;" ::"r"(shared(common)), "l"(in),
            "r"(shared(&full)));
    int *results = out + ((cluster * RING + rank) * WIDTH + t) * RESULTS_EACH;
    if (mistake == early_read) {
        PTX("barrier.cluster.arrive; barrier.cluster.wait;" ::);
        results[1] = sent[t]; // early_read later
    }
    wait(&full, 0);
    results[0] = theirs, results[1] = sent[t], results[2] = common[t];
    PTX("barrier.cluster.arrive; barrier.cluster.wait;" ::);
    results[3] = count, results[4] = own[t];
}

template <class... Parameters, class... Arguments>
void launch_with(cudaLaunchAttribute attribute, void (*kernel)(Parameters...), dim3 grid,
                 cudaStream_t stream, Arguments... arguments)
{
    cudaLaunchConfig_t config = {grid, WIDTH, 0, stream, &attribute, 1};
    OK(cudaLaunchKernelEx(&config, kernel, arguments...));
}

void clusters()
{
    constexpr int COUNT = 2 * RING * WIDTH * RESULTS_EACH;
    int *in = managed<int>(WIDTH), *out = managed<int>(COUNT);
    for (int i = 0; i < WIDTH; i++)
        in[i] = 7 * i;
    cudaLaunchAttribute shape = {cudaLaunchAttributeClusterDimension};
    shape.val.clusterDim = {3, 2, 1};
    launch_with(shape, pass_round, dim3(6, 2), 0, in, out, mistake);
    finish();
    check("clusters", out, COUNT, [](int i) {
        int t = i / RESULTS_EACH % WIDTH, block = i / RESULTS_EACH / WIDTH, rank = block % RING;
        auto own = [&](int r) { return 1000 * (block / RING * 3 + r % 3) + 100 * (r / 3) + t; };
        const int results[] = {own((rank + 1) % RING), (rank + RING - 1) % RING + t, 7 * t,
                               rank ? 0 : RING * WIDTH, own(rank)};
        return results[i % RESULTS_EACH];
    });
}

// The kernel starts with 168 registers a thread, so 40 and twice 232 use them all.
template <int KEPT> __global__ void __launch_bounds__(384, 1) share_registers(int *out)
{
    if (threadIdx.x < 128) {
        PTX("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(KEPT));
        out[threadIdx.x] = 1;
    } else {
        PTX("setmaxnreg.inc.sync.aligned.u32 232;" ::); // greedy waits
        out[threadIdx.x] = 2;
    }
    __syncthreads();
}

void registers()
{
    int *out = managed<int>(384);
    (mistake == greedy ? share_registers<48> : share_registers<40>)<<<1, 384>>>(out);
    finish();
    check("registers", out, 384, [](int i) { return i < 128 ? 1 : 2; });
}

__global__ void add_one(const int *in, int *out)
{
    PTX("griddepcontrol.launch_dependents;" ::);
    int value = in[threadIdx.x]; // no_event earlier
    out[threadIdx.x] = value + 1; // no_grid_wait earlier
}

__global__ void fill(int *out, int value)
{
    out[threadIdx.x] = value; // no_event later
}

// One thread waits for the whole block.
__global__ void depend(const int *in, int *out, Mistake mistake)
{
    if (threadIdx.x == 0 && mistake != no_grid_wait)
        PTX("griddepcontrol.wait;" ::);
    __syncthreads();
    out[threadIdx.x] = in[threadIdx.x] + 1; // no_grid_wait later
}

__global__ void add_all(int *sum)
{
    atomicAdd(sum, 1);
}

// Each way in which a program may order the launches of two streams.
void launches()
{
    int *a = managed<int>(3 * WIDTH), *b = a + WIDTH, *sum = b + WIDTH;
    cudaStream_t one, two, blocking;
    cudaEvent_t event;
    OK(cudaStreamCreateWithFlags(&one, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithFlags(&two, cudaStreamNonBlocking));
    OK(cudaStreamCreate(&blocking));
    OK(cudaEventCreate(&event));
    fill<<<1, WIDTH, 0, one>>>(a, 5), fill<<<1, WIDTH, 0, two>>>(b, 6);
    add_all<<<1, WIDTH, 0, one>>>(sum), add_all<<<1, WIDTH, 0, two>>>(sum);
    OK(cudaStreamSynchronize(two));
    add_one<<<1, WIDTH, 0, one>>>(a, b);
    OK(cudaEventRecord(event, one));
    if (mistake != no_event)
        OK(cudaStreamWaitEvent(two, event));
    fill<<<1, WIDTH, 0, two>>>(a, 0);
    OK(cudaEventSynchronize(event));
    while (cudaStreamQuery(two) == cudaErrorNotReady) {
    }
    add_one<<<1, WIDTH, 0, blocking>>>(b, a);
    add_one<<<1, WIDTH>>>(a, b);
    finish();
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    add_one<<<1, WIDTH, 0, one>>>(b, a);
    launch_with(early, depend, 1, one, a, a, mistake);
    finish();
    check("launches", a, 2 * WIDTH + 1, [](int i) { return i < WIDTH ? 10 : i < 2 * WIDTH ? 8 : 2 * WIDTH; });
}

__global__ void meet(unsigned *arrived)
{
    atomicAdd(arrived, 1);
    while (*(volatile unsigned *)arrived < gridDim.x) {
    }
}

// A grid barrier of a fixed size: one block more than four multiprocessors hold.
void fixed_grid()
{
    unsigned *arrived;
    OK(cudaMalloc(&arrived, 4));
    OK(cudaMemset(arrived, 0, 4));
    meet<<<4 * 32 + 1, 1>>>(arrived);
    finish();
    puts("fixed grid: wrong=0");
}

void all()
{
    for (auto scenario : {pipeline, tensors, products, rounded_products, clusters, registers, launches})
        scenario();
}

int main(int argc, char **argv)
{
#define X(name) mistake = argc == 3 && !strcmp(argv[2], #name) ? name : mistake;
    MISTAKES(X)
    return run_scenario(argc - (mistake != none), argv,
                        {SCENARIO(pipeline), SCENARIO(tensors), SCENARIO(products), SCENARIO(clusters),
                         SCENARIO(registers), SCENARIO(launches), SCENARIO(fixed_grid), SCENARIO(all)});
}

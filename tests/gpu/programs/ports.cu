// Copies, strides and launches whose faults are known by construction, for `port`.
#include <cuda_pipeline.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <unistd.h>
#include <vector>

constexpr int BLOCKS = 264, THREADS = 128, COUNT = BLOCKS * THREADS;
constexpr size_t BYTES = 1 << 16;
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

template <typename T> static T *zeroed(size_t count)
{
    T *data;
    cudaMalloc(&data, count * sizeof(T));
    cudaMemset(data, 0, count * sizeof(T));
    return data;
}

__global__ void harmless(float *out, const float *in)
{
    int i = INDEX;
    out[i] =
        in[i + 1] + in[0] + in[i / 2] + in[COUNT - 1 - i] + in[i ^ 5] + in[i / 16 * 64 + i % 16];
}

__global__ void strided(float *out, const float *in, int stride)
{
    int i = INDEX;
    float value = in[2 * i];       // two
    value += in[(COUNT - i) * 16]; // backwards
    value += in[2 * i + 9];        // shifted
    if (threadIdx.x % 32 < 8)
        value += in[i * 8 + 3];             // some lanes
    out[i * stride] = value;                // store
    atomicAdd(out + COUNT * 32 + i * 4, 1); // atomic
}

__device__ __noinline__ float through(const float *data, int i)
{
    return data[i * 8]; // generic
}

__global__ void spaces(float *out, const float *in, int mode)
{
    __shared__ float4 tile[THREADS * 2];
    __pipeline_memcpy_async(tile + threadIdx.x, (const float4 *)in + INDEX * 4, 16); // async
    __pipeline_commit();
    __pipeline_wait_prior(0);
    tile[THREADS + threadIdx.x] = {};
    __syncthreads();
    out[INDEX] = through(mode ? in : (const float *)tile, threadIdx.x);
}

static void strides(int repeats)
{
    float *in = zeroed<float>(COUNT * 17), *out = zeroed<float>(COUNT * 36);
    for (int i = 0; i < repeats; i++) {
        harmless<<<BLOCKS, THREADS>>>(out, in);
        strided<<<BLOCKS, THREADS>>>(out, in, 32);
        spaces<<<BLOCKS, THREADS>>>(out, in, 0);
        spaces<<<BLOCKS, THREADS>>>(out, in, 1);
    }
}

constexpr int ROW = 64;

__global__ void sum_rows(float *out, const float *in)
{
    const float *row = in + INDEX * ROW;
    float sum = 0;
#pragma unroll 8
    for (int k = 0; k < ROW; k++)
        sum += row[k]; // unrolled
    out[INDEX] = sum;
}

__global__ void spread_rows(float *out)
{
    float *row = out + INDEX * ROW;
#pragma unroll 1
    for (int k = 0; k < ROW; k += 16) {
        row[k] = k;         // by hand
        row[k + 8] = k + 1; // again by hand
    }
}

// All warps read the same few sectors, which the cache then holds.
__global__ void look_up(float *out, const float *in, int rounds)
{
    float sum = 0;
#pragma unroll 1
    for (int k = 0; k < rounds; k++)
        sum += in[(threadIdx.x % 32 + k % 2) * 8]; // cached
    out[INDEX] = sum;
}

static void loops(int rounds)
{
    float *in = zeroed<float>(COUNT * ROW), *out = zeroed<float>(COUNT * ROW);
    sum_rows<<<BLOCKS, THREADS>>>(out, in);
    spread_rows<<<BLOCKS, THREADS>>>(out);
    look_up<<<BLOCKS, THREADS>>>(out, in, rounds);
}

template <typename T> __global__ void gather(T *out, const T *in, const int *indices)
{
    int from = indices[INDEX];
    if (from >= 0)
        out[INDEX] = in[from]; // gather
}

template <typename T> static void gather_as(const int *indices, int count)
{
    gather<<<count / THREADS, THREADS>>>(zeroed<T>(count), zeroed<T>(BYTES), indices);
}

// Each lane loads the element that the file names, or nothing for -1.
static void gathers(const char *path)
{
    std::vector<int> indices(COUNT);
    FILE *file = fopen(path, "rb");
    int count = fread(indices.data(), sizeof(int), COUNT, file), *device = zeroed<int>(COUNT);
    cudaMemcpy(device, indices.data(), count * sizeof(int), cudaMemcpyHostToDevice);
    gather_as<char>(device, count);
    gather_as<short>(device, count);
    gather_as<float>(device, count);
    gather_as<double>(device, count);
    gather_as<float4>(device, count);
}

__global__ void bump(int *data, int count)
{
    for (int i = INDEX; i < count; i += gridDim.x * blockDim.x)
        data[i]++;
}

__global__ void set_flag(int *flag)
{
    *flag = 1;
}

static void shapes()
{
    int *data = zeroed<int>(COUNT), units;
    cudaDeviceGetAttribute(&units, cudaDevAttrMultiProcessorCount, 0);
    bump<<<units, 128>>>(data, COUNT);
    bump<<<dim3(units), dim3(100)>>>(data, COUNT);
    for (int i = 0; i < 3; i++)
        bump<<<1, 256>>>(data, COUNT);     // one block
    bump<<<units * 4, 48>>>(data, COUNT);  // part warps
    bump<<<units * 32, 32>>>(data, COUNT); // one warp
    set_flag<<<1, 32>>>(data);             // brief
}

static void copies(bool is_pinned)
{
    int *host[4], *device[4];
    for (int i = 0; i < 4; i++) {
        if (is_pinned)
            cudaMallocHost(&host[i], BYTES);
        else
            host[i] = (int *)malloc(BYTES);
        memset(host[i], i, BYTES);
        device[i] = zeroed<int>(BYTES / 4);
    }
    cudaStream_t s;
    cudaStreamCreate(&s);
    for (int step = 0; step < 4; step++) {
        cudaMemcpyAsync(device[0], host[0], BYTES, cudaMemcpyDefault, s); // sent-again
        cudaMemcpyAsync(device[1], host[1], BYTES, cudaMemcpyDefault, s); // sent-back
        bump<<<BLOCKS, THREADS, 0, s>>>(device[1], BYTES / 4);
        cudaMemcpyAsync(host[1], device[1], BYTES, cudaMemcpyDefault, s); // result
        cudaMemcpyAsync(host[3], device[3], BYTES, cudaMemcpyDefault, s); // fetched-again
    }
    for (int step = 0; step < 4; step++) {
        cudaStreamSynchronize(s);
        host[2][step]++;
        cudaMemcpyAsync(device[2], host[2], BYTES, cudaMemcpyDefault, s);
        cudaMemcpyAsync(host[2], device[2], BYTES, cudaMemcpyDefault, s); // fetched-back
    }
    cudaStreamSynchronize(s);
    printf("%d\n", host[1][7]);
}

// Equal contents in different arrays, one array in two buffers, and a change in any one byte.
static void needed_copies()
{
    std::vector<char> a(BYTES + 3), b(BYTES + 3);
    char *first = zeroed<char>(a.size()), *second = zeroed<char>(a.size()),
         *third = zeroed<char>(a.size());
    cudaMemcpy(first, a.data(), a.size(), cudaMemcpyHostToDevice);
    cudaMemcpy(second, b.data(), a.size(), cudaMemcpyHostToDevice);
    cudaMemcpy(third, a.data(), a.size(), cudaMemcpyHostToDevice);
    for (size_t i = 0; i < 70; i++) {
        a[a.size() - 1 - i] ^= 0x80;
        cudaMemcpy(first, a.data(), a.size(), cudaMemcpyHostToDevice);
        cudaMemcpy(second, b.data(), 64, cudaMemcpyHostToDevice);
    }
    bump<<<BLOCKS, THREADS>>>((int *)first, BYTES / 4);
}

// Prints the kilobytes that warpsan itself holds, after some launches and after many more.
static void many_launches()
{
    int *flag = zeroed<int>(1);
    for (int launches : {10000, 30000}) {
        for (int i = 0; i < launches; i++)
            set_flag<<<1, 1>>>(flag);
        cudaDeviceSynchronize();
        long pages = 0;
        FILE *file = fopen(("/proc/" + std::to_string(getppid()) + "/statm").c_str(), "r");
        if (file && fscanf(file, "%*d %ld", &pages) == 1)
            printf("%ld\n", pages * 4);
    }
}

int main(int, char **argv)
{
    std::string name = argv[1];
    if (name == "strides")
        strides(atoi(argv[2]));
    else if (name == "loops")
        loops(atoi(argv[2]));
    else if (name == "gathers")
        gathers(argv[2]);
    else if (name == "shapes")
        shapes();
    else if (name == "pageable" || name == "pinned")
        copies(name == "pinned");
    else if (name == "needed_copies")
        needed_copies();
    else if (name == "many_launches")
        many_launches();
    else if (name == "crash") {
        strides(1);
        cudaDeviceSynchronize();
        _exit(0);
    }
    return cudaDeviceSynchronize() || cudaGetLastError();
}

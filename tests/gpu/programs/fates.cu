// What becomes of an Inf or NaN, in every format. A comment "SCENARIO: SEVERITY KIND FORMAT FATES"
// marks each line that a scenario must blame; a fate is "memory" or the like, or "FATE/BY"
// with "_" for a space.
#include "buffer.cuh"

#include <cfloat>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_pipeline.h>
#include <mma.h>

namespace wmma = nvcuda::wmma;
#define I threadIdx.x

template <class T> static Buffer<T> filled(size_t count, T value)
{
    return Buffer<T>(std::vector<T>(count, value));
}

// Formats

__global__ void square_pairs(__half2 *h, __nv_bfloat162 *b)
{
    h[I] = __hmul2(h[I], h[I]); // pairs: error inf f16 memory host
    b[I] = __hsub2(__hmul2_rn(b[I], b[I]), b[I]); // pairs: error inf bf16 memory host
}

static void pairs()
{
    auto h = filled(32, __floats2half2_rn(2, 3));
    auto b = filled(32, __floats2bfloat162_rn(2, 3));
    h.set(5, __floats2half2_rn(2, 300));
    b.set(7, __floats2bfloat162_rn(1e30f, 3));
    square_pairs<<<1, 32>>>(h.data, b.data);
    h.print();
    b.print();
}

__global__ void convert(const float *x, const double *d, __nv_bfloat16 *b, float *f, __half *h)
{
    b[I] = __float2bfloat16(x[I]); // conversions: error inf bf16 memory
    f[I] = (float)d[I]; // conversions: error inf f32 memory
    h[I] = __int2half_rn(I * 3000); // conversions: error inf f16 memory
#if __CUDA_ARCH__ >= 900
    unsigned rounded;
    asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(x[I])); // conversions: error inf tf32 memory
    f[32 + I] = __uint_as_float(rounded);
#endif
}

static void conversions()
{
    auto x = filled(32, 1.f), f = filled(64, 0.f);
    auto d = filled(32, 1.);
    x.set(1, 3.4028e38f);
    d.set(2, 1e100);
    convert<<<1, 32>>>(x.data, d.data, filled(32, __nv_bfloat16()).data, f.data, filled(32, __half()).data);
    OK(cudaDeviceSynchronize());
}

__global__ void quantise(const float2 *x, __nv_fp8x2_storage_t *q)
{
    float root = __fsqrt_rn(x[I].x); // quarters: warning nan f32 memory killed/max
    q[I] = __nv_cvt_float2_to_fp8x2({root, x[I].y}, __NV_SATFINITE, __NV_E4M3);
}

__global__ void dequantise(const __nv_fp8x2_storage_t *q, float *y)
{
    y[I] = fmaxf(__low2float(__nv_cvt_fp8x2_to_halfraw2(q[I], __NV_E4M3)), 1.f);
}

static void quarters()
{
    auto x = filled(32, float2{4, 1000});
    auto q = filled<__nv_fp8x2_storage_t>(32, 0);
    Buffer<> y(32);
    x.set(3, {-1, 0});
    quantise<<<1, 32>>>(x.data, q.data);
    dequantise<<<1, 32>>>(q.data, y.data);
    y.print();
}

// Narrow formats that integer code makes.

__device__ unsigned short bfloat_of(float x)
{
    unsigned bits = __float_as_uint(x);
    return (bits & 0x7fffffff) > 0x7f800000 ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

__global__ void round_by_hand(const float *x, unsigned short *y)
{
    float root = __fsqrt_rn(x[I]); // by_hand: error nan f32 memory
    y[I] = bfloat_of(root);
}

__global__ void pack_by_hand(const float *x, unsigned *y)
{
    float root = __fsqrt_rn(x[I]); // by_hand: warning nan f32 killed/integer_code
    y[I] = __float_as_uint(root) >> 16 | __float_as_uint(x[I] + 1) & 0xffff0000;
}

__global__ void keep_exponent(const double *x, unsigned char *y)
{
    double square = x[I] * x[I]; // by_hand: warning inf f64 killed/integer_code
    y[I] = __double2hiint(square) >> 23;
}

static void by_hand()
{
    auto x = filled(32, 4.f);
    auto d = filled(32, 4.);
    x.set(3, -1);
    d.set(5, 1e200);
    round_by_hand<<<1, 32>>>(x.data, filled<unsigned short>(32, 0).data);
    pack_by_hand<<<1, 32>>>(x.data, filled(32, 0U).data);
    keep_exponent<<<1, 32>>>(d.data, filled<unsigned char>(32, 0).data);
    OK(cudaDeviceSynchronize());
}

__device__ unsigned char quarter_of(float x)
{
    unsigned bits = __float_as_uint(x) & 0x7fffffff;
    if (bits >= __float_as_uint(480.f))
        return 0x7f;
    return bits < __float_as_uint(0x1p-6f) ? __float_as_uint(fabsf(x) + 0x1p14f) : (bits >> 20) - (120 << 3);
}

__global__ void cast_left(const float *x, unsigned char *q)
{
    q[I] = quarter_of(x[I]); // cast_by_hand: error nan e4m3 memory
}

__global__ void cast_right(const float *x, unsigned char *q)
{
    q[I] = quarter_of(x[I]);
}

__global__ void multiply_quarters(const __nv_fp8_e4m3 *a, const __nv_fp8_e4m3 *b, float *y)
{
    y[I] = float((I % 2 ? a : b)[I]);
}

static void cast_by_hand()
{
    auto x = filled(32, 4.f);
    auto a = filled<unsigned char>(32, 0), b = filled<unsigned char>(32, 0);
    x.set(3, 1000);
    cast_left<<<1, 32>>>(x.data, a.data);
    cast_right<<<1, 32>>>(filled(32, 2.f).data, b.data);
    multiply_quarters<<<1, 32>>>((__nv_fp8_e4m3 *)a.data, (__nv_fp8_e4m3 *)b.data, x.data);
    OK(cudaDeviceSynchronize());
}

// A helper's result goes straight to an instruction that leaves its format or its meaning in doubt.

__global__ void signed_root(const float *x, float *y)
{
    float root = __fsqrt_rn(x[I]); // from_helpers: error nan f32 memory
    y[I] = copysignf(root, x[I ^ 1]);
}

__global__ void masked_inverse(const float *x, float *y)
{
    float inverse = __frcp_rn(x[I ^ 1]); // from_helpers: error div0 f32 memory
    y[I] = x[I] > 5 ? -INFINITY : inverse;
}

static void from_helpers()
{
    auto x = filled(32, 4.f), y = filled(32, 0.f), z = filled(32, 0.f);
    x.set(3, -1);
    x.set(7, 0);
    signed_root<<<1, 32>>>(x.data, y.data);
    masked_inverse<<<1, 32>>>(x.data, z.data);
    OK(cudaDeviceSynchronize());
}

__global__ void accumulate(float *f, double *d, __half2 *h, float scale)
{
    atomicAdd(f, scale * 2e37f); // atomics: error inf f32 memory host
    atomicAdd(d, scale * 1e307); // atomics: error inf f64 memory host
    atomicAdd(h, __floats2half2_rn(1, scale * 3000)); // atomics: error inf f16 memory host
}

static void atomics()
{
    auto f = filled(1, 0.f);
    auto d = filled(1, 0.);
    auto h = filled(1, __floats2half2_rn(0, 0));
    for (float scale : {0.01f, 1.f})
        accumulate<<<1, 32>>>(f.data, d.data, h.data, scale);
    f.print();
    d.print();
    h.print();
}

template <class In, class Out, int M, int N, int K> struct Tiles {
    wmma::fragment<wmma::matrix_a, M, N, K, In, wmma::row_major> a;
    wmma::fragment<wmma::matrix_b, M, N, K, In, wmma::col_major> b;
    wmma::fragment<wmma::accumulator, M, N, K, Out> c;

    template <class Stored> __device__ void load(const Stored *x)
    {
        wmma::load_matrix_sync(a, x, 16);
        wmma::load_matrix_sync(b, x, 16);
        wmma::fill_fragment(c, 0);
    }
};

__global__ void products(const __half *h, __half *hh, const double *d, double *dd)
{
    Tiles<__half, __half, 16, 16, 16> s;
    s.load(h);
    wmma::mma_sync(s.c, s.a, s.b, s.c); // matrices: error inf f16 memory host
    wmma::store_matrix_sync(hh, s.c, 16, wmma::mem_row_major);
#if __CUDA_ARCH__ >= 800
    Tiles<double, double, 8, 8, 4> t;
    t.load(d);
    wmma::mma_sync(t.c, t.a, t.b, t.c); // matrices: error inf f64 memory host
    wmma::store_matrix_sync(dd, t.c, 16, wmma::mem_row_major);
#endif
}

static void matrices()
{
    auto h = filled(256, __half(1.f)), hh = filled(256, __half(0.f));
    auto d = filled(256, 1.), dd = filled(256, 0.);
    h.set(17, __half(300.f));
    d.set(17, 1e200);
    products<<<1, 32>>>(h.data, hh.data, d.data, dd.data);
    hh.print();
    dd.print();
}

// The second overflow lands where the first did, and is a birth of its own.
__global__ void squares(const double *d, double *dd)
{
#if __CUDA_ARCH__ >= 800
    Tiles<double, double, 8, 8, 4> t;
    t.load(d);
    wmma::mma_sync(t.c, t.a, t.b, t.c); // reused: error inf f64 memory
    wmma::store_matrix_sync(dd, t.c, 16, wmma::mem_row_major);
#endif
}

__global__ void blow_up(double *dd)
{
    dd[I] = (dd[I] + 1) * 1e200 * 1e200; // reused: error inf f64 memory
}

static void reused()
{
    auto d = filled(256, 1.), dd = filled(256, 0.);
    d.set(17, 1e200);
    blow_up<<<1, 32>>>(dd.data);
    squares<<<1, 32>>>(d.data, dd.data);
    OK(cudaDeviceSynchronize());
}

__global__ void enlarge(__half *h)
{
    h[I] = __float2half(__half2float(h[I]) * 1000); // into_matrix: error inf f16 memory host
}

__global__ void gram(const __half *h, float *out)
{
    Tiles<__half, float, 16, 16, 16> s;
    s.load(h);
    wmma::mma_sync(s.c, s.a, s.b, s.c); // into_matrix: error nan f32 memory host
    wmma::store_matrix_sync(out, s.c, 16, wmma::mem_row_major);
}

__global__ void double_product(const double *a, double *out, int steps)
{
#if __CUDA_ARCH__ >= 800
    using namespace nvcuda::wmma;
    __shared__ alignas(32) double tile[64];
    fragment<matrix_a, 8, 8, 4, double, row_major> left;
    fragment<matrix_b, 8, 8, 4, double, col_major> right;
    fragment<accumulator, 8, 8, 4, double> sum;
    fill_fragment(sum, 0.);
#pragma unroll 1
    for (int k = 0; k < steps; k++) {
        load_matrix_sync(left, a + 32 * k, 4);
        load_matrix_sync(right, a + 32 * k, 4);
        mma_sync(sum, left, right, sum); // double_matrix: error inf f64 memory
    }
    store_matrix_sync(tile, sum, 8, mem_row_major);
    __syncthreads();
    out[I] = steps * tile[I ^ 1];
#endif
}

static void double_matrix()
{
    auto a = filled(64, 1.), out = filled(32, 0.);
    a.set(0, 1e200);
    double_product<<<1, 32>>>(a.data, out.data, 2);
    OK(cudaDeviceSynchronize());
}

static void into_matrix()
{
    auto h = filled(256, __half(0.f));
    Buffer<> out(256);
    h.set(17, __half(300.f));
    enlarge<<<1, 256>>>(h.data);
    gram<<<1, 32>>>(h.data, out.data);
    out.print();
}

__global__ void shrink(float *x, double *d, __half *h)
{
    x[I] = x[I] * 1e-40f * 2; // subnormals: warning subnormal f32 memory
    d[I] = (d[I] * 1e-290) / (d[I] * 1e20); // subnormals: warning subnormal f64 memory
    h[I] = __float2half(I * 1e-6f); // subnormals: warning subnormal f16 memory
    h[I + 32] = __float2half(__fmul_rn(I, 1e-41f)); // subnormals: warning subnormal f32 killed/flush
    x[I + 32] = __fadd_rn(__fmul_rn(I, 2e-41f), 1); // subnormals: warning subnormal f32 killed/arithmetic
}

static void subnormals()
{
    Buffer<> x(64);
    shrink<<<1, 32>>>(x.data, Buffer<double>(32).data, filled(64, __half()).data);
    x.print();
}

// Fates

__global__ void choose(const float *x, const float *table, int *out, float *looked_up)
{
    float ratio = (x[I] - 4) / (x[I] * x[I] - 16); // steering: error nan f32 branch/compare
    out[I] = ratio > 0.5f ? 7 : 9;
    float position = __fsqrt_rn(x[I] - 2); // steering: error nan f32 branch/index
    looked_up[I] = table[(int)position];
}

static void steering()
{
    Buffer<> x(32), looked_up(32);
    Buffer<int> out(32);
    choose<<<1, 32>>>(x.data, x.data, out.data, looked_up.data);
    out.print();
}

__global__ void hide(const float *x, float *out)
{
    float root = sqrtf(x[I] - 2); // hidden: warning nan f32 killed/select
    out[I] = isnan(root) ? 0 : root;
    float square = x[I] * 1e37f * x[I]; // hidden: warning inf f32 killed/division
    out[32 + I] = 1 / square;
    double huge = exp((double)x[I] * 30); // hidden: warning inf f64 killed/min
    out[64 + I] = (float)fmin(huge, 1e30);
    float level = __logf(x[I] - 1.5f); // hidden: warning nan f32 killed/saturation
    out[96 + I] = __saturatef(level);
}

static void hidden()
{
    Buffer<> x(32), out(128);
    hide<<<1, 32>>>(x.data, out.data);
    out.print();
}

__global__ void through_shared(const float *x, float *out)
{
    __shared__ float parts[64];
    parts[I] = 1 / (x[I] - 50); // exchanged: error div0 f32 memory host
    __syncthreads();
    if (I == 0)
        *out = parts[49];
}

static void exchanged()
{
    Buffer<> x(64), out(1);
    through_shared<<<1, 64>>>(x.data, out.data);
    out.print();
}

template <class T> __global__ void largest(const T *x, T *out)
{
    __shared__ T parts[64];
    parts[I] = x[I];
    for (unsigned half = 32; half; half /= 2) {
        __syncthreads();
        if (I < half)
            parts[I] = fmax(parts[I], parts[I + half]); // staged: warning nan f32 killed/max // staged: warning nan f64 killed/max
    }
    if (I == 0)
        *out = parts[0];
}

__global__ void count_peaks(const float *x, int *peaks)
{
    __shared__ float tile[64];
    __pipeline_memcpy_async(&tile[I], &x[I], sizeof(float));
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    if (tile[I] > tile[I ^ 1]) // staged: error nan f32 branch/compare
        atomicAdd(peaks, 1);
}

static void staged()
{
    Buffer<> x(64), out(1);
    Buffer<double> d(64), wide_out(1);
    Buffer<int> peaks(1);
    x.set(40, NAN);
    d.set(3, NAN);
    largest<<<1, 64>>>(x.data, out.data);
    largest<<<1, 64>>>(d.data, wide_out.data);
    count_peaks<<<1, 64>>>(x.data, peaks.data);
    out.print();
    wide_out.print();
    peaks.print();
}

__global__ void spoil(float *x)
{
    x[I] = sqrtf(x[I] - 2); // staged_later: error nan f32 memory branch/compare
}

static void staged_later()
{
    Buffer<> x(64);
    Buffer<int> peaks(1);
    spoil<<<1, 64>>>(x.data);
    count_peaks<<<1, 64>>>(x.data, peaks.data);
    peaks.print();
}

// The high word of a large double reads as an f32 NaN, and the functions compare it as one.
__global__ void weigh_neighbours(const double *x, double *out)
{
    __shared__ double tile[64];
    tile[I] = x[I];
    __syncthreads();
    out[I] = exp(tile[I ^ 1]) + 1 / tile[I ^ 2] + atan(tile[I ^ 3]) + tanh(tile[I ^ 4]) + erf(tile[I ^ 5]);
}

static void staged_masks()
{
    auto x = filled(64, 1.), out = filled(64, 0.);
    x.set(5, -INFINITY);
    x.set(6, -1e308);
    weigh_neighbours<<<1, 64>>>(x.data, out.data);
    out.print();
}

__global__ void through_global(const float *x, volatile float *sums)
{
    sums[I] = sqrtf(x[I] - 2); // read_back: error nan f32 memory
    sums[32 + I] = sums[I] * 3;
    sums[64 + I] = 3 - log10f(x[I] - 1); // read_back: error div0 f32 memory
}

static void read_back()
{
    through_global<<<1, 32>>>(Buffer<>(32).data, Buffer<>(96).data);
    OK(cudaDeviceSynchronize());
}

__global__ void say(const float *x)
{
    printf("%d\n", (int)x[1]);
    printf("%f\n", x[0] * HUGE_FLOAT * x[1]); // printed: error inf f32 host/printf
}

static void printed()
{
    say<<<1, 1>>>(Buffer<>(2).data);
    OK(cudaDeviceSynchronize());
}

__global__ void reciprocal(float *x)
{
    x[I] = 1 / (x[I] - 3); // moved: warning div0 f32 memory killed/exp
}

__global__ void reverse(const unsigned *from, unsigned *to)
{
    to[31 - I] = from[I];
}

__global__ void decay(const float *x, float *y)
{
    y[I] = __expf(-x[I]);
}

static void moved()
{
    Buffer<> x(32), turned(32), copy(32), y(32);
    reciprocal<<<1, 32>>>(x.data);
    reverse<<<1, 32>>>((unsigned *)x.data, (unsigned *)turned.data);
    OK(cudaMemcpy(copy.data, turned.data, 32 * sizeof(float), cudaMemcpyDeviceToDevice));
    decay<<<1, 32>>>(copy.data, y.data);
    y.print();
}

__global__ void score(float *x, float gain)
{
    float s = x[I] * gain; // sunk_score: warning inf f32 killed/exp
    float top = s;
    for (int d = 16; d; d /= 2)
        top = fmaxf(top, __shfl_xor_sync(~0u, top, d));
    x[I] = expf(s - top);
}

static void sunk_score()
{
    Buffer<> x(32);
    x.set(4, -HUGE_FLOAT);
    score<<<1, 32>>>(x.data, 2);
    x.print();
}

// Correct code

__global__ void careful(const float *x, const int *counts, float *out, int valid)
{
    float mean = x[I] / counts[I]; // harmless: note div0 f32
    for (int d = 1; d < 4; d *= 2)
        mean += __shfl_xor_sync(~0u, mean, d);
    if (I < valid)
        out[I] = mean;
    float v = x[I] - 10;
    out[32 + I] = v > 0 ? __logf(v) : 0;
    out[64 + I] = 1 / (1 + expf(-20 * v)); // harmless: note inf f32 killed/division
    out[96 + I] = tanhf(20 * v) + __powf(fabsf(v), 2) + acosf(fminf(x[I], 1)) + atan2f(v, v);
    reinterpret_cast<int *>(out)[128 + I] = v > 0 ? (int)v : -1;
    out[160 + I] = expf(v + (I % 2 ? -FLT_MAX : 0));
}

static void harmless()
{
    Buffer<> x(32), out(192);
    auto counts = filled(32, 0);
    for (int i = 0; i < 8; i++)
        counts.set(i, 2);
    careful<<<1, 32>>>(x.data, counts.data, out.data, 8);
    out.print();
}

__global__ void gradient(const float *x, __half *g, float scale)
{
    g[I] = __float2half(x[I] * scale); // scaled: note inf f16 memory branch/test // fatal: error inf f16 memory host
}

__global__ void find_overflow(const __half *g, int *found)
{
    if (!isfinite(__half2float(g[I])))
        *found = 1;
}

__global__ void descend(float *w, const __half *g, float rate)
{
    w[I] -= rate * __half2float(g[I]);
}

static void train(bool checks_last_step)
{
    Buffer<> x(32), w(32);
    auto g = filled(32, __half());
    auto found = filled(1, 0);
    float scale = 8192;
    for (int step = 0; step < 6; step++) {
        int overflowed = 0;
        gradient<<<1, 32>>>(x.data, g.data, step == 5 ? 8192 : scale);
        found.set(0, 0);
        if (step < 5 || checks_last_step)
            find_overflow<<<1, 32>>>(g.data, found.data);
        OK(cudaMemcpy(&overflowed, found.data, sizeof overflowed, cudaMemcpyDeviceToHost));
        if (overflowed)
            scale /= 2;
        else
            descend<<<1, 32>>>(w.data, g.data, 1 / scale);
    }
    w.print();
}

static void scaled()
{
    train(true);
}

static void fatal()
{
    train(false);
}

// The first overflow is clipped away, so only the second reaches the scaler's test.
__global__ void two_gradients(const float *x, __half *g, float *clipped, float scale)
{
    clipped[I] = fminf(__half2float(__float2half(x[I] * scale)), 1); // scaled_together: note inf f16 killed/min
    __syncthreads();
    g[I] = __float2half(x[31 - I] * scale); // scaled_together: note inf f16 memory branch/test
}

static void scaled_together()
{
    Buffer<> x(32), clipped(32);
    auto g = filled(32, __half());
    auto found = filled(1, 0);
    for (float scale : {4096, 1024}) {
        two_gradients<<<1, 32>>>(x.data, g.data, clipped.data, scale);
        find_overflow<<<1, 32>>>(g.data, found.data);
    }
    found.print();
}

// Values that no kernel computed

__global__ void twice(const float *x, float *y)
{
    y[I] = 2 * x[I]; // from_host: error nan f32 memory host
}

static void from_host()
{
    Buffer<> x(32), y(32);
    x.set(9, NAN); // the copy
    twice<<<1, 32>>>(x.data, y.data);
    twice<<<1, 32>>>(y.data, x.data);
    x.print();
}

__global__ void set_bits(unsigned *x, unsigned bits)
{
    x[I] = bits; // from_copier: error nan f32 memory host
}

static void from_copier()
{
    Buffer<> x(32), y(32);
    set_bits<<<1, 4>>>((unsigned *)x.data, ~0u);
    twice<<<1, 32>>>(x.data, y.data);
    y.print();
}

static void never_written()
{
    Buffer<> y(32);
    float *x;
    OK(cudaMalloc(&x, 32 * sizeof(float))); // the allocation
    twice<<<1, 32>>>(x, y.data);
    OK(cudaDeviceSynchronize());
}

__global__ void mark_missing(float *x)
{
    x[I] = x[I] > 30 ? NAN : x[I] * 0.5f; // constant: error nan f32 memory host
}

static void constant()
{
    Buffer<> x(32);
    mark_missing<<<1, 32>>>(x.data);
    x.print();
}

__global__ void round_outwards(float *x, double *d)
{
    x[I] = __fdiv_ru(x[I], x[I] - 2); // directed: error div0 f32 memory
    d[I] = __ddiv_rz(d[I] - 3, d[32 + I] - 35); // directed: error nan f64 memory
    d[32 + I] = __drcp_rd(d[64 + I] - 70); // directed: error div0 f64 memory
    asm("div.rz.ftz.f32 %0, %1, %2;" : "=f"(x[64 + I]) : "f"(x[65]), "f"(x[66] - 67)); // directed: error div0 f32 memory
    x[32 + I] = __fsqrt_rz(x[32 + I] - 34); // directed: error nan f32 memory
}

// The compiler divides a constant 0 like any other number, but from its zero register.
__global__ void divide_zero(const float *x, float *out)
{
    out[I] = 0 / x[I]; // zero_dividend: error nan f32 memory
}

static void zero_dividend()
{
    Buffer<> x(32), out(32);
    x.set(0, INFINITY);
    x.set(1, 1e-44f);
    divide_zero<<<1, 32>>>(x.data, out.data);
    x.set(2, 0);
    divide_zero<<<1, 32>>>(x.data, out.data);
    OK(cudaDeviceSynchronize());
}

static void directed()
{
    round_outwards<<<1, 32>>>(Buffer<>(96).data, Buffer<double>(96).data);
    OK(cudaDeviceSynchronize());
}

// The main loop of a matrix product is tested by its factors, ahead of the sums.
__global__ void multiply_tiles(const float4 *a, const float4 *b, float *c, int depth)
{
    __shared__ float4 left[8][2], right[8][32][2];
    for (int k = 0; k < 16; k++) {
        left[k / 2][k % 2] = a[k];
        right[k / 2][I][k % 2] = b[64 * (k / 2) + 2 * I + k % 2];
    }
    __syncthreads();
    float sums[8][8] = {};
#pragma unroll 2
    for (int k = 0; k < depth; k++) {
        const float *row = &left[k][0].x, *column = &right[k][I][0].x;
#pragma unroll
        for (int n = 0; n < 64; n++)
            sums[n / 8][n % 8] += row[n / 8] * column[n % 8]; // tiles: error inf f32 memory // tiles: error nan f32 memory
    }
#pragma unroll
    for (int n = 0; n < 64; n++)
        c[64 * I + n] = sums[n / 8][n % 8];
}

static void tiles()
{
    auto a = filled(64, 1.f), b = filled(8 * 256, 1.f), c = filled(32 * 64, 0.f);
    // In row 2, thread 5 has two products that overflow only together.
    a.set(8 * 3 + 2, 2e19f);
    a.set(8 * 6 + 2, 2e19f);
    b.set(256 * 3 + 8 * 5 + 1, 1e19f);
    b.set(256 * 6 + 8 * 5 + 1, 1e19f);
    // In row 7, thread 9 multiplies 0 by Inf. A NaN in thread 11 is only passed on.
    a.set(8 * 4 + 7, 0.f);
    b.set(256 * 4 + 8 * 9, INFINITY);
    b.set(256 * 4 + 8 * 11, NAN);
    multiply_tiles<<<1, 32>>>((float4 *)a.data, (float4 *)b.data, c.data, 8);
    OK(cudaDeviceSynchronize());
}

// Each factor in turn is large and negative, and its partner is too small to be noticed.
static void large_factors()
{
    auto c = filled(32 * 64, 0.f);
    for (int place = 0; place < 16; place++) {
        auto a = filled(64, 0x1p30f), b = filled(8 * 256, 0x1p30f);
        (place < 8 ? a : b).set(place % 8, -0x1p100f);
        multiply_tiles<<<1, 32>>>((float4 *)a.data, (float4 *)b.data, c.data, 8);
    }
    OK(cudaDeviceSynchronize());
}

// Rows past the end are all mask, so their weights are NaN. None of them is stored.
template <bool IS_LOG> __global__ void soften(const float *x, float *y, int rows, int columns)
{
    int row = I / 16, column = I % 16;
    bool is_inside = row < rows && column < columns;
    float score = is_inside ? x[row * columns + column] : -INFINITY, most = score;
    for (int lane = 8; lane; lane /= 2) {
        float other = __shfl_xor_sync(~0u, most, lane);
        most = most < other ? other : most;
    }
    float weight = expf(score - most), sum = weight; // padded: note nan f32
    for (int lane = 8; lane; lane /= 2)
        sum += __shfl_xor_sync(~0u, sum, lane);
    if (is_inside)
        y[row * columns + column] = IS_LOG ? score - most - logf(sum) : weight / sum;
}

static void padded()
{
    Buffer<> x(30), y(30);
    soften<false><<<1, 64>>>(x.data, y.data, 3, 10);
    y.print();
    soften<true><<<1, 64>>>(x.data, y.data, 3, 10);
    y.print();
}

// Warps that pass on what others have passed on before take a short way, which must hide nothing.
__global__ void flooded(const float *a, const float *b, float *c)
{
    unsigned i = blockIdx.x * blockDim.x + I;
    float product = a[i] * b[i]; // flood: error inf f32 memory // flood: error nan f32 memory
    c[i] = sqrtf(product);
}

static void flood()
{
    const int size = 64 * 256;
    auto a = filled(size, 1e30f), b = filled(size, NAN), c = filled(size, 0.f);
    for (int i = size / 2; i < size; i += 1024) {
        b.set(i, 1e30f);
        b.set(i + 32, 1.f);
    }
    a.set(size - 1, 0.f);
    b.set(size - 1, INFINITY);
    for (int launch = 0; launch < 3; launch++)
        flooded<<<size / 256, 256>>>(a.data, b.data, c.data);
    OK(cudaDeviceSynchronize());
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {SCENARIO(pairs), SCENARIO(conversions), SCENARIO(quarters), SCENARIO(by_hand), SCENARIO(cast_by_hand), SCENARIO(from_helpers),
                         SCENARIO(atomics),
                         SCENARIO(matrices), SCENARIO(read_back), SCENARIO(reused), SCENARIO(into_matrix), SCENARIO(double_matrix), SCENARIO(subnormals), SCENARIO(steering),
                         SCENARIO(hidden), SCENARIO(exchanged), SCENARIO(printed), SCENARIO(moved),
                         SCENARIO(sunk_score), SCENARIO(harmless), SCENARIO(scaled), SCENARIO(scaled_together), SCENARIO(fatal),
                         SCENARIO(from_host), SCENARIO(from_copier), SCENARIO(never_written), SCENARIO(constant), SCENARIO(directed),
                         SCENARIO(tiles), SCENARIO(large_factors), SCENARIO(flood), SCENARIO(padded), SCENARIO(staged), SCENARIO(staged_later),
                         SCENARIO(staged_masks), SCENARIO(zero_dividend)});
}

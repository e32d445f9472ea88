// Attention whose masks and padding flood the checks in every launch, and then has one true fault.
// Arguments: what the padding rows of the queries hold, the fault, and how many launches have it.
#include "buffer.cuh"

#include <cmath>
#include <cstring>
#include <cuda_fp16.h>
#include <mma.h>

namespace wmma = nvcuda::wmma;
constexpr int TILE = 16, ROWS = 3, BLOCKS = 24, HEALTHY_LAUNCHES = 6;

__global__ void attend(const __half *q, const __half *k, float *out, unsigned short padding,
                       int visible, float scale)
{
    __shared__ __align__(32) __half queries[TILE * TILE], keys[TILE * TILE];
    for (int i = threadIdx.x; i < TILE * TILE; i += 32) {
        queries[i] = i < ROWS * TILE ? q[i] : __ushort_as_half(padding);
        keys[i] = k[i];
    }
    __syncwarp();
    wmma::fragment<wmma::matrix_a, TILE, TILE, TILE, __half, wmma::row_major> a;
    wmma::fragment<wmma::matrix_b, TILE, TILE, TILE, __half, wmma::col_major> b;
    wmma::fragment<wmma::accumulator, TILE, TILE, TILE, float> c;
    wmma::fill_fragment(c, 0);
    wmma::load_matrix_sync(a, queries, TILE);
    wmma::load_matrix_sync(b, keys, TILE);
    wmma::mma_sync(c, a, b, c);

    // A lane has four scores of one row, and four of the row that lies 8 further down.
    for (int half = 0; half < 2; half++) {
        int row = threadIdx.x / 4 + 8 * half;
        float scores[4], most = -INFINITY, sum = 0;
        for (int i = 0; i < 4; i++) {
            int column = threadIdx.x % 4 * 2 + i % 2 + i / 2 * 8;
            float score = c.x[2 * half + i % 2 + i / 2 * 4] * scale; // birth overflow
            scores[i] = column < visible ? score : -INFINITY;
            most = fmaxf(most, scores[i]);
        }
        for (int lane = 1; lane < 4; lane *= 2)
            most = fmaxf(most, __shfl_xor_sync(~0u, most, lane));
        for (int i = 0; i < 4; i++)
            sum += exp2f(scores[i] - most); // birth masked_row
        if (row < ROWS)
            out[(blockIdx.x * ROWS + row) * 4 + threadIdx.x % 4] = sum; // birth stored
    }
}

int main(int, char **argv)
{
    Buffer<__half> q(std::vector<__half>(ROWS * TILE, 2.f)), k(std::vector<__half>(TILE * TILE, 1.f));
    Buffer<> out(BLOCKS * ROWS * 4);
    unsigned short padding = strcmp(argv[1], "nan") ? 0 : 0x7fff;
    for (int launch = 0; launch < HEALTHY_LAUNCHES; launch++) {
        attend<<<BLOCKS, 32>>>(q.data, k.data, out.data, padding, 5, 0.25f);
        out.print();
    }
    auto has = [&](const char *fault) { return !strcmp(argv[2], fault); };
    if (has("bad_query"))
        q.set(TILE + 1, NAN);
    for (int launch = 0; launch < atoi(argv[3]); launch++) {
        attend<<<1, 32>>>(q.data, k.data, out.data, padding, has("masked_row") ? 0 : 5,
                          has("overflow") ? -3e38f : 0.25f);
        out.print();
    }
}

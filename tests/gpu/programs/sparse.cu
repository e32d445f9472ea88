// Products with a 2:4 sparse factor, which the CPU device does not run.
#include "buffer.cuh"

__global__ void multiply_sparse(const unsigned *a, const unsigned *b, float *sums, int rounds)
{
    const unsigned *x = a + 4 * threadIdx.x, *y = b + 4 * threadIdx.x;
    float c[4] = {};
    for (int round = 0; round < rounds; round++) {
        unsigned kept = round % 2 ? 0x44444444 : 0xeeeeeeee;
        asm volatile("mma.sp::ordered_metadata.sync.aligned.m16n8k32.row.col.f32.bf16.bf16.f32 "
                     "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9,%10,%11}, {%0,%1,%2,%3}, %12, 0;"
                     : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                     : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[0]), "r"(y[1]), "r"(y[2]),
                       "r"(y[3]), "r"(kept)); // birth sparse
    }
    for (int i = 0; i < 4; i++)
        sums[4 * threadIdx.x + i] *= c[i];
}

int main()
{
    // Pairs of bf16: small numbers, and then 2^100.
    std::vector<unsigned> small(128);
    for (unsigned i = 0; i < small.size(); i++)
        small[i] = 0x3f803f80 + i * 0x10003;
    Buffer<unsigned> factors(small), large(std::vector<unsigned>(128, 0x71807180));
    for (const unsigned *each : {factors.data, large.data}) {
        Buffer<> sums(128);
        multiply_sparse<<<1, 32>>>(each, each, sums.data, 5);
        sums.print();
    }
}

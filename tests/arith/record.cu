// Records the GPU's results: `record-arith > tests/arith/sm90.txt`, after any change to the
// operations or operands. With a file as argument, it also writes every result there, raw.
#include "kernels.cu"

#include <cinttypes>
#include <cstdio>
#include <cstdlib>

static uint64_t host_operands[THREADS * THREAD_OPERANDS], host_results[THREADS];
static uint64_t *operands, *results;
static FILE *raw;

static void require(cudaError_t error)
{
    if (error == cudaSuccess)
        return;
    fprintf(stderr, "record-arith: %s\n", cudaGetErrorString(error));
    exit(1);
}

static void record(const char *name, Operands kind, Check check,
                   void (*kernel)(const uint64_t *, uint64_t *))
{
    make_operands(kind, host_operands);
    require(cudaMemcpy(operands, host_operands, sizeof host_operands, cudaMemcpyHostToDevice));
    kernel<<<THREADS / BLOCK_THREADS, BLOCK_THREADS>>>(operands, results);
    require(cudaGetLastError());
    require(cudaMemcpy(host_results, results, sizeof host_results, cudaMemcpyDeviceToHost));
    if (raw)
        fwrite(host_results, sizeof host_results, 1, raw);
    printf("%s", name);
    if (check == BIT_EXACT)
        printf(" %016" PRIx64, checksum(host_results));
    else
        for (unsigned i = 0; i < SAMPLES; i++)
            printf("%s%" PRIx64, i % 8 ? " " : "\n    ", host_results[sampled_thread(i)]);
    printf("\n");
}

int main(int argc, char **argv)
{
    if (argc > 1 && !(raw = fopen(argv[1], "wb"))) {
        perror(argv[1]);
        return 1;
    }
    require(cudaMalloc(&operands, sizeof host_operands));
    require(cudaMalloc(&results, sizeof host_results));
#define OPERATION(name, kind, check, ptx) record(#name, kind, check, test_##name);
#include "operations.h"
    return raw && fclose(raw);
}

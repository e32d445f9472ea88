// One kernel for each operation. The assembler drops the loads that an operation does not use.
#include "operands.h"

#define LOAD(n) "ld.global.b64 x" #n ", [%1 + 8 * " #n "]; cvt.u32.u64 w" #n ", x" #n ";"
#define SOURCE(name, n)                                                                            \
    ".reg .b64 " name "; .reg .b32 " name "0, " name "1; .reg .b16 " name "h;"                     \
    "mov.b64 " name ", x" #n "; mov.b64 {" name "0, " name "1}, x" #n ";"                          \
    "cvt.u16.u64 " name "h, x" #n ";"

// clang-format off
#define PROLOGUE \
    "{ .reg .b64 x<16>, r, out; .reg .b32 w<16>, r0, r1; .reg .b16 rh; .reg .pred p, q;" \
    LOAD(0) LOAD(1) LOAD(2) LOAD(3) LOAD(4) LOAD(5) LOAD(6) LOAD(7) \
    LOAD(8) LOAD(9) LOAD(10) LOAD(11) LOAD(12) LOAD(13) LOAD(14) LOAD(15) \
    SOURCE("a", 0) SOURCE("b", 1) SOURCE("c", 2) "mov.b64 out, %2; mov.b32 r0, 0; mov.b32 r1, 0;"
// clang-format on

#define OPERATION(name, kind, check, ptx)                                                          \
    extern "C" __global__ void test_##name(const uint64_t *operands, uint64_t *results)            \
    {                                                                                              \
        unsigned thread = blockIdx.x * BLOCK_THREADS + threadIdx.x;                                \
        uint64_t result;                                                                           \
        asm volatile(PROLOGUE ptx "mov.b64 %0, {r0, r1}; }"                                        \
                     : "=l"(result)                                                                \
                     : "l"(operands + thread * THREAD_OPERANDS), "l"(results + thread)             \
                     : "memory");                                                                  \
        results[thread] = result;                                                                  \
    }
#include "operations.h"
#undef OPERATION

// Launches through entry points that are named and described as PyTorch's are.
#include <cstdio>

__global__ void root(float *x) { *x = sqrtf(*x - 1); }

static float *memory;

#define OPERATOR(name, schema, body)                                                               \
    struct name {                                                                                  \
        __attribute__((noinline)) static void call()                                               \
        {                                                                                          \
            body;                                                                                  \
            puts("aten::" schema "(Tensor self) -> Tensor");                                       \
            fflush(stdout);                                                                        \
        }                                                                                          \
    }

#define LAUNCH cudaMemset(memory, 0, 4), root<<<1, 1>>>(memory)

namespace at::_ops {
OPERATOR(log_softmax_int, "log_softmax.int", LAUNCH);
OPERATOR(add__Tensor, "add_.Tensor", LAUNCH);
OPERATOR(layer_norm, "layer_norm", add__Tensor::call());
} // namespace at::_ops

int main(int, char **argv)
{
    cudaMalloc(&memory, 4);
    if (*argv[1] == '0')
        at::_ops::log_softmax_int::call();
    else if (*argv[1] == '1')
        at::_ops::add__Tensor::call();
    else
        at::_ops::layer_norm::call();
    return cudaDeviceSynchronize();
}

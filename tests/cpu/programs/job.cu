// The kernels of job.c.
extern "C" __global__ void halve(float *x)
{
    x[threadIdx.x] *= 0.5f; // halve
}

extern "C" __global__ void spoil(float *x)
{
    x[threadIdx.x] = sqrtf(-1.0f - fabsf(x[threadIdx.x])); // spoil
}

extern "C" __global__ void branch(float *x)
{
    for (unsigned i = 0; i < threadIdx.x; i++)
        atomicAdd(&x[threadIdx.x * 32], 1.0f);
}

extern "C" __global__ void race(float *x)
{
    x[0] = x[1 - blockIdx.x] + blockIdx.x;
}

#define OVERFLOW(n)                                                                                \
    extern "C" __global__ void overflow##n(float *x)                                               \
    {                                                                                              \
        x[threadIdx.x] = (x[threadIdx.x] + 2.0f) * 3e38f;                                          \
    }
#define FOUR(n) OVERFLOW(n##0) OVERFLOW(n##1) OVERFLOW(n##2) OVERFLOW(n##3)
FOUR(0) FOUR(1) FOUR(2) FOUR(3)

/* In CUDA, with the same two kernels. */
#include "device.cuh"
#include "thermo.h"

__global__ void find_enthalpies(int n, const double *c, double *h, const double *t)
{
    int p = blockIdx.x * BLOCK + threadIdx.x, s = blockIdx.y;
    if (p >= n)
        return;
    const double *terms = c + s * 2 * TERMS + (t[p] < RANGE_SPLIT ? 0 : TERMS);
    double sum = 0;
    for (int k = 0; k < TERMS; k++)
        sum = sum * t[p] + terms[k];
    h[s * n + p] = sum;
}

__global__ void mix(int n, const double *y, const double *h, double *t)
{
    int p = blockIdx.x * BLOCK + threadIdx.x;
    if (p >= n)
        return;
    double mixture = 0;
    for (int s = 0; s < SPECIES; s++)
        mixture += y[s * n + p] * h[s * n + p];
    t[p] += RELAXATION * (0.5 - mixture);
}

static void advance(int n, int steps, const double *c, const double *y, double *, double *t)
{
    Buffer coefficients(COEFFICIENTS, c), fractions(SPECIES * n, y), h(SPECIES * n), heat(n, t);
    for (int step = 0; step < steps; step++) {
        find_enthalpies<<<dim3(blocks_for(n), SPECIES), BLOCK>>>(n, coefficients.data, h.data,
                                                                 heat.data);
        mix<<<blocks_for(n), BLOCK>>>(n, fractions.data, h.data, heat.data);
    }
    heat.copy_to(t);
}

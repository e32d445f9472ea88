/* In CUDA, with the same two kernels and a thread for each point. */
#define CALLED __device__ inline
#define SHORT_LOOP
#include "device.cuh"
#include "divergence_point.h"

__global__ void find_fluxes(int n, const double *metric, const double *wind, double *flux)
{
    int i = blockIdx.x * BLOCK + threadIdx.x;
    if (i < n * COLUMN)
        find_flux(n, i / COLUMN, i / POINTS % LEVELS, i % POINTS, metric, wind, flux);
}

__global__ void damp_winds(int n, const double *d, const double *metric, const double *flux,
                           double *wind)
{
    int i = blockIdx.x * BLOCK + threadIdx.x;
    if (i < n * COLUMN)
        damp(n, i / COLUMN, i / POINTS % LEVELS, i % POINTS, d, metric, flux, wind);
}

static void advance(int n, int steps, const double *d, const double *metric, double *, double *wind)
{
    Buffer matrix(POINTS, d), metrics(n * METRIC, metric), flux(2 * n * COLUMN),
        winds(2 * n * COLUMN, wind);
    int blocks = blocks_for(n * COLUMN);
    for (int step = 0; step < steps; step++) {
        find_fluxes<<<blocks, BLOCK>>>(n, metrics.data, winds.data, flux.data);
        damp_winds<<<blocks, BLOCK>>>(n, matrix.data, metrics.data, flux.data, winds.data);
    }
    winds.copy_to(wind);
}

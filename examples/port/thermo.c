/* On the host: serial, or in threads with -fopenmp. */
#include "thermo.h"

static double enthalpy(const double *c, double t)
{
    const double *terms = t < RANGE_SPLIT ? c : c + TERMS;
    double sum = 0;
    for (int k = 0; k < TERMS; k++)
        sum = sum * t + terms[k];
    return sum;
}

static void advance(int n, int steps, const double *c, const double *y, double *h, double *t)
{
    for (int step = 0; step < steps; step++) {
#pragma omp parallel for collapse(2)
        for (int s = 0; s < SPECIES; s++)
            for (int p = 0; p < n; p++)
                h[s * n + p] = enthalpy(c + s * 2 * TERMS, t[p]);
#pragma omp parallel for
        for (int p = 0; p < n; p++) {
            double mixture = 0;
            for (int s = 0; s < SPECIES; s++)
                mixture += y[s * n + p] * h[s * n + p];
            t[p] += RELAXATION * (0.5 - mixture);
        }
    }
}

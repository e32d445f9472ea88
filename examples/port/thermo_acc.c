/* With OpenACC. switches.h picks the transformations. */
#include "switches.h"
#include "thermo.h"

#pragma acc routine seq
CALLED double enthalpy(const double *c, double t)
{
    const double *terms = t < RANGE_SPLIT ? c : c + TERMS;
    double sum = 0;
    SHORT_LOOP
    for (int k = 0; k < TERMS; k++)
        sum = sum * t + terms[k];
    return sum;
}

#ifdef INTERCHANGE
#define OUTER for (int s = 0; s < SPECIES; s++)
#define INNER for (int p = 0; p < n; p++)
#else
#define OUTER for (int p = 0; p < n; p++)
#define INNER for (int s = 0; s < SPECIES; s++)
#endif

static void find_enthalpies(int n, const double *c, double *h, const double *t)
{
#pragma acc parallel vector_length(LANES) copyin(c[:COEFFICIENTS], t[:n]) copyout(h[:SPECIES * n])
#ifdef COLLAPSE
#pragma acc loop gang vector collapse(2)
    OUTER
#else
#pragma acc loop gang
    OUTER
#pragma acc loop vector
#endif
    INNER
    h[s * n + p] = enthalpy(c + s * 2 * TERMS, t[p]);
}

static void mix(int n, const double *y, const double *h, double *t)
{
#pragma acc parallel loop gang vector vector_length(LANES)                                         \
    copyin(y[:SPECIES * n], h[:SPECIES * n]) copy(t[:n])
    for (int p = 0; p < n; p++) {
        double mixture = 0;
        SHORT_LOOP
        for (int s = 0; s < SPECIES; s++)
            mixture += y[s * n + p] * h[s * n + p];
        t[p] += RELAXATION * (0.5 - mixture);
    }
}

static void advance(int n, int steps, const double *c, const double *y, double *h, double *t)
{
#ifdef DATA_REGION
#pragma acc data copyin(c[:COEFFICIENTS], y[:SPECIES * n]) create(h[:SPECIES * n]) copy(t[:n])
#endif
    for (int step = 0; step < steps; step++) {
        find_enthalpies(n, c, h, t);
        mix(n, y, h, t);
    }
}

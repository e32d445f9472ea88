/* Thermodynamics as in a combustion code such as S3D. Each step evaluates every species' enthalpy
   at every grid point, from one of two polynomials in the temperature, and then moves the
   temperature by the mixture's enthalpy. The coefficients are made up. */
#pragma once

#include "study.h"

enum {
    SPECIES = 52,
    TERMS = 6,
    COEFFICIENTS = SPECIES * 2 * TERMS
};
#define RANGE_SPLIT 1.0 /* temperatures are in 1000 K */
#define RELAXATION 0.01

/* y, the mass fractions, and h, the enthalpies, are [species][point]. */
static void advance(int n, int steps, const double *c, const double *y, double *h, double *t);

static int run(Request request)
{
    size_t n = request.size;
    double *c = random_doubles(COEFFICIENTS, -0.1, 0.3),
           *y = random_doubles(SPECIES * n, 0, 2.0 / SPECIES);
    double *h = doubles(SPECIES * n), *t = random_doubles(n, 0.3, 2);
    double start = milliseconds();
    advance(request.size, request.steps, c, y, h, t);
    return finish(request, start, t, n);
}

int main(int argc, char **argv)
{
    return warm_up_and_run(run, read_request(argc, argv, 1 << 24));
}

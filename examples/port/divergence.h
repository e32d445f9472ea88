/* The divergence of a wind on spectral elements, as in an atmosphere model such as HOMME. Each step
   turns the wind into each element's own coordinates, differentiates it along the rows and columns
   of the element's 4 x 4 points, and damps the wind by the result. The metric is made up. */
#pragma once

#include "study.h"

enum {
    SIDE = 4,
    POINTS = SIDE * SIDE,
    LEVELS = 72,
    COLUMN = LEVELS * POINTS,
    METRIC = 5 * POINTS /* an element's inverse Jacobian and determinant, as [5][point] */
};
#define DAMPING 0.01

/* `wind` and `flux` are [component][element][level][point], and `d` differentiates along a side. */
static void advance(int n, int steps, const double *d, const double *metric, double *flux,
                    double *wind);

static int run(Request request)
{
    size_t n = request.size, count = 2 * n * COLUMN;
    double *d = random_doubles(POINTS, -1, 1), *metric = random_doubles(n * METRIC, 0.5, 1);
    double *flux = doubles(count), *wind = random_doubles(count, -1, 1);
    double start = milliseconds();
    advance(request.size, request.steps, d, metric, flux, wind);
    return finish(request, start, wind, count);
}

int main(int argc, char **argv)
{
    return warm_up_and_run(run, read_request(argc, argv, 1 << 18));
}

/* The work at one point, for all versions. Each defines CALLED and SHORT_LOOP first. */
#pragma once

#include "divergence.h"

#ifdef _OPENACC
#pragma acc routine seq
#endif
CALLED void find_flux(int n, int e, int level, int point, const double *metric, const double *wind,
                      double *flux)
{
    const double *m = metric + e * METRIC + point;
    int x = e * COLUMN + level * POINTS + point, y = x + n * COLUMN;
    double u = wind[x], v = wind[y], area = m[4 * POINTS];
    flux[x] = area * (m[0] * u + m[POINTS] * v);
    flux[y] = area * (m[2 * POINTS] * u + m[3 * POINTS] * v);
}

#ifdef _OPENACC
#pragma acc routine seq
#endif
CALLED void damp(int n, int e, int level, int point, const double *d, const double *metric,
                 const double *flux, double *wind)
{
    int x = e * COLUMN + level * POINTS, y = x + n * COLUMN, row = point / SIDE,
        column = point % SIDE;
    double sum = 0;
    SHORT_LOOP
    for (int l = 0; l < SIDE; l++)
        sum += d[l * SIDE + column] * flux[x + row * SIDE + l] +
               d[l * SIDE + row] * flux[y + l * SIDE + column];
    double change = DAMPING * sum / metric[e * METRIC + 4 * POINTS + point];
    wind[x + point] -= change;
    wind[y + point] -= change;
}

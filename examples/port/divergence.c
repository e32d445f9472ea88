/* On the host: serial, or in threads with -fopenmp. */
#define CALLED static inline
#define SHORT_LOOP
#include "divergence_point.h"

static void advance(int n, int steps, const double *d, const double *metric, double *flux,
                    double *wind)
{
    for (int step = 0; step < steps; step++) {
#pragma omp parallel for
        for (int e = 0; e < n; e++) {
            for (int level = 0; level < LEVELS; level++) {
                for (int point = 0; point < POINTS; point++)
                    find_flux(n, e, level, point, metric, wind, flux);
                for (int point = 0; point < POINTS; point++)
                    damp(n, e, level, point, d, metric, flux, wind);
            }
        }
    }
}

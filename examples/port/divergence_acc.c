/* With OpenACC. switches.h picks the transformations. */
#include "switches.h"

#include "divergence_point.h"

/* The naive port gives the lanes the longer loop. */
#ifdef INTERCHANGE
#define MIDDLE for (int level = 0; level < LEVELS; level++)
#define INNER for (int point = 0; point < POINTS; point++)
#else
#define MIDDLE for (int point = 0; point < POINTS; point++)
#define INNER for (int level = 0; level < LEVELS; level++)
#endif

#ifdef COLLAPSE
#define SHARE_OUTER _Pragma("acc loop gang vector collapse(3)")
#define SHARE_INNER
#else
#define SHARE_OUTER _Pragma("acc loop gang")
#define SHARE_INNER _Pragma("acc loop vector")
#endif

static void advance(int n, int steps, const double *d, const double *metric, double *flux,
                    double *wind)
{
    int all = 2 * n * COLUMN;
#ifdef DATA_REGION
#pragma acc data copyin(d[:POINTS], metric[:n * METRIC]) create(flux[:all]) copy(wind[:all])
#endif
    for (int step = 0; step < steps; step++) {
#pragma acc parallel vector_length(LANES) copyin(metric[:n * METRIC], wind[:all])                  \
    copyout(flux[:all])
        SHARE_OUTER
        for (int e = 0; e < n; e++)
            MIDDLE
        SHARE_INNER
        INNER
        find_flux(n, e, level, point, metric, wind, flux);
#pragma acc parallel vector_length(LANES) copyin(d[:POINTS], metric[:n * METRIC], flux[:all])      \
    copy(wind[:all])
        SHARE_OUTER
        for (int e = 0; e < n; e++)
            MIDDLE
        SHARE_INNER
        INNER
        damp(n, e, level, point, d, metric, flux, wind);
    }
}

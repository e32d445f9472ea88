/* The divergence benchmark's curves, as JSON. */
#include "tune/divergence.h"

static json_t *curve_json(const Divergence *divergence, LoopKernel kernel)
{
    const Fit *fit = &divergence->fits[kernel];
    json_t *points = json_array();
    for (int n = 0; n < LOOP_LANES; n++) {
        const LoopPoint *point = &divergence->points[kernel][n];
        json_t *cycles = divergence->is_timed ? json_integer(point->cycles) : json_null();
        json_array_append_new(points,
                              json_pack("{si si si si si so}", "n", n, "splits", (int)point->splits,
                                        "pushes", (int)point->pushes, "depth", (int)point->depth,
                                        "spills", (int)point->spills, "cycles", cycles));
    }
    return json_pack("{so so}", "points", points, "fit",
                     divergence->is_timed
                         ? json_pack("{sf sf sf}", "base_cycles", fit->base, "branch_cycles",
                                     fit->slope, "worst_residual", fit->worst_residual)
                         : json_null());
}

json_t *divergence_json(const Divergence *divergence)
{
    json_t *object = json_object();
    for (LoopKernel kernel = 0; kernel < LOOP_KERNELS; kernel++)
        json_object_set_new(object, loop_names[kernel], curve_json(divergence, kernel));
    return object;
}

/* The divergence benchmark's curves, as text and as JSON. */
#include "tune/divergence.h"
#include "tune/print.h"

static void print_curve(FILE *out, const Divergence *divergence, LoopKernel kernel)
{
    const LoopPoint *points = divergence->points[kernel];
    const Fit *fit = &divergence->fits[kernel];
    bool is_timed = divergence->is_timed;
    unsigned least = UINT32_MAX, most = 0;
    for (unsigned n = 0; n < LOOP_LANES; n++) {
        least = MIN(least, is_timed ? points[n].cycles : 0);
        most = MAX(most, is_timed ? points[n].cycles : points[n].pushes);
    }
    fprintf(out, "%s loop that n lanes leave early, on an emulated stack%s\n", loop_names[kernel],
            is_timed ? " and on the GPU" : "");
    fprintf(out, "   n  splits  pushes   depth  spills%s\n", is_timed ? "  cycles" : "");
    for (unsigned n = 0; n < LOOP_LANES; n++) {
        const LoopPoint *point = &points[n];
        fprintf(out, "%4u %7u %7u %7u %7u", n, point->splits, point->pushes, point->depth,
                point->spills);
        if (is_timed)
            fprintf(out, " %7u", point->cycles);
        end_with_bar(out, (double)((is_timed ? point->cycles : point->pushes) - least) /
                              MAX(most - least, 1));
    }
    if (is_timed)
        fprintf(out, "  cycles = %.0f + %.1f * splits, to within %.0f\n", fit->base, fit->slope,
                fit->worst_residual);
    fputc('\n', out);
}

void print_divergence(FILE *out, const Divergence *divergence)
{
    for (LoopKernel kernel = 0; kernel < LOOP_KERNELS; kernel++)
        print_curve(out, divergence, kernel);
}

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

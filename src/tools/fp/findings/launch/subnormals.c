/* The fates of subnormals, which are too common to be traced. */
#include "tools/fp/findings/launch/steps.h"

static void add_origins(Story *s, uint32_t node, Origins *origins)
{
    VEC_EACH (feeder, &paths_upstream(s->kernel->paths, node, DEPTH_ALL_SITES)->feeders) {
        const Episode *born = starts_find(s, feeder->site, ORIGIN_BORN, FP_BORN_SUBNORMAL);
        if (born)
            origins_include(origins, &(Origins){{born->id}, 1});
    }
}

void subnormals_add_fate(Story *s, const Sighting *sighting)
{
    FpTag tag = TAG_OF(s, sighting);
    bool is_store = tag.operation == FP_STORE;
    uint32_t sign = is_store                     ? fp_birth(FP_BORN_SUBNORMAL)
                    : tag.operation <= FP_DIVIDE ? FP_SUBNORMAL_ENDS
                                                 : 0;
    if (!(sighting->event.outcomes & sign))
        return;
    Origins origins = {0};
    for (unsigned k = 0; k < fp_operand_count(tag.operation); k++)
        if (wiring_of(s, sighting)->sources[k] != FP_NO_NODE)
            add_origins(s, wiring_of(s, sighting)->sources[k], &origins);
    origins.is_inferred = origins.count > 1;
    Ending ending = ending_at(s, sighting->event.site, is_store ? FATE_MEMORY : FATE_KILLED);
    bool narrows = tag.operation == FP_NARROW || tag.operation == FP_PACK;
    ending.by = is_store ? NULL : tag.flush || narrows ? "flush" : "arithmetic";
    ending.severity = SEVERITY_WARNING;
    verdict_see_ending(s->history, &origins, ending, CLASS_FINITE);
}

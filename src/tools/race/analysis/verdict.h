/* Decides which unordered pairs of accesses are races. */
#pragma once

#include "tools/race/analysis/explain/handover.h"
#include "tools/race/analysis/shadow.h"

/* One lane's access to one cell. */
typedef struct {
    const Handovers *handovers;
    Line *line;
    unsigned byte;    /* where the cell starts in its line */
    uint64_t address; /* in shared memory, one that only tells words apart */
    bool is_shared;
    const AccessSite *site;
    Stamp stamp;
    bool lacks_only_proxy_fence;
} Touch;

/* `earlier` does not precede the touch, and one of them writes. If that is a race, it joins the
   line's suspects. Gives a new suspect that nothing can excuse, else null. */
const Suspect *judge_pair(const Touch *touch, Stamp earlier);

/* Whether a suspect stands, once no more accesses can reach its line. */
bool suspect_stands(const Line *line, const Suspect *suspect);

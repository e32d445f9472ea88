#include "tools/fp/findings/strands.h"

void strands_follow(Story *s, const Origins *origins, uint32_t node, FpClass class,
                    bool was_born_here)
{
    Strand *strand = s->strands.items, *end = strand ? strand + s->strands.count : NULL;
    while (strand < end && (strand->origins.count != origins->count ||
                            memcmp(strand->origins.episodes, origins->episodes,
                                   origins->count * sizeof(uint64_t)) != 0))
        strand++;
    if (strand == end) {
        strand = VEC_ADD(&s->job, &s->strands);
        *strand = (Strand){*origins, spread_start(&s->job, s->kernel->paths), was_born_here};
    }
    spread_from(&strand->spread, node, class);
}

bool strands_reaching(const Story *s, uint32_t node, FpClass class, bool born_here,
                      Origins *origins)
{
    bool any = false;
    VEC_EACH (strand, &s->strands) {
        if ((strand->was_born_here || !born_here) && spread_reaches(&strand->spread, node, class)) {
            origins_include(origins, &strand->origins);
            any = true;
        }
    }
    return any;
}

bool strand_leaves(const Strand *strand, uint32_t site, FpClass class)
{
    VEC_EACH (end, &strand->spread.ends) {
        if (end->kind == END_LEAVES && end->site == site && end->class == class)
            return true;
    }
    return false;
}

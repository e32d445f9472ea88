/* One launch while its story is worked out. Private to story.c and its three steps. */
#pragma once

#include "tools/fp/findings/story.h"

/* The values in a launch that have the same origins. */
typedef struct {
    Origins origins;
    Spread spread;
    bool was_born_here;
    bool may_be_stale; /* nothing shows that the launch itself put it into shared memory */
} Strand;

typedef struct {
    Job job;
    History *history;
    LaunchLog *launch;
    KnownKernel *kernel;
    HostPlace place;
    VEC(Strand) strands;
    Origins unplaced[CLASS_NAN + 1]; /* by class: of what was loaded from an unknown address */
} Story;

static inline FpTag tag_of(const Story *s, const Sighting *sighting)
{
    return site_tag(s->kernel->code, sighting->event.site);
}

static inline FpOperation operation_of(const Story *s, const Sighting *sighting)
{
    FpTag tag = tag_of(s, sighting);
    return tag.operation;
}

static inline uint32_t node_of(const Story *s, const Sighting *sighting)
{
    return s->kernel->paths->site_nodes[sighting->event.site];
}

static inline bool has_seen(uint32_t outcomes, FpClass class)
{
    return outcomes & (fp_outcome(0, class, CLASS_FINITE) | fp_outcome(0, class, CLASS_INF) |
                       fp_outcome(0, class, CLASS_NAN));
}

/* In strands.c */

void strands_follow(Story *s, const Origins *origins, uint32_t node, FpClass class,
                    bool was_born_here);

/* Adds the origins of the strands that reach a node; false if there is none. */
bool strands_reaching(const Story *s, uint32_t node, FpClass class, bool born_here,
                      Origins *origins);

bool strand_leaves(const Strand *strand, uint32_t site, FpClass class);

/* In starts.c */

/* Starts an episode or finds the earlier ones for each value that is born or arrives, and follows
 * it. */
void starts_follow(Story *s);

/* The origins of a stored value that no strand explains. */
Origins starts_of_stored(Story *s, const Sighting *sighting, FpClass class);

/* Follows the NaNs that stopped somewhere, having come through shared memory and by no strand. */
Strand starts_of_staged(Story *s);

/* Makes the first Inf among `origins` the cause of `episode`, which may be null. */
void starts_set_cause(Story *s, Episode *episode, const Origins *origins);

/* In endings.c */

/* Gives the strands' origins their fates. */
void endings_tell(Story *s);

void endings_give(History *history, const Origins *origins, Ending ending, FpClass class);

/* One launch while its story is worked out. Private to story.c and its steps. */
#pragma once

#include "tools/fp/findings/launch/story.h"
#include "tools/fp/findings/memory/spoils.h"
#include "tools/fp/findings/verdict.h"

/* Where the values with the same origins may have gone, in any of the launch's threads. */
typedef struct {
    Origins origins;
    Spread spread;
    bool was_born_here;
    uint8_t *effects; /* by site: 1 + its Effect, once that is known for the spread as it is */
} Strand;

typedef struct {
    Job job;
    History *history;
    LaunchLog *launch;
    KnownKernel *kernel;
    Launch noted;
    VEC(Strand) strands;
} Story;

#define TAG_OF(s, sighting) SITE_TAG((s)->kernel->code, (sighting)->event.site)

static inline FpOperation operation_of(const Story *s, const Sighting *sighting)
{
    FpTag tag = TAG_OF(s, sighting);
    return tag.operation;
}

static inline const FpGraphSite *wiring_of(const Story *s, const Sighting *sighting)
{
    return &s->kernel->paths->sites[sighting->event.site];
}

static inline bool is_traced(const Sighting *sighting)
{
    return sighting->event.outcomes & FP_IS_TRACED;
}

static inline bool has_seen(uint32_t outcomes, unsigned operand, FpClass class)
{
    return outcomes &
           (fp_outcome(operand, class, CLASS_FINITE) | fp_outcome(operand, class, CLASS_INF) |
            fp_outcome(operand, class, CLASS_NAN));
}

static inline FpClass class_of(FpBirth kind)
{
    return kind == FP_BORN_NAN ? CLASS_NAN : CLASS_INF;
}

/* In starts.c: where values come from. Each of these adds the starts that it finds. */

/* The launch's episode of this identity, or null. */
Episode *starts_find(Story *s, uint32_t site, OriginKind origin, FpBirth kind);

/* Likewise, and begun from `sighting` if there is none. `trace` is for one that was loaded. */
Episode *starts_begin(Story *s, const Sighting *sighting, uint32_t site, OriginKind origin,
                      FpBirth kind, const Trace *trace);

void starts_find_births(Story *s, const Sighting *sighting);

/* The origins of a value that is seen to arrive from global memory or from a matrix instruction.
   `own` has those of the launch's values that may have led to it, by class, or is null. */
Origins starts_of_arrival(Story *s, const Sighting *sighting, FpClass class,
                          const Origins *const own[CLASS_NAN + 1]);

/* Those of an operand that nothing in the launch is known to have made or loaded. If one like it
   `was_seen` on the way and given no origin, only a function's constant can be another. */
Origins starts_of_operand(Story *s, const Sighting *sighting, unsigned operand, FpClass class,
                          bool was_seen);

/* Makes the first Inf among `origins` the cause of `episode`, which may be null. Gives the origins
   that its NaN carries on. */
Origins starts_set_cause(Story *s, Episode *episode, const Origins *origins);

/* In threads.c: follows the value of one event of a trace. */
void threads_follow(Story *s, Sighting *sighting);

/* In pool.c: where there is no whole trace, all threads count as one. */
void pool_spread(Story *s, const Start *start);

/* Finds the origins of what no trace has explained, `unless` it has one of these outcomes. */
void pool_resolve(Story *s, uint32_t unless);

/* Adds the origins of the strands that reach a node; false if there is none. */
bool pool_find_reaching(const Story *s, uint32_t node, FpClass class, bool born_here,
                        Origins *origins);

void pool_follow(Story *s);

/* In subnormals.c */
void subnormals_add_fate(Story *s, const Sighting *sighting);

/* In endings.c */

/* A site's result is finite, or a select has not taken the value. */
void endings_add_stop(Story *s, const Origins *origins, uint32_t site, FpClass class);

void endings_add_store(Story *s, const Origins *origins, const Sighting *sighting, FpClass class);

/* The stores that a strand may have reached in a format that is not known. */
void endings_add_recodings(Story *s, const Strand *strand);

Ending ending_at(const Story *s, uint32_t site, FateKind kind);

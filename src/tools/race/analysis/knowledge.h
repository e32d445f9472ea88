/* What a thread has learnt through fences and flags. A write to a flag leaves its thread's
   knowledge there as a message. It is immutable and shared; null knows nothing. A function that
   gives one gives a reference to it. */
#pragma once

#include "tools/race/analysis/view.h"

typedef enum {
    FLUSHED,  /* released to the device, by any block */
    ACQUIRED, /* those of them that the block's cache cannot hide any more */
    ORDERED,  /* the cluster's, learnt from a flag, an mbarrier or a barrier of some warps */
    RELEASED, /* released to their own block only */
    SETTLED, /* asynchronous accesses that have ended, and others that a proxy fence has followed */
    VIEWS
} ViewRole;

/* A fence of the device's scope. Whoever knows it as flushed knows all that it flushed. */
typedef struct {
    uint64_t key;
    uint32_t time; /* 0 for none */
} Witness;

typedef struct Knowledge {
    _Atomic uint32_t references;
    uint32_t block; /* the one that ACQUIRED and ORDERED hold for */
    View *views[VIEWS];
    Witness witness; /* one that flushed exactly FLUSHED, which saves most joins */
} Knowledge;

static inline View *known(const Knowledge *knowledge, ViewRole role)
{
    return knowledge ? knowledge->views[role] : NULL;
}

/* `base` with more in one view. Takes the references to both. */
Knowledge *knowledge_with(Knowledge *base, uint32_t block, ViewRole role, View *added);

/* `base` after a fence that has flushed `past`. Takes the references to both. */
Knowledge *knowledge_flushing(Knowledge *base, uint32_t block, View *past, Witness fence);

/* `base` with all that is flushed acquired. Takes the reference. */
Knowledge *knowledge_acquiring(Knowledge *base);

/* Adds `other` to *into. What held only for another block than that of `other` is lost. */
void knowledge_merge(Knowledge **into, Knowledge *other);

/* What a thread of `block` knows once it has read `message`. */
Knowledge *knowledge_after_reading(Knowledge *own, uint32_t block, Knowledge *message);

Knowledge *knowledge_hold(Knowledge *knowledge);
void knowledge_drop(Knowledge *knowledge);

static inline void knowledge_assign(Knowledge **place, Knowledge *knowledge)
{
    Knowledge *old = *place;
    if (old == knowledge)
        return;
    *place = knowledge_hold(knowledge);
    knowledge_drop(old);
}

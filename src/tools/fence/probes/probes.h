/* What `fence` puts into kernels on a GPU: fences after global accesses, other ids, and delays. */
#pragma once

#include "tools/fence/probes/delays.h"
#include "tools/fence/settings.h"

/* A site's tag is its FenceMark. That of a site without a fence is 0. */
enum {
    MARK_SCOPES = 4,
    MARKS_PER_SECTION = MARK_SCOPES * MAX_PROGRAM_INSNS
};

static inline FenceScope mark_scope(FenceMark mark)
{
    return mark % MARK_SCOPES;
}

static inline FenceMark mark_with(FenceMark mark, FenceScope scope)
{
    return mark - mark_scope(mark) + scope;
}

/* The fence that follows the access with this mark's key. */
FenceScope fence_after(const Perturbation *perturbation, FenceMark access);

extern const Probe fence_probe;

/* Where a fence can go. A place is a source line with all its global accesses, in every kernel
   that has it; without a line, it is one access. */
#pragma once

#include "record/record.h"
#include "report/collect/report.h"
#include "tools/fence/probes/probes.h"

typedef struct {
    SourceLine source;
    /* Of its first access. */
    const char *kernel, *instruction;
    uint32_t offset;
    const char *sass, *symbol;
    DeviceStack device_stack;
    size_t accesses;
} FencePlace;

typedef struct {
    FenceMark mark; /* without a scope */
    size_t place;
} FencedAccess;

typedef struct {
    VEC(FencePlace) places;
    VEC(FencedAccess) accesses; /* by rising mark */
} FencePlaces;

/* Adds the accesses that had a fence, if the entry has the sites of a kernel that was launched. */
void places_take(Job *job, Job *scratch, FencePlaces *places, const LogHeader *log, EntryId id);

/* The rest take the fence of each place. */

/* Gives how many marks they need, and writes up to MAX_FENCE_MARKS of them. */
size_t places_marks(const FencePlaces *places, const FenceScope *scopes, FenceMark *marks);

/* How many accesses get a fence. */
size_t places_fences(const FencePlaces *places, const FenceScope *scopes);

void places_add_findings(Job *job, const FencePlaces *places, const FenceScope *scopes,
                         Report *report);

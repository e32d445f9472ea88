/* A launch, or a copy, as the detector knows it. A feed tells the detector what its threads do: the
   CPU device's observer while they run, or the replay of a GPU's trace afterwards. */
#pragma once

#include "record/finding.h"
#include "tools/race/analysis/sites.h"
#include "tools/race/analysis/stamp.h"

typedef struct Subject Subject;

/* How one stands to another that was queued before it. */
typedef enum {
    FOLLOWS,
    MAY_OVERTAKE,
    FOLLOWS_AT_WAIT /* it is a dependent launch, and the other its primary */
} Relation;

typedef struct {
    size_t subject_size; /* a feed's own record starts with a Subject, and may be copied */
    CodeReference (*refer)(const Subject *subject, const AccessSite *site);
    Instructions (*code_around)(const Subject *subject, const AccessSite *site); /* until its end */
    /* FOLLOWS too if `later` was in fact queued first. */
    Relation (*relate)(const Subject *earlier, const Subject *later);
    bool (*host_can_see)(const Subject *subject, uint64_t address);
    /* The rest may be null. */
    void (*note_error)(const Subject *subject);
    bool (*excuses)(const Subject *subject, Stamp earlier, Stamp later); /* if it has teams */
    /* Whether the address was allocated anew between the two. */
    bool (*was_renewed)(const Subject *earlier, const Subject *later, uint64_t address);
} Feed;

/* The device memory on one side of a copy or a fill. */
typedef struct {
    uint64_t start, width, rows, row_step, slices, slice_step;
} Rows;

struct Subject {
    const Feed *feed;
    LaunchMark mark;
    /* Blocks are numbered within a box of the grid, which has `blocks` of them. */
    uint32_t origin[3], box[3], block[3];
    uint32_t blocks, cluster_size, warp_count, shared_size;
    bool is_compared; /* with other launches */
    bool is_dependent, has_teams;
    bool is_replayed; /* so a poll may be told after later writes than the one that it saw */
    bool is_partial;  /* some of its threads' accesses are not told */
    bool may_signal, may_wait; /* as far as its code shows; needed only if it is partial */
    /* Unless null, it is no launch but a "copy" or a "fill". */
    const char *transfer;
    Rows read, written;
};

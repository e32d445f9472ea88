/* An episode is one origin of an Inf or NaN in one launch, with what became of it. A bounded number
   stay open; older ones are summed up by their place in the code and on the host. */
#pragma once

#include "report/collect.h"
#include "tools/fp/findings/memory.h"
#include "tools/fp/findings/paths.h"

enum {
    MAX_FATES = 10
};

typedef enum {
    ORIGIN_BORN,
    ORIGIN_CONSTANT, /* a value that is stored, and that no instruction was seen to make */
    ORIGIN_LOADED,
} OriginKind;

typedef struct {
    Code *code;
    uint32_t site;
    uint32_t stack;
    uint32_t origin; /* an OriginKind */
    uint32_t kind;   /* an FpBirth */
} Identity;

typedef enum {
    FATE_MEMORY,
    FATE_HOST,
    FATE_BRANCH,
    FATE_KILLED
} FateKind;

/* A fate, before its lines are looked up. */
typedef struct {
    FateKind kind;
    const char *by;
    Severity severity;
    bool is_last_resort; /* it is told only if nothing else is known */
    bool as_nan;
    Link link;
    Code *code; /* null for a copy */
    uint32_t site;
    const Event *example; /* of the site's outcome; may be null */
    uint64_t launch;
    HostPlace place;
} Ending;

typedef struct Episode {
    uint64_t id; /* from 1 */
    Identity identity, cause;
    Link cause_link;
    Event event;
    uint64_t launch;
    HostPlace place;
    Trace trace; /* of one that was loaded */
    uint64_t count;
    bool count_is_exact;
    Ending endings[MAX_FATES];
    unsigned ending_count;
    bool is_cut_off;
    /* A loss scaler lets gradients overflow, looks for that, and then does not use them. */
    bool may_be_discarded, is_kept;
    uint64_t tested_in; /* the launch that looked, or 0 */
    struct Counter *counter;
} Episode;

/* One of a site's counters on the device, which its episodes share out. */
typedef struct Counter {
    uint64_t total; /* given out so far, with the one that each episode starts with */
    uint64_t latest;
    Episode *summary; /* which holds the latest, once that is closed */
} Counter;

typedef struct Episodes Episodes;

Episodes *episodes_open(const Reading *reading, uint32_t pid);

/* Opens a copy of `episode`, whose id it sets. */
Episode *episodes_add(Episodes *episodes, const Episode *episode);

/* Null once it is closed. */
Episode *episodes_find(Episodes *episodes, uint64_t id);
uint64_t episodes_latest(const Episodes *episodes);

void episode_add_ending(Episode *episode, const Ending *ending);

/* Credits the counter's latest episode with what the device has counted since it started. */
void episodes_count(Episodes *episodes, Counter *counter, uint64_t total, bool is_exact);

/* The same with the last reading of the counter. */
void episodes_finish_count(Episodes *episodes, Counter *counter, uint64_t total, bool is_exact);

/* The launch of the first error that is certain in training step `step` and not tolerated, or 0. */
uint64_t episodes_failed_launch(Episodes *episodes, uint64_t step);

/* Whether an error or a warning has become certain since the last call. */
bool episodes_have_news(Episodes *episodes, uint64_t step);

/* Notes that a launch may not have ended, so that its values have had no time for a fate. */
void episodes_cut_off(Episodes *episodes, uint64_t launch);

/* Adds the findings to the report. */
void episodes_close(Episodes *episodes, uint64_t step);

/* An episode is one origin of an Inf or NaN in one launch, with what became of it. The latest stay
   open, and so do those whose value may still get a fate. The others are summed up by their place
   in the code and on the host. */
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
    uint64_t count, launches;
    bool count_is_exact;
    Ending endings[MAX_FATES];
    unsigned ending_count;
    bool is_cut_off, is_wanted;
    /* A loss scaler lets gradients overflow, looks for that, and then does not use them. */
    bool may_be_discarded, is_kept;
    uint64_t tested_in; /* the launch that looked, or 0 */
    struct Counter *counter;
} Episode;

/* One of a site's counters on the device. A launch tells its value at its first birth, so launches
   that run one after another can share it out exactly. */
typedef struct Counter {
    uint64_t total;          /* the device has counted at least so many */
    uint64_t launch, latest; /* the last launch that told its value, and its episode or 0 */
    Episode *summary;        /* which holds the latest, once that is closed */
    uint16_t stream;         /* of that launch */
    bool is_final;
    bool is_mixed;   /* launches may have been given some of each other's births */
    bool is_divided; /* its counts belong to more than one finding, or some to none */
    bool lacks_some; /* a thread with two kinds of birth counts only the graver */
    size_t finding;  /* 1 + the index in the report of its first */
} Counter;

typedef struct Episodes Episodes;

Episodes *episodes_open(const Reading *reading, uint32_t pid);

/* Opens a copy of `episode`, whose id it sets. */
Episode *episodes_add(Episodes *episodes, const Episode *episode);

/* Null once it is closed. */
Episode *episodes_find(Episodes *episodes, uint64_t id);

/* The open ones from the latest backwards, and then null. */
Episode *episodes_recent(Episodes *episodes, size_t age);

/* When it is crowded, name every origin that may still get a fate, and then close the others. */
bool episodes_are_crowded(const Episodes *episodes);
void episodes_keep(Episodes *episodes, const Origins *origins);
void episodes_close_unwanted(Episodes *episodes, uint64_t step);

void episode_add_ending(Episode *episode, const Ending *ending);

/* Takes a launch's first birth, before which the counter's low word was `before`. `episode` is null
   if the launch's counts are no births. */
void episodes_start_count(Episodes *episodes, Counter *counter, uint64_t launch, uint32_t before,
                          Episode *episode);

/* Takes the last reading of the counter. */
void episodes_finish_count(Episodes *episodes, Counter *counter, uint64_t total, bool is_final);

/* The launch of the first error that is certain in training step `step` and not tolerated, or 0. */
uint64_t episodes_failed_launch(Episodes *episodes, uint64_t step);

/* Whether an error or a warning has become certain since the last call. */
bool episodes_have_news(Episodes *episodes, uint64_t step);

/* Notes that a launch may not have ended, so that its values have had no time for a fate. */
void episodes_cut_off(Episodes *episodes, uint64_t launch);

/* Adds the findings to the report. */
void episodes_close(Episodes *episodes, uint64_t step);

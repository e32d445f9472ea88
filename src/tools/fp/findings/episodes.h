/* An episode is one origin of an Inf or NaN in one launch, with what became of it. The latest stay
   open, and so do those whose value may still get a fate. The others are summed up by their place
   in the code and on the host. */
#pragma once

#include "record/tensors.h"
#include "report/collect/reader.h"
#include "tools/fp/findings/memory/memory.h"
#include "tools/fp/findings/paths.h"

enum {
    MAX_FATES = 10
};

typedef enum {
    ORIGIN_BORN,
    ORIGIN_CONSTANT, /* the thread has made it, though by no arithmetic */
    ORIGIN_LOADED,
} OriginKind;

typedef struct {
    Code *code;
    uint32_t site;
    uint32_t stack;
    uint32_t origin; /* an OriginKind */
    uint32_t kind;   /* an FpBirth */
} Identity;

/* What a value is taken for until its fates say more. */
typedef enum {
    NATURE_FAULT,
    NATURE_RESULT,      /* a constant Inf that a number has chosen, as in a math function */
    NATURE_DATA,        /* an Inf from the host */
    NATURE_MASK,        /* any other Inf that no operation made */
    NATURE_PLACEHOLDER, /* a NaN with which a kernel fills a buffer */
} Nature;

/* Steps in a row that had an overflow which a loss scaler might discard. */
typedef struct {
    uint64_t last, length;
    bool is_narrow; /* one of them in f16 or fp8 */
} Streak;

typedef enum {
    FATE_MEMORY,
    FATE_HOST,
    FATE_CRASH,
    FATE_BRANCH,
    FATE_KILLED
} FateKind;

/* A fate, before its lines are looked up. */
typedef struct {
    FateKind kind;
    const char *by;
    Severity severity;
    bool is_last_resort; /* it is told only if nothing else is known */
    bool as_nan, is_inferred;
    bool is_scalar;   /* the host got one number, as a loss is */
    bool is_unchosen; /* a select that something else decides has taken another value */
    bool became_integer;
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
    struct KnownKernel *kernel;
    Link cause_link;
    bool is_inferred, cause_is_inferred, has_mask_as_cause;
    bool was_hushed; /* it was born where a mood had turned the checks off */
    Event event;
    FpFormat format;
    uint64_t launch, last_step;
    HostPlace place;
    Trace trace;      /* of one that was loaded */
    uint64_t address; /* where it was loaded from, or first stored; 0 if that is not known */
    const TensorRecord *tensor; /* that held it, or null */
    uint64_t element;           /* the address in that */
    bool tensor_is_inferred;
    uint64_t count, launches;
    bool count_is_exact;
    Ending endings[MAX_FATES];
    unsigned ending_count;
    bool is_cut_off, is_wanted;
    uint64_t last_launch; /* of those that a summary stands for */

    /* For its verdict. */
    Nature nature;
    Severity gravest; /* that an absorption can be; once it is closed, what it came to */
    bool in_library, may_be_negative, has_met_nan;
    bool has_escaped;                /* it was stored, and not within one operation of a library */
    unsigned unread, unread_of_last; /* buffers that hold it; of those, the last store's */
    uint64_t last_store;
    Ending last_read;

    /* For a loss scaler's. */
    Streak *streak;               /* null if none can discard it */
    uint64_t tested_in;           /* the last launch that looked for it, or 0 */
    bool is_kept, extends_streak; /* the second once it is stored or tested */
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
    const bool *may_be_passed_over; /* unless null, whether lenient warps may have left some out */
    size_t finding;                 /* 1 + the index in the report of its first */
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

/* As Reader.gravest_since. */
Severity episodes_gravest_since(Episodes *episodes, uint64_t since, uint64_t step);

/* Notes that a launch may not have ended, so that its values have had no time for a fate. */
void episodes_cut_off(Episodes *episodes, uint64_t launch);

/* Blames a kernel's fault on the values that became integers shortly before `launch`. */
void episodes_blame_crash(Episodes *episodes, uint64_t launch);

/* Adds the findings to the report. */
void episodes_close(Episodes *episodes, uint64_t step);

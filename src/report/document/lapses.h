/* The reasons for which a report is incomplete: something ran that it cannot speak for. Every form
   of the report, and the exit status, asks report_lapses(). */
#pragma once

#include "base/job.h"

/* The names are part of the JSON report. */
#define LAPSES(X)                                                                                  \
    X(NOTHING_CHECKED, "nothing-checked", "nothing was checked")                                   \
    X(UNCHECKED_KERNELS, "unchecked-kernels", "kernels ran unchecked")                             \
    X(UNFINISHED_KERNELS, "unfinished-kernels", "kernels did not finish")                          \
    X(UNSUPPORTED_CALLS, "unsupported-calls", "the CPU device refused calls")                      \
    X(UNCHECKED_PROCESSES, "unchecked-processes", "processes ran unchecked")                       \
    X(RUNNING_PROCESSES, "running-processes", "processes were still running")                      \
    X(CUT_OFF, "cut-off", "the run was cut off")                                                   \
    X(MISSING_RANKS, "missing-ranks", "ranks are missing")                                         \
    X(IDLE_PARTS, "idle-parts", "a rank or a merged report checked nothing")                       \
    X(LOG_FULL, "log-full", "the log was full")                                                    \
    X(LOG_DAMAGED, "log-damaged", "the log was damaged")                                           \
    X(LOST_EVENTS, "lost-events", "events were lost")                                              \
    X(LOST_COUNTS, "lost-counts", "counts were lost")                                              \
    X(NO_STRESS, "no-stress", "nothing was stressed")                                              \
    X(OTHER, "other", "findings may be missing")

enum {
#define X(id, name, phrase) LAPSE_BIT_##id,
    LAPSES(X)
#undef X
    LAPSE_COUNT
};

enum {
#define X(id, name, phrase) LAPSE_##id = 1 << LAPSE_BIT_##id,
    LAPSES(X)
#undef X
};

struct Report;
struct json_t;

/* Those that were noted in the report's `lapses`, and those that follow from its coverage and its
   end. 0 if it is complete. */
unsigned report_lapses(const struct Report *report);

/* Their phrases, with commas. */
const char *lapses_text(Job *job, unsigned lapses);

void lapses_add_to_json(const struct Report *report, struct json_t *root);

/* Those that a JSON report states. One of another version may give LAPSE_OTHER. */
unsigned lapses_stated(const struct json_t *document);

/* Those of a saved report that do not follow from the rest of it. */
unsigned lapses_read(Job *job, const struct json_t *root);

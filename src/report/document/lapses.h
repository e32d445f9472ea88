/* The reasons for which a report is incomplete: something ran that it cannot speak for. Every form
   of the report, and the exit status, asks lapses_stated(). */
#pragma once

#include "report/document/fields.h"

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

/* Their phrases, with commas. */
const char *lapses_text(Job *job, unsigned lapses);

/* States those that were noted, and those that follow from the document's coverage and its end. */
void lapses_state(json_t *document, unsigned noted);

/* 0 if it is complete. A report of another version may give LAPSE_OTHER. */
unsigned lapses_stated(const json_t *document);

/* Reads the shared log into a report while the program runs. The program could write anything
   there, so every size and reference is checked. */
#pragma once

#include "report/collect/reader.h"

/* What stays known of a process that loaded device code. */
typedef struct {
    uint32_t pid;
    JobRank rank;
    Outcome outcome;
} ProcessSummary;

typedef VEC(ProcessSummary) ProcessSummaries;

typedef struct Collector Collector;

/* `reader` is null for a tool without findings. */
Collector *collector_open(Reading reading, LogHeader *log, const Reader *reader);

/* Reads what has come since the last call. False if that was nothing. */
bool collector_poll(Collector *collector);

void collector_set_gleaner(Collector *collector, Gleaner gleaner);

/* Closes processes and contexts that have ended, and frees their parts of the log, whose file this
   is. No forked copy of the launcher may be reading. */
void collector_reclaim(Collector *collector, int file);

/* How many of the processes that loaded device code have neither ended nor said farewell. */
size_t collector_living(Collector *collector, int file);

/* The part of the run that one of its processes asks about. */
typedef struct {
    uint32_t writer; /* the process's number, or 0 if it has none yet */
    bool has_waited; /* for its launches to end */
    bool is_alone;   /* only its own launches are meant, after the one numbered `since` */
    uint64_t since;
} Scope;

/* Reads all that the process has written so far. False if some of it did not come in time. */
bool collector_catch_up(Collector *collector, Scope scope);

/* What is known of a scope that `is_alone`, without a report. */
typedef struct {
    Severity gravest; /* that a finding may be */
    unsigned lapses;  /* for which findings may be missing */
} Outlook;

Outlook collector_outlook(const Collector *collector, Scope scope);

/* In a forked copy of the launcher: leaves the rest of the run out of the early report. */
void collector_narrow(Collector *collector, Scope scope);

/* Of all processes so far. */
uint64_t collector_launches(const Collector *collector);

/* The id of a process that waits to be ended, or 0. It has had its first error under
   --exit-on-first-error, or a finding that ends the program. */
uint32_t collector_failed_process(const Collector *collector);

/* For a reader with delay(): milliseconds since any process had work on a GPU, or 0 before the
 * first. */
uint64_t collector_idle_time(const Collector *collector);

/* Whether there are findings that there were not at the last call. */
bool collector_has_news(Collector *collector);

/* Adds coverage, findings and remarks to the report, which says how the program has ended. For an
   early report it leaves the log as it is, so that a forked copy of the launcher can call it. */
void collector_close(Collector *collector);

/* After that. */
const ProcessSummaries *collector_summaries(const Collector *collector);

/* Reads the shared log into a report while the program runs. The program could write anything
   there, so every size and reference is checked. */
#pragma once

#include "record/watch.h"
#include "report/collect/code.h"
#include "report/document/merge/merge.h"
#include "report/collect/source/stacks.h"
#include "report/document/suppress/suppress.h"

/* What a tool's reader works with. */
typedef struct Reading {
    Job *job;
    const LogHeader *log;
    const Settings *settings;
    Stacks *stacks;
    Report *report;
    const Suppressions *suppressions; /* may be null */
    Job *scratch; /* it lasts until the reader has closed the process; no finding may point there */
    /* The process's kernel whose sites are this entry, or null. */
    Code *(*find_code)(const struct Reading *reading, EntryId sites);
    bool has_faulted; /* a kernel of the process; known once it is closed */
} Reading;

/* How long a watched process has been held up. */
typedef struct {
    bool is_overdue; /* it has work on a GPU that has lasted beyond the timeout */
    bool has_launched;
    bool has_slow_launch; /* one that is long enough to be taken for a hang */
    uint64_t idle;        /* milliseconds since it had work there */
} Delay;

/* How a tool makes findings of what one process has done. Its probes write either events, for
   take_event(), failed_launch() and take_state(), or counters, for take_state() alone, or notes,
   for take_watch() and delay(). The others are null. */
typedef struct {
    void *(*open)(const Reading *reading, uint32_t pid);
    void (*take_note)(void *process, const Note *note);
    /* False if the event makes no sense. */
    bool (*take_event)(void *process, Code *code, const Event *event);
    /* Draws conclusions. Without `is_idle`, more may be on its way for the latest launch. */
    void (*settle)(void *process, bool is_idle);
    /* The launch where the value of its first certain error appeared, or 0. */
    uint64_t (*failed_launch)(void *process);
    /* Takes a kernel's state on the device as it was last read, `is_final` if nothing ran since. */
    void (*take_state)(void *process, Code *code, Bytes state, bool is_final);
    /* Without `has_finished`, kernels may have been cut off. */
    void (*close)(void *process, bool has_finished);
    void (*take_watch)(void *process, WatchEntry *entry);
    Delay (*delay)(void *process);
    /* May be null. It comes once, when all processes are closed. */
    void (*conclude)(const Reading *reading);
    Retell *retell; /* may be null */
    /* May be null. Whether an error or a warning has become certain since the last call. */
    bool (*has_news)(void *process);
} Reader;

/* What stays known of a process that loaded device code. */
typedef struct {
    uint32_t pid;
    JobRank rank;
    Outcome outcome;
} ProcessSummary;

typedef VEC(ProcessSummary) ProcessSummaries;

/* Gets each entry of the log once its writer is done with it, and before it is freed. */
typedef struct {
    void (*take)(Job *scratch, const LogHeader *log, EntryId id, void *argument);
    void *argument;
} Gleaner;

typedef struct Collector Collector;

/* `reader` is null for a tool without findings. */
Collector *collector_open(Reading reading, LogHeader *log, const Reader *reader);

/* Reads what has come since the last call. False if that was nothing. */
bool collector_poll(Collector *collector);

void collector_set_gleaner(Collector *collector, Gleaner gleaner);

/* Closes processes and contexts that have ended, and frees their parts of the log, whose file this
   is. No forked copy of the launcher may be reading. */
void collector_reclaim(Collector *collector, int file);

/* How many of the processes that loaded device code have not ended. */
size_t collector_living(Collector *collector, int file);

/* Of all processes so far. */
uint64_t collector_launches(const Collector *collector);

/* The id of a process that waits to be ended, or 0. It has had its first error under
   --exit-on-first-error, or a finding that ends the program. */
uint32_t collector_failed_process(const Collector *collector);

/* Under the watchdog: milliseconds since any process had work on a GPU, or 0 before the first. */
uint64_t collector_idle_time(const Collector *collector);

/* Whether there are findings that there were not at the last call. */
bool collector_has_news(Collector *collector);

/* Adds coverage, findings and remarks to the report, which says how the program has ended. For an
   early report it leaves the log as it is, so that a forked copy of the launcher can call it. */
void collector_close(Collector *collector);

/* After that. */
const ProcessSummaries *collector_summaries(const Collector *collector);

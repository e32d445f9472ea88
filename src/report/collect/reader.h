/* How a tool takes part in reading the log. */
#pragma once

#include "base/demangle.h"
#include "report/collect/code.h"
#include "report/collect/report.h"
#include "report/collect/source/stacks.h"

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
    /* These two are for an early report that the process has asked for. */
    bool has_waited; /* its launches have ended */
    uint64_t since;  /* only what has begun after this launch is wanted */
} Reading;

/* How long a watched process has been held up. */
typedef struct {
    bool is_overdue; /* it has work on a GPU that has lasted beyond the timeout */
    bool has_launched;
    bool has_slow_launch; /* one that is long enough to be taken for a hang */
    uint64_t idle;        /* milliseconds since it had work there */
} Delay;

/* How a tool makes findings of what one process has done. Its probes write either events, for
   take_event(), failed_launch() and take_state(), or counters, for take_state() alone, or entries
   of their own, for take_entry() and delay(). Only open() is needed. */
typedef struct Reader {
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
    void (*take_entry)(void *process, Entry *entry, size_t size); /* an ENTRY_OWN */
    Delay (*delay)(void *process);
    /* It comes once, when all processes are closed. */
    void (*conclude)(const Reading *reading);
    /* Whether an error or a warning has become certain since the last call. */
    bool (*has_news)(void *process);
    /* The gravest that a finding of the launches after `since` may be, were the process closed now.
       It must be quick, and spares the program a report where that is a note. */
    Severity (*gravest_since)(void *process, uint64_t since);
} Reader;

/* Gets each entry of the log once its writer is done with it, and before it is freed. */
typedef struct {
    void (*take)(Job *scratch, const LogHeader *log, EntryId id, void *argument);
    void *argument;
} Gleaner;

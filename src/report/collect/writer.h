/* What one process has written into the log, from its first slab until it is closed. */
#pragma once

#include "report/collect/parts.h"

enum {
    LAST_POLLS = 64, /* processes that outlive the program may go on writing */
    WINDOW_SLABS = (sizeof(WindowEntry) + SLAB_SIZE - 1) / SLAB_SIZE
};

/* What all of them read into. */
typedef struct {
    Reading reading;
    Parts parts;
    LogHeader *log;
    const Reader *reader;
    Gleaner gleaner;
    VEC(Finding) errors; /* those published, while they may end the program */
    uint32_t failed_process;
    uint64_t dropped_events;
    bool has_news, damaged;
    bool overflowed; /* the launcher could not map it all */
} Collection;

typedef struct {
    const ContextEntry *context;
    EntryId id;
    const Event *events;
    _Atomic uint32_t *progress; /* where the device learns of the next */
    uint32_t read;              /* the sequence of the last event that was taken */
} Window;

typedef struct {
    Collection *all;
    uint32_t number;
    Job scratch; /* it holds this too */
    Reading reading;
    ProcessEntry *entry; /* null until it is there, and so are the next two */
    Part *part;
    void *findings; /* the reader's */
    uint32_t pid;
    Indices cursors;    /* where the next entry will be, in each slab that has room for one */
    Indices unfinished; /* entries that were still being written */
    Indices entries;    /* those that are read when it is closed */
    Indices published;  /* those of them that are findings */
    VEC(Window) windows;
    unsigned count_states; /* a bit for the CountState of each context whose window is closed */
    void *codes;           /* a search tree */
    uint64_t dropped_at;   /* its launches when an event was last dropped */
    uint64_t read, told;   /* notes that were taken, and how many of them were before this poll */
    bool is_asking, has_failed, has_ended;
} Writer;

Writer *writer_open(Collection *all, uint32_t number);
void writer_add_slab(Writer *writer, uint32_t slab);

/* One poll is these three in turn. The last gives whether it brought anything. */
void writer_read_notes(Writer *writer);
void writer_take_entries(Writer *writer);
bool writer_read_events(Writer *writer, bool is_last);

/* Reads the rest of the window of a context that has ended. Gives its first slab, or 0 for none. */
uint32_t writer_close_window(Writer *writer);

/* As in Reader, with the findings that it has published. */
Severity writer_gravest_since(const Writer *writer, uint64_t since);

/* Whether its findings depend on how the run ends. */
bool writer_awaits_run_s_end(const Writer *writer);

/* Adds its findings, remarks and coverage to its part of the report, and frees it. */
void writer_close(Writer *writer);

/* The layout of the mapping that the launcher shares with every process of the program.

   It is a log: a header, then slabs that each process claims and fills with entries, which never
   move. An entry is named by its offset in units of LOG_UNIT, so 0 names none. Kernels write events
   straight into it, which is why a report survives the program. Once the launcher has read all of a
   process that has ended, its slabs are free again. */
#pragma once

#include "base/job.h"
#include "record/folder.h"
#include "record/journal.h"
#include "record/outcome.h"
#include "record/reach.h"
#include "record/roster.h"
#include "record/settings.h"
#include "stress/pattern.h"

#include <pthread.h>
#include <stdatomic.h>

/* The quick way for a process to find the log. folder.h has the other. */
#define LOG_VARIABLE "WARPSAN_LOG"
#define RUN_VARIABLE "WARPSAN_RUN"

#define LOG_MAGIC 0x316e617370726177ULL
#define LOG_SIZE (4ULL << 30) /* of address space; only what is written takes memory */

enum {
    LOG_UNIT = 16,
    LOG_PAGE = 4096,
    SLAB_SIZE = 1 << 16,
    SLAB_UNITS = SLAB_SIZE / LOG_UNIT,
    LOG_SLABS = LOG_SIZE / SLAB_SIZE,
    EVENT_CAPACITY = 1 << 16, /* of each context's ring */
    EVENT_INPUTS = 6,
    SHARED_STATE = 128,
};

typedef uint32_t EntryId;

/* A slab's word in the header is 0 while it is free. */
enum {
    SLAB_IS_TAKEN = 1,
    SLAB_STARTS_ENTRY = 2, /* else one that began in an earlier slab goes on here */
    SLAB_WRITER = 4        /* times the number of the process that has it */
};

/* What a process keeps for itself about the log. */
typedef struct {
    pthread_mutex_t lock;
    uint64_t unmapped; /* bytes at the log's end */
    uint32_t writer;   /* its number */
    EntryId next;      /* in the slab that it is filling, or 0 */
} LogView;

typedef struct {
    uint64_t magic;
    uint32_t tool;
    _Atomic uint32_t overflowed; /* an entry found no room */
    uint64_t run; /* drawn at random, since another machine may have a log at the same path */
    _Atomic uint32_t writers, slabs_end;
    _Atomic uint32_t claims, releases; /* they rise when slabs change hands */
    _Atomic uint32_t lacks_room;       /* so the launcher is to free all that it can */
    _Atomic uint32_t reclaimings;      /* how often it has looked for slabs to free */
    _Alignas(LOG_UNIT) Settings settings;
    Roster roster;
    _Atomic uint32_t slabs[LOG_SLABS];
    /* Each process maps a private page here, which the agent and the CPU device both find. */
    _Alignas(LOG_PAGE) LogView view;
} LogHeader;

enum {
    FIRST_SLAB = sizeof(LogHeader) / SLAB_SIZE + 1
};

typedef enum {
    ENTRY_UNFINISHED,
    ENTRY_PROCESS,
    ENTRY_KERNEL,
    ENTRY_LINES,
    ENTRY_SITES,
    ENTRY_CONTEXT,
    ENTRY_STACK, /* this and the next five are laid out in stack.h */
    ENTRY_TEXT,
    ENTRY_NATIVE_FRAMES,
    ENTRY_PYTHON_FRAMES,
    ENTRY_SOURCE_MAP,
    ENTRY_SOURCE_MAPS,
    ENTRY_CENSUS, /* in tensors.h */
    ENTRY_STATE,
    ENTRY_OWN,     /* the tool's */
    ENTRY_FINDING, /* this and the next are laid out in finding.h */
    ENTRY_REMARK,
    ENTRY_WINDOW,
    ENTRY_FILLER, /* the rest of a slab */
} EntryKind;

typedef struct {
    _Atomic uint32_t units; /* its size */
    _Atomic uint32_t kind;  /* set last */
} Entry;

/* A process that loaded device code. */
typedef struct {
    Entry entry;
    uint32_t pid;
    JobRank rank;                   /* none if it is the launcher's own */
    _Atomic uint32_t has_exited;    /* by exit(), so it was not killed */
    _Atomic uint32_t awaits_report; /* it has started the launcher, and is at its end */
    uint32_t holds_lock;            /* on its byte of the log's file */
    _Atomic uint64_t launches;
    /* So that the program can tell at once whether its latest launches were checked. */
    _Atomic uint64_t unchecked_launches, skipped_launches;
    _Atomic EntryId last_unchecked; /* a kernel */
    Outcome outcome;
    Journal journal;
} ProcessEntry;

/* A kernel of one image in one process. */
typedef struct {
    Entry entry;
    EntryId process;
    _Atomic uint32_t gaps; /* the tool's mask of what it cannot check here */
    _Atomic EntryId sites; /* of its first rewriting */
    _Atomic uint64_t checked_launches, unchecked_launches, skipped_launches;
    /* Launches handed to an observer, and those of them that it has added to the counts above. */
    _Atomic uint64_t marked_launches, observed_launches;
    _Atomic uint64_t own[2]; /* the tool's */
    Reach reach;
    Failure failure; /* why the first unchecked launch was */
    char name[];
} KernelEntry;

/* The result of kernel_line_image(). */
typedef struct {
    Entry entry;
    uint64_t size;
    uint8_t image[];
} LinesEntry;

typedef struct {
    uint32_t section, offset;
} CodePlace;

enum {
    SITE_CALLERS = 3
};

typedef struct {
    CodePlace place; /* of the instruction to blame */
    /* For a separately compiled function, its calls from the inside out, while each is the only
       one. A library's function has no lines of the user's. */
    CodePlace callers[SITE_CALLERS];
    uint64_t tag;
    uint8_t instruction[16];
} SiteRecord;

/* The sites of one rewriting of a kernel, followed by each part's Selection.for_report. */
typedef struct {
    Entry entry;
    EntryId kernel, lines, context;
    uint32_t sm, count;
    uint64_t state; /* its address on the device */
    uint64_t report_size;
    SiteRecord sites[];
} SitesEntry;

/* What tells a graph's replays apart, set in stream order before each. */
typedef struct {
    uint64_t launches_before, replay;
} LaunchBase;

/* Outcomes at a site that the device had not told yet. A kernel writes it. */
typedef struct {
    uint32_t site, outcomes;
    uint32_t count_before; /* the low word of the counter that the outcomes raise */
    uint32_t result;
    uint32_t inputs[EVENT_INPUTS];
    uint32_t place[6]; /* thread x, y, z, then block x, y, z */
    LaunchBase base;
    uint64_t launch; /* from the base */
    /* These two are set last. */
    EntryId sites;
    uint32_t sequence; /* within the context, from 1 */
} Event;

/* What a context's device can reach of the log. */
typedef struct {
    _Atomic uint32_t has_events; /* a kernel sets it */
    _Atomic uint32_t read;       /* how many of them the launcher is done with */
    _Alignas(LOG_UNIT) Event events[EVENT_CAPACITY];
    uint64_t own[32]; /* the tool's */
} DeviceWindow;

/* It has slabs of its own, which are freed when its context has ended. */
typedef struct {
    Entry entry;
    uint8_t to_next_page[LOG_PAGE - sizeof(Entry)];
    DeviceWindow window;
} WindowEntry;

/* A copy of device memory that holds the tool's state, as it was when the context was left. */
typedef struct {
    Entry entry;
    EntryId context;
    uint64_t address, size;
    uint8_t bytes[];
} StateEntry;

typedef enum {
    COUNTS_STALE, /* kernels may have run since they were copied */
    COUNTS_EXACT,
    COUNTS_BUSY,   /* kernels were still running when the context was left */
    COUNTS_FAULTED /* the context had a fatal error, so some kernel did not finish */
} CountState;

typedef struct {
    Entry entry;
    EntryId process;
    _Atomic uint32_t counts;
    EntryId window;
    _Atomic uint32_t has_ended;
    char device_name[DEVICE_NAME_SIZE]; /* under a tool that counts */
} ContextEntry;

/* The parameter that a rewritten kernel gains. All addresses are the device's. */
typedef struct {
    uint64_t state; /* the tool's own */
    uint64_t window;
    uint64_t
        cursor; /* 32 bits: the number of events; SHARED_STATE bytes on, the tool's shared state */
    uint64_t base; /* a LaunchBase */
    uint64_t launch;
    EntryId sites;
    uint32_t is_gauged;
} ProbeParameter;

/* Claims a zeroed entry of `size` bytes. Null if the log is full. */
Entry *log_append(LogHeader *log, size_t size);

/* Makes a filled entry visible. */
static inline void log_publish(Entry *entry, EntryKind kind)
{
    atomic_store(&entry->kind, kind);
}

static inline EntryId log_id(const LogHeader *log, const void *entry)
{
    return entry ? (EntryId)(((const uint8_t *)entry - (const uint8_t *)log) / LOG_UNIT) : 0;
}

static inline const Roster *log_roster(const LogHeader *log)
{
    return &log->roster;
}

/* For a reader: the process's rank if that makes sense, else none. `process` may be null. */
JobRank log_rank(const ProcessEntry *process);

/* For a reader, who trusts nothing in the log: the entry `id` if it is of `kind` and has at least
   `least` bytes, else null. *size gets the bytes that may be read. */
const void *log_entry(const LogHeader *log, EntryId id, EntryKind kind, size_t least, size_t *size);

/* The size of the entry `id` in units, or 0 if there is none. */
uint32_t log_units(const LogHeader *log, EntryId id);

/* The entry after `id`, the first for 0, or 0 at the end. */
EntryId log_next(const LogHeader *log, EntryId id);

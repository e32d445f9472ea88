/* What a run found and what it covered, and the forms in which that is written. */
#pragma once

#include "base/inert.h"
#include "record/finding.h"
#include "report/document/lapses.h"

#include <stdio.h>

enum {
    REPORT_SCHEMA = 1
};

typedef struct {
    const char *file; /* null without line information */
    unsigned line;
} SourceLine;

typedef struct {
    const char *function; /* may be null */
    const char *object;   /* the program or library; null for a Python frame */
    SourceLine source;
} HostFrame;

typedef VEC(HostFrame) HostFrames;

/* The host's side of a launch or a copy. */
typedef struct {
    /* The line for the user to look at: the kernel's own if that is the user's, else the one that
       generated code came from, else the Python line, else the kernel's own. Without a kernel, the
       Python line or the caller's. */
    SourceLine source;
    HostFrames stack;   /* innermost first */
    HostFrame callee;   /* the function of a runtime or the driver that the program called */
    SourceLine forward; /* in a backward pass: the line of the operation going forward */
    const char *module; /* its path in the model, or null */
    uint64_t step;      /* from 1; 0 if unknown */
    bool is_guessed; /* `source` is one of several lines that generated code may have come from */
} HostCall;

/* How a value was followed from one kernel to the next, from the surest way to the least sure. */
typedef enum {
    LINK_NONE,
    LINK_ADDRESS,
    LINK_ALLOCATION,
    LINK_ORDER
} Link;

typedef struct {
    const char *fate;   /* as in JSON */
    const char *by;     /* null where the fate says it all */
    const char *detail; /* the operation with its operands, or null */
    const char *kernel; /* null for a copy */
    uint64_t launch;
    SourceLine source;
    Link link;
    bool as_nan; /* an Inf that had become a NaN */
    uint32_t offset;
    const char *instruction; /* null for a copy */
    const char *sass;        /* from line_table_sass(), or null; so are those below */
    bool is_inferred;        /* it was not measured; likewise below */
} Fate;

typedef struct {
    const char *kernel;
    uint64_t launch;
    const char *why; /* as in JSON */
} Suspect;

/* Where a loaded value came from. */
typedef struct {
    const char *what; /* as in JSON; null for a value that was born */
    const char *text;
    uint64_t address; /* 0 if unknown */
    SourceLine source;
    VEC(Suspect) suspects;
    bool is_inferred;
} Provenance;

/* Another place of a race or a hang. */
typedef struct {
    const char *role; /* as in JSON */
    const char *text;
    SourceLine source;
    uint32_t offset;
    const char *instruction;
    const char *sass;
} Related;

/* A number among a finding's fields in JSON. */
typedef struct {
    const char *name;
    uint64_t count;
    double real; /* in the place of `count`, unless it is 0 */
    bool adds;   /* merging adds up its counts */
} Figure;

/* A field of a saved report that this version has no use for, and passes on. */
typedef struct {
    const char *name, *json;
} Extra;

typedef VEC(Extra) Extras;

typedef struct {
    const char *kind;   /* as in JSON */
    const char *title;  /* as in text */
    const char *format; /* null if it is not about a value */
    Severity severity;
    const char *kernel;
    uint32_t pid;
    uint64_t launch, replay; /* replay is 0 outside graphs */
    uint32_t offset;
    const char *instruction;
    SourceLine source;
    HostCall call;
    const char *operation; /* with its operands, as a user would write it */
    VEC(const char *) operands;
    const char *value; /* its result, which tells the sign of an Inf; may be null */
    uint32_t thread[3], block[3];
    uint64_t count;
    bool count_is_exact;
    Provenance came_from;
    VEC(Fate) fates;
    size_t cause; /* 1 + the index of the finding whose Inf led to this one, or 0 */
    Link cause_link;
    bool is_inferred, cause_is_inferred;
    uint64_t last_step; /* `call` has the first */
    const char *excuse; /* why it is only a note, or null */
    const char *role;   /* of its own place, as for those that are related */
    VEC(Related) related;
    bool pools_places; /* the related ones do not tell it from another finding */
    VEC(Detail) details;
    VEC(Figure) figures; /* merging keeps the first finding's, unless they add */
    double cost;         /* in the tool's own unit; costlier findings come first */
    const char *sass;
    Indices ranks;       /* rising; none outside a parallel job */
    uint32_t rank;       /* the one of them that the finding describes */
    bool was_received;   /* set by merging: its value, or the cause of that, was loaded */
    bool is_provisional; /* what the running program does next may still excuse it */
    Extras extras;
} Finding;

/* The first time that an instruction did one thing to an Inf or NaN. */
typedef struct {
    const char *what; /* as in JSON */
    const char *kernel, *format, *instruction;
    uint64_t launch;
    SourceLine source;
    VEC(const char *) operands;
    const char *result; /* null if there is none */
} FlowStep;

typedef struct {
    int exponent;
    uint64_t count;
} Bin;

/* The results of one kernel in one format. */
typedef struct {
    const char *kernel, *format;
    uint64_t zeros, subnormals, nonfinite;
    VEC(Bin) bins; /* the others, by rising exponent */
} Histogram;

/* In warps, and in cycles of one warp scheduler. */
typedef struct {
    uint64_t executions, divergent;
    uint64_t lanes; /* active, over all executions */
    double overhead, serialised;
} BranchCounts;

/* A branch that was executed. */
typedef struct {
    const char *kernel;
    SourceLine source; /* from the kernel's own table */
    uint32_t section, offset;
    const char *instruction;
    BranchCounts counts;
    bool is_exact;
    uint32_t pid;
    uint64_t launch;  /* its kernel's first that was checked */
    HostCall call;    /* of that launch, if it diverged */
    const char *sass; /* likewise */
} Branch;

/* The estimated cycles of a kernel's checked launches in one context. */
typedef struct {
    const char *kernel;
    double cycles;
} Workload;

typedef struct {
    const char *name;
    uint64_t launches, unchecked_launches, skipped_launches; /* the first includes the others */
    Failure failure;                                         /* no reason if it is checked */
    unsigned gaps;
    const char *saved_reason; /* the name of one that this version does not give, or null */
} KernelCoverage;

/* What an older saved report counts and does not name. */
typedef struct {
    uint64_t kernels; /* they count as checked */
    uint64_t launches, skipped_launches;
} Unnamed;

/* The ranks of a parallel job that a report speaks for. The lists rise. */
typedef struct {
    uint32_t size; /* of the job; 0 if unknown */
    Indices reported;
    Indices cut_off, unchecked; /* of those */
    bool is_for_all;            /* it is meant to hold every rank */
} Ranks;

typedef struct {
    SourceLine source;
    const char *text;
} SavedLine;

typedef struct Report {
    const char *tool;
    const char *device; /* null if nothing ran on one */
    const char *const *gap_names;
    bool checks_results; /* false for a tool that only rewrites */
    bool is_observed;    /* on the CPU device, with nothing rewritten */
    bool shows_stacks;
    bool show_notes;
    char *const *command;
    int exit_code, signal; /* the first is negative while it is not known */
    int interruption;      /* the signal, if any, that asked warpsan itself to end */
    bool timed_out;
    double seconds;
    const struct Series *series; /* null unless the program ran many times */
    unsigned processes;
    VEC(Finding) findings;
    size_t suppressed;
    VEC(FlowStep) flow;
    VEC(Histogram) histograms;
    VEC(Branch) branches;
    VEC(Workload) workloads;
    bool lists_branches;
    bool was_stopped; /* by --exit-on-first-error, or by a finding that ends the program */
    unsigned lapses;  /* those that nothing else here shows; report_lapses() has all */
    VEC(KernelCoverage) kernels;
    Unnamed unnamed;
    VEC(const char *) remarks; /* what limits the report as a whole */
    bool is_cut_off;           /* the program did not come to its own end */
    bool is_early;             /* it still runs */
    Ranks ranks;
    /* A run of several ranks has a report of all, and one for each that names it in `part_of`. */
    const char *run, *part_of;
    VEC(struct Report *) parts;
    bool carries_sources; /* so the files of this machine are not read */
    bool is_saved;        /* so anyone may have chosen its paths */
    VEC(SavedLine) sources;
    Extras extras;
} Report;

/* Joins findings that are the same but for their count, and orders them by cost and then by first
   occurrence, with notes last. */
void report_merge_findings(Job *job, Report *report);

/* Whether the report would make one finding of the two alone. See incidents.h. */
bool findings_share_place(const Finding *a, const Finding *b);

/* An order by place alone. */
int findings_compare_places(const Finding *a, const Finding *b);

/* Adds the counts, fates and places of another finding at its place. */
void finding_absorb(Job *job, Finding *first, const Finding *other);

/* `compare` is for qsort(), over pointers to the findings. */
void report_sort_findings(Job *job, Report *report, int (*compare)(const void *, const void *));

/* The figure of this name, which is added as 0 if the finding lacks it. */
Figure *finding_figure(Job *job, Finding *finding, const char *name);

void histogram_count(Job *job, Histogram *histogram, int exponent, uint64_t count);

/* Removes the findings that `drop` marks, by index. */
void report_drop_findings(Job *job, Report *report, const bool *drop);

/* Adds a fate, unless the finding has one like it or enough of its kind. A measured one then takes
   the place of one that was inferred. */
void finding_add_fate(Job *job, Finding *finding, const Fate *fate);

/* Makes `place` the finding's own. */
void finding_take_place(Finding *finding, Related place);

const char *link_name(Link link);

/* What the reports say of something inferred, such as "inferred, not measured". */
const char *inference_text(Link link);

/* What a value with this fate does, such as "reaches memory". "killed" goes on with its `by`. */
const char *fate_text(const char *fate, const char *by);

/* Follows that text if an Inf had become a NaN. */
const char *as_nan_text(const char *fate);

size_t report_count(const Report *report, Severity severity);
size_t report_checked_kernels(const Report *report);

/* Whether any launch ran with the tool's probes. */
bool report_checked_anything(const Report *report);

const char *severity_name(Severity severity);

/* A C++ name in its source form; any other as it is. */
const char *demangle(Job *job, const char *name);

/* `limit` findings at most, or all for 0. */
void report_write_text(const Report *report, FILE *out, size_t limit);

void report_write_finding(FILE *out, const Report *report, const Finding *finding);

struct json_t *report_json(const Report *report);

/* They write ASCII alone. False if writing failed. */
bool write_json(const struct json_t *document, FILE *out);
bool report_write_json(const Report *report, FILE *out);

/* Writes a kernel's name inert, without the return type and the parameters. */
void write_kernel(FILE *out, const char *name);

/* Writes `margin`, then a source line with its number. False, with nothing written, if the line
   cannot be read. */
bool write_source_after(FILE *out, const Report *report, const char *margin, SourceLine source);

/* A JSON string of any bytes, since paths and names need not be text; null for null. */
struct json_t *json_of_text(const char *bytes);
struct json_t *json_of_count(uint64_t value);

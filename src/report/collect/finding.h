/* A finding while a tool's reader builds it, before it becomes part of the document. */
#pragma once

#include "record/finding.h"
#include "report/collect/source/lines.h"
#include "report/document/callers.h"
#include "report/document/suppress/suppress.h"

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
    const char *op;     /* the framework's operation, or null */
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

/* An element of a tensor. */
typedef struct {
    const char *name, *dtype; /* the second is null if no tensor is known */
    size_t dimensions;
    const uint64_t *shape, *index;
    bool is_inferred;
} Element;

/* Another place of a race or a hang. */
typedef struct {
    const char *role; /* as in JSON */
    const char *text;
    SourceLine source;
    uint32_t offset;
    const char *instruction;
    const char *sass;
    DeviceStack device_stack;
} Related;

/* A number among a finding's fields in JSON. */
typedef struct {
    const char *name;
    uint64_t count;
    double real; /* in the place of `count`, unless it is 0 */
} Figure;

typedef struct Finding {
    const char *kind;   /* as in JSON */
    const char *title;  /* as in text */
    const char *format; /* null if it is not about a value */
    Severity severity;
    const char *kernel;
    const char *symbol; /* the kernel's; may be null */
    DeviceStack device_stack;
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
    Element tensor; /* where the value first stood */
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
    VEC(Figure) figures; /* joining keeps the first finding's, unless its kind sums them */
    double cost;         /* in the tool's own unit; costlier findings come first */
    const char *sass;
    bool is_provisional; /* what the running program does next may still excuse it */
} Finding;

typedef VEC(Finding) Findings;

/* Makes `place` the finding's own. */
void finding_take_place(Finding *finding, Related place);

json_t *finding_json(const Finding *finding);

/* Adds `file` and `line` to an object, and gives that. */
json_t *with_source(SourceLine source, json_t *object);
json_t *json_of_list(const char *const *texts, size_t count);

/* What the document will make of findings, for a reader that must know at once: whether the two
   alone would be one, and whether a rule covers one. */
bool findings_share_place(const Finding *a, const Finding *b);
bool finding_is_suppressed(const Suppressions *suppressions, const Finding *finding);

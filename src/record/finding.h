/* Findings that are finished within the program, by an observer of the CPU device or by the agent.
   The launcher adds source lines and the host's call. */
#pragma once

#include "base/vec.h"
#include "record/record.h"
#include "record/severity.h"

/* Which launch it is, as only the agent knows. */
typedef struct {
    LogHeader *log;      /* null for a launch that the agent does not know */
    KernelEntry *kernel; /* null for a finding about no kernel */
    uint64_t number, replay;
    HostPlace place;
    LaunchState state;    /* as the agent counts it */
    bool is_observed;     /* the tool's observer is to check it */
    bool is_judged_later; /* by the tool's agent, which then counts it */
} LaunchMark;

typedef struct {
    EntryId lines; /* from log_publish_lines(); 0 for none */
    uint32_t sm;
    CodePlace place;
    CodePlace callers[SITE_CALLERS]; /* tried in turn if `place` has no line of the user's */
    uint8_t instruction[16];
} CodeReference;

typedef struct {
    CodeReference code;
    const char *role; /* a word for scripts, such as "waits" */
    const char *text; /* the line under its source, such as who waits there for whom */
    /* Unless null, its own launch or copy, whose line on the host may stand for it. */
    const LaunchMark *launch;
} DraftPlace;

/* A field of the finding in JSON, a line of it in text, or both. */
typedef struct {
    const char *name, *value;
    const char *text;
} Detail;

typedef struct {
    const char *kind;  /* as in JSON */
    const char *title; /* as in text; null for the kind */
    Severity severity;
    VEC(DraftPlace) places; /* its own, then the related ones */
    VEC(Detail) details;
    uint32_t thread[3], block[3]; /* one that is at its own place */
    bool pools_places;   /* findings that differ only in their related places are one, with all */
    bool is_provisional; /* it may be withdrawn, so it is no first error to stop at */
    bool ends_program;   /* the launcher is to end it and write the report */
} Draft;

/* ENTRY_FINDING. Every EntryId here but `kernel` is a text. */
typedef struct {
    Entry entry;
    /* These may change afterwards. */
    _Atomic uint64_t count;
    _Atomic uint64_t last_launch; /* of those with this finding that are not ignored, or 0 */
    _Atomic uint32_t is_withdrawn;
    _Atomic uint32_t is_judged; /* by the launcher, which lets the program go on */
    EntryId kind, title, kernel;
    uint32_t severity, pools_places, is_provisional, ends_program, pid;
    uint64_t launch, replay;
    HostPlace place;
    uint32_t thread[3], block[3];
    uint32_t place_count, detail_count;
    union FindingPart {
        struct {
            CodeReference code;
            EntryId role, text, kernel;
            HostPlace call; /* without a stack unless the place has a launch of its own */
        } place;
        struct {
            EntryId name, value, text;
        } detail;
    } parts[]; /* the places, then the details */
} FindingEntry;

/* ENTRY_REMARK: something that limits the report as a whole. Equal ones are shown once. */
typedef struct {
    Entry entry;
    EntryId text;
    uint32_t is_refusal; /* of a call that the CPU device lacks */
} RemarkEntry;

/* Null if the log is full. Where the finding may end the program, this waits for the launcher. */
FindingEntry *finding_publish(const LaunchMark *launch, const Draft *draft);

/* Adds `count` occurrences in this launch to a finding that was published. */
void finding_repeat(FindingEntry *entry, const LaunchMark *launch, uint64_t count);

void log_publish_remark(LogHeader *log, const char *text);
void log_publish_refusal(LogHeader *log, const char *text);

/* Notes in the kernel's process that something of it has just run unchecked. */
void process_note_unchecked(LogHeader *log, const KernelEntry *kernel);

/* Counts that for the kernel too. */
void kernel_count_unchecked(LogHeader *log, KernelEntry *kernel, const Failure *failure);

/* Counts a launch that did not run to its end as unchecked, whatever the agent took it for. */
void launch_count_unfinished(const LaunchMark *launch, const Failure *failure);

/* Takes the result of kernel_line_image(). 0 if that is empty or the log is full. */
EntryId log_publish_lines(LogHeader *log, Bytes image);

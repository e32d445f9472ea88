/* What a run has found and covered, while it is collected. It ends as a document. */
#pragma once

#include "base/inert.h"
#include "report/collect/coverage.h"
#include "report/collect/finding.h"
#include "report/document/lapses.h"
#include "report/document/ranks.h"

typedef struct Report {
    const char *tool;
    const char *device;           /* null if nothing ran on one */
    const char *const *gap_names; /* null for the tool's own */
    bool is_observed;             /* on the CPU device, with nothing rewritten */
    char *const *command;
    int exit_code, signal; /* the first is negative while it is not known */
    int interruption;      /* the signal, if any, that asked warpsan itself to end */
    bool timed_out;
    bool has_vanished; /* the program was no child of warpsan's, and did not tell how it ended */
    double seconds;
    unsigned processes;
    Findings findings;
    json_t *fields;    /* those of the document that are made already; the job owns them */
    void *of_reader;   /* what the tool's reader keeps across processes */
    bool was_stopped;  /* by --exit-on-first-error, or by a finding that ends the program */
    bool lacks_result; /* the tool has not made what it was asked for */
    unsigned lapses;   /* those that nothing else here shows */
    Kernels kernels;
    VEC(const char *) remarks; /* what limits the report as a whole */
    bool is_cut_off;           /* the program did not come to its own end */
    bool is_early;             /* it still runs */
    Ranks ranks;
    /* A run of several ranks has a report of all, and one for each that names it in `part_of`. */
    const char *run, *part_of;
    VEC(struct Report *) parts;
} Report;

/* Sets a field of the document, such as a tool's section. It takes over `value`, and gives it. */
json_t *report_set(Job *job, Report *report, const char *name, json_t *value);

/* A list of the document, which is made if there is none. */
json_t *report_list(Job *job, Report *report, const char *name);

/* Once all processes are read: moves the findings into the document's list, joined and in order,
   and gives that. */
json_t *report_join_findings(Job *job, Report *report);

/* Whether any launch ran with the tool's probes. */
bool report_checked_anything(const Report *report);

/* The remark for a run in which no launch was checked; null for any other. */
const char *report_why_nothing(const Report *report);

/* It is the job's, and has no source lines yet. Findings that were not joined follow as they are.
 */
json_t *report_document(Job *job, const Report *report);

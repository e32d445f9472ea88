/* A tool in the launcher. Each defines `const Tool NAME_tool`, in which all but the first two
   members may be null. Its part in the report is in report/document/tools.h, and its side within
   the program in agent/tool.h. */
#pragma once

#include "cli/options.h"
#include "report/collect/collect.h"
#include "rewrite/rewrite.h"

typedef struct RunRequest RunRequest;

typedef struct Tool {
    const char *name, *summary;
    const OptionTable *options; /* ending with an empty one */
    Bytes defaults;             /* of its own settings, which are otherwise zeros */

    const Probe *probe; /* as in ToolAgent */

    /* Each of these may end the launcher with a message. The first comes when the options are read,
       and the second when the device is known. */
    void (*check_options)(Job *job, const Options *options);
    void (*prepare)(Job *job, const Options *options, RunRequest *request);

    /* In the place of run_program(). It may also give -1, after a message. */
    int (*run)(Job *job, const Options *options, const RunRequest *request, Report *report);

    /* Asked again and again while the program runs. */
    bool (*must_stop)(const Settings *settings, pid_t program, const Collector *collector);

    /* Adds what the report must say of its options. `outcome` joins each process's Outcome.own. */
    void (*remark)(Job *job, Report *report, const Settings *settings, uint32_t outcome);

    /* For `inspect`: what the code alone shows. The findings go into `lasting`. */
    void (*inspect)(Job *job, Job *lasting, const Kernel *kernel, const char *name,
                    Findings *findings);
} Tool;

#define DEFAULTS(variable) .defaults = {(const uint8_t *)&(variable), sizeof(variable)}

/* In tools/. The list ends with null, and LogHeader.tool is a place in it. */
extern const Tool *const tools[];
extern const Tool *const main_tool; /* whose probes `inspect` and `selftest` try */
extern const Tool *const null_tool; /* which has none */

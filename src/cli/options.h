/* The options of the commands that run a program. */
#pragma once

#include "base/vec.h"
#include "cli/device.h"
#include "record/settings.h"
#include "tools/tools.h"

/* Those of `fence` on a GPU. */
typedef struct {
    const char *given; /* the name of one that was given, or null */
    unsigned runs;
    const char *check, *profile; /* null for none */
    double timeout;              /* 0 for the default */
    StressKind stress;
    bool repair, keep_ids;
} FenceOptions;

typedef struct {
    DeviceChoice device;
    bool strict;
    unsigned sm; /* of --arch, or 0 */
    const char *seed;
    const char *json, *html, *sarif, *log_file;
    int error_exitcode; /* 0 for none */
    size_t print_limit;
    double refresh; /* in seconds; 0 for never */
    double linger;  /* in seconds */
    bool show_notes, gen_suppressions;
    VEC(const char *) suppressions; /* paths */
    const char *dump_folder;        /* as given; null for none */
    FenceOptions fence;
    const char *profile;                         /* of `diverge`; null for the user's own */
    const char *scheduler_option, *stack_option; /* the name of one that was given, or null */
    Settings settings;
    char **words, **command; /* from the tool's name on, and from the program's */
} Options;

/* Ends the launcher with a message if the call is wrong. */
Options options_read(Job *job, ToolId tool, int argc, char **argv);

/* Those that shape a report. `command` gets the files. */
Options options_read_for_report(Job *job, int argc, char **argv);

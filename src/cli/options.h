/* The options of the commands that run a program. */
#pragma once

#include "base/vec.h"
#include "cli/device.h"
#include "record/settings.h"
#include "tools/tools.h"

typedef struct {
    DeviceChoice device;
    bool strict;
    const char *seed;
    const char *json, *log_file;
    int error_exitcode; /* 0 for none */
    size_t print_limit;
    bool show_notes, gen_suppressions;
    VEC(const char *) suppressions; /* paths */
    const char *dump_folder;        /* as given; null for none */
    Settings settings;
    char **command;
} Options;

/* Ends the launcher with a message if the call is wrong. */
Options options_read(Job *job, ToolId tool, int argc, char **argv);

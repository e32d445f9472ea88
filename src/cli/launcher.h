/* Runs a program with the agent in front of its driver, and reads what came of it. */
#pragma once

#include "report/report.h"
#include "tools/tools.h"

typedef struct {
    char *const *command;
    ToolId tool;
    const char *driver; /* from find_driver(); with null the program runs without the agent */
    FILE *output;       /* replaces the program's stdout, unless null */
} RunRequest;

/* The path of NVIDIA's driver library, or null. */
const char *find_driver(Job *job);

/* The path of a file in the installed tree's lib/warpsan. */
char *installed_file(Job *job, const char *name);

/* Gives 0 and fills `report`, or the errno for which the program could not be started. */
int run_program(Job *job, const RunRequest *request, Report *report);

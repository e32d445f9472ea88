/* The commands. Each takes its own arguments, from its name on, and gives the exit status. A call
   of fail() ends the launcher with status 2. */
#pragma once

#include "tools/tools.h"

#include <getopt.h>

enum {
    EXIT_WRONG_CALL = 2,
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127
};

int command_check(Job *job, ToolId tool, int argc, char **argv);
int command_inspect(Job *job, int argc, char **argv);
int command_litmus(Job *job, int argc, char **argv);
int command_report(Job *job, int argc, char **argv);
int command_selftest(Job *job, int argc, char **argv);
int command_tune(Job *job, int argc, char **argv);

#define WRONG_CALL(job, ...) fail(job, REASON_INTERNAL, __VA_ARGS__)

/* getopt_long() with our messages. With `stop`, options end at the first other word. It answers
   --help, which must be among `options` as 'h', and exits. */
int next_option(Job *job, int argc, char **argv, const struct option *options, bool stop);

/* The option's value as a whole number up to `largest`. */
unsigned long option_number(Job *job, const char *name, const char *text, unsigned long largest);

extern const char usage[];

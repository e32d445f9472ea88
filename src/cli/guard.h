/* Keeps a command's outputs off its inputs and off one another, however their paths are spelled. */
#pragma once

#include "base/vec.h"
#include "cli/contents.h"
#include "cli/output.h"

/* Zero-initialise to start one, and name the inputs first. */
typedef struct {
    VEC(struct FileUse) uses;
} Guard;

/* `role` completes "it is", as in "a saved report". `path` may be null, and need not exist. */
void guard_input(Job *job, Guard *guard, const char *role, const char *path);

/* The program, the files that its arguments name, and its stdin. */
void guard_command(Job *job, Guard *guard, char *const *words);

/* Ends the launcher with a message if the output, or with `has_ranks` one of the files beside it,
   would replace a file that is in use, or if it holds something of another kind than `written`. */
void guard_output(Job *job, Guard *guard, const char *option, const Output *output,
                  Contents written, bool has_ranks);

/* A program that starts the launcher itself, as warpsan.start() does. It runs

       warpsan --attach LIFELINE STDERR DRIVER TOOL [options] -- COMMAND

   with two descriptors, the path of a driver that it has loaded already, and a tool. The last two
   may be empty. Until the launcher is ready, what it prints goes to whoever started it.

   Over the lifeline, the launcher sends its folder and the program's new environment, as texts that
   end with an empty one. At its end the program sends its exit status, and gets the one to use. */
#pragma once

#include "base/job.h"

#include <sys/types.h>

typedef struct {
    pid_t program;
    int lifeline, errors;
} Attachment;

enum {
    ATTACHMENT_WORDS = 3 /* before the tool */
};

/* Goes on in a process that is neither the program's child nor in its session, so that the
   program's waits and its terminal's signals pass it by. */
Attachment attachment_open(Job *job, char **words);

/* Sends the folder and this process's environment. */
void attachment_greet(const Attachment *attachment, const char *folder);

/* If so, `exit_code` gets the program's, or -1 where it did not end by exit(). */
bool attachment_has_ended(const Attachment *attachment, int *exit_code);

void attachment_close(const Attachment *attachment, int exit_code);

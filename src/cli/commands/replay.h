/* A saved launch in the place of a program. */
#pragma once

#include "cli/options.h"

/* Whether the options' program is a folder. */
bool replay_is_asked_for(const Options *options);

/* The replayer's command for that folder, which is read first so that a bad one costs no run. */
char **replay_words(Job *job, const Options *options, const char *driver, bool compares);

#pragma once

#include "base/job.h"

/* `word` as a shell reads it back. */
const char *shell_quote(Job *job, const char *word);

/* The words, which end with null, as one line for a shell. */
const char *shell_join(Job *job, char *const *words);

/* The words of a script, without their quotes and the operators between them, and then null.
   Nothing is expanded. */
char **shell_split(Job *job, const char *script);

/* Whether the word after this one is a script, as in `sh -c` and `bash -lc`. */
bool shell_is_script_flag(const char *word);

/* Reports are sent on, so they leave out the tokens, keys and passwords of a command line. */
#pragma once

#include "base/job.h"

/* A copy of the words, which end with null, with *** for each secret. Masking it again changes
   nothing. */
char **secrets_mask(Job *job, char *const *command);

#pragma once

#include "base/job.h"

/* `word` as a shell reads it back. */
const char *shell_quote(Job *job, const char *word);

#pragma once

#include "base/job.h"

/* The absolute path in an XDG variable, or else `in_home` below the home. Null without either. */
const char *user_folder(Job *job, const char *variable, const char *in_home);

/* Makes the missing folders above `path`, for the user alone. A failure shows when it is used. */
void make_parent_folders(char *path);

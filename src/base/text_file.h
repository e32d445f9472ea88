/* The one way in which a user's text file gets into memory. */
#pragma once

#include "base/job.h"

/* Gives the file without its byte-order mark, and with a zero after its last byte. Returns 0 or an
   errno value: EFBIG for more than `limit` bytes, also from a pipe or a device that never ends. */
int text_file_read(Job *job, const char *path, size_t limit, Bytes *text);

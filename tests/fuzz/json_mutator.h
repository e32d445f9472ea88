/* Inputs that are JSON documents with a zero between them. Most changes of bytes only break the
   syntax, so a target that links this gets two changes in three made to a value. */
#pragma once

#include "base/job.h"

/* Gives the next document, and steps over it. */
Bytes take_part(Bytes *rest);

/* Finds the program's own call among native frames. */
#pragma once

#include "report/document/source.h"

typedef struct {
    const char *function; /* may be null */
    const char *object;   /* the program or library; null for a Python frame */
    SourceLine source;
} HostFrame;

typedef VEC(HostFrame) HostFrames;

HostFrames finding_stack(Job *job, const json_t *finding);

/* The index of the first frame outside the driver, the runtime and the stubs that nvcc writes for a
   launch of `kernel`, which may be null. The count if there is none. */
size_t first_caller(const HostFrames *native, const char *kernel);

/* From there on, the first frame that is not known to be in a library's header, such as Thrust's,
   or in one of NVIDIA's libraries. */
size_t nearest_own_caller(const HostFrames *native, size_t first);

/* The call that stands for the user's place, if a value's own line is a library's or unknown. Null
   otherwise, and if there is none. */
const json_t *finding_caller(Job *job, const json_t *finding);

/* Whether the finding's line is one of the host's stack, and so not the kernel's own. */
bool finding_is_at_host_line(const json_t *finding);

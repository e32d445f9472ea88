/* From a place that the agent recorded to frames and the user's own line. */
#pragma once

#include "record/record.h"
#include "report/collect/finding.h"
#include "report/collect/source/generated.h"

typedef struct Stacks Stacks;

Stacks *stacks_open(Job *job, const LogHeader *log);

/* Describes a call made at `place`. For a launch, `kernel` is the kernel's symbol and `in_kernel`
   the line that its own table gives, if any; for another call both are empty. Results are cached,
   live as long as the job, and can be had after the process has ended. */
HostCall stacks_describe(Stacks *stacks, HostPlace place, const char *kernel, SourceLine in_kernel);

/* The same for an instruction that is known to do `does`, which picks a fused kernel's line. */
HostCall stacks_describe_doing(Stacks *stacks, HostPlace place, const char *kernel,
                               SourceLine in_kernel, Does does);

/* The `module` of such a call, without the cost of its native frames. It is `job`'s. */
const char *stacks_module(const Stacks *stacks, Job *job, HostPlace place, const char *kernel);

void stacks_close(Stacks *stacks);

/* For when the log's entries have been freed, and others may get their numbers. */
void stacks_forget(Stacks *stacks);

#include "report/stacks.h"

Stacks *stacks_open(Job *job, const LogHeader *log)
{
    (void)job;
    return (Stacks *)log;
}

HostCall stacks_describe(Stacks *stacks, HostPlace place, const char *kernel, SourceLine in_kernel)
{
    (void)stacks;
    (void)kernel;
    return (HostCall){.source = in_kernel, .step = place.step};
}

void stacks_close(Stacks *stacks)
{
    (void)stacks;
}

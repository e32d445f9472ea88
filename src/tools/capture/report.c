#include "report/collect/reader.h"
#include "report/document/tools.h"

static void *open_process(const Reading *reading, uint32_t pid)
{
    (void)pid;
    return (void *)reading;
}

/* The agent keeps track of allocations only for a tool that has one. */
static const Reader reader = {open_process};

const ToolReport capture_report = {"capture", .gap_names = NAMES("bulk copies and textures"),
                                   .only_rewrites = true, .reader = &reader};

/* Missing and too narrow memory fences. */
#include "tools/fence/probes.h"
#include "tools/fence/renumber.h"
#include "tools/tools.h"

static uint64_t state_size(const Settings *settings, uint32_t sites)
{
    (void)settings;
    (void)sites;
    return 0;
}

const Tool tool_fence = {
    .name = "fence",
    .varies_by_run = true,
    .probe = {sizeof(Renumbering), fence_select, .emit_inline = fence_emit, .renumbers = true},
    .state_size = state_size,
    .gap_names = (const char *const[]){NULL},
    .observes = true,
};

#include "stress/pattern.h"

#include <string.h>

const char *const stress_names[STRESS_KINDS] = {"none", "tuned", "random", "cache"};

/* What `warpsan tune` found on an H100. */
const StressPattern hopper_pattern = {.patch_words = 64, .spread = 12, .sequence = "sssls"};

const StressPattern *pattern_for(const StressProfile *profile, const char *device_name)
{
    for (uint32_t i = 0; i < profile->count && i < MAX_TUNED_DEVICES; i++)
        if (!strncmp(profile->devices[i].name, device_name, DEVICE_NAME_SIZE - 1))
            return &profile->devices[i].pattern;
    return &hopper_pattern;
}

uint32_t pattern_mask(const StressPattern *pattern, char access)
{
    uint32_t mask = 0;
    for (unsigned i = 0; i < MAX_SEQUENCE && pattern->sequence[i]; i++)
        mask |= (uint32_t)(pattern->sequence[i] == access) << i;
    return mask;
}

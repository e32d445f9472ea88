/* A profile. What is accepted must be safe to hand to the stress kernels. */
#include "fuzz.h"
#include "stress/profile.h"

#include <string.h>

void fuzz(Job *job, Bytes input)
{
    const char *path = fuzz_file(input);
    StressProfile profile = profile_read(job, path);
    FUZZ_ASSERT(profile.count <= MAX_TUNED_DEVICES);
    for (uint32_t i = 0; i < profile.count; i++) {
        const StressPattern *pattern = pattern_for(&profile, profile.devices[i].name);
        FUZZ_ASSERT(pattern->patch_words >= 1 && pattern->patch_words <= MAX_PATCH_WORDS);
        FUZZ_ASSERT(pattern->spread >= 1 && pattern->spread <= STRESS_PATCHES);
        FUZZ_ASSERT(pattern->sequence[0] && !pattern->sequence[strspn(pattern->sequence, "ls")]);
    }
    BranchCosts costs = profile_read_costs(job, path);
    for (uint32_t i = 0; i < costs.count; i++)
        FUZZ_ASSERT(costs.devices[i].cycles >= 0 && costs.devices[i].cycles <= MAX_BRANCH_CYCLES);
}

#include "cli/run/launcher.h"
#include "stress/profile.h"
#include "tools/diverge/diverge.h"

static const Option options[] = {
    {"--profile", "FILE", "take the cost of a branch from FILE, not from your own profile",
     parse_text, AT(profile)},
    {0},
};

static void prepare(Job *job, const Options *given, RunRequest *request)
{
    *(BranchCosts *)request->settings.own = profile_read_costs(job, given->profile);
}

const Tool diverge_tool = {
    "diverge",
    "count divergent branches, and what they cost",
    (const OptionTable[]){{"diverge", options}, {0}},
    .probe = &diverge_probe,
    .prepare = prepare,
};

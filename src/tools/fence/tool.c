#include "cli/cli.h"
#include "stress/profile.h"
#include "tools/fence/probes/probes.h"
#include "tools/fence/runs/mpi.h"
#include "tools/fence/runs/series.h"

#include <stdlib.h>
#include <sys/random.h>

enum {
    NEEDS_GPU = OWN_MARK
};

/* The choices are in the order of StressKind, whose first comes last. */
static void parse_stress(Job *job, const Option *option, const char *text, void *field)
{
    unsigned choice;
    parse_choice(job, option, text, &choice);
    *(uint32_t *)field = (choice + 1) % STRESS_KINDS;
}

#define OWN(member) AT_OWN(FenceSettings, member)

static const Option options[] = {
    {"--runs", "N", "runs with stress, and as many without (default 20)", parse_number, OWN(runs),
     1, INT32_MAX, .marks = NEEDS_GPU},
    {"--check", "COMMAND", "a run also fails if COMMAND does; it reads the run's stdout",
     parse_text, AT(shell_command), .marks = NEEDS_GPU},
    {"--timeout", "SECONDS", "a run also fails if it takes longer", parse_seconds, OWN(timeout),
     .marks = NEEDS_GPU},
    {"--repair", NULL, "search for the fences that end the failures", parse_flag, OWN(repair)},
    {"--seed", "N", "picks the ids and the words under stress", parse_seed, AT(seed)},
    {"--stress", "KIND", "tuned (default), random, cache or none", parse_stress,
     OWN(perturbation.stress), CHOICES("tuned", "random", "cache", "none"), NEEDS_GPU},
    {"--profile", "FILE", "take the tuned stress from FILE, not from your own profile", parse_text,
     AT(profile), .marks = NEEDS_GPU},
    {"--delay", "WHAT", "hold up warps, copies, all (default) or none", parse_choice,
     OWN(perturbation.delays), CHOICES(DELAY_NAMES), NEEDS_GPU},
    {"--keep-ids", NULL, "do not permute thread and block ids", parse_flag, OWN(keep_ids),
     .marks = NEEDS_GPU},
    {0},
};

static uint64_t choose_seed(const char *given)
{
    uint32_t drawn = 0;
    if (given)
        return strtoull(given, NULL, 10);
    return getrandom(&drawn, sizeof drawn, 0) > 0 ? drawn : 0;
}

static void prepare(Job *job, const Options *given, RunRequest *request)
{
    Settings *settings = &request->settings;
    FenceSettings *fence = (void *)settings->own;
    settings->observes = request->device.is_cpu;
    if (settings->observes && fence->repair)
        WRONG_CALL(job, "--repair needs a GPU; without it, the CPU device names what a race lacks");
    if (settings->observes && options_marked(given, NEEDS_GPU))
        fprintf(stderr, "warpsan: on the CPU device fence needs one run, and %s has no effect\n",
                options_marked(given, NEEDS_GPU));
    if (settings->observes)
        return;
    refuse_within_mpi(given->words, given->command);
    /* An error is a run that failed, so no launch waits for a verdict. */
    settings->waits_for_errors = settings->exit_on_first_error = false;
    fence->check = given->shell_command;
    request->refresh = 0;
    request->take_early = NULL;
    fence->perturbation.permutes = !fence->keep_ids;
    fence->perturbation.seed = choose_seed(given->seed);
    fence->perturbation.profile = profile_read(job, given->profile);
}

static int run(Job *job, const Options *given, const RunRequest *request, Report *report)
{
    return request->settings.observes ? run_program(job, request, report)
                                      : fence_run(job, given, request, report);
}

static const FenceSettings defaults = {
    .perturbation = {.delays = DELAY_ALL, .stress = STRESS_TUNED}, .runs = 20};

const Tool fence_tool = {
    "fence",
    "find missing memory fences",
    (const OptionTable[]){{"fence on a GPU", options}, {0}},
    DEFAULTS(defaults),
    .probe = &fence_probe,
    .prepare = prepare,
    .run = run,
};

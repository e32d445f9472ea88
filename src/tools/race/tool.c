#include "cli/cli.h"
#include "cli/run/launcher.h"
#include "tools/race/race.h"
#include "tools/race/trace.h"

enum {
    NEEDS_TRACES = OWN_MARK,
    MOST_MEGABYTES = 512
};

#define OWN(member) AT_OWN(RaceSettings, member)

static const Option options[] = {
    {"--every-launch", NULL, "trace every launch as fully as a kernel's first", parse_flag,
     OWN(traces_every_launch), .marks = NEEDS_TRACES},
    {"--trace-size", "MB", "the room for one launch's trace (default 32)", parse_number,
     OWN(trace_megabytes), 1, MOST_MEGABYTES, .marks = NEEDS_TRACES},
    {"--traces", NULL, "CPU device: use the GPU's method", parse_flag, OWN(uses_probes)},
    {0},
};

static void prepare(Job *job, const Options *given, RunRequest *request)
{
    Settings *settings = &request->settings;
    settings->observes = request->device.is_cpu && !race_settings(settings)->uses_probes;
    if (settings->observes && options_marked(given, NEEDS_TRACES))
        WRONG_CALL(job, "the CPU device sees every access, so %s needs --traces there",
                   options_marked(given, NEEDS_TRACES));
    /* A trace is judged while the program goes on. */
    settings->waits_for_errors = false;
}

static const RaceSettings defaults = {.trace_megabytes = 32};

const Tool race_tool = {
    "race",
    "find data races, from one run",
    (const OptionTable[]){{"race", options}, {0}},
    DEFAULTS(defaults),
    .probe = &race_probe,
    .prepare = prepare,
};

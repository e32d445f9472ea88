#include "cli/cli.h"
#include "cli/run/launcher.h"
#include "tools/hang/findings/schedule.h"
#include "tools/hang/findings/warnings.h"
#include "tools/hang/probes/sites.h"
#include "tools/hang/runs/stall.h"
#include "tools/hang/settings.h"

enum {
    NEEDS_STACK = OWN_MARK,
    NEEDS_OBSERVER = 2 * OWN_MARK,
    OBSERVED = NEEDS_CPU_DEVICE | NEEDS_OBSERVER
};

static void parse_timeout(Job *job, const Option *option, const char *text, void *field)
{
    double seconds;
    parse_seconds(job, option, text, &seconds);
    *(uint64_t *)field = (uint64_t)MAX(1000 * seconds, 1);
}

static void parse_bound(Job *job, const Option *option, const char *text, void *field)
{
    HangSettings *settings = field;
    parse_number(job, option, text, &settings->explore_bound);
    settings->explore = true;
}

static void parse_schedule(Job *job, const Option *option, const char *text, void *field)
{
    if (strlen(text) >= PATH_MAX || !schedule_read(job, text, &(Schedule){0}))
        WRONG_CALL(job, "%s takes a schedule as --explore prints it, not '%.100s'", option->name,
                   text);
    memcpy(field, text, strlen(text) + 1);
}

static const Option options[] = {
    {"--timeout", "SECONDS",
     "end the program when a launch has run so long (default 60), or,\n"
     "if this is given, when the host has left the GPU idle as long",
     parse_timeout, AT_OWN(HangSettings, timeout)},
    {"--dump-on-error", "DIR", "save the first launch that runs for half of the timeout",
     parse_text, AT(dump_folder)},
    {"--watchdog", NULL, "CPU device: use the GPU's method", parse_flag,
     AT_OWN(HangSettings, uses_watchdog)},
    {0},
};

static const Option cpu_options[] = {
    {"--scheduler", "NAME", "independent (default), stack or fair", parse_choice,
     AT(settings.scheduling.kind), CHOICES(SCHEDULER_NAMES), OBSERVED},
    {"--branch-order", "SIDE", "stack: lowest (default), highest, taken or fallthrough runs first",
     parse_choice, AT(settings.scheduling.order), CHOICES(ORDER_NAMES), OBSERVED | NEEDS_STACK},
    {"--reconverge", "WHERE", "stack: compiler (default), earliest, loop or never", parse_choice,
     AT(settings.scheduling.rejoin), CHOICES(REJOIN_NAMES), OBSERVED | NEEDS_STACK},
    {"--explore", NULL, "search the interleavings of each launch for a hang", parse_flag,
     AT_OWN(HangSettings, explore), .marks = OBSERVED},
    {"--explore-bound", "N", "search at most N states of each (default 100000)", parse_bound,
     AT(settings.own), 1, INT32_MAX / 16, .marks = OBSERVED},
    {"--replay", "SCHEDULE", "follow a schedule that --explore printed", parse_schedule,
     AT_OWN(HangSettings, replay), .marks = OBSERVED},
    {"--trace", NULL, "print each instruction with the warp's masks and stack", parse_flag,
     AT_OWN(HangSettings, trace), .marks = OBSERVED},
    {0},
};

static void check_options(Job *job, const Options *given)
{
    SchedulerKind kind = given->settings.scheduling.kind;
    if (options_marked(given, NEEDS_STACK) && kind != SCHEDULER_STACK)
        WRONG_CALL(job, "%s needs --scheduler stack", options_marked(given, NEEDS_STACK));
    if (given->strict && kind != SCHEDULER_INDEPENDENT)
        WRONG_CALL(job, "--strict needs --scheduler independent");
    if (options_marked(given, NEEDS_OBSERVER) && hang_settings(&given->settings)->uses_watchdog)
        WRONG_CALL(job, "%s does not go with --watchdog", options_marked(given, NEEDS_OBSERVER));
}

static void prepare(Job *job, const Options *given, RunRequest *request)
{
    const HangSettings *own = hang_settings(&given->settings);
    request->settings.observes = request->device.is_cpu && !own->uses_watchdog;
    if (given->dump_folder && request->settings.observes)
        WRONG_CALL(job, "on the CPU device, --dump-on-error needs --watchdog");
    if (given->dump_folder)
        request->settings.dump_after = (double)timeout_milliseconds(own) / 2000;
}

static bool must_stop(const Settings *settings, pid_t program, const Collector *collector)
{
    static HostWatch host;
    uint64_t timeout = hang_settings(settings)->timeout;
    return timeout && host_has_stalled(&host, program, collector_idle_time(collector), timeout);
}

static void remark(Job *job, Report *report, const Settings *settings, uint32_t outcome)
{
    (void)outcome;
    if (*hang_settings(settings)->replay && !report->was_stopped)
        *VEC_ADD(job, &report->remarks) = "--replay: no launch hung at the end of the schedule";
}

static const HangSettings defaults = {.explore_bound = 100000};

const Tool hang_tool = {
    "hang",
    "say where a kernel is stuck, and why",
    (const OptionTable[]){{"hang", options}, {"hang on the CPU device", cpu_options}, {0}},
    DEFAULTS(defaults),
    .probe = &hang_probe,
    .check_options = check_options,
    .prepare = prepare,
    .must_stop = must_stop,
    .remark = remark,
    .inspect = hang_warnings,
};

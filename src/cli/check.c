/* The commands that run a program under a tool. */
#include "cli/cache.h"
#include "cli/cli.h"
#include "cli/fence/fence.h"
#include "cli/forms.h"
#include "cli/launcher.h"
#include "cli/live.h"
#include "cli/prepare.h"
#include "cli/streams.h"
#include "cli/trust.h"
#include "stress/profile.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

static Device device_for(Job *job, ToolId tool, const Options *options)
{
    Device device = choose_device(job, options->device);
    if (!device.is_cpu && (options->strict || (options->seed && tool != TOOL_FENCE)))
        WRONG_CALL(job, "%s works only on the CPU device; add --device cpu",
                   options->strict ? "--strict" : "--seed");
    if (!device.is_cpu && options->sm)
        WRONG_CALL(job, "--arch works only on the CPU device; add --device cpu");
    if (!device.is_cpu && options->scheduler_option)
        WRONG_CALL(job, "%s works only on the CPU device; add --device cpu",
                   options->scheduler_option);
    if (!device.is_cpu && tool_by_id(tool)->observes && !tool_by_id(tool)->probe.select)
        WRONG_CALL(job, "%s works only on the CPU device; add --device cpu",
                   tool_by_id(tool)->name);
    if (!device.driver)
        WRONG_CALL(job, "--device gpu needs NVIDIA's driver, and " DRIVER_NAME " was not found");
    device.strict = options->strict;
    device.seed = options->seed;
    device.sm = options->sm;
    return device;
}

/* So that our parent sees what it would have seen of the program. */
static void end_by_signal(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
}

/* What becomes of each report of a run, the early ones and the last. */
typedef struct {
    Forms forms;
    const Suppressions *suppressions;
    Live *live;
} Destination;

/* In one piece, since other ranks may share the stream. */
static void gather_stderr(void)
{
    static char buffer[1 << 16];
    setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
}

/* What is printed has been saved first, so that a kill loses nothing that was reported. */
static void take_early(Job *job, Report *report, void *argument)
{
    Destination *to = argument;
    const json_t *document = forms_save_run(job, &to->forms, to->suppressions, report, &(bool){0});
    gather_stderr();
    live_print(job, to->live, document, to->forms.options->show_notes);
}

int command_check(Job *job, ToolId tool, int argc, char **argv)
{
    streams_outlast_readers();
    Options options = options_read(job, tool, argc, argv);
    RunRequest request = {options.command, options.settings.screen ? TOOL_SCREEN : tool,
                          device_for(job, tool, &options), NULL, options.settings};
    request.suppressions =
        suppressions_read(job, options.suppressions.items, options.suppressions.count);
    request.settings.rank = rank_from_environment();
    Destination to = {forms_open(job, &options, request.settings.rank), request.suppressions,
                      live_open(job, options.print_limit)};
    if (options.dump_folder)
        prepare_dump_folder(job, &request.settings, options.dump_folder);
    cache_prepare(job, &request.settings);
    if (request.settings.poison)
        prepare_pytorch_allocator(job);
    if (tool == TOOL_DIVERGE)
        request.settings.branch_costs = profile_read_costs(job, options.profile);
    trust_establish(job, &request.device, &request.settings);
    request.linger = options.linger;
    bool reruns = tool == TOOL_FENCE && fence_prepare(job, &options, &request);
    if (!reruns) {
        request.refresh = options.refresh;
        request.take_early = take_early;
        request.argument = &to;
    }
    Report report;
    int error =
        reruns ? fence_run(job, &options, &request, &report) : run_program(job, &request, &report);
    if (error) {
        forms_abandon(&to.forms);
        if (error < 0)
            return EXIT_WRONG_CALL;
        fputs("warpsan: cannot run ", stderr);
        write_inert(stderr, request.command[0]);
        fprintf(stderr, ": %s\n", strerror(error));
        return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
    }

    streams_outlast_readers(); /* again, since the runs of fence had a handler of their own */
    bool saved;
    const json_t *document = forms_save_run(job, &to.forms, to.suppressions, &report, &saved);
    gather_stderr();
    clearerr(stderr);
    forms_write_text(job, &options, document, stderr);
    if ((fflush(stderr) || ferror(stderr)) && !forms_are_asked_for(&options))
        saved = !findings_count(document, SEVERITY_ERROR) &&
                !findings_count(document, SEVERITY_WARNING);

    if (options.error_exitcode && forms_fail(document))
        return options.error_exitcode;
    if (report.was_stopped)
        return EXIT_FAILURE;
    if (report.signal)
        end_by_signal(report.signal);
    return report.exit_code || saved ? report.exit_code : EXIT_WRONG_CALL;
}

/* The commands that run a program under a tool. */
#include "cli/cli.h"
#include "cli/fence/fence.h"
#include "cli/forms.h"
#include "cli/launcher.h"
#include "cli/prepare.h"
#include "report/ranks.h"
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

int command_check(Job *job, ToolId tool, int argc, char **argv)
{
    Options options = options_read(job, tool, argc, argv);
    RunRequest request = {options.command, tool, device_for(job, tool, &options), NULL,
                          options.settings};
    request.suppressions =
        suppressions_read(job, options.suppressions.items, options.suppressions.count);
    if (options.dump_folder)
        prepare_dump_folder(job, &request.settings, options.dump_folder);
    if (request.settings.poison)
        prepare_pytorch_allocator(job);
    if (tool == TOOL_DIVERGE)
        request.settings.branch_costs = profile_read_costs(job, options.profile);
    bool reruns = tool == TOOL_FENCE && fence_prepare(job, &options, &request);
    Forms forms = forms_open(job, &options, rank_from_environment());
    Report report;
    int error =
        reruns ? fence_run(job, &options, &request, &report) : run_program(job, &request, &report);
    if (error) {
        forms_abandon(&forms);
        if (error < 0)
            return EXIT_WRONG_CALL;
        fputs("warpsan: cannot run ", stderr);
        write_inert(stderr, request.command[0]);
        fprintf(stderr, ": %s\n", strerror(error));
        return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
    }

    report.show_notes = options.show_notes;
    report.shows_stacks = options.settings.backtrace;
    report_set_rank(job, &report, rank_from_environment());
    suppressions_apply(job, request.suppressions, &report);

    signal(SIGPIPE, SIG_IGN);
    bool saved = forms_save(job, &forms, &report);
    setvbuf(stderr, NULL, _IOLBF, 0);
    forms_write_text(job, &options, &report, stderr);

    if (options.error_exitcode && (report_count(&report, SEVERITY_ERROR) ||
                                   !report_checked_anything(&report) || report.is_incomplete))
        return options.error_exitcode;
    if (report.was_stopped)
        return EXIT_FAILURE;
    if (report.signal)
        end_by_signal(report.signal);
    return report.exit_code || saved ? report.exit_code : EXIT_WRONG_CALL;
}

#include "cli/run/remarks.h"

#include <inttypes.h>

#define REMARK(...) (*VEC_ADD(job, &report->remarks) = job_format(job, __VA_ARGS__))

static void remark_on_dump(Job *job, Report *report, const Settings *settings,
                           const ProcessSummary *process)
{
    unsigned long long launch = process->outcome.dumped_launch;
    int error = process->outcome.dump_error;
    if (!launch)
        return;
    JobRank rank = process->rank;
    const char *path = dump_path(job, settings->dump_folder, rank.starter ? rank : settings->rank,
                                 process->pid, launch);
    if (error)
        REMARK("launch %llu could not be saved in %s: %s", launch, path, strerror(error));
    else
        REMARK("the parameters and buffers of launch %llu are in %s", launch, path);
}

static void remark_on_start(Job *job, Report *report, const Settings *settings,
                            const LogHeader *log, uint64_t last_step)
{
    if (settings->start_on_signal && !log->settings.signal_came)
        REMARK("--start-on-signal: warpsan got no SIGUSR1, so the checks never started");
    if (settings->start_step && !last_step)
        REMARK("--start-step: no framework counted training steps, so the checks never started; "
               "--launch-skip and --start-on-signal work for any program");
    else if (last_step < settings->start_step)
        REMARK("--start-step: the last launch was in step %" PRIu64 ", so the checks never started",
               last_step);
}

void remark_on_settings(Job *job, Report *report, const Tool *tool, const Settings *settings,
                        const LogHeader *log, const ProcessSummaries *processes)
{
    uint32_t flags = 0, own = 0;
    uint64_t last_step = 0;
    VEC_EACH (process, processes) {
        JobRank rank = process->rank;
        if (report->part_of && (!rank.starter || rank.number != report->ranks.reported.items[0]))
            continue;
        flags |= process->outcome.flags;
        own |= process->outcome.own;
        last_step = MAX(last_step, process->outcome.last_step);
        if (*settings->dump_folder)
            remark_on_dump(job, report, settings, process);
    }
    remark_on_start(job, report, settings, log, last_step);
    if (tool->remark)
        tool->remark(job, report, settings, own);
    if (flags & OUTCOME_PLACES_DROPPED)
        REMARK("the table of host stacks was full, so later launches may lack their host line");
    if (settings->waits_for_errors && flags & OUTCOME_WAIT_LAPSED)
        REMARK("the program went on past some launches before they were judged, since kernels ran "
               "on or a stream was being captured");
}

static bool starts_remote_ranks(const char *program)
{
    static const char *const names[] = {"srun",    "mpirun", "mpiexec", "orterun",
                                        "prterun", "aprun",  "flux"};
    const char *name = basename(program);
    for (size_t i = 0; i < COUNT(names); i++)
        if (strcspn(name, ".") == strlen(names[i]) && !strncmp(name, names[i], strlen(names[i])))
            return true;
    return false;
}

void remark_on_ending(Job *job, Report *report, const Settings *settings)
{
    if (report->is_early)
        REMARK("the report is cut off: it was saved while the program still ran, and lacks "
               "whatever came after that");
    else if (report->was_stopped && !settings->exit_on_first_error)
        REMARK("warpsan ended the program");
    else if (report->was_stopped)
        REMARK("warpsan ended the program at an error, as asked");
    else if (report->signal)
        REMARK("the report is cut off: the program was ended by signal %d (%s); work that it left "
               "on the GPU may not have been checked",
               report->signal, strsignal(report->signal));
    else if (report->has_vanished)
        REMARK("the report is cut off: the program ended without calling exit(), as by a signal; "
               "work that it left on the GPU may not have been checked");
    else if (report->interruption)
        REMARK("the report is cut off: the run was interrupted by signal %d (%s)",
               report->interruption, strsignal(report->interruption));
    /* A run of several ranks has said this of each. */
    if (report_checked_anything(report) || report->parts.count || report->part_of)
        return;
    if (!report->is_early && !report->kernels.count && starts_remote_ranks(report->command[0]))
        REMARK("no rank was seen on this machine, and warpsan cannot follow one to another; put "
               "warpsan inside the job's launcher to check every rank");
    *VEC_ADD(job, &report->remarks) = report_why_nothing(report);
}

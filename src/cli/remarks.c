#include "cli/remarks.h"

#include <inttypes.h>

#define REMARK(...) (*VEC_ADD(job, &report->remarks) = job_format(job, __VA_ARGS__))

static void remark_on_dump(Job *job, Report *report, const char *folder,
                           const ProcessEntry *process)
{
    unsigned long long launch = process->outcome.dumped_launch;
    int error = process->outcome.dump_error;
    if (!launch)
        return;
    const char *path = job_format(job, "%s/" DUMP_NAME, folder, process->pid, launch);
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

static void remark_on_poison(Job *job, Report *report, uint32_t flags)
{
    if (flags & OUTCOME_HAS_PYTORCH && flags & OUTCOME_POISONED_POOL)
        REMARK("--poison: PyTorch ran with backend:cudaMallocAsync in place of its caching "
               "allocator, so that every new tensor was poisoned");
    else if (flags & OUTCOME_HAS_PYTORCH)
        REMARK("--poison: PyTorch kept its own allocator, and any blocks that it reused were not "
               "poisoned again");
    if (flags & OUTCOME_POISON_FAILED)
        REMARK("--poison: some allocations could not be filled");
}

void remark_on_settings(Job *job, Report *report, const Settings *settings, const LogHeader *log)
{
    uint32_t flags = 0;
    uint64_t last_step = 0;
    for (EntryId id = log_next(log, 0); id; id = log_next(log, id)) {
        const ProcessEntry *process =
            log_entry(log, id, ENTRY_PROCESS, sizeof *process, &(size_t){0});
        if (!process)
            continue;
        flags |= process->outcome.flags;
        last_step = MAX(last_step, process->outcome.last_step);
        if (*settings->dump_folder)
            remark_on_dump(job, report, settings->dump_folder, process);
    }
    remark_on_start(job, report, settings, log, last_step);
    if (*settings->replay && !report->was_stopped)
        REMARK("--replay: no launch hung at the end of the schedule");
    if (settings->poison)
        remark_on_poison(job, report, flags);
    if (settings->lockstep && flags & OUTCOME_LOCKSTEP_LAPSED)
        REMARK("the program went on past some launches before they were judged, since kernels ran "
               "on or a stream was being captured");
}

#include "tools/fence/runs/rerun.h"

#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* Without --timeout, a run may take this much longer than any before it. */
#define SLOWDOWN 20.0
#define SPARE_SECONDS 30.0

static volatile sig_atomic_t signal_between_runs;

static void note_signal(int number)
{
    signal_between_runs = number;
}

static void handle_signals(sighandler_t handler)
{
    static const int ending[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGPIPE};
    for (size_t i = 0; i < COUNT(ending); i++)
        if (signal(ending[i], handler) == SIG_IGN)
            signal(ending[i], SIG_IGN);
}

Rerunner *rerunner_open(Job *job, const RunRequest *request)
{
    const FenceSettings *options = fence_settings(&request->settings);
    Rerunner *rerunner = NEW(job, Rerunner, 1);
    *rerunner = (Rerunner){options, request, .input = input_open(job),
                           .next_seed = options->perturbation.seed};
    handle_signals(note_signal);
    return rerunner;
}

void rerunner_close(Rerunner *rerunner)
{
    handle_signals(SIG_DFL);
    input_close(&rerunner->input);
    job_release(&rerunner->scratch);
}

typedef struct {
    Job *job;
    FencePlaces *places;
    Perturbed *sum;
} Harvest;

static void add_perturbed(Perturbed *sum, Perturbed perturbed)
{
    sum->launches += perturbed.launches;
    sum->totals.bouts += perturbed.totals.bouts;
    sum->totals.stressed_bouts += perturbed.totals.stressed_bouts;
    sum->totals.inner_bouts += perturbed.totals.inner_bouts;
    sum->totals.nanoseconds += perturbed.totals.nanoseconds;
    if (sum->pattern.spread)
        return;
    perturbed.pattern.sequence[MAX_SEQUENCE] = 0;
    perturbed.pattern.sequence[strspn(perturbed.pattern.sequence, "ls")] = 0;
    sum->pattern = perturbed.pattern;
    sum->is_tuned = perturbed.is_tuned;
    memcpy(sum->pci, perturbed.pci, sizeof sum->pci);
}

static void glean(Job *scratch, const LogHeader *log, EntryId id, void *argument)
{
    const Harvest *harvest = argument;
    const WindowEntry *entry = log_entry(log, id, ENTRY_WINDOW, sizeof *entry, &(size_t){0});
    if (entry)
        add_perturbed(harvest->sum, *(const Perturbed *)entry->window.own);
    else if (harvest->places)
        places_take(harvest->job, scratch, harvest->places, log, id);
}

static RunRequest *make_request(Rerunner *rerunner, const RunOrder *order)
{
    RunRequest *request = job_copy(&rerunner->scratch, rerunner->request, sizeof *request);
    Perturbation *perturbation = (void *)request->settings.own;
    request->timeout = rerunner->options->timeout;
    if (!(request->timeout > 0) && rerunner->runs)
        request->timeout = SPARE_SECONDS + SLOWDOWN * rerunner->longest;
    if (order->kind == RUN_PLAIN)
        request->device.driver = NULL;
    if (order->kind == RUN_STRESSED) {
        perturbation->seed = rerunner->next_seed++;
    } else {
        perturbation->stress = STRESS_NONE;
        perturbation->permutes = false;
        perturbation->delays = 0;
    }
    perturbation->mark_count = (uint32_t)order->mark_count;
    if (order->mark_count)
        memcpy(perturbation->marks, order->marks, order->mark_count * sizeof *order->marks);
    return request;
}

/* A closed pipe means that the reader of the output has seen enough. */
static bool goes_on(Rerunner *rerunner, const Report *last)
{
    if (last->interruption || last->signal == SIGPIPE)
        rerunner->interruption = last->interruption ? last->interruption : SIGPIPE;
    else if (signal_between_runs)
        rerunner->interruption = signal_between_runs;
    return !rerunner->interruption && !rerunner->error;
}

static FILE *open_saved_output(Job *job)
{
    FILE *file = tmpfile();
    if (!file)
        WRONG_CALL(job, "cannot make a temporary file: %s", strerror(errno));
    fcntl(fileno(file), F_SETFD, FD_CLOEXEC);
    return file;
}

static void pass_on(FILE *saved)
{
    char piece[BUFSIZ];
    ssize_t size;
    for (off_t at = 0; (size = pread(fileno(saved), piece, sizeof piece, at)) > 0; at += size)
        fwrite(piece, 1, (size_t)size, stdout);
    fflush(stdout);
}

/* The shell's own statuses tell a check that cannot run from one that fails. */
static bool passes_check(Rerunner *rerunner, FILE *saved)
{
    Job *job = &rerunner->scratch;
    char *const command[] = {"/bin/sh", "-c", job_format(job, "%s", rerunner->options->check),
                             NULL};
    RunRequest *request = NEW(job, RunRequest, 1);
    request->command = command;
    request->tool = null_tool;
    request->input = saved;
    request->output = stderr;
    lseek(fileno(saved), 0, SEEK_SET);
    Report check;
    if (run_program(job, request, &check) || check.exit_code == EXIT_NOT_FOUND ||
        check.exit_code == EXIT_CANNOT_EXECUTE) {
        fputs("warpsan: the command of --check cannot be run\n", stderr);
        rerunner->error = -1;
    }
    goes_on(rerunner, &check);
    return !check.exit_code;
}

bool rerun(Job *job, Rerunner *rerunner, const RunOrder *order, RunResult *result)
{
    Job *scratch = &rerunner->scratch;
    const Report *report = &result->report;
    job_release(scratch);
    *result = (RunResult){0};
    if (!goes_on(rerunner, report))
        return false;
    RunRequest *request = make_request(rerunner, order);
    Harvest harvest = {job, order->places, &result->perturbed};
    result->seed = fence_settings(&request->settings)->perturbation.seed;
    request->gleaner = (Gleaner){glean, &harvest};
    input_begin(job, &rerunner->input);
    request->input = rerunner->input.pipe;
    request->output = rerunner->options->check ? open_saved_output(job) : NULL;
    rerunner->error = run_program(scratch, request, &result->report);
    input_end(&rerunner->input);
    rerunner->runs++;
    if (!report->timed_out)
        rerunner->longest = MAX(rerunner->longest, report->seconds);
    result->ending = report->timed_out   ? ENDED_BY_TIMEOUT
                     : report->signal    ? ENDED_BY_SIGNAL
                     : report->exit_code ? ENDED_BY_STATUS
                                         : ENDED_WELL;
    if (request->output) {
        pass_on(request->output);
        if (goes_on(rerunner, report) && !result->ending &&
            !passes_check(rerunner, request->output))
            result->ending = ENDED_BY_CHECK;
        fclose(request->output);
    }
    return goes_on(rerunner, report);
}

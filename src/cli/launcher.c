#include "cli/launcher.h"

#include "base/clock.h"
#include "cli/cli.h"
#include "cli/processes.h"
#include "cli/refresh.h"
#include "cli/remarks.h"
#include "cli/stall.h"
#include "cli/title.h"
#include "cpu/executor.h"
#include "record/room.h"
#include "record/stack.h"
#include "tools/diverge/findings.h"
#include "tools/fp/findings.h"
#include "tools/hang/findings.h"
#include "tools/port/findings.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define RUNTIME_NAME "libcudart.so.13"
/* The loader searches a program's RPATH first, even for a preloaded name. No RPATH leads to this
   name, and the library behind it then answers to its soname. */
#define RUNTIME_LINK "libwarpsan-cudart.so"

#define PYTHON_HOOKS "python"

static const char *const private_links[] = {DRIVER_NAME,   "libcuda.so",   DRIVER_LINK,
                                            RUNTIME_NAME,  "libcudart.so", RUNTIME_LINK,
                                            UNWINDER_LINK, PYTHON_HOOKS};

/* The loader splits its variables at spaces and colons, so the agent is named by its soname, in a
   folder whose path is safe. */
static char *make_private_folder(Job *job, const Device *device)
{
    const char *agent = installed_file(job, DRIVER_NAME), *parent = getenv("TMPDIR");
    const char *runtime = device->is_cpu ? installed_file(job, RUNTIME_NAME) : NULL;
    const char *targets[COUNT(private_links)] = {agent,
                                                 agent,
                                                 device->driver,
                                                 runtime,
                                                 runtime,
                                                 runtime,
                                                 installed_file(job, UNWINDER_LINK),
                                                 installed_file(job, PYTHON_HOOKS)};
    if (!parent || *parent != '/' || strpbrk(parent, ":;$"))
        parent = "/tmp";
    char *folder = job_format(job, "%s/warpsan-XXXXXX", parent);
    if (!mkdtemp(folder))
        WRONG_CALL(job, "cannot make a folder in %.160s: %s", parent, strerror(errno));
    for (size_t i = 0; i < COUNT(private_links); i++)
        if (targets[i] && symlink(targets[i], job_format(job, "%s/%s", folder, private_links[i])))
            WRONG_CALL(job, "cannot make a link in %.160s: %s", folder, strerror(errno));
    return folder;
}

static void remove_private_folder(Job *job, const char *folder)
{
    for (size_t i = 0; i < COUNT(private_links); i++)
        unlink(job_format(job, "%s/%s", folder, private_links[i]));
    rmdir(folder);
}

static LogHeader *create_log(Job *job, const RunRequest *request, int *file)
{
    *file = memfd_create("warpsan", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    LogHeader *log = NULL;
    if (*file >= 0 && !ftruncate(*file, LOG_SIZE) &&
        !fcntl(*file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW))
        log = log_map(*file);
    if (!log)
        WRONG_CALL(job, "cannot map memory to share with the program: %s", strerror(errno));
    if (getrandom(&log->run, sizeof log->run, 0) < 0)
        WRONG_CALL(job, "cannot draw a random number: %s", strerror(errno));
    log->magic = LOG_MAGIC;
    log->tool = request->tool;
    log->settings = request->settings;
    return log;
}

static void extend_variable(Job *job, const char *name, const char *value, bool in_front)
{
    const char *old = getenv(name);
    if (old && *old)
        value = job_format(job, "%s:%s", in_front ? value : old, in_front ? old : value);
    setenv(name, value, 1);
}

static void set_or_clear(const char *name, const char *value)
{
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
}

static void enter_cpu_device(Job *job, const Device *device)
{
    extend_variable(job, "LD_PRELOAD", RUNTIME_LINK, false);
    set_or_clear(STRICT_VARIABLE, device->strict ? "1" : NULL);
    set_or_clear(SEED_VARIABLE, device->seed);
    set_or_clear(ARCH_VARIABLE, device->sm ? job_format(job, "%u", device->sm) : NULL);
}

static void enter_agent(Job *job, const char *folder, int log_file, const char *run)
{
    extend_variable(job, "LD_LIBRARY_PATH", folder, true);
    extend_variable(job, "LD_PRELOAD", DRIVER_NAME, false);
    extend_variable(job, "PYTHONPATH", job_format(job, "%s/" PYTHON_HOOKS, folder), true);
    /* A program built with ASan otherwise refuses to start behind any preloaded library. */
    extend_variable(job, "ASAN_OPTIONS", "verify_asan_link_order=0", true);
    setenv(LOG_VARIABLE, job_format(job, "/proc/%d/fd/%d", getppid(), log_file), 1);
    setenv(RUN_VARIABLE, run, 1);
}

typedef struct {
    const RunRequest *request;
    const char *folder; /* null without the agent */
    LogHeader *log;
    int log_file;
    Collector *collector;
    Report *report;
    HostWatch host;
    Refresh refresh;
} Run;

static void add_remarks(Job *job, const Run *run, Report *report)
{
    remark_on_settings(job, report, &run->request->settings, run->log,
                       collector_summaries(run->collector));
    remark_on_ending(job, report, &run->request->settings);
    report->exit_code = report->is_early ? -1 : report->exit_code;
}

static void finish_report(Job *job, const Run *run)
{
    Report *report = run->report;
    report->is_cut_off = report->is_early || report->signal || report->interruption;
    collector_close(run->collector);
    add_remarks(job, run, report);
    VEC_EACH (part, &report->parts)
        add_remarks(job, run, *part);
}

static void refresh_report(Job *job, Run *run)
{
    if (refresh_wants_news(&run->refresh) && collector_has_news(run->collector))
        refresh_soon(&run->refresh);
    if (!refresh_forks(&run->refresh))
        return;
    run->report->is_early = true;
    finish_report(job, run);
    run->request->take_early(job, run->report, run->request->argument);
    _exit(EXIT_SUCCESS);
}

static void note_interruption(Report *report, int signal)
{
    struct sigaction action;
    if ((signal == SIGINT || signal == SIGQUIT || signal == SIGTERM || signal == SIGHUP) &&
        !sigaction(signal, NULL, &action) && action.sa_handler != SIG_IGN)
        report->interruption = signal;
}

/* Reads the log until the program ends. Signals from a terminal reach the program by themselves;
   those sent to us alone are passed on. */
static int wait_for(Job *job, pid_t child, const sigset_t *signals, Run *run)
{
    enum {
        SHORTEST_PAUSE = 20000, /* nanoseconds; in lockstep the program waits for us */
        USUAL_PAUSE = 1000000,
        LONGEST_PAUSE = 8000000
    };
    const Settings *settings = &run->request->settings;
    Report *report = run->report;
    double start = clock_seconds(), timeout = run->request->timeout;
    int status = 0;
    for (long pause = LONGEST_PAUSE; !waitpid(child, &status, WNOHANG);) {
        if (collector_poll(run->collector))
            pause = settings->lockstep ? SHORTEST_PAUSE : USUAL_PAUSE;
        else
            pause = MIN(pause + pause / 8, LONGEST_PAUSE);
        if (collector_failed_process(run->collector) ||
            (settings->timeout &&
             host_has_stalled(&run->host, child, collector_idle_time(run->collector),
                              settings->timeout))) {
            report->was_stopped = true;
            family_kill(child);
        }
        if (timeout > 0 && clock_seconds() - start > timeout && !report->timed_out) {
            report->timed_out = true;
            family_kill(child);
        }
        if (run->folder)
            title_update(report->tool, run->collector, clock_seconds() - start);
        if (!run->refresh.copy)
            collector_reclaim(run->collector, run->log_file);
        refresh_report(job, run);
        siginfo_t info;
        int signal = sigtimedwait(signals, &info, &(struct timespec){0, pause});
        note_interruption(report, signal);
        if (signal > 0 && signal == report->interruption) /* SIGKILL may follow */
            refresh_at_once(&run->refresh);
        if (signal == SIGUSR1 && settings->start_on_signal)
            run->log->settings.signal_came = true;
        else if (signal > 0 && signal != SIGCHLD && info.si_code <= 0 && info.si_pid != child)
            kill(child, signal);
    }
    title_close();
    refresh_end(&run->refresh);
    report->seconds = clock_seconds() - start;
    return status;
}

static int start_and_wait(Job *job, Run *run, int *status)
{
    static const int awaited[] = {SIGCHLD, SIGINT,  SIGQUIT, SIGTERM,
                                  SIGHUP,  SIGUSR1, SIGUSR2, SIGALRM};
    const RunRequest *request = run->request;
    sigset_t signals, before;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT(awaited); i++)
        sigaddset(&signals, awaited[i]);
    sigprocmask(SIG_BLOCK, &signals, &before);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    int channel[2], error = 0;
    pid_t child = pipe2(channel, O_CLOEXEC) ? -1 : fork();
    if (child < 0)
        return errno;
    if (!child) {
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &before, NULL);
        if (run->folder)
            enter_agent(job, run->folder, run->log_file, run->report->run);
        if (request->device.is_cpu)
            enter_cpu_device(job, &request->device);
        if (request->output)
            dup2(fileno(request->output), STDOUT_FILENO);
        if (request->input)
            dup2(fileno(request->input), STDIN_FILENO);
        execvp(request->command[0], request->command);
        error = errno;
        _exit(write(channel[1], &error, sizeof error) < 0);
    }
    close(channel[1]);
    if (read(channel[0], &error, sizeof error) != sizeof error)
        error = 0;
    close(channel[0]);
    run->refresh.period = error ? 0 : request->refresh;
    *status = wait_for(job, child, &signals, run);
    /* A second copy of the signal that ended the program must not cost its report. */
    for (int late; (late = sigtimedwait(&signals, NULL, &(struct timespec){0})) > 0;)
        note_interruption(run->report, late);
    if (request->take_early) {
        sigaddset(&before, SIGTERM);
        sigaddset(&before, SIGHUP);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return error;
}

const Reader *reader_of(ToolId tool)
{
    static const Reader *const readers[TOOL_COUNT] = {[TOOL_FP] = &fp_reader,
                                                      [TOOL_SCREEN] = &fp_reader,
                                                      [TOOL_HANG] = &hang_reader,
                                                      [TOOL_DIVERGE] = &diverge_reader,
                                                      [TOOL_PORT] = &port_reader};
    return readers[tool];
}

int run_program(Job *job, const RunRequest *request, Report *report)
{
    const Tool *tool = tool_by_id(request->tool);
    *report = (Report){.tool = tool->name,
                       .device = request->device.is_cpu ? "cpu" : "gpu",
                       .gap_names = tool->gap_names,
                       .checks_results = request->tool != TOOL_NONE,
                       .is_observed = tool->observes && request->device.is_cpu &&
                                      !request->settings.uses_watchdog,
                       .command = request->command};
    /* Each process gets large tables and touches little of them. By default malloc stops mapping such
       blocks afresh once one is freed, and then clears them in full. */
    mallopt(M_MMAP_THRESHOLD, 1 << 18);
    Run run = {request, .report = report};
    run.log = create_log(job, request, &run.log_file);
    report->run = job_format(job, "%016lx", run.log->run);
    run.folder = request->device.driver ? make_private_folder(job, &request->device) : NULL;
    Reading reading = {job, .settings = &request->settings, .report = report,
                       .suppressions = request->suppressions};
    const Reader *reader = report->is_observed ? NULL : reader_of(request->tool);
    run.log->settings.reads_journal = reader;
    run.collector = collector_open(reading, run.log, reader);
    collector_set_gleaner(run.collector, request->gleaner);
    int status = 0, error = start_and_wait(job, &run, &status);
    if (run.folder)
        remove_private_folder(job, run.folder);
    report->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    report->exit_code = report->signal ? 128 + report->signal : WEXITSTATUS(status);

    finish_report(job, &run);
    log_unmap(run.log);
    close(run.log_file);
    return error;
}

#include "cli/run/launcher.h"

#include "base/clock.h"
#include "cli/api/answers.h"
#include "cli/api/questions.h"
#include "cli/cli.h"
#include "cli/run/folder.h"
#include "cli/run/processes.h"
#include "cli/run/refresh.h"
#include "cli/run/remarks.h"
#include "cli/run/title.h"
#include "cli/run/workers.h"
#include "cpu/executor.h"
#include "record/room.h"
#include "report/document/tools.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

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
    log_lock_byte(*file, LAUNCHER_BYTE);
    log->magic = LOG_MAGIC;
    while (tools[log->tool] != request->tool)
        log->tool++;
    log->settings = request->settings;
    return log;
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
    set_or_clear(STRICT_VARIABLE, device->strict ? "1" : NULL);
    set_or_clear(SEED_VARIABLE, device->seed);
    set_or_clear(ARCH_VARIABLE, device->sm ? job_format(job, "%u", device->sm) : NULL);
    set_or_clear(MULTIPROCESSORS_VARIABLE,
                 device->multiprocessors ? job_format(job, "%u", device->multiprocessors) : NULL);
}

typedef struct {
    const RunRequest *request;
    Folder folder;
    LogHeader *log;
    int log_file;
    Collector *collector;
    Report *report;
    Refresh refresh;
    Workers workers;
    Questions questions;
    uint64_t news, refreshed_news; /* how often there were new findings; of that, what is saved */
    size_t living;                 /* processes with device code, once the program has ended */
    double start;
    long pause; /* until the next round, in nanoseconds */
} Run;

/* Gives this process the program's environment. */
static void enter_run(Job *job, const Run *run, pid_t launcher)
{
    const Device *device = &run->request->device;
    if (run->folder.path) {
        folder_enter(job, &run->folder, device);
        setenv(LOG_VARIABLE, job_format(job, "/proc/%d/fd/%d", launcher, run->log_file), 1);
        setenv(RUN_VARIABLE, run->report->run, 1);
    }
    if (device->is_cpu)
        enter_cpu_device(job, device);
}

static void add_remarks(Job *job, const Run *run, Report *report)
{
    remark_on_settings(job, report, run->request->tool, &run->request->settings, run->log,
                       collector_summaries(run->collector));
    folder_remark(job, &run->folder, report);
    if (!report->is_early)
        workers_remark(job, &run->workers, run->living, report);
    remark_on_ending(job, report, &run->request->settings);
    report->exit_code = report->is_early ? -1 : report->exit_code;
}

static void finish_report(Job *job, const Run *run)
{
    Report *report = run->report;
    report->is_cut_off = report->is_early || report->signal || report->interruption ||
                         report->was_stopped || report->has_vanished;
    collector_close(run->collector);
    add_remarks(job, run, report);
    VEC_EACH (part, &report->parts)
        add_remarks(job, run, *part);
}

static uint64_t count_news(Run *run)
{
    return run->news += collector_has_news(run->collector);
}

static void refresh_report(Job *job, Run *run)
{
    if (refresh_wants_news(&run->refresh) && count_news(run) > run->refreshed_news) {
        run->refreshed_news = run->news;
        refresh_soon(&run->refresh);
    }
    if (!refresh_forks(&run->refresh))
        return;
    run->report->is_early = true;
    finish_report(job, run);
    run->request->take_early(job, run->report, run->request->argument);
    _exit(EXIT_SUCCESS);
}

static void answer(Job *job, Run *run, const Question *question)
{
    const RunRequest *request = run->request;
    Scope scope = question->scope;
    if (question->topic == ASK_RUN) {
        question_answer(question, answer_run(run->report, request->options));
        return;
    }
    bool has_caught_up = collector_catch_up(run->collector, scope);
    if (question->topic == ASK_OUTLOOK) {
        Outlook outlook = collector_outlook(run->collector, scope);
        outlook.lapses |= has_caught_up ? 0 : LAPSE_OTHER;
        question_answer(question, answer_outlook(outlook, count_news(run)));
    } else if (questions_fork(job, &run->questions, question)) {
        run->report->is_early = true;
        collector_narrow(run->collector, scope);
        finish_report(job, run);
        question_answer(question,
                        answer_report(job, run->report, request->options, request->suppressions));
        _exit(EXIT_SUCCESS);
    }
}

/* Not all that come, so that a program that asks without pause cannot hold up the rest. */
static void answer_questions(Job *job, Run *run)
{
    enum {
        MOST_AT_ONCE = 16
    };
    Question question;
    for (int i = 0; i < MOST_AT_ONCE && questions_next(job, &run->questions, &question); i++) {
        if (run->request->options)
            answer(job, run, &question);
        else
            close(question.connection);
    }
}

static void note_interruption(Report *report, int signal)
{
    struct sigaction action;
    if ((signal == SIGINT || signal == SIGQUIT || signal == SIGTERM || signal == SIGHUP) &&
        !sigaction(signal, NULL, &action) && action.sa_handler != SIG_IGN)
        report->interruption = signal;
}

/* One round of reading and answering. */
static void attend(Job *job, Run *run)
{
    enum {
        SHORTEST_PAUSE = 20000, /* nanoseconds; the program may be waiting for a verdict */
        USUAL_PAUSE = 1000000,
        LONGEST_PAUSE = 8000000
    };
    folder_serve(&run->folder, run->log_file);
    if (collector_poll(run->collector))
        run->pause = run->request->settings.waits_for_errors ? SHORTEST_PAUSE : USUAL_PAUSE;
    else
        run->pause = run->pause ? MIN(run->pause + run->pause / 8, LONGEST_PAUSE) : LONGEST_PAUSE;
    answer_questions(job, run);
    if (!questions_have_copies(&run->questions) && !run->refresh.copy)
        collector_reclaim(run->collector, run->log_file);
    if (run->folder.path && !run->request->attachment)
        title_update(run->report->tool, run->collector, clock_seconds() - run->start);
    refresh_report(job, run);
}

/* Signals from a terminal reach the program by themselves; those sent to us alone are passed on to
   `child`, unless that is 0. */
static void pause_for_signal(Run *run, const sigset_t *signals, pid_t child)
{
    siginfo_t info;
    questions_pause(&run->questions, run->pause);
    int signal = sigtimedwait(signals, &info, &(struct timespec){0});
    note_interruption(run->report, signal);
    if (signal > 0 && signal == run->report->interruption) /* SIGKILL may follow */
        refresh_at_once(&run->refresh);
    if (signal == SIGUSR1 && run->request->settings.start_on_signal)
        run->log->settings.signal_came = true;
    else if (child && signal > 0 && signal != SIGCHLD && info.si_code <= 0 && info.si_pid != child)
        kill(child, signal);
}

/* If so, the report says how. */
static bool has_ended(Run *run, pid_t program)
{
    const Attachment *attachment = run->request->attachment;
    Report *report = run->report;
    int status = 0;
    if (attachment) {
        if (!attachment_has_ended(attachment, &status))
            return false;
        report->exit_code = status;
        report->has_vanished = status < 0;
        return true;
    }
    if (!workers_reap(&run->workers, program, &status))
        return false;
    report->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    report->exit_code = report->signal ? 128 + report->signal : WEXITSTATUS(status);
    return true;
}

static void wait_for(Job *job, pid_t child, const sigset_t *signals, Run *run)
{
    const Tool *tool = run->request->tool;
    Report *report = run->report;
    double timeout = run->request->timeout;
    for (run->start = clock_seconds(); !has_ended(run, child);) {
        attend(job, run);
        report->was_stopped |=
            collector_failed_process(run->collector) ||
            (tool->must_stop && tool->must_stop(&run->request->settings, child, run->collector));
        report->timed_out |= timeout > 0 && clock_seconds() - run->start > timeout;
        if (report->was_stopped || report->timed_out) {
            family_kill(child);
            workers_kill(job, &run->workers, run->refresh.copy);
        }
        pause_for_signal(run, signals, run->request->attachment ? 0 : child);
    }
    report->seconds = clock_seconds() - run->start;
}

static bool has_workers(Job *job, Run *run)
{
    workers_reap(&run->workers, 0, &(int){0});
    bool has_children = workers_look(job, &run->workers, run->refresh.copy);
    collector_poll(run->collector);
    run->living = collector_living(run->collector, run->log_file);
    return has_children || run->living;
}

/* A daemon never ends, so the wait is short. */
static void linger(Job *job, const sigset_t *signals, Run *run)
{
    Report *report = run->report;
    double deadline = clock_seconds() + run->request->linger;
    while (has_workers(job, run) && clock_seconds() < deadline && !report->interruption) {
        attend(job, run);
        report->was_stopped |= collector_failed_process(run->collector) != 0;
        if (report->was_stopped)
            workers_kill(job, &run->workers, run->refresh.copy);
        pause_for_signal(run, signals, 0);
    }
}

/* Gives -1 if there is no child. `error` gets an errno value then, or if the child cannot execute
   the program. The child gets back the launcher's signals as they were. */
static pid_t start_program(Job *job, const Run *run, const sigset_t *blocked, sighandler_t on_child,
                           int *error)
{
    const RunRequest *request = run->request;
    int channel[2];
    pid_t launcher = getpid(), child = pipe2(channel, O_CLOEXEC) ? -1 : fork();
    if (child < 0) {
        *error = errno;
        return -1;
    }
    if (!child) {
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, blocked, NULL);
        enter_run(job, run, launcher);
        if (request->output)
            dup2(fileno(request->output), STDOUT_FILENO);
        if (request->input)
            dup2(fileno(request->input), STDIN_FILENO);
        execvp(request->command[0], request->command);
        *error = errno;
        _exit(write(channel[1], error, sizeof *error) < 0);
    }
    close(channel[1]);
    if (read(channel[0], error, sizeof *error) != sizeof *error)
        *error = 0;
    close(channel[0]);
    return child;
}

static pid_t greet_program(Job *job, const Run *run)
{
    enter_run(job, run, getpid());
    attachment_greet(run->request->attachment, run->folder.path);
    return run->request->attachment->program;
}

static int start_and_wait(Job *job, Run *run)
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
    run->workers = workers_adopt(job);
    int error = 0, signal_file = signalfd(-1, &signals, SFD_CLOEXEC);
    run->questions = questions_open(job, &run->folder, signal_file);
    pid_t program = request->attachment ? greet_program(job, run)
                                        : start_program(job, run, &before, on_child, &error);
    run->refresh.period = error ? 0 : request->refresh;
    if (program >= 0)
        wait_for(job, program, &signals, run);
    if (run->folder.path && !run->report->signal && !run->report->has_vanished)
        linger(job, &signals, run);
    questions_close(&run->questions);
    if (signal_file >= 0)
        close(signal_file);
    workers_disown();
    title_close();
    refresh_end(&run->refresh);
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

int run_program(Job *job, const RunRequest *request, Report *report)
{
    const Tool *tool = request->tool;
    *report = (Report){.tool = tool->name,
                       .device = request->device.is_cpu ? "cpu" : "gpu",
                       .is_observed = request->settings.observes,
                       .command = request->command};
    /* Each process gets large tables and touches little of them. By default malloc stops mapping
       such blocks afresh once one is freed, and then clears them in full. */
    mallopt(M_MMAP_THRESHOLD, 1 << 18);
    Run run = {request, .report = report};
    run.log = create_log(job, request, &run.log_file);
    report->run = job_format(job, "%016lx", run.log->run);
    if (request->device.driver)
        run.folder = folder_make(job, &request->device,
                                 request->attachment ? request->attachment->program : getpid());
    Reading reading = {job, .settings = &request->settings, .report = report,
                       .suppressions = request->suppressions};
    const Reader *reader = report->is_observed ? NULL : tool_report(tool->name)->reader;
    run.log->settings.reads_journal = reader;
    run.collector = collector_open(reading, run.log, reader);
    collector_set_gleaner(run.collector, request->gleaner);
    int error = start_and_wait(job, &run);
    finish_report(job, &run);
    folder_remove(&run.folder);
    log_unmap(run.log);
    close(run.log_file);
    return error;
}

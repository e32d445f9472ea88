#include "agent/session.h"

#include "agent/contact.h"
#include "agent/driver.h"
#include "record/room.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct Watched {
    const DeviceWindow *_Atomic window; /* null for a place that is free */
    struct Watched *next;
} Watched;

static JobRank rank_at_start;
static LogHeader *shared_log;
static int log_file = -1;
static ino_t log_inode;
static ProcessEntry *process;
static Watched *_Atomic watched;
static _Atomic bool had_events; /* in a context that has ended */
static _Atomic bool is_ignoring;
static _Atomic uint64_t strays;
static pthread_once_t opened = PTHREAD_ONCE_INIT;

/* A child that is forked before any device code is loaded joins as a process of its own. After
   that the driver refuses the child anyway, and it must not touch its parent's entries. */
static void leave_to_parent(void)
{
    process = NULL;
}

static void sign_roster(JobRank rank)
{
    JobRank own;
    uint32_t size = rank.size + 1;
    off_t sizes = (off_t)(offsetof(LogHeader, roster.sizes) + rank.starter * sizeof size);
    off_t place = (off_t)(offsetof(LogHeader, roster.has_started) +
                          (size_t)rank.starter * MOST_RANKS + rank.number);
    int file = rank.starter ? contact_open_log() : -1;
    if (file < 0)
        return;
    /* Past a limit on the size of files, writing would end the program. */
    struct rlimit limit;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur >= sizeof(LogHeader) &&
        pread(file, &own, sizeof own, offsetof(LogHeader, settings.rank)) == sizeof own &&
        !rank_is_same(own, rank) && pwrite(file, &size, sizeof size, sizes) > 0)
        (void)!pwrite(file, &(uint8_t){1}, 1, place);
    close(file);
}

/* The environment is read before the program can change it; the log is mapped only if needed. */
__attribute__((constructor)) static void start(void)
{
    int programs_errno = errno;
    contact_start();
    rank_at_start = rank_from_environment();
    sign_roster(rank_at_start);
    driver_open();
    errno = programs_errno;
}

__attribute__((destructor)) static void finish(void)
{
    if (process)
        process->has_exited = true;
}

/* A program that starts its own workers gives each its rank while that runs. */
static JobRank rank_of_process(void)
{
    JobRank rank = rank_from_environment();
    rank = rank.starter ? rank : rank_at_start;
    return rank_is_same(rank, shared_log->settings.rank) ? (JobRank){0} : rank;
}

/* The lock needs the file kept open, where no standard stream can come to lie. */
static void take_lock(int file)
{
    struct stat status;
    shared_log->view.writer = ++shared_log->writers;
    if (fstat(file, &status) || !log_lock_byte(file, shared_log->view.writer))
        return;
    log_file = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    log_inode = status.st_ino;
}

static void open_log(void)
{
    int file = contact_open_log();
    shared_log = file < 0 ? NULL : log_map(file);
    if (shared_log)
        take_lock(file);
    else
        contact_give_up(errno);
    if (file >= 0)
        close(file);
    if (!shared_log)
        return;
    if (shared_log->magic == LOG_MAGIC)
        process = (ProcessEntry *)log_append(shared_log, sizeof *process);
    if (process) {
        process->pid = (uint32_t)getpid();
        process->rank = rank_of_process();
        process->holds_lock = log_file >= 0;
        log_publish(&process->entry, ENTRY_PROCESS);
        pthread_atfork(NULL, NULL, leave_to_parent);
    }
}

bool session_active(void)
{
    pthread_once(&opened, open_log);
    return process;
}

bool session_is_for(const ToolAgent *tool)
{
    uint32_t running = 0;
    int file = contact_open_log();
    if (file < 0)
        return false;
    bool was_read = pread(file, &running, sizeof running, offsetof(LogHeader, tool)) > 0;
    close(file);
    return was_read && tool_agent(running) == tool;
}

/* The program may have closed the descriptor, and opened something else in its place. */
bool session_has_launcher(void)
{
    struct stat status;
    if (!fstat(log_file, &status) && status.st_ino == log_inode &&
        (uint64_t)status.st_size == LOG_SIZE)
        return log_byte_is_locked(log_file, LAUNCHER_BYTE);
    int file = contact_open_log();
    return file >= 0 && !close(file);
}

const Settings *session_settings(void)
{
    return &shared_log->settings;
}

const ToolAgent *session_tool(void)
{
    return tool_agent(shared_log->tool);
}

const Probe *session_probe(void)
{
    return probe_choose(session_tool()->probe, session_settings()->own);
}

uint64_t session_state_size(uint32_t sites)
{
    const Probe *probe = session_probe();
    return probe->state_size ? probe->state_size(session_settings()->own, sites) : 0;
}

bool session_observes(void)
{
    return session_active() && driver.mark_launches && session_settings()->observes;
}

bool session_samples(void)
{
    return session_tool()->chooses && !session_observes();
}

ProcessEntry *session_process(void)
{
    return process;
}

void *session_append(Job *job, size_t size)
{
    Entry *entry = log_append(shared_log, size);
    if (!entry)
        fail(job, REASON_TOO_LARGE, "the log that is shared with the launcher is full");
    return entry;
}

EntryId session_id(const void *entry)
{
    return log_id(shared_log, entry);
}

LogHeader *session_log(void)
{
    return shared_log;
}

bool session_has_begun(void)
{
    return process;
}

void session_watch(Job *job, const DeviceWindow *window)
{
    for (Watched *each = watched; each; each = each->next)
        if (atomic_compare_exchange_strong(&each->window, &(const DeviceWindow *){NULL}, window))
            return;
    Watched *added = malloc(sizeof *added);
    if (!added)
        fail(job, REASON_OUT_OF_MEMORY, "the agent ran out of memory");
    *added = (Watched){window, watched};
    while (!atomic_compare_exchange_weak(&watched, &added->next, added)) {
    }
}

void session_unwatch(const DeviceWindow *window)
{
    if (window->has_events)
        had_events = true;
    for (Watched *each = watched; each; each = each->next)
        if (each->window == window)
            each->window = NULL;
}

bool session_may_have_events(void)
{
    return watched;
}

bool session_has_events(void)
{
    for (const Watched *each = watched; each; each = each->next) {
        const DeviceWindow *window = each->window;
        if (window && window->has_events)
            return true;
    }
    return had_events;
}

uint64_t session_count_launches(uint64_t count)
{
    return atomic_fetch_add(&process->launches, count);
}

CUresult session_note_order(CUresult result, Ordering kind, CUstream stream, CUevent event)
{
    if (!result && session_has_begun() && session_tool()->ordered)
        session_tool()->ordered(kind, stream, event);
    return result;
}

void session_set_ignoring(bool ignores)
{
    is_ignoring = ignores;
}

bool session_ignores(void)
{
    return atomic_load_explicit(&is_ignoring, memory_order_relaxed);
}

void session_count_stray(void)
{
    strays++;
}

uint64_t session_strays(void)
{
    return strays;
}

static void count_skipped(KernelEntry *kernel)
{
    kernel->skipped_launches++;
    if (!session_ignores())
        process->skipped_launches++;
}

void kernel_count_launch(KernelEntry *kernel, LaunchState state, const Failure *failure)
{
    if (!kernel)
        session_note_overflow();
    else if (state == LAUNCH_CHECKED && (session_observes() || session_tool()->judges_later))
        atomic_fetch_add(&kernel->marked_launches, 1);
    else if (state == LAUNCH_CHECKED)
        atomic_fetch_add(&kernel->checked_launches, 1);
    else if (state == LAUNCH_SKIPPED || session_ignores())
        count_skipped(kernel);
    else
        kernel_count_unchecked(shared_log, kernel, failure);
}

void session_note_overflow(void)
{
    atomic_store(&shared_log->overflowed, 1);
}

#include "agent/session.h"

#include "agent/driver.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct Watched {
    const DeviceWindow *window;
    struct Watched *next;
} Watched;

static char log_path[64];
static LogHeader *shared_log;
static ino_t log_inode;
static ProcessEntry *process;
static Watched *_Atomic watched;
static pthread_once_t opened = PTHREAD_ONCE_INIT;

/* A child that is forked before any device code is loaded joins as a process of its own. After
   that the driver refuses the child anyway, and it must not touch its parent's entries. */
static void leave_to_parent(void)
{
    process = NULL;
}

/* The environment is read before the program can change it; the log is mapped only if needed. */
__attribute__((constructor)) static void start(void)
{
    const char *path = getenv(LOG_VARIABLE);
    snprintf(log_path, sizeof log_path, "%s", path ? path : "");
    driver_open();
}

static ino_t inode_of_log(void)
{
    struct stat status;
    return stat(log_path, &status) ? 0 : status.st_ino;
}

static void open_log(void)
{
    int file = open(log_path, O_RDWR | O_CLOEXEC);
    void *mapping = MAP_FAILED;
    if (file >= 0) {
        mapping = mmap(NULL, LOG_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file, 0);
        close(file);
    }
    if (mapping == MAP_FAILED) {
        fprintf(stderr,
                "warpsan: process %d cannot reach the launcher (%s: %m) and runs unchecked\n",
                getpid(), log_path);
        return;
    }
    madvise(mapping, LOG_SIZE, MADV_DONTDUMP);
    shared_log = mapping;
    log_inode = inode_of_log();
    if (shared_log->magic == LOG_MAGIC)
        process = (ProcessEntry *)log_append(shared_log, sizeof *process);
    if (process) {
        process->pid = (uint32_t)getpid();
        log_publish(&process->entry, ENTRY_PROCESS);
        pthread_atfork(NULL, NULL, leave_to_parent);
    }
}

bool session_active(void)
{
    pthread_once(&opened, open_log);
    return process;
}

bool session_is_for(ToolId tool)
{
    uint32_t running = TOOL_COUNT;
    int file = open(log_path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool was_read = pread(file, &running, sizeof running, offsetof(LogHeader, tool)) > 0;
    close(file);
    return was_read && running == tool;
}

/* The path is that of the launcher's descriptor, and a later process may get the same. */
bool session_has_launcher(void)
{
    return log_inode && inode_of_log() == log_inode;
}

const Settings *session_settings(void)
{
    return &shared_log->settings;
}

const Tool *session_tool(void)
{
    return tool_by_id(shared_log->tool);
}

bool session_observes(void)
{
    return session_active() && driver.mark_launches && session_tool()->observes &&
           !session_settings()->shake.is_on && !session_settings()->uses_watchdog;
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
    Watched *added = malloc(sizeof *added);
    if (!added)
        fail(job, REASON_OUT_OF_MEMORY, "the agent ran out of memory");
    *added = (Watched){window, watched};
    while (!atomic_compare_exchange_weak(&watched, &added->next, added)) {
    }
}

bool session_may_have_events(void)
{
    return watched;
}

bool session_has_events(void)
{
    for (const Watched *each = watched; each; each = each->next)
        if (each->window->has_events)
            return true;
    return false;
}

uint64_t session_count_launches(uint64_t count)
{
    return atomic_fetch_add(&process->launches, count);
}

void kernel_count_launch(KernelEntry *kernel, LaunchState state, const Failure *failure)
{
    if (!kernel)
        session_note_overflow();
    else if (state == LAUNCH_CHECKED && session_observes())
        atomic_fetch_add(&kernel->marked_launches, 1);
    else if (state == LAUNCH_CHECKED)
        atomic_fetch_add(&kernel->checked_launches, 1);
    else if (state == LAUNCH_SKIPPED)
        atomic_fetch_add(&kernel->skipped_launches, 1);
    else if (!atomic_fetch_add(&kernel->unchecked_launches, 1))
        kernel->failure = *failure;
}

void session_note_overflow(void)
{
    atomic_store(&shared_log->overflowed, 1);
}

#include "agent/session.h"

#include "agent/driver.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static char log_path[64];
static LogHeader *shared_log;
static ProcessEntry *process;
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

const Tool *session_tool(void)
{
    return tool_by_id(shared_log->tool);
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

uint64_t session_count_launches(uint64_t count)
{
    return atomic_fetch_add(&process->launches, count);
}

void kernel_count_launch(KernelEntry *kernel, const Failure *failure)
{
    if (!kernel)
        atomic_store(&shared_log->overflowed, 1);
    else if (!failure)
        atomic_fetch_add(&kernel->checked_launches, 1);
    else if (!atomic_fetch_add(&kernel->unchecked_launches, 1))
        kernel->failure = *failure;
}

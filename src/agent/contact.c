#include "agent/contact.h"

#include "record/folder.h"
#include "record/record.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char log_path[64], own_folder[PATH_MAX], folder[PATH_MAX];
static uint64_t run;

void contact_start(void)
{
    const char *path = getenv(LOG_VARIABLE), *drawn = getenv(RUN_VARIABLE);
    snprintf(log_path, sizeof log_path, "%s", path ? path : "");
    run = drawn ? strtoull(drawn, NULL, 16) : 0;
    Dl_info own;
    const char *slash = dladdr(folder, &own) ? strrchr(own.dli_fname, '/') : NULL;
    if (slash)
        snprintf(own_folder, sizeof own_folder, "%.*s", (int)(slash - own.dli_fname),
                 own.dli_fname);
    memcpy(folder, own_folder, sizeof folder);
    char *last = strrchr(folder, '/');
    if (last && !strncmp(last + 1, DRIVER_FOLDER, strlen(DRIVER_FOLDER)))
        *last = 0;
}

const char *contact_folder(void)
{
    return own_folder;
}

const char *contact_run_folder(void)
{
    return folder;
}

/* In another PID namespace, or once the launcher is gone, the path may lead to anything. */
static int open_by_path(void)
{
    struct stat status;
    uint64_t found = 0;
    bool is_log =
        !stat(log_path, &status) && S_ISREG(status.st_mode) && (uint64_t)status.st_size == LOG_SIZE;
    int file = is_log ? open(log_path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0 ||
        (pread(file, &found, sizeof found, offsetof(LogHeader, run)) > 0 && found == run))
        return file;
    close(file);
    return -1;
}

/* The path needs no answer from the launcher, and so is quicker. */
int contact_open_log(void)
{
    int file = open_by_path();
    return file < 0 ? folder_ask_for_log(folder) : file;
}

void contact_leave_mark(const char *name)
{
    char mark[sizeof folder + 32];
    snprintf(mark, sizeof mark, "%s/%s%d", folder, name, getpid());
    mkdir(mark, 0700);
}

void contact_give_up(int error)
{
    contact_leave_mark(UNREACHED_MARK);
    fprintf(stderr, "warpsan: process %d cannot reach the launcher (%s) and runs unchecked\n",
            getpid(), strerror(error));
}

#include "cli/run/folder.h"

#include "cli/cli.h"
#include "cli/run/processes.h"
#include "record/stack.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define RUNTIME_NAME "libcudart.so.13"
#define PYTHON_HOOKS "python"

/* The loader splits its variables at spaces and colons, so the installed files get links in a
   folder whose path is safe. A process that has changed its user can follow them too. */
Folder folder_make(Job *job, const Device *device, pid_t root)
{
    const char *agent = installed_file(job, DRIVER_NAME), *parent = getenv("TMPDIR");
    const char *runtime = device->is_cpu ? installed_file(job, RUNTIME_NAME) : NULL;
    const char *const links[][2] = {{DRIVER_NAME, agent},
                                    {"libcuda.so", agent},
                                    {DRIVER_LINK, device->driver},
                                    {RUNTIME_NAME, runtime},
                                    {"libcudart.so", runtime},
                                    {RUNTIME_LINK, runtime},
                                    {LOADER_NAME, installed_file(job, LOADER_NAME)},
                                    {UNWINDER_LINK, installed_file(job, UNWINDER_LINK)},
                                    {PYTHON_HOOKS, installed_file(job, PYTHON_HOOKS)}};
    if (!parent || *parent != '/' || strpbrk(parent, ":;$ "))
        parent = "/tmp";
    char *path = job_format(job, "%s/warpsan-XXXXXX", parent);
    if (!mkdtemp(path))
        WRONG_CALL(job, "cannot make a folder in %.160s: %s", parent, strerror(errno));
    for (size_t i = 0; i < COUNT(links); i++)
        if (links[i][1] && symlink(links[i][1], job_format(job, "%s/%s", path, links[i][0])))
            WRONG_CALL(job, "cannot make a link in %.160s: %s", path, strerror(errno));
    chmod(path, 0711);
    return (Folder){path, folder_listen(path, LOG_SOCKET), root};
}

static void extend_variable(Job *job, const char *name, const char *value, bool in_front)
{
    const char *old = getenv(name);
    if (old && *old)
        value = job_format(job, "%s:%s", in_front ? value : old, in_front ? old : value);
    setenv(name, value, 1);
}

/* Each of the loader's two variables brings the agent in, since scripts replace them at will. */
void folder_enter(Job *job, const Folder *folder, const Device *device)
{
    const char *path = folder->path;
    extend_variable(job, "LD_LIBRARY_PATH", path, true);
    extend_variable(job, "LD_PRELOAD", job_format(job, "%s/" DRIVER_NAME, path), false);
    /* It needs ld.so, which a sanitized agent's runtime must find behind itself. */
    extend_variable(job, "LD_PRELOAD", job_format(job, "%s/" LOADER_NAME, path), false);
    if (device->is_cpu)
        extend_variable(job, "LD_PRELOAD", job_format(job, "%s/" RUNTIME_LINK, path), false);
    extend_variable(job, "PYTHONPATH", job_format(job, "%s/" PYTHON_HOOKS, path), true);
    /* A program built with ASan otherwise refuses to start behind any preloaded library. */
    extend_variable(job, "ASAN_OPTIONS", "verify_asan_link_order=0", true);
}

/* Anyone can connect, and the log is only for this user and the job. */
static bool may_have_log(const Folder *folder, int connection)
{
    struct ucred peer;
    return !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) &&
           (peer.uid == geteuid() || descends_from(peer.pid, folder->root));
}

int folder_accept(const Folder *folder, int listener)
{
    int connection = -1;
    while (folder->path && (connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0 &&
           !may_have_log(folder, connection))
        close(connection);
    return connection;
}

/* Each gets a description of its own, to hold its lock. */
void folder_serve(const Folder *folder, int log_file)
{
    for (int connection; (connection = folder_accept(folder, folder->socket)) >= 0;
         close(connection)) {
        char path[32];
        snprintf(path, sizeof path, "/proc/self/fd/%d", log_file);
        int file = open(path, O_RDWR | O_CLOEXEC);
        if (file < 0)
            continue;
        folder_send_log(connection, file);
        close(file);
    }
}

static void remark_on_marks(Job *job, DIR *listing, const char *mark, const char *why,
                            Report *report)
{
    unsigned long count = 0, first = ULONG_MAX;
    rewinddir(listing);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (strncmp(entry->d_name, mark, strlen(mark)) != 0)
            continue;
        count++;
        first = MIN(first, strtoul(entry->d_name + strlen(mark), NULL, 10));
    }
    if (!count)
        return;
    report->lapses |= LAPSE_UNCHECKED_PROCESSES;
    *VEC_ADD(job, &report->remarks) =
        job_format(job, "process %lu%s %s", first,
                   count > 1 ? job_format(job, " and %lu more", count - 1) : "", why);
}

void folder_remark(Job *job, const Folder *folder, Report *report)
{
    DIR *listing = folder->path ? opendir(folder->path) : NULL;
    if (listing) {
        remark_on_marks(job, listing, UNREACHED_MARK,
                        "could not reach warpsan's log, and ran unchecked", report);
        remark_on_marks(job, listing, BYPASSED_MARK,
                        "loaded a second driver by its path, and what ran on that is unchecked; "
                        "put its folder into LD_LIBRARY_PATH",
                        report);
        closedir(listing);
    } else if (folder->path) {
        report->lapses |= LAPSE_UNCHECKED_PROCESSES;
        *VEC_ADD(job, &report->remarks) = "warpsan's folder in TMPDIR was removed during the run, "
                                          "so processes that started later ran unchecked";
    }
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    remove(path);
    return 0;
}

void folder_remove(const Folder *folder)
{
    if (!folder->path)
        return;
    if (folder->socket >= 0)
        close(folder->socket);
    nftw(folder->path, remove_entry, 2, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

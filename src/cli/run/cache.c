#include "cli/run/cache.h"

#include "base/folders.h"
#include "base/vec.h"
#include "cli/cli.h"
#include "cli/option.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIMIT_VARIABLE "WARPSAN_CACHE_MB"
enum {
    DEFAULT_MEGABYTES = 256
};

/* Null without a home. */
static char *folder_path(Job *job)
{
    const char *own = getenv("WARPSAN_CACHE_DIR");
    if (own && *own)
        return job_format(job, "%s", own);
    const char *all = user_folder(job, "XDG_CACHE_HOME", ".cache");
    return all ? job_format(job, "%s/warpsan/kernels", all) : NULL;
}

/* What it holds runs as the user's code, so nobody else may be able to write there. */
static bool make_own_folder(char *path)
{
    make_parent_folders(path);
    mkdir(path, 0700);
    struct stat status;
    return !stat(path, &status) && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

typedef struct {
    const char *name;
    struct timespec used;
    int64_t size;
} File;

static int latest_first(const void *left, const void *right)
{
    const struct timespec *a = &((const File *)left)->used, *b = &((const File *)right)->used;
    return a->tv_sec != b->tv_sec ? (a->tv_sec < b->tv_sec ? 1 : -1)
                                  : (a->tv_nsec < b->tv_nsec) - (a->tv_nsec > b->tv_nsec);
}

/* Keeps the entries that were used last, up to `limit` bytes, and gives their size. Drafts that a
   killed process has left count as entries, and other files are not the cache's to remove. */
static int64_t prune(Job *job, DIR *folder, int64_t limit)
{
    VEC(File) files = {0};
    struct stat status;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strspn(entry->d_name, "0123456789abcdef") == 16 &&
            !fnmatch(CACHE_SUFFIX "?(.*)", entry->d_name + 16, FNM_EXTMATCH) &&
            !fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW))
            *VEC_ADD(job, &files) = (File){job_format(job, "%s", entry->d_name), status.st_mtim,
                                           (int64_t)align_up((size_t)status.st_size, CACHE_BLOCK)};
    if (files.count)
        qsort(files.items, files.count, sizeof(File), latest_first);
    int64_t all = 0, kept = 0;
    VEC_EACH (file, &files) {
        all += file->size;
        if (all <= limit || unlinkat(dirfd(folder), file->name, 0))
            kept += file->size;
    }
    return kept;
}

void cache_prepare(Job *job, Settings *settings)
{
    const char *given = getenv(LIMIT_VARIABLE);
    int64_t megabytes = given && *given
                            ? (int64_t)option_number(job, LIMIT_VARIABLE, given, INT32_MAX)
                            : DEFAULT_MEGABYTES;
    int64_t limit = megabytes << 20;
    char *path = limit ? folder_path(job) : NULL;
    DIR *folder = path && make_own_folder(path) ? opendir(path) : NULL;
    if (!folder)
        return;
    /* A quarter stays free, so that a full cache still takes in what is run now. */
    settings->cache_room = limit - prune(job, folder, limit - limit / 4);
    closedir(folder);
    if (!realpath(path, settings->cache_folder))
        *settings->cache_folder = 0;
}

#include "base/folders.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

const char *user_folder(Job *job, const char *variable, const char *in_home)
{
    const char *given = getenv(variable), *home = getenv("HOME");
    if (given && *given == '/')
        return given;
    return home && *home == '/' ? job_format(job, "%s/%s", home, in_home) : NULL;
}

void make_parent_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, 0700);
        *slash = '/';
    }
}

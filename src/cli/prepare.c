#include "cli/prepare.h"

#include "cli/cli.h"
#include "cli/output.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The path is made absolute, since the program may change its directory. */
void prepare_dump_folder(Job *job, Settings *settings, const char *pattern)
{
    const char *path = output_expand(job, pattern);
    if ((mkdir(path, 0700) && errno != EEXIST) ||
        access(job_format(job, "%s/.", path), W_OK | X_OK) ||
        !realpath(path, settings->dump_folder))
        WRONG_CALL(job, "--dump-on-error cannot write into %.160s: %s", path, strerror(errno));
}

/* Turning the cache off instead would break CUDA graphs, whose captures cannot call cudaMalloc. */
void prepare_pytorch_allocator(Job *job)
{
    static const char *const names[] = {"PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF"};
    static const char backend[] = "backend:cudaMallocAsync";
    const char *name = names[0], *given = NULL;
    for (size_t i = 0; i < COUNT(names); i++) {
        const char *value = getenv(names[i]);
        if (value && strstr(value, "backend"))
            return;
        if (value && *value && !given) {
            name = names[i];
            given = value;
        }
    }
    setenv(name, given ? job_format(job, "%s,%s", given, backend) : backend, 1);
}

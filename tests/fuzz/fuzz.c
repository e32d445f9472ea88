#include "fuzz.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void fuzz_broken(const char *claim)
{
    fprintf(stderr, "this does not hold: %s\n", claim);
    abort();
}

const char *fuzz_file(Bytes contents)
{
    static char path[32];
    static int file;
    if (!*path) {
        file = memfd_create("input", MFD_CLOEXEC);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    FUZZ_ASSERT(!ftruncate(file, (off_t)contents.size));
    FUZZ_ASSERT(pwrite(file, contents.data, contents.size, 0) == (ssize_t)contents.size);
    return path;
}

FILE *fuzz_sink(void)
{
    static FILE *sink;
    if (!sink)
        sink = fopen("/dev/null", "we");
    FUZZ_ASSERT(sink);
    return sink;
}

static void work(Job *job, void *input)
{
    fuzz(job, *(const Bytes *)input);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Job job = {0};
    FUZZ_ASSERT(job_try(&job, work, &(Bytes){data, size}) || job.failure.message[0]);
    job_release(&job);
    return 0;
}

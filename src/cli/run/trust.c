#include "cli/run/trust.h"

#include "base/folders.h"
#include "cli/commands/selftest.h"
#include "cli/run/gpus.h"
#include "sass/insn.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* The file of one pass, which is empty until then; -1 where there is none of the user's own. */
static int open_record(Job *job, const Device *device, const Gpu *gpu)
{
    const char *state = user_folder(job, "XDG_STATE_HOME", ".local/state");
    if (!state)
        return -1;
    char *name = job_format(job, "%s sm_%u %.64s %d", gpu->name, gpu->sm,
                            strrchr(device->driver, '/') + 1, device->driver_version);
    for (char *slash; (slash = strchr(name, '/'));)
        *slash = ' ';
    char *path = job_format(job, "%s/warpsan/selftest-" WARPSAN_VERSION "/%s", state, name);
    make_parent_folders(path);
    int flags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK,
        file = open(path, O_RDWR | O_CREAT | flags, 0600);
    if (file < 0)
        file = open(path, O_RDONLY | flags);
    struct stat status;
    if (file >= 0 &&
        (fstat(file, &status) || !S_ISREG(status.st_mode) || status.st_uid != geteuid())) {
        close(file);
        return -1;
    }
    return file;
}

static const char passed[] = "passed\n";

static bool has_passed(int record)
{
    char text[sizeof passed] = "";
    return pread(record, text, sizeof text - 1, 0) > 0 && !strcmp(text, passed);
}

static bool run_test(Job *job, const Device *device, const Gpu *gpu, int ordinal, int record)
{
    fprintf(stderr, "warpsan: sm_%u was never tried on hardware, so a selftest runs first\n",
            gpu->sm);
    SelftestResult result = selftest_run(job, *device, ordinal);
    if (result.status || result.failed) {
        fprintf(
            stderr,
            "warpsan: the selftest %s on GPU %d, so kernels run unchanged and unchecked on sm_%u\n",
            result.status ? "could not run" : "failed", ordinal, gpu->sm);
        return false;
    }
    bool is_kept = pwrite(record, passed, strlen(passed), 0) > 0;
    fprintf(stderr, "warpsan: the selftest passed%s\n",
            is_kept ? "" : "; to remember that, set XDG_STATE_HOME to a writable folder");
    return true;
}

/* Of ranks that start together, one tests and the others wait for its result. */
static bool passes(Job *job, const Device *device, const Gpu *gpu, int ordinal)
{
    int record = open_record(job, device, gpu);
    if (!has_passed(record) && flock(record, LOCK_EX | LOCK_NB))
        flock(record, LOCK_SH);
    bool is_good = has_passed(record) || run_test(job, device, gpu, ordinal, record);
    if (record >= 0)
        close(record);
    return is_good;
}

static bool is_first_of_model(const Gpus *gpus, const Gpu *gpu)
{
    const Gpu *first = gpus->items;
    while (strcmp(first->name, gpu->name) != 0 || first->sm != gpu->sm)
        first++;
    return first == gpu;
}

void trust_establish(Job *job, const Device *device, Settings *settings)
{
    settings->trusts_every_gpu = device->is_cpu;
    Gpus gpus = device->is_cpu ? (Gpus){0} : gpus_list(job, device);
    bool failed[MAX_SM] = {0};
    VEC_EACH (gpu, &gpus) {
        const Arch *arch = arch_describe(gpu->sm);
        if (!arch || arch->was_tried || !is_first_of_model(&gpus, gpu))
            continue;
        failed[gpu->sm] |= !passes(job, device, gpu, (int)(gpu - gpus.items));
        settings->passed_selftest[gpu->sm] = !failed[gpu->sm];
    }
}

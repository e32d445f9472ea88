#include "cpu/driver/ptx.h"

#include "base/vec.h"
#include "cpu/driver/device.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FULL_OPTIMIZATION = 3
};

/* One compilation, in a folder of its own. */
typedef struct {
    Job job;
    const Bytes *pieces;
    size_t count;
    const PtxOptions *options;
    char *folder;
    VEC(char *) files;
    CUresult result;
    Bytes cubin;
} Build;

typedef struct {
    const char *name, *variable, *task;
} Compiler;

static const Compiler ptxas = {"ptxas", "WARPSAN_PTXAS", "compile"};
static const Compiler nvlink = {"nvlink", "WARPSAN_NVLINK", "link"};

PtxOptions ptx_options(unsigned count, const CUjit_option *names, void *const *values)
{
    PtxOptions options = {.optimization = FULL_OPTIMIZATION};
    for (unsigned i = 0; names && values && i < count; i++) {
        unsigned number = (unsigned)(uintptr_t)values[i];
        if (names[i] == CU_JIT_MAX_REGISTERS)
            options.max_registers = number;
        else if (names[i] == CU_JIT_OPTIMIZATION_LEVEL)
            options.optimization = MIN(number, FULL_OPTIMIZATION);
        else if (names[i] == CU_JIT_ERROR_LOG_BUFFER)
            options.error_log = values[i];
        else if (names[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
            options.error_log_size = number;
        if ((names[i] == CU_JIT_ERROR_LOG_BUFFER || names[i] == CU_JIT_INFO_LOG_BUFFER) &&
            values[i])
            *(char *)values[i] = 0;
    }
    return options;
}

Bytes read_whole_file(const char *path)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return (Bytes){0};
    struct stat status;
    uint8_t *data = NULL;
    size_t size = 0;
    if (!fstat(fileno(file), &status) && S_ISREG(status.st_mode) &&
        status.st_size <= MAX_IMAGE_SIZE && (data = calloc((size_t)status.st_size + 64, 1)))
        size = fread(data, 1, (size_t)status.st_size, file);
    fclose(file);
    return (Bytes){data, size};
}

/* Without LD_PRELOAD, which holds the agent. */
static char **plain_environment(void)
{
    size_t count = 0, kept = 0;
    while (environ && environ[count])
        count++;
    char **variables = record_new((count + 1) * sizeof(char *));
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
            variables[kept++] = environ[i];
    return variables;
}

static char *new_file(Build *build, const char *extension)
{
    char *path =
        job_format(&build->job, "%s/code%zu.%s", build->folder, build->files.count, extension);
    return *VEC_ADD(&build->job, &build->files) = path;
}

static CUresult cannot_write(const Build *build)
{
    tell_user("cannot write PTX to %s: %s; set TMPDIR", build->folder, strerror(errno));
    return CUDA_ERROR_OPERATING_SYSTEM;
}

static CUresult explain(const Build *build, const Compiler *compiler, const char *log_path)
{
    Bytes log = read_whole_file(log_path);
    const char *text = log.size ? (const char *)log.data : "it gave no reason";
    tell_user("%s could not %s the PTX for sm_%u: %.*s", compiler->name, compiler->task,
              device_target().sm, (int)strcspn(text, "\n"), text);
    if (build->options->error_log)
        snprintf(build->options->error_log, build->options->error_log_size, "%s", text);
    free((void *)log.data);
    return CUDA_ERROR_INVALID_PTX;
}

/* The first of the arguments is filled in here. */
static CUresult run(Build *build, const Compiler *compiler, char **arguments, const char *output)
{
    const char *named = getenv(compiler->variable), *log = new_file(build, "log");
    arguments[0] = (char *)(named && *named ? named : compiler->name);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    char **environment = plain_environment();
    pid_t child;
    int error = posix_spawnp(&child, arguments[0], &actions, NULL, arguments, environment);
    free(environment);
    posix_spawn_file_actions_destroy(&actions);
    if (error) {
        tell_user("this code is PTX, and %s cannot be run to %s it (%s). Put %s on PATH, "
                  "name it in %s, or build with -arch=sm_%u",
                  arguments[0], compiler->task, strerror(error), compiler->name, compiler->variable,
                  device_target().sm);
        return CUDA_ERROR_JIT_COMPILER_NOT_FOUND;
    }
    /* The program may reap the child itself, so only the output tells how it went. */
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR) {
    }
    struct stat status;
    return stat(output, &status) || !status.st_size ? explain(build, compiler, log) : CUDA_SUCCESS;
}

static CUresult compile(Build *build, Bytes ptx, char *arch, char *output)
{
    char *input = new_file(build, "ptx");
    FILE *file = fopen(input, "wbe");
    bool written = file && fwrite(ptx.data, 1, ptx.size, file) == ptx.size;
    if (!file || fclose(file) || !written)
        return cannot_write(build);
    const PtxOptions *options = build->options;
    char *arguments[10] = {
        NULL,  arch, "-lineinfo", job_format(&build->job, "-O%u", options->optimization),
        input, "-o", output};
    size_t count = 7;
    if (code_is_for_debugging(ptx)) {
        arguments[2] = "-g";
        arguments[3] = "-O0";
    }
    if (options->max_registers)
        arguments[count++] = job_format(&build->job, "-maxrregcount=%u", options->max_registers);
    if (build->count > 1)
        arguments[count] = "-c";
    return run(build, &ptxas, arguments, output);
}

static CUresult compile_and_link(Build *build)
{
    unsigned sm = device_target().sm;
    const char *specific = job_format(&build->job, ".target sm_%ua", sm);
    char *arch = job_format(&build->job, "-arch=sm_%u", sm), *output = new_file(build, "cubin");
    for (size_t i = 0; i < build->count; i++)
        if (memmem(build->pieces[i].data, build->pieces[i].size, specific, strlen(specific)))
            arch = job_format(&build->job, "-arch=sm_%ua", sm);
    char **linking = NEW(&build->job, char *, build->count + 5), **objects = linking + 4;
    memcpy(linking, (char *[]){NULL, arch, "-o", output}, 4 * sizeof(char *));
    for (size_t i = 0; i < build->count; i++) {
        objects[i] = build->count > 1 ? new_file(build, "cubin") : output;
        TRY(compile(build, build->pieces[i], arch, objects[i]));
    }
    if (build->count > 1)
        TRY(run(build, &nvlink, linking, output));
    build->cubin = read_whole_file(output);
    return build->cubin.data ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static void build_in_folder(Job *job, void *argument)
{
    Build *build = argument;
    const char *parent = getenv("TMPDIR");
    build->folder = job_format(job, "%s/warpsan-XXXXXX", parent && *parent ? parent : "/tmp");
    build->result = mkdtemp(build->folder) ? compile_and_link(build) : cannot_write(build);
}

CUresult ptx_link(const Bytes *pieces, size_t count, const PtxOptions *options, Bytes *cubin)
{
    Build build = {
        .pieces = pieces, .count = count, .options = options, .result = CUDA_ERROR_OUT_OF_MEMORY};
    job_try(&build.job, build_in_folder, &build);
    VEC_EACH (file, &build.files)
        unlink(*file);
    if (build.folder)
        rmdir(build.folder);
    job_release(&build.job);
    *cubin = build.cubin;
    return build.result;
}

CUresult ptx_compile(Bytes ptx, const PtxOptions *options, Bytes *cubin)
{
    ptx.size = strnlen((const char *)ptx.data, ptx.size);
    return ptx_link(&ptx, 1, options, cubin);
}

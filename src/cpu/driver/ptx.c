#include "cpu/driver/ptx.h"

#include "cubin/fatbin.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FULL_OPTIMIZATION = 3
};

typedef struct {
    char folder[PATH_MAX - 16], input[PATH_MAX], output[PATH_MAX], log[PATH_MAX];
} Files;

struct CUlinkState_st {
    Object object;
    PtxOptions options;
    Bytes cubin;
};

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

static bool make_folder(Files *files)
{
    const char *parent = getenv("TMPDIR");
    snprintf(files->folder, sizeof files->folder, "%s/warpsan-XXXXXX",
             parent && *parent ? parent : "/tmp");
    if (!mkdtemp(files->folder))
        return false;
    snprintf(files->input, sizeof files->input, "%s/code.ptx", files->folder);
    snprintf(files->output, sizeof files->output, "%s/code.cubin", files->folder);
    snprintf(files->log, sizeof files->log, "%s/log", files->folder);
    return true;
}

static bool write_input(const Files *files, Bytes ptx)
{
    FILE *file = fopen(files->input, "wbe");
    if (!file)
        return false;
    bool written = fwrite(ptx.data, 1, ptx.size, file) == ptx.size;
    return !fclose(file) && written;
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

static CUresult run_ptxas(Files *files, const PtxOptions *options, bool arch_specific)
{
    char *program = getenv(PTXAS_VARIABLE), level[16], registers[32];
    if (!program || !*program)
        program = "ptxas";
    snprintf(level, sizeof level, "-O%u", options->optimization);
    snprintf(registers, sizeof registers, "-maxrregcount=%u", options->max_registers);
    char *arguments[] = {program,       arch_specific ? "-arch=sm_90a" : "-arch=sm_90",
                         "-lineinfo",   level,
                         files->input,  "-o",
                         files->output, options->max_registers ? registers : NULL,
                         NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, files->log, O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    char **environment = plain_environment();
    pid_t child;
    int error = posix_spawnp(&child, program, &actions, NULL, arguments, environment);
    free(environment);
    posix_spawn_file_actions_destroy(&actions);
    if (error) {
        tell_user("this code is PTX, and %s cannot be run to compile it (%s). Put ptxas on PATH, "
                  "name it in " PTXAS_VARIABLE ", or build with -arch=sm_90",
                  program, strerror(error));
        return CUDA_ERROR_JIT_COMPILER_NOT_FOUND;
    }
    /* The program may reap the child itself, so only the output tells how it went. */
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR) {
    }
    return CUDA_SUCCESS;
}

static CUresult collect(const Files *files, const PtxOptions *options, Bytes *cubin)
{
    *cubin = read_whole_file(files->output);
    if (cubin->size)
        return CUDA_SUCCESS;
    free((void *)cubin->data);
    *cubin = (Bytes){0};
    Bytes log = read_whole_file(files->log);
    const char *text = log.size ? (const char *)log.data : "it gave no reason";
    tell_user("ptxas could not compile the PTX for sm_90: %.*s", (int)strcspn(text, "\n"), text);
    if (options->error_log)
        snprintf(options->error_log, options->error_log_size, "%s", text);
    free((void *)log.data);
    return CUDA_ERROR_INVALID_PTX;
}

CUresult ptx_compile(Bytes ptx, const PtxOptions *options, Bytes *cubin)
{
    static const char specific[] = ".target sm_90a";
    ptx.size = strnlen((const char *)ptx.data, ptx.size);
    Files files = {0};
    CUresult result = CUDA_ERROR_OPERATING_SYSTEM;
    if (make_folder(&files) && write_input(&files, ptx))
        result = run_ptxas(&files, options, memmem(ptx.data, ptx.size, specific, strlen(specific)));
    else
        tell_user("cannot write PTX to %s: %s; set TMPDIR", files.folder, strerror(errno));
    if (!result)
        result = collect(&files, options, cubin);
    unlink(files.input);
    unlink(files.output);
    unlink(files.log);
    rmdir(files.folder);
    return result;
}

/* The linker, which takes one piece of PTX */

CUresult cuLinkCreate(unsigned count, CUjit_option *names, void **values, CUlinkState *link)
{
    LOCKED;
    VALID(link);
    *link = object_new(OBJECT_LINK, sizeof **link);
    (*link)->options = ptx_options(count, names, values);
    return CUDA_SUCCESS;
}

static CUresult check_link(CUlinkState link)
{
    LOCKED;
    return object_is(link, OBJECT_LINK) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuLinkAddData(CUlinkState link, CUjitInputType type, void *data, size_t size,
                       const char *name, unsigned count, CUjit_option *names, void **values)
{
    (void)name;
    TRY(check_link(link));
    VALID(data && size);
    if (type != CU_JIT_INPUT_PTX || link->cubin.data)
        return not_supported("cuLinkAddData with anything but a single piece of PTX");
    PtxOptions options = link->options, own = ptx_options(count, names, values);
    if (own.max_registers)
        options.max_registers = own.max_registers;
    options.optimization = MIN(options.optimization, own.optimization);
    return ptx_compile((Bytes){data, size}, &options, &link->cubin);
}

CUresult cuLinkComplete(CUlinkState link, void **cubin, size_t *size)
{
    TRY(check_link(link));
    VALID(link->cubin.data);
    if (size)
        *size = link->cubin.size;
    return ANSWER(cubin, (void *)link->cubin.data);
}

CUresult cuLinkDestroy(CUlinkState link)
{
    LOCKED;
    REQUIRE(object_is(link, OBJECT_LINK), CUDA_ERROR_INVALID_HANDLE);
    free((void *)link->cubin.data);
    object_delete(&link->object);
    return CUDA_SUCCESS;
}

#include "cli/output.h"

#include "base/inert.h"
#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

const char *output_expand(Job *job, const char *pattern)
{
    Buffer path = {0};
    for (const char *at = pattern; *at; at++) {
        const char *close = strchr(at, '}'), *piece;
        if (*at != '%' || *++at == '%') {
            piece = job_format(job, "%c", *at);
        } else if (*at == 'p') {
            piece = job_format(job, "%d", getpid());
        } else if (at[0] == 'q' && at[1] == '{' && close) {
            const char *name = job_format(job, "%.*s", (int)(close - at - 2), at + 2);
            piece = getenv(name);
            if (!piece)
                WRONG_CALL(job, "%.100s names the variable %.60s, which is not set", pattern, name);
            at = close;
        } else {
            WRONG_CALL(job, "in %.100s, %% must start %%p, %%q{VAR} or %%%%", pattern);
        }
        buffer_append(job, &path, piece, strlen(piece));
    }
    buffer_append(job, &path, "", 1);
    return (const char *)path.items;
}

static bool tells_rank(Job *job, const char *pattern, JobRank rank)
{
    for (const char *at = pattern; (at = strchr(at, '%')); at += 2) {
        if (at[1] == 'q' &&
            rank_is_told_by(rank, job_format(job, "%.*s", (int)strcspn(at + 3, "}"), at + 3)))
            return true;
    }
    return false;
}

/* Before the extension, so that the file still opens as what it is. */
static const char *with_mark(Job *job, const char *path, const char *word, uint32_t number)
{
    const char *name = basename(path), *dot = strrchr(name, '.');
    if (!dot || dot == name)
        dot = name + strlen(name);
    return job_format(job, "%.*s.%s%u%s", (int)(dot - path), path, word, number, dot);
}

/* /dev/stdout may lead to a file that also holds the program's output. */
static bool is_standard_stream(const struct stat *status)
{
    struct stat other;
    for (int file = STDOUT_FILENO; file <= STDERR_FILENO; file++)
        if (!fstat(file, &other) && other.st_dev == status->st_dev &&
            other.st_ino == status->st_ino)
            return true;
    return false;
}

/* Whether something else reads it by a descriptor, and would not see a new file. */
static bool is_stream(const char *path)
{
    struct stat status;
    return !strncmp(path, "/dev/fd/", strlen("/dev/fd/")) ||
           !strncmp(path, "/proc/", strlen("/proc/")) ||
           (!stat(path, &status) && (!S_ISREG(status.st_mode) || is_standard_stream(&status)));
}

const char *output_follow_links(Job *job, const char *path)
{
    enum {
        MOST_LINKS = 40
    };
    char link[PATH_MAX];
    ssize_t size;
    for (int i = 0; i < MOST_LINKS && (size = readlink(path, link, sizeof link)) > 0; i++)
        path = job_format(job, "%.*s%.*s", *link == '/' ? 0 : (int)(basename(path) - path), path,
                          (int)size, link);
    return path;
}

static Output replaceable(Job *job, const char *path, uint64_t drawn)
{
    const char *target = output_follow_links(job, path);
    return (Output){
        path, target,
        job_format(job, "%.*s.warpsan-%016lx.tmp", (int)(basename(target) - target), target, drawn),
        drawn};
}

static int create_temporary(const Output *output)
{
    unlink(output->temporary);
    return open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static FILE *open_in_place(const char *path)
{
    int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    return file < 0 ? NULL : fdopen(file, "a");
}

/* 0 or an errno value. */
static int try_replacing(const Output *output)
{
    if (!*basename(output->target))
        return ENOENT;
    if (access(output->target, W_OK) && errno != ENOENT)
        return errno;
    int file = create_temporary(output);
    if (file < 0)
        return errno;
    close(file);
    unlink(output->temporary);
    return 0;
}

Output output_open_as(Job *job, const char *pattern, JobRank rank)
{
    if (!pattern)
        return (Output){0};
    const char *path = output_expand(job, pattern);
    if (rank.starter && *basename(path) && !is_stream(path)) {
        if (!tells_rank(job, pattern, rank))
            path = with_mark(job, path, "rank", rank.number);
        if (rank_restarts())
            path = with_mark(job, path, "restart", rank_restarts());
    }
    uint64_t drawn;
    if (getrandom(&drawn, sizeof drawn, 0) < 0)
        WRONG_CALL(job, "cannot draw a random number: %s", strerror(errno));
    Output output = replaceable(job, path, drawn);
    int error = is_stream(path) ? 0 : try_replacing(&output);
    bool is_folder_closed = (error == EACCES || error == EROFS) && !access(path, W_OK);
    if (is_stream(path) || is_folder_closed) {
        output = (Output){path, .stream = open_in_place(path)};
        error = output.stream ? 0 : errno;
    }
    if (error)
        WRONG_CALL(job, "cannot write %.160s: %s", path, strerror(error));
    return output;
}

Output output_open(Job *job, const char *pattern)
{
    return output_open_as(job, pattern, rank_from_environment());
}

Output output_of_rank(Job *job, const Output *whole, uint32_t rank)
{
    if (!whole->target)
        return (Output){0};
    return replaceable(job, with_mark(job, whole->path, "rank", rank), whole->drawn);
}

bool output_is_appended(const Output *output)
{
    struct stat status;
    return output->stream && !fstat(fileno(output->stream), &status) && is_standard_stream(&status);
}

FILE *output_start(Output *output)
{
    if (output->path)
        output->file = open_memstream(&output->text, &output->size);
    return output->file;
}

/* Closes the stream. Some file systems tell of a full disk only when they are synchronised. */
static int write_whole(const Output *output, FILE *stream)
{
    struct stat status;
    if (!stream)
        return errno;
    int file = fileno(stream);
    bool is_own = !fstat(file, &status) && S_ISREG(status.st_mode) && !is_standard_stream(&status);
    bool has_failed = (is_own && ftruncate(file, 0)) ||
                      fwrite(output->text, 1, output->size, stream) < output->size ||
                      fflush(stream) || (is_own && fdatasync(file) && errno != EINVAL);
    int error = has_failed ? errno : 0;
    return fclose(stream) && !error ? errno : error;
}

static int replace(const Output *output)
{
    struct stat old;
    int file = create_temporary(output);
    if (file < 0)
        return errno;
    if (!stat(output->target, &old))
        fchmod(file, old.st_mode & 0777);
    int error = write_whole(output, fdopen(file, "w"));
    if (!error && !rename(output->temporary, output->target))
        return 0;
    error = error ? error : errno;
    unlink(output->temporary);
    /* A file that is mounted into a container, or another user's in a sticky folder. */
    return error == EBUSY || error == EPERM ? write_whole(output, open_in_place(output->target))
                                            : error;
}

int output_commit(Output *output, bool written)
{
    if (!output->path)
        return 0;
    written = output->file && written && !ferror(output->file);
    int error = (output->file && fclose(output->file)) || !written ? ENOMEM : 0;
    sighandler_t on_limit = signal(SIGXFSZ, SIG_IGN);
    if (!error)
        error = output->target ? replace(output) : write_whole(output, output->stream);
    signal(SIGXFSZ, on_limit);
    free(output->text);
    *output = (Output){output->path, output->target, output->temporary, output->drawn};
    return error;
}

void output_complain(const Output *output, int error)
{
    bool is_kept = output->target && !access(output->target, F_OK);
    complain("cannot write %s: %s%s", output->path, strerror(error),
             is_kept ? "; the earlier report there is kept" : "");
}

bool output_finish(Output *output, bool written)
{
    int error = output_commit(output, written);
    if (error)
        output_complain(output, error);
    return !error;
}

void output_abandon(Output *output)
{
    if (output->stream)
        fclose(output->stream);
}

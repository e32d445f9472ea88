#include "cli/output.h"

#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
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

Output output_open(Job *job, const char *pattern)
{
    if (!pattern)
        return (Output){0};
    Output output = {.path = output_expand(job, pattern)};
    output.created = access(output.path, F_OK) != 0;
    int file = open(output.path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    output.file = file < 0 ? NULL : fdopen(file, "a");
    if (!output.file)
        WRONG_CALL(job, "cannot write %.160s: %s", output.path, strerror(errno));
    return output;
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

FILE *output_start(Output *output)
{
    struct stat status;
    if (output->file && !fstat(fileno(output->file), &status) && S_ISREG(status.st_mode) &&
        !is_standard_stream(&status) && ftruncate(fileno(output->file), 0))
        fprintf(stderr, "warpsan: cannot empty %s: %s\n", output->path, strerror(errno));
    return output->file;
}

bool output_finish(Output *output, bool written)
{
    if (!output->file)
        return true;
    written &= !ferror(output->file);
    written &= !fclose(output->file);
    if (!written)
        fprintf(stderr, "warpsan: cannot write %s: %s\n", output->path, strerror(errno));
    return written;
}

void output_abandon(Output *output)
{
    if (output->file)
        fclose(output->file);
    if (output->created)
        unlink(output->path);
}

#include "tools/fence/runs/input.h"

#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

Input input_open(Job *job)
{
    Input input = {lseek(STDIN_FILENO, 0, SEEK_CUR)};
    struct stat status;
    if (fstat(STDIN_FILENO, &status) || !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
        return input;
    if (!(input.kept = tmpfile()))
        WRONG_CALL(job, "cannot make a temporary file: %s", strerror(errno));
    fcntl(fileno(input.kept), F_SETFD, FD_CLOEXEC);
    return input;
}

void input_close(Input *input)
{
    if (input->kept)
        fclose(input->kept);
}

/* Waits for `events` on a file. False once the run is over, which closes `over`. */
static bool is_ready(int file, short events, int over)
{
    struct pollfd files[] = {{file, events}, {over, POLLIN}};
    while (poll(files, COUNT(files), -1) < 0 && errno == EINTR) {
    }
    return !files[1].revents;
}

/* It is never killed, so what it has read from stdin is always kept. */
static void feed(int kept, int to, int over)
{
    char piece[PIPE_BUF];
    for (off_t at = 0; is_ready(to, POLLOUT, over);) {
        ssize_t size = pread(kept, piece, sizeof piece, at);
        if (!size && is_ready(STDIN_FILENO, POLLIN, over)) {
            size = read(STDIN_FILENO, piece, sizeof piece);
            if (size > 0 && pwrite(kept, piece, (size_t)size, at) != size)
                perror("warpsan: cannot keep stdin for the next run");
        }
        if (size <= 0 || write(to, piece, (size_t)size) != size)
            return;
        at += size;
    }
}

void input_begin(Job *job, Input *input)
{
    int data[2], over[2];
    if (!input->kept) {
        if (input->start >= 0)
            lseek(STDIN_FILENO, input->start, SEEK_SET);
        return;
    }
    if (pipe2(data, O_CLOEXEC) || pipe2(over, O_CLOEXEC) || (input->feeder = fork()) < 0)
        WRONG_CALL(job, "cannot pass stdin on: %s", strerror(errno));
    if (!input->feeder) {
        close(data[0]);
        close(over[1]);
        feed(fileno(input->kept), data[1], over[0]);
        _exit(0);
    }
    close(data[1]);
    close(over[0]);
    input->pipe = fdopen(data[0], "r");
    input->over = over[1];
}

void input_end(Input *input)
{
    if (!input->kept)
        return;
    close(input->over);
    while (waitpid(input->feeder, NULL, 0) < 0 && errno == EINTR) {
    }
    if (input->pipe)
        fclose(input->pipe);
}

#include "cli/api/attachment.h"

#include "cli/cli.h"
#include "cli/option.h"
#include "cli/run/processes.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static int take_descriptor(Job *job, const char *word)
{
    int file = (int)option_number(job, "--attach", word, INT_MAX);
    if (fcntl(file, F_SETFD, FD_CLOEXEC))
        WRONG_CALL(job, "--attach is only for warpsan.start() in Python");
    return file;
}

Attachment attachment_open(Job *job, char **words)
{
    Attachment attachment = {getppid(), take_descriptor(job, words[0]),
                             take_descriptor(job, words[1])};
    /* It then answers to the driver's name. */
    if (*words[2] && !dlopen(words[2], RTLD_LAZY))
        WRONG_CALL(job, "cannot load the program's driver: %.160s", dlerror());
    pid_t child = fork();
    if (child < 0)
        WRONG_CALL(job, "cannot start a process: %s", strerror(errno));
    if (child)
        _exit(EXIT_SUCCESS);
    setsid();
    return attachment;
}

static void send_text(const Attachment *attachment, const char *text)
{
    for (size_t left = strlen(text) + 1; left;) {
        ssize_t sent = TEMP_FAILURE_RETRY(send(attachment->lifeline, text, left, MSG_NOSIGNAL));
        if (sent < 0)
            return;
        text += sent;
        left -= (size_t)sent;
    }
}

void attachment_greet(const Attachment *attachment, const char *folder)
{
    fflush(stderr);
    dup2(attachment->errors, STDERR_FILENO);
    close(attachment->errors);
    send_text(attachment, folder);
    for (char **variable = environ; *variable; variable++)
        if (**variable)
            send_text(attachment, *variable);
    send_text(attachment, "");
}

/* A program that executes another closes the lifeline, and is still checked. */
bool attachment_has_ended(const Attachment *attachment, int *exit_code)
{
    uint8_t status;
    ssize_t got = recv(attachment->lifeline, &status, 1, MSG_DONTWAIT);
    *exit_code = got == 1 ? status : -1;
    return got == 1 || ((!got || errno != EAGAIN) && !process_is_running(attachment->program));
}

void attachment_close(const Attachment *attachment, int exit_code)
{
    send(attachment->lifeline, &(uint8_t){(uint8_t)exit_code}, 1, MSG_NOSIGNAL);
    close(attachment->lifeline);
}

#include "record/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* An address is short, so a long path is reached through a descriptor. */
static int open_socket(const char *folder, const char *name, bool listens)
{
    struct sockaddr_un address = {AF_UNIX};
    char *path = address.sun_path;
    int directory = -1;
    if (snprintf(path, sizeof address.sun_path, "%s/%s", folder, name) >=
        (int)sizeof address.sun_path) {
        directory = open(folder, O_PATH | O_CLOEXEC);
        snprintf(path, sizeof address.sun_path, "/proc/self/fd/%d/%s", directory, name);
    }
    int file = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | (listens ? SOCK_NONBLOCK : 0), 0);
    const struct sockaddr *to = (const struct sockaddr *)&address;
    bool has_failed = file < 0 || (listens ? bind(file, to, sizeof address) || chmod(path, 0666) ||
                                                 listen(file, SOMAXCONN)
                                           : TEMP_FAILURE_RETRY(connect(file, to, sizeof address)));
    int error = errno;
    if (directory >= 0)
        close(directory);
    if (has_failed && file >= 0)
        close(file);
    errno = error;
    return has_failed ? -1 : file;
}

int folder_listen(const char *folder, const char *name)
{
    return open_socket(folder, name, true);
}

typedef struct {
    struct msghdr message;
    struct iovec part;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
} Letter;

static struct msghdr *letter_start(Letter *letter)
{
    *letter = (Letter){.message = {.msg_iov = &letter->part,
                                   .msg_iovlen = 1,
                                   .msg_control = letter->control,
                                   .msg_controllen = sizeof letter->control},
                       .part = {&letter->byte, 1}};
    return &letter->message;
}

int folder_ask_for_log(const char *folder)
{
    int connection = open_socket(folder, LOG_SOCKET, false), file = -1;
    if (connection < 0)
        return -1;
    Letter letter;
    struct msghdr *message = letter_start(&letter);
    bool has_come = TEMP_FAILURE_RETRY(recvmsg(connection, message, MSG_CMSG_CLOEXEC)) > 0;
    const struct cmsghdr *rights = has_come ? CMSG_FIRSTHDR(message) : NULL;
    if (rights && rights->cmsg_len == CMSG_LEN(sizeof file))
        memcpy(&file, CMSG_DATA(rights), sizeof file);
    close(connection);
    if (file < 0)
        errno = ECONNREFUSED;
    return file;
}

void folder_send_log(int connection, int file)
{
    Letter letter;
    struct msghdr *message = letter_start(&letter);
    struct cmsghdr *rights = (struct cmsghdr *)letter.control;
    *rights = (struct cmsghdr){CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &file, sizeof file);
    sendmsg(connection, message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

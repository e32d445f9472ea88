/* The end of a program that has started the launcher itself. It waits for its report, so that
   whoever waits for the program finds the report's files. cli/api/attachment.h is the other side.
 */
#include "agent/api/drivers.h"
#include "agent/host/python_api.h"
#include "agent/session.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static int lifeline = -1;
static ino_t lifeline_inode;

/* The program may have closed the descriptor, and opened something else in its place. */
static bool has_lifeline(void)
{
    struct stat status;
    return !fstat(lifeline, &status) && S_ISSOCK(status.st_mode) && status.st_ino == lifeline_inode;
}

static void leave_to_parent(void)
{
    if (has_lifeline())
        close(lifeline);
    lifeline = -1;
}

static void say_farewell(int status, void *unused)
{
    (void)unused;
    drivers_are_two();
    if (!has_lifeline())
        return;
    ProcessEntry *process = session_process();
    if (process)
        process->has_exited = process->awaits_report = true;
    fflush(NULL);
    uint8_t own = (uint8_t)status, wanted;
    if (TEMP_FAILURE_RETRY(send(lifeline, &own, 1, MSG_NOSIGNAL)) == 1 &&
        TEMP_FAILURE_RETRY(recv(lifeline, &wanted, 1, 0)) == 1 && wanted != own)
        _exit(wanted);
}

/* Takes over the socket to the launcher. Handlers run in reverse, so this one follows all that
   CUDA's first use adds. Gives 0 or an errno value. */
FOR_PYTHON int cuWarpsanAttach(int socket)
{
    struct stat status;
    if (fstat(socket, &status))
        return errno;
    lifeline = socket;
    lifeline_inode = status.st_ino;
    return on_exit(say_farewell, NULL) ? ENOMEM : pthread_atfork(NULL, NULL, leave_to_parent);
}

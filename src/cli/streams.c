#include "cli/streams.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* Such a descriptor can be neither read nor written, like a closed one. */
void streams_reserve_closed(void)
{
    int file;
    while ((file = open("/", O_PATH | O_CLOEXEC)) >= 0 && file <= STDERR_FILENO) {
    }
    if (file >= 0)
        close(file);
}

static void do_nothing(int number)
{
    (void)number;
}

/* Unlike SIG_IGN, a handler is not passed on to the program. */
void streams_outlast_readers(void)
{
    if (signal(SIGPIPE, do_nothing) == SIG_IGN)
        signal(SIGPIPE, SIG_IGN);
}

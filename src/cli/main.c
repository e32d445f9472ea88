#include "cli/cli.h"
#include "cli/streams.h"

int main(int argc, char **argv)
{
    static Job job;
    streams_reserve_closed();
    if (argc < 2) {
        print_help(stderr);
        return EXIT_WRONG_CALL;
    }
    return dispatch(&job, argc - 1, argv + 1);
}

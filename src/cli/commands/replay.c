#include "cli/commands/replay.h"

#include "cli/cli.h"
#include "cli/commands/command.h"
#include "cli/run/launcher.h"
#include "replay/blocks.h"
#include "replay/child.h"
#include "replay/saved.h"

#include <sys/stat.h>

bool replay_is_asked_for(const Options *options)
{
    struct stat status;
    return !stat(*options->command, &status) && S_ISDIR(status.st_mode);
}

char **replay_words(Job *job, const Options *options, const char *driver, bool compares)
{
    if (options->command[1])
        WRONG_CALL(job, "a saved launch takes no arguments, and options come before it");
    SavedLaunch saved = saved_read(job, *options->command);
    if (options->blocks)
        blocks_parse(job, options->blocks, saved.grid);
    char **words = NEW(job, char *, REPLAY_WORDS + 1);
    words[0] = installed_file(job, "replay");
    words[REPLAY_LIBRARY] = job_format(job, "%s", driver);
    words[REPLAY_FOLDER] = *options->command;
    words[REPLAY_COMPARES] = compares ? "1" : "0";
    words[REPLAY_BLOCKS] = job_format(job, "%s", options->blocks ? options->blocks : "");
    return words;
}

/* The replayer opens the driver itself, so that the code runs as it is. */
static int replay(Job *job, Options *options)
{
    if (!*options->command)
        WRONG_CALL(job, "replay needs the folder of a saved launch; see warpsan --help");
    Device device = choose_device(job, options->device);
    if (!device.driver)
        WRONG_CALL(job, "there is no NVIDIA driver; try --device cpu");
    if (options->blocks && !device.is_cpu)
        WRONG_CALL(job, "--blocks works only on the CPU device; add --device cpu");
    RunRequest request = {replay_words(job, options, device.driver, true), null_tool};
    Report run;
    int error = run_program(job, &request, &run);
    if (error)
        WRONG_CALL(job, "cannot run %.160s: %s", request.command[0], strerror(error));
    if (run.signal)
        complain("the replay was ended by signal %d (%s)", run.signal, strsignal(run.signal));
    return run.exit_code;
}

const Command replay_command = {"replay",
                                "DIR",
                                "run a saved launch again, and compare memory",
                                NULL,
                                "--device and --blocks",
                                sizeof(Options),
                                replay};

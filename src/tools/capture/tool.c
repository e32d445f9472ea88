#include "cli/cli.h"
#include "cli/output.h"
#include "cli/run/launcher.h"
#include "record/saved_launch.h"
#include "tools/capture/capture.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void parse_folder(Job *job, const Option *option, const char *text, void *field)
{
    const char *path = output_expand(job, text);
    if (!*path || strlen(path) >= PATH_MAX)
        WRONG_CALL(job, "%s needs the name of a folder", option->name);
    memcpy(field, path, strlen(path) + 1);
}

static const Option options[] = {
    {"--output", "DIR", "the new folder for the launch; %p and %q{VAR} expand", parse_folder,
     AT_OWN(CaptureSettings, folder)},
    {"--timeout", "SECONDS", "save a launch that has run so long as it began (default 60)",
     parse_seconds, AT_OWN(CaptureSettings, timeout)},
    {"--start-step", "N", "skip all launches before training step N", parse_number,
     AT(settings.start_step), 0, INT64_MAX},
    {0},
};

static void check_options(Job *job, const Options *given)
{
    if (!*capture_settings(&given->settings)->folder)
        WRONG_CALL(job, "capture needs --output DIR");
    if (given->settings.launch_count > 1 || given->settings.sample > 1)
        WRONG_CALL(job, "capture saves one launch; choose it with --kernel-name and --launch-skip");
}

/* The path is made absolute, since the program may change its directory. */
static void prepare(Job *job, const Options *given, RunRequest *request)
{
    const char *path = capture_settings(&given->settings)->folder;
    rmdir(path); /* an empty one may be open to others */
    if (mkdir(path, 0700) || !realpath(path, ((CaptureSettings *)request->settings.own)->folder))
        WRONG_CALL(job, "--output cannot make %.160s: %s", path, strerror(errno));
    request->settings.launch_count = 1;
}

static int run(Job *job, const Options *given, const RunRequest *request, Report *report)
{
    (void)given;
    const char *folder = capture_settings(&request->settings)->folder;
    int error = run_program(job, request, report);
    if (!access(job_format(job, "%s/" SAVED_INDEX, folder), F_OK))
        return error;
    rmdir(folder);
    if (!error) {
        *VEC_ADD(job, &report->remarks) = "no launch was captured";
        report->lacks_result = true;
    }
    return error;
}

static const CaptureSettings defaults = {60};

const Tool capture_tool = {
    "capture",
    "save one launch, for a replay on any machine",
    (const OptionTable[]){{"capture", options}, {0}},
    DEFAULTS(defaults),
    .probe = &capture_probe,
    .check_options = check_options,
    .prepare = prepare,
    .run = run,
};

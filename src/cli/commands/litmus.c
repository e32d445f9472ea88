/* Starts the bundled programs behind `litmus` and `tune`, and saves their reports. */
#include "cli/cli.h"
#include "cli/commands/command.h"
#include "cli/guard.h"
#include "cli/output.h"
#include "cli/run/launcher.h"
#include "litmus/child.h"
#include "report/render/html/html.h"
#include "stress/profile.h"

#include <errno.h>
#include <signal.h>

enum {
    GPU_ITERATIONS = 1000000,
    CPU_ITERATIONS = 10000,
    MAX_ITERATIONS = 1000000000,
    TUNE_SECONDS = 5,
    MAX_TUNE_SECONDS = 86400
};

typedef enum {
    ONLY_STRESS,
    ONLY_DIVERGENCE
} Part;

typedef struct {
    Options common;
    uint64_t amount; /* 0 for the default */
    bool no_stress, no_divergence;
} ChildOptions;

static void parse_part(Job *job, const Option *option, const char *text, void *field)
{
    ChildOptions *options = field;
    Part part;
    parse_choice(job, option, text, &part);
    options->no_divergence = part == ONLY_STRESS;
    options->no_stress = part == ONLY_DIVERGENCE;
}

static void parse_profile(Job *job, const Option *option, const char *text, void *field)
{
    if (!*text)
        WRONG_CALL(job, "--profile needs a file");
    parse_text(job, option, text, field);
}

static char **make_command(Job *job, const char *name, const ChildOptions *options, Device device,
                           FILE *report)
{
    size_t count = 0;
    while (options->common.command[count])
        count++;
    char **command = NEW(job, char *, ARGUMENT_FILES + count + 1);
    command[0] = installed_file(job, name);
    command[ARGUMENT_LIBRARY] = job_format(job, "%s", device.driver);
    command[ARGUMENT_DEVICE] = device.is_cpu ? "cpu" : "gpu";
    command[ARGUMENT_AMOUNT] = job_format(job, "%lu", options->amount);
    command[ARGUMENT_STRESS] = options->no_stress ? "0" : "1";
    command[ARGUMENT_DIVERGENCE] = options->no_divergence ? "0" : "1";
    command[ARGUMENT_PROFILE] =
        job_format(job, "%s", options->common.profile ? options->common.profile : "");
    command[ARGUMENT_REPORT] = job_format(job, "%d", fileno(report));
    memcpy(command + ARGUMENT_FILES, options->common.command, count * sizeof *command);
    return command;
}

static bool save(const json_t *document, Output *output, bool (*write)(const json_t *, FILE *))
{
    FILE *out = output_start(output);
    return output_finish(output, out && document && write(document, out));
}

static void guard_files(Job *job, const ChildOptions *options, const Output *json,
                        const Output *page)
{
    Guard guard = {0};
    guard_input(job, &guard, "the profile", profile_path(job, options->common.profile));
    for (char **file = options->common.command; *file; file++)
        guard_input(job, &guard, "a litmus test", *file);
    guard_output(job, &guard, "--json", json, CONTENTS_JSON, false);
    guard_output(job, &guard, "--html", page, CONTENTS_HTML, false);
}

static int run_child(Job *job, const char *name, const ChildOptions *options, Device device)
{
    FILE *json = tmpfile();
    if (!json)
        WRONG_CALL(job, "cannot make a temporary file: %s", strerror(errno));
    /* The program opens the driver itself, since no agent may touch a test's code. */
    RunRequest request = {make_command(job, name, options, device, json), null_tool};
    Output output = output_open(job, options->common.json),
           page = output_open(job, options->common.html);
    guard_files(job, options, &output, &page);
    Report run;
    int error = run_program(job, &request, &run), status = error ? EXIT_WRONG_CALL : run.exit_code;
    if (error)
        complain("cannot run %s: %s", request.command[0], strerror(error));
    else if (run.signal && run.signal != SIGPIPE)
        fprintf(stderr, "warpsan: %s was ended by signal %d (%s)\n", name, run.signal,
                strsignal(run.signal));
    if (status) {
        output_abandon(&output);
        output_abandon(&page);
    } else {
        const json_t *document =
            job_json(job, fseek(json, 0, SEEK_SET) ? NULL : json_loadf(json, 0, NULL));
        bool saved = save(document, &output, write_json);
        status = save(document, &page, html_write) && saved ? 0 : EXIT_WRONG_CALL;
    }
    fclose(json);
    return status;
}

static int litmus(Job *job, Options *common)
{
    ChildOptions *options = (ChildOptions *)common;
    if (!*common->command)
        WRONG_CALL(job, "litmus needs a .litmus file, or MP, LB or SB; see warpsan --help");
    Device device = choose_device(job, common->device);
    if (!device.driver)
        WRONG_CALL(job, "there is no NVIDIA driver; try --device cpu");
    if (!options->amount)
        options->amount = device.is_cpu ? CPU_ITERATIONS : GPU_ITERATIONS;
    return run_child(job, "litmus", options, device);
}

static int tune(Job *job, Options *common)
{
    ChildOptions *options = (ChildOptions *)common;
    if (*common->command)
        WRONG_CALL(job, "tune takes no arguments");
    Device device = choose_device(job, common->device);
    if (device.is_cpu && options->no_divergence)
        WRONG_CALL(job, "the CPU device has no stress to tune");
    if (!device.driver)
        WRONG_CALL(job, "tune measures a GPU, and there is no NVIDIA driver; with --device cpu it "
                        "emulates a reconvergence stack");
    if (!options->amount)
        options->amount = TUNE_SECONDS;
    return run_child(job, "tune", options, device);
}

#define OWN(member) offsetof(ChildOptions, member)

static const Option litmus_options[] = {
    {"--iterations", "N", "runs of each test (default 1000000; 10000 on the CPU device)",
     parse_number, OWN(amount), 1, MAX_ITERATIONS},
    {"--no-stress", NULL, "run without memory stress", parse_flag, OWN(no_stress)},
    {"--profile", "FILE", "take the stress from FILE, not from your own profile", parse_profile,
     AT(profile)},
    {0},
};

static const Option tune_options[] = {
    {"--only", "PART", "measure just the stress, or just divergence", parse_part,
     CHOICES("stress", "divergence")},
    {"--device", "cpu", "print only what an emulated reconvergence stack does", parse_choice,
     AT(device), CHOICES(DEVICE_NAMES)},
    {"--seconds", "N", "how long to measure (default 5)", parse_number, OWN(amount), 1,
     MAX_TUNE_SECONDS},
    {"--profile", "FILE", "save the result in FILE, not in ~/.config/warpsan/profile.json",
     parse_profile, AT(profile)},
    {0},
};

const Command litmus_command = {"litmus",
                                "FILE.litmus...",
                                "run memory-model tests, or MP, LB or SB",
                                litmus_options,
                                "--device, --json and --html",
                                sizeof(ChildOptions),
                                litmus};

const Command tune_command = {"tune",
                              "",
                              "measure this GPU's stress and branch cost",
                              tune_options,
                              "--json and --html",
                              sizeof(ChildOptions),
                              tune,
                              DEVICE_GPU};

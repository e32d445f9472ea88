/* Starts the bundled programs behind `litmus` and `tune`, and saves their reports. */
#include "cli/cli.h"
#include "cli/guard.h"
#include "cli/launcher.h"
#include "cli/output.h"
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

typedef struct {
    DeviceChoice device;
    unsigned long amount; /* 0 for the default */
    bool has_device, no_stress, no_divergence;
    const char *json, *html, *profile;
    char **files;
    size_t file_count;
} ChildOptions;

static unsigned long read_amount(Job *job, const char *name, unsigned long largest)
{
    unsigned long amount = option_number(job, name, optarg, largest);
    if (!amount)
        WRONG_CALL(job, "%s cannot be 0", name);
    return amount;
}

static void read_part(Job *job, ChildOptions *options)
{
    options->no_divergence = !strcmp(optarg, "stress");
    options->no_stress = !strcmp(optarg, "divergence");
    if (!options->no_stress && !options->no_divergence)
        WRONG_CALL(job, "--only takes stress or divergence, not '%.100s'", optarg);
}

static ChildOptions read_options(Job *job, int argc, char **argv, const struct option *known)
{
    ChildOptions options = {0};
    for (int option; (option = next_option(job, argc, argv, known, false)) != -1;) {
        options.has_device |= option == 'd';
        if (option == 'd')
            options.device = device_choice(job, optarg);
        else if (option == 'n')
            options.no_stress = true;
        else if (option == 'o')
            read_part(job, &options);
        else if (option == 'j')
            options.json = optarg;
        else if (option == 'H')
            options.html = optarg;
        else if (option == 'p')
            options.profile = optarg;
        else if (option == 'i')
            options.amount = read_amount(job, "--iterations", MAX_ITERATIONS);
        else
            options.amount = read_amount(job, "--seconds", MAX_TUNE_SECONDS);
    }
    if (options.profile && !*options.profile)
        WRONG_CALL(job, "--profile needs a file");
    options.files = argv + optind;
    options.file_count = (size_t)(argc - optind);
    return options;
}

static char **make_command(Job *job, const char *name, const ChildOptions *options, Device device,
                           FILE *report)
{
    char **command = NEW(job, char *, ARGUMENT_FILES + options->file_count + 1);
    command[0] = installed_file(job, name);
    command[ARGUMENT_LIBRARY] = job_format(job, "%s", device.driver);
    command[ARGUMENT_DEVICE] = device.is_cpu ? "cpu" : "gpu";
    command[ARGUMENT_AMOUNT] = job_format(job, "%lu", options->amount);
    command[ARGUMENT_STRESS] = options->no_stress ? "0" : "1";
    command[ARGUMENT_DIVERGENCE] = options->no_divergence ? "0" : "1";
    command[ARGUMENT_PROFILE] = job_format(job, "%s", options->profile ? options->profile : "");
    command[ARGUMENT_REPORT] = job_format(job, "%d", fileno(report));
    for (size_t i = 0; i < options->file_count; i++)
        command[ARGUMENT_FILES + i] = options->files[i];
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
    guard_input(job, &guard, "the profile", profile_path(job, options->profile));
    for (size_t i = 0; i < options->file_count; i++)
        guard_input(job, &guard, "a litmus test", options->files[i]);
    guard_output(job, &guard, "--json", json, CONTENTS_JSON, false);
    guard_output(job, &guard, "--html", page, CONTENTS_HTML, false);
}

static int run_child(Job *job, const char *name, const ChildOptions *options, Device device)
{
    FILE *json = tmpfile();
    if (!json)
        WRONG_CALL(job, "cannot make a temporary file: %s", strerror(errno));
    /* The program opens the driver itself, since no agent may touch a test's code. */
    RunRequest request = {make_command(job, name, options, device, json), TOOL_NONE};
    Output output = output_open(job, options->json), page = output_open(job, options->html);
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

int command_litmus(Job *job, int argc, char **argv)
{
    static const struct option known[] = {
        {"device", required_argument, NULL, 'd'}, {"iterations", required_argument, NULL, 'i'},
        {"no-stress", no_argument, NULL, 'n'},    {"profile", required_argument, NULL, 'p'},
        {"json", required_argument, NULL, 'j'},   {"html", required_argument, NULL, 'H'},
        {"help", no_argument, NULL, 'h'},         {0},
    };
    ChildOptions options = read_options(job, argc, argv, known);
    if (!options.file_count)
        WRONG_CALL(job, "litmus needs a .litmus file, or MP, LB or SB; see warpsan --help");
    Device device = choose_device(job, options.device);
    if (!device.driver)
        WRONG_CALL(job, "there is no NVIDIA driver; try --device cpu");
    if (!options.amount)
        options.amount = device.is_cpu ? CPU_ITERATIONS : GPU_ITERATIONS;
    return run_child(job, "litmus", &options, device);
}

int command_tune(Job *job, int argc, char **argv)
{
    static const struct option known[] = {
        {"device", required_argument, NULL, 'd'},  {"only", required_argument, NULL, 'o'},
        {"seconds", required_argument, NULL, 's'}, {"profile", required_argument, NULL, 'p'},
        {"json", required_argument, NULL, 'j'},    {"html", required_argument, NULL, 'H'},
        {"help", no_argument, NULL, 'h'},          {0},
    };
    ChildOptions options = read_options(job, argc, argv, known);
    if (options.file_count)
        WRONG_CALL(job, "tune takes no arguments");
    Device device = choose_device(job, options.has_device ? options.device : DEVICE_GPU);
    if (device.is_cpu && options.no_divergence)
        WRONG_CALL(job, "the CPU device has no stress to tune");
    if (!device.driver)
        WRONG_CALL(job, "tune measures a GPU, and there is no NVIDIA driver; with --device cpu it "
                        "emulates a reconvergence stack");
    if (!options.amount)
        options.amount = TUNE_SECONDS;
    return run_child(job, "tune", &options, device);
}

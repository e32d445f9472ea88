/* The commands that run a program under a tool. */
#include "cli/cli.h"
#include "cli/launcher.h"
#include "cli/output.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>

typedef struct {
    DeviceChoice device;
    bool strict;
    const char *seed;
    const char *json, *log_file;
    int error_exitcode; /* 0 for none */
    size_t print_limit;
} Options;

static Options read_options(Job *job, int argc, char **argv)
{
    static const struct option known[] = {
        {"device", required_argument, NULL, 'd'},
        {"seed", required_argument, NULL, 's'},
        {"strict", no_argument, NULL, 't'},
        {"json", required_argument, NULL, 'j'},
        {"log-file", required_argument, NULL, 'l'},
        {"error-exitcode", required_argument, NULL, 'e'},
        {"print-limit", required_argument, NULL, 'p'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    Options options = {.print_limit = 20};
    for (int option; (option = next_option(job, argc, argv, known, true)) != -1;) {
        if (option == 'j') {
            options.json = optarg;
        } else if (option == 'l') {
            options.log_file = optarg;
        } else if (option == 'e') {
            options.error_exitcode = (int)option_number(job, "--error-exitcode", optarg, 255);
        } else if (option == 'p') {
            options.print_limit = option_number(job, "--print-limit", optarg, UINT32_MAX);
        } else if (option == 's') {
            option_number(job, "--seed", optarg, UINT64_MAX);
            options.seed = optarg;
        } else if (option == 't') {
            options.strict = true;
        } else {
            options.device = device_choice(job, optarg);
        }
    }
    if (optind == argc)
        WRONG_CALL(job, "%s needs a program to run; see warpsan --help", argv[0]);
    return options;
}

static Device device_for(Job *job, const Options *options)
{
    Device device = choose_device(job, options->device);
    if (!device.is_cpu && (options->strict || options->seed))
        WRONG_CALL(job, "%s works only on the CPU device; add --device cpu",
                   options->strict ? "--strict" : "--seed");
    if (!device.driver)
        WRONG_CALL(job, "--device gpu needs NVIDIA's driver, and " DRIVER_NAME " was not found");
    device.strict = options->strict;
    device.seed = options->seed;
    return device;
}

/* So that our parent sees what it would have seen of the program. */
static void end_by_signal(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
}

int command_check(Job *job, ToolId tool, int argc, char **argv)
{
    Options options = read_options(job, argc, argv);
    RunRequest request = {argv + optind, tool, device_for(job, &options), NULL};
    Output json = output_open(job, options.json), log = output_open(job, options.log_file);
    Report report;
    int error = run_program(job, &request, &report);
    if (error) {
        output_abandon(&json);
        output_abandon(&log);
        fputs("warpsan: cannot run ", stderr);
        write_inert(stderr, request.command[0]);
        fprintf(stderr, ": %s\n", strerror(error));
        return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
    }

    signal(SIGPIPE, SIG_IGN);
    bool saved = output_finish(&json, output_start(&json) && report_write_json(&report, json.file));
    if (output_start(&log))
        report_write_text(&report, log.file, options.print_limit);
    saved &= output_finish(&log, true);
    setvbuf(stderr, NULL, _IOLBF, 0);
    report_write_text(&report, stderr, options.print_limit);

    if (options.error_exitcode &&
        (report_count(&report, SEVERITY_ERROR) || !report_checked_anything(&report)))
        return options.error_exitcode;
    if (report.signal)
        end_by_signal(report.signal);
    return report.exit_code || saved ? report.exit_code : EXIT_WRONG_CALL;
}

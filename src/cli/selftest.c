/* Runs the bundled program natively and under each tool. It prints a checksum of every kernel's
   results, and the births that the host's own arithmetic predicts. */
#include "cli/cli.h"
#include "cli/launcher.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    EXIT_NO_GPU = 77,
    MAX_OUTPUT = 1 << 20
};

typedef struct {
    Report report;
    char *output;
} Run;

static Run run(Job *job, ToolId tool, Device device)
{
    char **command = NEW(job, char *, 2);
    command[0] = installed_file(job, device.is_cpu ? "selftest-shared" : "selftest");
    RunRequest request = {command, tool, device, tmpfile(), {.kinds = DEFAULT_KINDS}};
    Run result = {.output = NEW(job, char, MAX_OUTPUT)};
    int error = request.output ? run_program(job, &request, &result.report) : errno;
    if (error)
        WRONG_CALL(job, "cannot run %.160s: %s", command[0], strerror(error));
    rewind(request.output);
    result.output[fread(result.output, 1, MAX_OUTPUT - 1, request.output)] = 0;
    fclose(request.output);
    return result;
}

typedef struct {
    unsigned passed, failed;
} Tally;

static bool tally(Tally *counts, bool passed)
{
    ++*(passed ? &counts->passed : &counts->failed);
    return passed;
}

static void check_unchanged(Tally *counts, const Run *native, const Run *rewritten)
{
    const Report *report = &rewritten->report;
    if (!tally(counts, !report->exit_code && !strcmp(native->output, rewritten->output)))
        fprintf(stderr, "FAILED: results differ under %s\n", report->tool);
    if (!tally(counts,
               report->kernels.count && report_checked_kernels(report) == report->kernels.count))
        report_write_text(report, stderr, 1);
}

/* A line is "KERNEL checksum HEX nan N inf N div0 N", or ends after the checksum. */
static void check_births(Tally *counts, const Report *report, char *line)
{
    const char *kernel = strsep(&line, " ");
    strsep(&line, " ");
    strsep(&line, " ");
    for (const char *kind; (kind = strsep(&line, " ")) && line;) {
        uint64_t expected = strtoull(strsep(&line, " "), NULL, 10), found = 0;
        VEC_EACH (finding, &report->findings)
            found += !strcmp(finding->kernel, kernel) && !strcmp(finding->kind, kind) &&
                             !finding->came_from.what
                         ? finding->count
                         : 0;
        if (!tally(counts, found == expected))
            fprintf(stderr, "FAILED: %s: %" PRIu64 " births of %s, and fp found %" PRIu64 "\n",
                    kernel, expected, kind, found);
    }
}

static Device read_options(Job *job, int argc, char **argv)
{
    static const struct option known[] = {
        {"device", required_argument, NULL, 'd'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    DeviceChoice choice = DEVICE_GPU;
    while (next_option(job, argc, argv, known, false) != -1)
        choice = device_choice(job, optarg);
    if (optind != argc)
        WRONG_CALL(job, "selftest takes no arguments");
    Device device = choose_device(job, choice);
    require_toolkit_driver(job, &device, "selftest");
    device.strict = device.is_cpu;
    return device;
}

int command_selftest(Job *job, int argc, char **argv)
{
    Device device = read_options(job, argc, argv);
    /* The CPU device is always behind the agent, so there `none` stands for the native run. */
    Run native = device.driver ? run(job, TOOL_NONE, device.is_cpu ? device : (Device){0})
                               : (Run){.report.exit_code = EXIT_NO_GPU};
    if (native.report.exit_code == EXIT_NO_GPU) {
        fputs("warpsan: selftest did not run: there is no sm_90 GPU; try --device cpu\n", stderr);
        return EXIT_NO_GPU;
    }
    if (native.report.exit_code)
        WRONG_CALL(job, "the selftest program fails on %s",
                   device.is_cpu ? "the CPU device" : "this GPU even without warpsan");

    Tally counts = {0};
    Run none = device.is_cpu ? native : run(job, TOOL_NONE, device), fp = run(job, TOOL_FP, device);
    check_unchanged(&counts, &native, &none);
    check_unchanged(&counts, &native, &fp);
    for (char *line; (line = strsep(&native.output, "\n"));)
        check_births(&counts, &fp.report, line);
    fprintf(stderr, "selftest: %u passed, %u failed\n", counts.passed, counts.failed);
    return counts.failed != 0;
}

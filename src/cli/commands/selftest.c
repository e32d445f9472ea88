/* Runs the bundled program natively and under each tool. It prints a checksum of every kernel's
   results, and the births that the host's own arithmetic predicts. */
#include "cli/commands/selftest.h"

#include "cli/cli.h"
#include "cli/commands/command.h"
#include "cli/run/gpus.h"
#include "cli/run/launcher.h"
#include "report/render/text/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    EXIT_NO_GPU = 77,
    MAX_OUTPUT = 1 << 20,
    TIMEOUT_SECONDS = 300
};

typedef struct {
    Report report;
    char *output;
} Run;

static Run run(Job *job, const Tool *tool, Device device, int ordinal)
{
    char **command = NEW(job, char *, 3);
    command[0] = installed_file(job, "selftest");
    command[1] = job_format(job, "%d", ordinal);
    RunRequest request = {
        command, tool, device, tmpfile(), {.trusts_every_gpu = true}, .timeout = TIMEOUT_SECONDS};
    if (tool->defaults.size)
        memcpy(request.settings.own, tool->defaults.data, tool->defaults.size);
    Run result = {.output = NEW(job, char, MAX_OUTPUT)};
    int error = request.output ? run_program(job, &request, &result.report) : errno;
    if (error)
        WRONG_CALL(job, "cannot run %.160s: %s", command[0], strerror(error));
    rewind(request.output);
    result.output[fread(result.output, 1, MAX_OUTPUT - 1, request.output)] = 0;
    fclose(request.output);
    return result;
}

static bool count(SelftestResult *counts, bool passed)
{
    ++*(passed ? &counts->passed : &counts->failed);
    return passed;
}

static void check_unchanged(SelftestResult *counts, const Run *native, const Run *rewritten)
{
    const Report *report = &rewritten->report;
    if (!count(counts,
               !report->exit_code && !report->signal && !strcmp(native->output, rewritten->output)))
        fprintf(stderr, "FAILED: results differ under %s\n", report->tool);
    Job job = {0};
    const json_t *document = report_document(&job, report);
    if (!count(counts, report->kernels.count &&
                           !field_length(json_object_get(document, "coverage"), "unchecked")))
        text_write((Sheet){&job, stderr, document, .limit = 1});
    job_release(&job);
}

/* A line is "KERNEL checksum HEX nan N inf N div0 N", or ends after the checksum. */
static void check_births(SelftestResult *counts, const Report *report, char *line)
{
    const char *kernel = strsep(&line, " ");
    strsep(&line, " ");
    strsep(&line, " ");
    for (const char *kind; (kind = strsep(&line, " ")) && line;) {
        uint64_t expected = strtoull(strsep(&line, " "), NULL, 10), found = 0;
        FIELD_EACH (finding, report->fields, "findings") {
            if (field_equals(finding, "kernel", kernel) && field_equals(finding, "kind", kind) &&
                field_equals(finding, "origin", "born"))
                found += field_count(finding, "count");
        }
        if (!count(counts, found == expected))
            fprintf(stderr, "FAILED: %s: %" PRIu64 " births of %s, and %s found %" PRIu64 "\n",
                    kernel, expected, kind, report->tool, found);
    }
}

SelftestResult selftest_run(Job *job, Device device, int ordinal)
{
    /* The CPU device is always behind the agent, so there the null tool stands for the native run.
     */
    Run native = run(job, null_tool, device.is_cpu ? device : (Device){0}, ordinal);
    if (native.report.exit_code || native.report.signal)
        return (SelftestResult){.status = native.report.exit_code ? native.report.exit_code : 1};
    SelftestResult counts = {0};
    Run rewritten = device.is_cpu ? native : run(job, null_tool, device, ordinal);
    Run checked = run(job, main_tool, device, ordinal);
    check_unchanged(&counts, &native, &rewritten);
    check_unchanged(&counts, &native, &checked);
    for (char *line; (line = strsep(&native.output, "\n"));)
        check_births(&counts, &checked.report, line);
    return counts;
}

static int selftest(Job *job, Options *options)
{
    if (*options->command)
        WRONG_CALL(job, "selftest takes no arguments");
    Device device = choose_device(job, options->device);
    if (options->sm && !device.is_cpu)
        WRONG_CALL(job, "--arch works only on the CPU device; add --device cpu");
    device.strict = device.is_cpu;
    device.sm = options->sm;
    Gpus gpus = device.is_cpu ? (Gpus){0} : gpus_list(job, &device);
    if (!device.is_cpu && !gpus.count) {
        fputs("warpsan: selftest did not run: there is no GPU; try --device cpu\n", stderr);
        return EXIT_NO_GPU;
    }
    if (gpus.count)
        arch_require(job, gpus.items[0].sm, "the GPU is");
    SelftestResult result = selftest_run(job, device, 0);
    if (result.status)
        WRONG_CALL(job, "the selftest program fails on %s",
                   device.is_cpu ? "the CPU device" : "this GPU even without warpsan");
    fprintf(stderr, "selftest: %u passed, %u failed\n", result.passed, result.failed);
    return result.failed != 0;
}

static const Option own_options[] = {
    {"--device", "cpu", "test on the CPU device, in strict mode", parse_choice, AT(device),
     CHOICES(DEVICE_NAMES)},
    {0},
};

const Command selftest_command = {
    "selftest",  "",        "check the rewriter against this GPU or the CPU",
    own_options, "--arch",  sizeof(Options),
    selftest,    DEVICE_GPU};

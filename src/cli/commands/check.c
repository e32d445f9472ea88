/* The commands that run a program under a tool. */
#include "cli/cli.h"
#include "cli/commands/command.h"
#include "cli/commands/replay.h"
#include "cli/forms.h"
#include "cli/live.h"
#include "cli/output.h"
#include "cli/run/cache.h"
#include "cli/run/launcher.h"
#include "cli/run/trust.h"
#include "cli/streams.h"

#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static OptionList options_of(Job *job, const Tool *tool)
{
    OptionList list = {0};
    for (const OptionTable *table = tool->options; table && table->options; table++)
        option_list_add(job, &list, table->options, NULL);
    option_list_add(job, &list, common_options, NULL);
    return list;
}

/* Other tools' options are known too, so that the message can name their owner. */
static Options read_options(Job *job, const Tool *tool, int argc, char **argv)
{
    Options options = options_default();
    if (tool->defaults.size)
        memcpy(options.settings.own, tool->defaults.data, tool->defaults.size);
    OptionList known = options_of(job, tool);
    VEC(const Tool *) owners = {0};
    for (const Tool *const *next = tools, *owner = tool; owner; owner = *next++) {
        for (const OptionTable *table = owner->options; table && table->options; table++)
            option_list_add(job, &known, table->options, NULL);
        while (owners.count < known.count)
            *VEC_ADD(job, &owners) = owner;
    }
    for (const Option *option; (option = options_next(job, &known, argc, argv, true));) {
        for (size_t i = 0; i < owners.count; i++)
            if (known.items[i] == option && owners.items[i] != tool)
                WRONG_CALL(job, "%s is an option of %s, not of %s", option->name,
                           owners.items[i]->name, tool->name);
        options_take(job, &options, option);
    }
    if (tool->check_options)
        tool->check_options(job, &options);
    if (optind == argc)
        WRONG_CALL(job, "%s needs a program to run; see warpsan --help", argv[0]);
    options.words = argv;
    options.command = argv + optind;
    return options;
}

/* The path is made absolute, since the program may change its directory. */
static void prepare_dump_folder(Job *job, Settings *settings, const char *pattern)
{
    const char *path = output_expand(job, pattern);
    if ((mkdir(path, 0700) && errno != EEXIST) ||
        access(job_format(job, "%s/.", path), W_OK | X_OK) ||
        !realpath(path, settings->dump_folder))
        WRONG_CALL(job, "--dump-on-error cannot write into %.160s: %s", path, strerror(errno));
    settings->waits_for_errors = true;
}

static Device device_for(Job *job, const Options *options)
{
    Device device = choose_device(job, options->device);
    if (!device.is_cpu && options_marked(options, NEEDS_CPU_DEVICE))
        WRONG_CALL(job, "%s works only on the CPU device; add --device cpu",
                   options_marked(options, NEEDS_CPU_DEVICE));
    if (!device.driver)
        WRONG_CALL(job, "--device gpu needs NVIDIA's driver, and " DRIVER_NAME " was not found");
    device.strict = options->strict;
    device.seed = options->seed;
    device.sm = options->sm;
    device.multiprocessors = (unsigned)options->multiprocessors;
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

/* What becomes of each report of a run, the early ones and the last. */
typedef struct {
    Forms forms;
    const Suppressions *suppressions;
    Live *live;
} Destination;

/* In one piece, since other ranks may share the stream. */
static void gather_stderr(void)
{
    static char buffer[1 << 16];
    setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
}

/* A report names the saved launch, and not the program that has replayed it. */
static void describe_command(Job *job, Report *report, const Options *options)
{
    report->command = options->command;
    if (options->blocks)
        *VEC_ADD(job, &report->remarks) =
            job_format(job, "only the blocks %.200s were run", options->blocks);
}

/* What is printed has been saved first, so that a kill loses nothing that was reported. */
static void take_early(Job *job, Report *report, void *argument)
{
    Destination *to = argument;
    describe_command(job, report, to->forms.options);
    const json_t *document = forms_save_run(job, &to->forms, to->suppressions, report, &(bool){0});
    gather_stderr();
    live_print(job, to->live, document, to->forms.options->show_notes);
}

int command_check(Job *job, const Tool *tool, const Attachment *attachment, int argc, char **argv)
{
    streams_outlast_readers();
    Options options = read_options(job, tool, argc, argv);
    RunRequest request = {options.command, tool, device_for(job, &options), NULL, options.settings};
    /* On a GPU, a tool that runs the program itself judges it by its status. */
    if (!attachment && replay_is_asked_for(&options))
        request.command =
            replay_words(job, &options, DRIVER_NAME, tool->run && !request.device.is_cpu);
    else if (options.blocks)
        WRONG_CALL(job, "--blocks needs the folder of a saved launch in the place of a program");
    request.suppressions =
        suppressions_read(job, options.suppressions.items, options.suppressions.count);
    request.settings.rank = rank_from_environment();
    Destination to = {forms_open(job, &options, request.settings.rank), request.suppressions,
                      live_open(job, options.print_limit)};
    if (options.dump_folder)
        prepare_dump_folder(job, &request.settings, options.dump_folder);
    cache_prepare(job, &request.settings);
    trust_establish(job, &request.device, &request.settings);
    request.settings.counts = tool->probe && tool->probe->counts;
    request.linger = options.linger;
    request.refresh = options.refresh;
    request.take_early = take_early;
    request.argument = &to;
    request.options = &options;
    request.attachment = attachment;
    if (tool->prepare)
        tool->prepare(job, &options, &request);
    Report report;
    int error = tool->run ? tool->run(job, &options, &request, &report)
                          : run_program(job, &request, &report);
    if (error) {
        forms_abandon(&to.forms);
        if (error < 0)
            return EXIT_WRONG_CALL;
        fputs("warpsan: cannot run ", stderr);
        write_inert(stderr, request.command[0]);
        fprintf(stderr, ": %s\n", strerror(error));
        return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
    }

    streams_outlast_readers(); /* again, since the tool may have had a handler of its own */
    bool saved;
    describe_command(job, &report, &options);
    const json_t *document = forms_save_run(job, &to.forms, to.suppressions, &report, &saved);
    gather_stderr();
    clearerr(stderr);
    forms_write_text(job, &options, document, stderr);
    if ((fflush(stderr) || ferror(stderr)) && !forms_are_asked_for(&options))
        saved = !findings_count(document, SEVERITY_ERROR) &&
                !findings_count(document, SEVERITY_WARNING);

    if (options.error_exitcode && forms_fail(document))
        return (int)options.error_exitcode;
    if (report.was_stopped || report.lacks_result)
        return EXIT_FAILURE;
    if (report.signal)
        end_by_signal(report.signal);
    return report.exit_code || saved ? report.exit_code : EXIT_WRONG_CALL;
}

/* Finds the command that was called, and lists all of them for --help. */
#include "cli/cli.h"
#include "cli/commands/command.h"

#include <getopt.h>

static const Command *const commands[] = {&inspect_command, &report_command, &replay_command,
                                          &litmus_command,  &tune_command,   &selftest_command};

static OptionList own_options(Job *job, const Command *command)
{
    OptionList list = {0};
    option_list_add(job, &list, command->options, NULL);
    for (const Option *option = main_tool->options->options; option->name; option++)
        if (command->tries_probes && option->marks & SHAPES_CODE)
            *VEC_ADD(job, &list) = option;
    return list;
}

static void print_options(FILE *out, const char *heading, const Option *options)
{
    fprintf(out, "\noptions of %s:\n", heading);
    for (const Option *option = options; option && option->name; option++)
        option_print(out, option);
}

/* packaging/manual/generate.py reads this. */
int print_help(FILE *out)
{
    static const char line[] = "%-7swarpsan %-8s [options] %-15s  %s\n";
    Job job = {0};
    for (const Tool *const *tool = tools; *tool; tool++)
        fprintf(out, line, tool == tools ? "usage:" : "", (*tool)->name, "PROGRAM [ARGS]",
                (*tool)->summary);
    for (size_t i = 0; i < COUNT(commands); i++)
        fprintf(out, line, "", commands[i]->name, commands[i]->arguments, commands[i]->summary);
    print_options(out, "every command that runs a program", common_options);
    for (const Tool *const *tool = tools; *tool; tool++)
        for (const OptionTable *table = (*tool)->options; table && table->options; table++)
            print_options(out, table->heading, table->options);
    for (size_t i = 0; i < COUNT(commands); i++) {
        print_options(out, commands[i]->name, NULL);
        OptionList own = own_options(&job, commands[i]);
        VEC_EACH (option, &own)
            option_print(out, *option);
        fprintf(out, "  %s, as above\n", commands[i]->borrowed);
    }
    job_release(&job);
    return ferror(out) != 0;
}

/* For completion, since --help gives them only as prose. */
static int print_choices(Job *job)
{
    OptionList all = {0};
    option_list_add(job, &all, common_options, NULL);
    for (const Tool *const *tool = tools; *tool; tool++)
        for (const OptionTable *table = (*tool)->options; table && table->options; table++)
            option_list_add(job, &all, table->options, NULL);
    for (size_t i = 0; i < COUNT(commands); i++)
        option_list_add(job, &all, commands[i]->options, NULL);
    VEC_EACH (option, &all) {
        for (const char *const *choice = (*option)->choices; choice && *choice; choice++)
            printf("%s %s\n", (*option)->name, *choice);
    }
    return 0;
}

static int run_command(Job *job, const Command *command, int argc, char **argv)
{
    Options *options = job_alloc(job, command->options_size, 1);
    *options = options_default();
    options->device = command->device;
    if (command->tries_probes)
        memcpy(options->settings.own, main_tool->defaults.data, main_tool->defaults.size);
    OptionList known = own_options(job, command);
    option_list_add(job, &known, common_options, command->borrowed);
    for (const Option *option; (option = options_next(job, &known, argc, argv, false));)
        options_take(job, options, option);
    options->command = argv + optind;
    return command->run(job, options);
}

static const Tool *find_tool(const char *name)
{
    const Tool *const *tool = tools;
    while (*tool && strcmp(name, (*tool)->name) != 0)
        tool++;
    return *tool;
}

/* `argv` starts after --attach. */
static int attach(Job *job, int argc, char **argv)
{
    if (argc <= ATTACHMENT_WORDS)
        WRONG_CALL(job, "--attach is only for warpsan.start() in Python");
    char **words = argv + ATTACHMENT_WORDS;
    const Tool *tool = **words ? find_tool(*words) : main_tool;
    if (!tool)
        WRONG_CALL(job, "there is no tool '%.100s'; see warpsan --help", *words);
    if (tool->run)
        WRONG_CALL(job, "%s starts the program itself; run it as `warpsan %s python ...`",
                   tool->name, tool->name);
    *words = job_format(job, "%s", tool->name);
    Attachment attachment = attachment_open(job, argv);
    int status = command_check(job, tool, &attachment, argc - ATTACHMENT_WORDS, words);
    attachment_close(&attachment, status);
    return status;
}

int dispatch(Job *job, int argc, char **argv)
{
    if (find_tool(argv[0]))
        return command_check(job, find_tool(argv[0]), NULL, argc, argv);
    if (!strcmp(argv[0], "--attach"))
        return attach(job, argc - 1, argv + 1);
    for (size_t i = 0; i < COUNT(commands); i++)
        if (!strcmp(argv[0], commands[i]->name))
            return run_command(job, commands[i], argc, argv);
    if (!strcmp(argv[0], "--version"))
        return puts("warpsan " WARPSAN_VERSION) < 0;
    if (!strcmp(argv[0], "--help") || !strcmp(argv[0], "-h") || !strcmp(argv[0], "help"))
        return print_help(stdout);
    if (!strcmp(argv[0], "--list-choices"))
        return print_choices(job);
    WRONG_CALL(job, "there is no command '%.100s'; see warpsan --help", argv[0]);
}

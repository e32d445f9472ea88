#include "cli/options.h"

#include "cpu/executor.h"

#include "cli/cli.h"

#include <getopt.h>
#include <stdlib.h>

void parse_seed(Job *job, const Option *option, const char *text, void *field)
{
    option_number(job, option->name, text, UINT64_MAX);
    parse_text(job, option, text, field);
}

static void parse_architecture(Job *job, const Option *option, const char *text, void *field)
{
    (void)option;
    *(unsigned *)field = cpu_architecture(job, text);
}

static void parse_errors(Job *job, const Option *option, const char *text, void *field)
{
    Settings *settings = field;
    uint64_t errors = settings->tolerated_errors + 1;
    if (option->value)
        parse_number(job, option, text, &errors);
    settings->tolerated_errors = (uint32_t)errors - 1;
    settings->exit_on_first_error = settings->waits_for_errors = true;
}

static void parse_suppressions(Job *job, const Option *option, const char *text, void *field)
{
    (void)option;
    *VEC_ADD(job, &((Options *)field)->suppressions) = text;
}

static void parse_filter(Job *job, const Option *option, const char *text, void *field)
{
    filters_add(job, field, option->name, text, strstr(option->name, "exclude"));
}

const Option common_options[] = {
    {"--device", "NAME", "gpu, cpu, or auto (default): the GPU if it has a driver", parse_choice,
     AT(device), CHOICES(DEVICE_NAMES)},
    {"--seed", "N", "CPU device: run on one core, in the order that N picks", parse_seed, AT(seed),
     .marks = NEEDS_CPU_DEVICE},
    {"--arch", "sm_NN", "CPU device: be this architecture (default: run any cubin)",
     parse_architecture, AT(sm), .marks = NEEDS_CPU_DEVICE},
    {"--multiprocessors", "N", "CPU device: have N multiprocessors (default 4)", parse_number,
     AT(multiprocessors), 1, DEVICE_MAX_MULTIPROCESSORS, .marks = NEEDS_CPU_DEVICE},
    {"--strict", NULL, "CPU device: stop where code ignores a stall or a scoreboard", parse_flag,
     AT(strict), .marks = NEEDS_CPU_DEVICE},
    {"--blocks", "LIST", "CPU device: run only these blocks of a saved launch, as 0-3,7,2:1:0",
     parse_text, AT(blocks), .marks = NEEDS_CPU_DEVICE},
    {"--json", "FILE", "also write the report as JSON; %p and %q{VAR} expand", parse_text,
     AT(json)},
    {"--html", "FILE", "also write it as one page that needs no other file", parse_text, AT(html)},
    {"--sarif", "FILE", "also write it as SARIF 2.1.0, for code scanning", parse_text, AT(sarif)},
    {"--log-file", "FILE", "also write the text report there", parse_text, AT(log_file)},
    {"--error-exitcode", "N", "exit with N if there is an error, or the report is incomplete",
     parse_number, AT(error_exitcode), 0, 255},
    {"--exit-on-first-error", NULL, "wait for each launch, and end the program at its first error",
     parse_errors, AT(settings)},
    {"--max-errors", "N", "the same at its Nth error", parse_errors, AT(settings), 1, INT32_MAX},
    {"--print-limit", "N", "print at most N findings (default 20; 0 for all)", parse_number,
     AT(print_limit), 0, UINT32_MAX},
    {"--refresh", "SECONDS", "print and save new findings this soon (default 1; 0: at the end)",
     parse_patience, AT(refresh)},
    {"--linger", "SECONDS", "wait this long for processes that outlive the program (default 5)",
     parse_patience, AT(linger)},
    {"--show-notes", NULL, "also print what is intended or healed", parse_flag, AT(show_notes)},
    {"--backtrace", NULL, "print whole native stacks", parse_flag, AT(settings.backtrace)},
    {"--suppressions", "FILE", "leave out the findings that FILE describes; may be repeated",
     parse_suppressions},
    {"--gen-suppressions", NULL, "print a suppression for each finding", parse_flag,
     AT(gen_suppressions)},
    {"--kernel-name", "P", "check only these kernels: kns=PART, kne=NAME, regex=R or PART",
     parse_filter, AT(settings.filters)},
    {"--kernel-name-exclude", "P", "do not check these kernels; both may be repeated", parse_filter,
     AT(settings.filters)},
    {"--launch-skip", "N", "skip the first N launches of the chosen kernels", parse_number,
     AT(settings.launch_skip), 0, INT64_MAX},
    {"--launch-count", "N", "skip all but the next N", parse_number, AT(settings.launch_count), 0,
     INT64_MAX},
    {"--sample", "N", "check every Nth launch of each kernel", parse_number, AT(settings.sample), 1,
     INT64_MAX},
    {"--start-on-signal", NULL, "skip all launches until warpsan gets SIGUSR1", parse_flag,
     AT(settings.start_on_signal)},
    {0},
};

static bool is_among(const char *name, const char *names)
{
    const char *found = strstr(names, name);
    return found && strchr(", ", found[strlen(name)]);
}

void option_list_add(Job *job, OptionList *list, const Option *options, const char *only)
{
    for (const Option *option = options; option && option->name; option++) {
        bool is_wanted = !only || is_among(option->name, only);
        VEC_EACH (known, list)
            is_wanted &= strcmp((*known)->name, option->name) != 0;
        if (is_wanted)
            *VEC_ADD(job, list) = option;
    }
}

Options options_default(void)
{
    return (Options){.print_limit = 20, .refresh = 1, .linger = 5};
}

const Option *options_next(Job *job, const OptionList *known, int argc, char **argv, bool stop)
{
    enum {
        FIRST = 256 /* getopt_long() answers with characters too */
    };
    struct option *all = NEW(job, struct option, known->count + 2);
    for (size_t i = 0; i < known->count; i++)
        all[i] = (struct option){known->items[i]->name + 2, known->items[i]->value != NULL, NULL,
                                 FIRST + (int)i};
    all[known->count] = (struct option){"help", no_argument, NULL, 'h'};
    int found = getopt_long(argc, argv, stop ? "+:h" : ":h", all, NULL);
    if (found == ':')
        WRONG_CALL(job, "%.100s needs a value", argv[optind - 1]);
    if (found == '?' && optopt && strncmp(argv[optind - 1], "--", 2) != 0)
        WRONG_CALL(job, "%s has no option -%c; see warpsan --help", argv[0], optopt);
    if (found == '?')
        WRONG_CALL(job, "%s has no option %.100s; see warpsan --help", argv[0], argv[optind - 1]);
    if (found == 'h')
        exit(print_help(stdout));
    return found < FIRST ? NULL : known->items[found - FIRST];
}

void options_take(Job *job, Options *options, const Option *option)
{
    option->parse(job, option, optarg, (char *)options + option->offset);
    *VEC_ADD(job, &options->given) = option;
    *VEC_ADD(job, &options->values) = option->value ? optarg : NULL;
}

const char *options_marked(const Options *options, unsigned mark)
{
    const char *name = NULL;
    VEC_EACH (option, &options->given)
        name = (*option)->marks & mark ? (*option)->name : name;
    return name;
}

#include "cli/options.h"

#include "cli/cli.h"
#include "record/filter.h"
#include "tools/hang/schedule.h"

#include <stdlib.h>

enum {
    DEFAULT_PRINT_LIMIT = 20
};

/* clang-format off */
#define REPORT_OPTIONS(X)                                                                          \
    X(JSON, "json", required) X(LOG_FILE, "log-file", required)                                    \
    X(HTML, "html", required) X(SARIF, "sarif", required)                                          \
    X(ERROR_EXITCODE, "error-exitcode", required) X(PRINT_LIMIT, "print-limit", required)          \
    X(SHOW_NOTES, "show-notes", no) X(BACKTRACE, "backtrace", no)                                  \
    X(SUPPRESSIONS, "suppressions", required) X(GEN_SUPPRESSIONS, "gen-suppressions", no)
#define COMMON_OPTIONS(X)                                                                          \
    REPORT_OPTIONS(X)                                                                              \
    X(DEVICE, "device", required) X(SEED, "seed", required) X(STRICT, "strict", no)                \
    X(ARCH, "arch", required)                                                                      \
    X(EXIT_ON_FIRST_ERROR, "exit-on-first-error", no) X(KERNEL_NAME, "kernel-name", required)      \
    X(KERNEL_NAME_EXCLUDE, "kernel-name-exclude", required)                                        \
    X(LAUNCH_SKIP, "launch-skip", required) X(LAUNCH_COUNT, "launch-count", required)              \
    X(MAX_ERRORS, "max-errors", required) X(REFRESH, "refresh", required)                          \
    X(SAMPLE, "sample", required) X(START_ON_SIGNAL, "start-on-signal", no)                        \
    X(LINGER, "linger", required)
#define FP_OPTIONS(X)                                                                              \
    X(KINDS, "kinds", required) X(FLOW, "flow", no) X(HISTOGRAM, "histogram", no)                  \
    X(POISON, "poison", no) X(DUMP_ON_ERROR, "dump-on-error", required)                            \
    X(START_STEP, "start-step", required) X(SCREEN, "screen", no)
#define FENCE_OPTIONS(X)                                                                           \
    X(RUNS, "runs", required) X(CHECK, "check", required) X(REPAIR, "repair", no)                  \
    X(STRESS, "stress", required) X(PROFILE, "profile", required) X(KEEP_IDS, "keep-ids", no)      \
    X(TIMEOUT, "timeout", required)
#define HANG_OPTIONS(X)                                                                            \
    X(WATCHDOG, "watchdog", no) X(SCHEDULER, "scheduler", required)                                \
    X(BRANCH_ORDER, "branch-order", required) X(RECONVERGE, "reconverge", required)                \
    X(EXPLORE, "explore", no) X(EXPLORE_BOUND, "explore-bound", required)                          \
    X(REPLAY, "replay", required) X(TRACE, "trace", no)

typedef enum {
    BEFORE_COMMON_OPTIONS = 256, /* getopt_long() answers with characters too */
#define X(id, name, argument) OPTION_##id,
    COMMON_OPTIONS(X)
    BEFORE_FP_OPTIONS,
    FP_OPTIONS(X)
    BEFORE_FENCE_OPTIONS,
    FENCE_OPTIONS(X)
    BEFORE_HANG_OPTIONS,
    HANG_OPTIONS(X)
#undef X
} OptionId;

static const struct option known[] = {
#define X(id, name, argument) {name, argument##_argument, NULL, OPTION_##id},
    COMMON_OPTIONS(X)
    FP_OPTIONS(X)
    FENCE_OPTIONS(X)
    HANG_OPTIONS(X)
    {"help", no_argument, NULL, 'h'},
    {0},
};

static const struct option known_to_report[] = {
    REPORT_OPTIONS(X)
#undef X
    {"help", no_argument, NULL, 'h'},
    {0},
};
/* clang-format on */

static const char *option_name(Job *job, OptionId id)
{
    const struct option *option = known;
    while (option->val != (int)id)
        option++;
    return job_format(job, "--%s", option->name);
}

static uint32_t read_kinds(Job *job, const char *text)
{
    static const struct {
        const char *name;
        uint32_t mask;
    } kinds[] = {{"nan", KIND_NAN},
                 {"inf", KIND_INF},
                 {"div0", KIND_DIV0},
                 {"subnormal", KIND_SUBNORMAL},
                 {"all", DEFAULT_KINDS | KIND_SUBNORMAL}};
    uint32_t mask = 0;
    for (char *rest = job_format(job, "%s", text), *word; (word = strsep(&rest, ","));) {
        size_t i = 0;
        while (i < COUNT(kinds) && strcmp(word, kinds[i].name) != 0)
            i++;
        if (i == COUNT(kinds))
            WRONG_CALL(job,
                       "--kinds takes a list of nan, inf, div0, subnormal or all, not '%.100s'",
                       word);
        mask |= kinds[i].mask;
    }
    return mask;
}

static double read_seconds(Job *job, const char *name, const char *text)
{
    char *end;
    double seconds = strtod(text, &end);
    if (*end || !(seconds > 0 && seconds <= INT32_MAX))
        WRONG_CALL(job, "%s takes a number of seconds above 0, not '%.100s'", name, text);
    return seconds;
}

static void read_option(Job *job, Options *options, OptionId id, const char *name)
{
    Settings *settings = &options->settings;
    switch (id) {
    case OPTION_DEVICE:
        options->device = device_choice(job, optarg);
        break;
    case OPTION_SEED:
        option_number(job, name, optarg, UINT64_MAX);
        options->seed = optarg;
        break;
    case OPTION_ARCH:
        options->sm = cpu_architecture(job, optarg);
        break;
    case OPTION_STRICT:
        options->strict = true;
        break;
    case OPTION_JSON:
        options->json = optarg;
        break;
    case OPTION_HTML:
        options->html = optarg;
        break;
    case OPTION_SARIF:
        options->sarif = optarg;
        break;
    case OPTION_LOG_FILE:
        options->log_file = optarg;
        break;
    case OPTION_ERROR_EXITCODE:
        options->error_exitcode = (int)option_number(job, name, optarg, 255);
        break;
    case OPTION_PRINT_LIMIT:
        options->print_limit = option_number(job, name, optarg, UINT32_MAX);
        break;
    case OPTION_REFRESH:
        options->refresh = strcmp(optarg, "0") != 0 ? read_seconds(job, name, optarg) : 0;
        break;
    case OPTION_LINGER:
        options->linger = strcmp(optarg, "0") != 0 ? read_seconds(job, name, optarg) : 0;
        break;
    case OPTION_SHOW_NOTES:
        options->show_notes = true;
        break;
    case OPTION_BACKTRACE:
        settings->backtrace = true;
        break;
    case OPTION_SUPPRESSIONS:
        *VEC_ADD(job, &options->suppressions) = optarg;
        break;
    case OPTION_GEN_SUPPRESSIONS:
        options->gen_suppressions = true;
        break;
    case OPTION_MAX_ERRORS:
        settings->tolerated_errors = (uint32_t)option_number(job, name, optarg, INT32_MAX);
        if (!settings->tolerated_errors--)
            WRONG_CALL(job, "%s takes a number from 1 on", name);
        __attribute__((fallthrough));
    case OPTION_EXIT_ON_FIRST_ERROR:
        settings->exit_on_first_error = settings->lockstep = true;
        break;
    case OPTION_KERNEL_NAME:
    case OPTION_KERNEL_NAME_EXCLUDE:
        filters_add(job, &settings->filters, name, optarg, id == OPTION_KERNEL_NAME_EXCLUDE);
        break;
    case OPTION_LAUNCH_SKIP:
        settings->launch_skip = option_number(job, name, optarg, INT64_MAX);
        break;
    case OPTION_LAUNCH_COUNT:
        settings->launch_count = option_number(job, name, optarg, INT64_MAX);
        break;
    case OPTION_SAMPLE:
        settings->sample = option_number(job, name, optarg, INT64_MAX);
        if (!settings->sample)
            WRONG_CALL(job, "--sample takes every Nth launch, so N cannot be 0");
        break;
    case OPTION_START_ON_SIGNAL:
        settings->start_on_signal = true;
        break;
    case OPTION_TIMEOUT:
        settings->timeout = (uint64_t)MAX(1000 * read_seconds(job, name, optarg), 1);
        break;
    case OPTION_WATCHDOG:
        settings->uses_watchdog = true;
        break;
    case OPTION_KINDS:
        settings->kinds = read_kinds(job, optarg);
        break;
    case OPTION_SCREEN:
        settings->screen = true;
        break;
    case OPTION_FLOW:
        settings->flow = true;
        break;
    case OPTION_HISTOGRAM:
        settings->histogram = true;
        break;
    case OPTION_POISON:
        settings->poison = true;
        break;
    case OPTION_DUMP_ON_ERROR:
        options->dump_folder = optarg;
        settings->lockstep = true;
        break;
    case OPTION_START_STEP:
        settings->start_step = option_number(job, name, optarg, INT64_MAX);
        break;
    default:
        break;
    }
}

static StressKind read_stress(Job *job, const char *text)
{
    for (StressKind kind = 0; kind < STRESS_KINDS; kind++)
        if (!strcmp(text, stress_names[kind]))
            return kind;
    WRONG_CALL(job, "--stress takes tuned, random, cache or none, not '%.100s'", text);
}

static void read_fence_option(Job *job, FenceOptions *options, OptionId id, const char *name)
{
    options->given = name;
    switch (id) {
    case OPTION_RUNS:
        options->runs = (unsigned)option_number(job, name, optarg, INT32_MAX);
        if (!options->runs)
            WRONG_CALL(job, "%s takes a number from 1 on", name);
        break;
    case OPTION_CHECK:
        options->check = optarg;
        break;
    case OPTION_REPAIR:
        options->repair = true;
        break;
    case OPTION_STRESS:
        options->stress = read_stress(job, optarg);
        break;
    case OPTION_PROFILE:
        options->profile = optarg;
        break;
    case OPTION_KEEP_IDS:
        options->keep_ids = true;
        break;
    default:
        options->timeout = read_seconds(job, name, optarg);
    }
}

/* The index of the option's value among `names`, which end with null. */
static unsigned read_choice(Job *job, const char *name, const char *const *names)
{
    const char *listed = "";
    for (unsigned i = 0; names[i]; i++) {
        if (!strcmp(optarg, names[i]))
            return i;
        listed = job_format(job, "%s%s%s", listed,
                            !i             ? ""
                            : names[i + 1] ? ", "
                                           : " or ",
                            names[i]);
    }
    WRONG_CALL(job, "%s takes %s, not '%.100s'", name, listed, optarg);
}

#define READ_CHOICE(...) read_choice(job, name, (const char *const[]){__VA_ARGS__, NULL})

static void read_scheduler_option(Job *job, Options *options, OptionId id, const char *name)
{
    Settings *settings = &options->settings;
    options->scheduler_option = name;
    switch (id) {
    case OPTION_SCHEDULER:
        settings->scheduling.kind = READ_CHOICE(SCHEDULER_NAMES);
        break;
    case OPTION_BRANCH_ORDER:
        settings->scheduling.order = READ_CHOICE(ORDER_NAMES);
        options->stack_option = name;
        break;
    case OPTION_RECONVERGE:
        settings->scheduling.rejoin = READ_CHOICE(REJOIN_NAMES);
        options->stack_option = name;
        break;
    case OPTION_EXPLORE_BOUND:
        settings->explore_bound = option_number(job, name, optarg, INT32_MAX / 16);
        if (!settings->explore_bound)
            WRONG_CALL(job, "%s takes a number from 1 on", name);
        __attribute__((fallthrough));
    case OPTION_EXPLORE:
        settings->explore = true;
        break;
    case OPTION_REPLAY:
        if (strlen(optarg) >= sizeof settings->replay ||
            !schedule_read(job, optarg, &(Schedule){0}))
            WRONG_CALL(job, "%s takes a schedule as --explore prints it, not '%.100s'", name,
                       optarg);
        memcpy(settings->replay, optarg, strlen(optarg) + 1);
        break;
    default:
        settings->trace = true;
    }
}

static void check_scheduler_options(Job *job, const Options *options)
{
    SchedulerKind kind = options->settings.scheduling.kind;
    if (options->stack_option && kind != SCHEDULER_STACK)
        WRONG_CALL(job, "%s needs --scheduler stack", options->stack_option);
    if (options->strict && kind != SCHEDULER_INDEPENDENT)
        WRONG_CALL(job, "--strict needs --scheduler independent");
    if (options->scheduler_option && options->settings.uses_watchdog)
        WRONG_CALL(job, "%s does not go with --watchdog", options->scheduler_option);
}

Options options_read(Job *job, ToolId tool, int argc, char **argv)
{
    Options options = {.print_limit = DEFAULT_PRINT_LIMIT,
                       .refresh = 1,
                       .linger = 5,
                       .settings = {.kinds = DEFAULT_KINDS, .explore_bound = 100000},
                       .fence = {.runs = 20, .stress = STRESS_TUNED}};
    for (int id; (id = next_option(job, argc, argv, known, true)) != -1;) {
        const char *name = option_name(job, id);
        ToolId owner = id > BEFORE_HANG_OPTIONS || (id == OPTION_TIMEOUT && tool != TOOL_FENCE)
                           ? TOOL_HANG
                       : id > BEFORE_FENCE_OPTIONS ? TOOL_FENCE
                       : id > BEFORE_FP_OPTIONS    ? TOOL_FP
                                                   : tool;
        if (id == OPTION_PROFILE && tool == TOOL_DIVERGE) {
            options.profile = optarg;
            continue;
        }
        if (owner != tool)
            WRONG_CALL(job, "%s is an option of %s, not of %s", name, tool_by_id(owner)->name,
                       argv[0]);
        if (id > BEFORE_FENCE_OPTIONS && tool == TOOL_FENCE)
            read_fence_option(job, &options.fence, id, name);
        else if (id > OPTION_WATCHDOG)
            read_scheduler_option(job, &options, id, name);
        else
            read_option(job, &options, id, name);
    }
    check_scheduler_options(job, &options);
    const Settings *asked = &options.settings;
    if (asked->screen && (asked->flow || asked->histogram || asked->kinds & KIND_SUBNORMAL))
        WRONG_CALL(job, "%s looks at every result, so it does not go with --screen",
                   asked->flow        ? "--flow"
                   : asked->histogram ? "--histogram"
                                      : "finding subnormals");
    if (optind == argc)
        WRONG_CALL(job, "%s needs a program to run; see warpsan --help", argv[0]);
    options.words = argv;
    options.command = argv + optind;
    return options;
}

Options options_read_for_report(Job *job, int argc, char **argv)
{
    Options options = {.print_limit = DEFAULT_PRINT_LIMIT};
    for (int id; (id = next_option(job, argc, argv, known_to_report, false)) != -1;)
        read_option(job, &options, id, option_name(job, id));
    options.command = argv + optind;
    return options;
}

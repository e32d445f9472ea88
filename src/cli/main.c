#include "cli/cli.h"

#include "cli/streams.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

const char usage[] =
    "usage: warpsan fp      [options] PROGRAM [ARGS]  follow each NaN and Inf from birth to fate\n"
    "       warpsan fence   [options] PROGRAM [ARGS]  find missing memory fences\n"
    "       warpsan hang    [options] PROGRAM [ARGS]  say where a kernel is stuck, and why\n"
    "       warpsan diverge [options] PROGRAM [ARGS]  count divergent branches, and what they "
    "cost\n"
    "       warpsan port    [options] PROGRAM [ARGS]  find wasteful copies, strides and launches\n"
    "       warpsan none    [options] PROGRAM [ARGS]  rewrite every kernel and check nothing\n"
    "       warpsan inspect [options] FILE            list a file's kernels and which can be "
    "checked\n"
    "       warpsan report  [options] REPORT.json...  merge saved reports and render them\n"
    "       warpsan litmus  [options] FILE.litmus...  run memory-model tests, or MP, LB or SB\n"
    "       warpsan tune    [options]                 measure this GPU's stress and branch cost\n"
    "       warpsan selftest [options]                check the rewriter against this GPU or the "
    "CPU\n"
    "\n"
    "options of every command that runs a program:\n"
    "  --device NAME            gpu, cpu, or auto (default): the GPU if it has a driver\n"
    "  --seed N                 CPU device: run on one core, in the order that N picks\n"
    "  --arch sm_NN             CPU device: be this architecture (default: run any cubin)\n"
    "  --strict                 CPU device: stop where code ignores a stall or a scoreboard\n"
    "  --json FILE              also write the report as JSON; %p and %q{VAR} expand\n"
    "  --html FILE              also write it as one page that needs no other file\n"
    "  --sarif FILE             also write it as SARIF 2.1.0, for code scanning\n"
    "  --log-file FILE          also write the text report there\n"
    "  --error-exitcode N       exit with N if there is an error, or the report is incomplete\n"
    "  --exit-on-first-error    wait for each launch, and end the program at its first error\n"
    "  --max-errors N           the same at its Nth error\n"
    "  --print-limit N          print at most N findings (default 20; 0 for all)\n"
    "  --refresh SECONDS        print and save new findings this soon (default 1; 0: at the end)\n"
    "  --linger SECONDS         wait this long for processes that outlive the program (default 5)\n"
    "  --show-notes             also print what is intended or healed\n"
    "  --backtrace              print whole native stacks\n"
    "  --suppressions FILE      leave out the findings that FILE describes; may be repeated\n"
    "  --gen-suppressions       print a suppression for each finding\n"
    "  --kernel-name P          check only these kernels: kns=PART, kne=NAME, regex=R or PART\n"
    "  --kernel-name-exclude P  do not check these kernels; both may be repeated\n"
    "  --launch-skip N          skip the first N launches of the chosen kernels\n"
    "  --launch-count N         skip all but the next N\n"
    "  --sample N               check every Nth launch of each kernel\n"
    "  --start-on-signal        skip all launches until warpsan gets SIGUSR1\n"
    "\n"
    "options of fp:\n"
    "  --kinds LIST             of nan, inf, div0, subnormal, or all (default nan,inf,div0)\n"
    "  --flow                   print where values appear, spread, are compared and vanish\n"
    "  --histogram              count exponents for each kernel and format\n"
    "  --screen                 check only where a value can end or leave, for whole runs\n"
    "  --poison                 fill new device memory with a marked NaN\n"
    "  --dump-on-error DIR      save the failing launch's parameters and buffers for NumPy\n"
    "  --start-step N           skip all launches before training step N\n"
    "\n"
    "options of fence on a GPU:\n"
    "  --runs N                 runs with stress, and as many without (default 20)\n"
    "  --check COMMAND          a run also fails if COMMAND does; it reads the run's stdout\n"
    "  --timeout SECONDS        a run also fails if it takes longer\n"
    "  --repair                 search for the fences that end the failures\n"
    "  --seed N                 picks the ids and the words under stress\n"
    "  --stress KIND            tuned (default), random, cache or none\n"
    "  --profile FILE           take the tuned stress from FILE, not from your own profile\n"
    "  --keep-ids               do not permute thread and block ids\n"
    "\n"
    "options of diverge, beside those of none:\n"
    "  --profile FILE           take the cost of a branch from FILE, not from your own profile\n"
    "\n"
    "options of litmus, beside --device, --json and --html:\n"
    "  --iterations N           runs of each test (default 1000000; 10000 on the CPU device)\n"
    "  --no-stress              run without memory stress\n"
    "  --profile FILE           take the stress from FILE, not from your own profile\n"
    "\n"
    "options of tune, beside --json and --html:\n"
    "  --only PART              measure just the stress, or just divergence\n"
    "  --device cpu             print only what an emulated reconvergence stack does\n"
    "  --seconds N              how long to measure (default 5)\n"
    "  --profile FILE           save the result in FILE, not in ~/.config/warpsan/profile.json\n"
    "\n"
    "options of hang:\n"
    "  --timeout SECONDS        end the program when a launch has run so long (default 60), or,\n"
    "                           if this is given, when the host has left the GPU idle as long\n"
    "  --watchdog               CPU device: use the GPU's method\n"
    "\n"
    "options of hang on the CPU device:\n"
    "  --scheduler NAME         independent (default), stack or fair\n"
    "  --branch-order SIDE      stack: lowest (default), highest, taken or fallthrough runs first\n"
    "  --reconverge WHERE       stack: compiler (default), earliest, loop or never\n"
    "  --explore                search the interleavings of each launch for a hang\n"
    "  --explore-bound N        search at most N states of each (default 100000)\n"
    "  --replay SCHEDULE        follow a schedule that --explore printed\n"
    "  --trace                  print each instruction with the warp's masks and stack\n"
    "\n"
    "options of report:\n"
    "  --json, --html, --sarif, --log-file, --error-exitcode, --print-limit, --show-notes,\n"
    "  --backtrace, --suppressions and --gen-suppressions, as above\n"
    "\n"
    "options of inspect, beside --html and --sarif:\n"
    "  --arch sm_NN             only the code for this architecture\n"
    "  --sass                   print each kernel's instructions\n"
    "  --screen                 try the probes of fp --screen\n"
    "  --json FILE              also write the coverage as JSON\n"
    "\n"
    "options of selftest:\n"
    "  --device cpu             test on the CPU device, in strict mode\n"
    "  --arch sm_NN             CPU device: test this architecture\n";

int next_option(Job *job, int argc, char **argv, const struct option *options, bool stop)
{
    int option = getopt_long(argc, argv, stop ? "+:h" : ":h", options, NULL);
    if (option == ':')
        WRONG_CALL(job, "%.100s needs a value", argv[optind - 1]);
    if (option == '?' && optopt && strncmp(argv[optind - 1], "--", 2) != 0)
        WRONG_CALL(job, "%s has no option -%c; see warpsan --help", argv[0], optopt);
    if (option == '?')
        WRONG_CALL(job, "%s has no option %.100s; see warpsan --help", argv[0], argv[optind - 1]);
    if (option == 'h') {
        fputs(usage, stdout);
        exit(0);
    }
    return option;
}

unsigned long option_number(Job *job, const char *name, const char *text, unsigned long largest)
{
    char *end;
    errno = 0;
    unsigned long value = strtoul(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || errno || value > largest)
        WRONG_CALL(job, "%s takes a number from 0 to %lu, not '%.100s'", name, largest, text);
    return value;
}

static int dispatch(Job *job, int argc, char **argv)
{
    for (ToolId tool = 0; tool < TOOL_COUNT; tool++)
        if (!strcmp(argv[0], tool_by_id(tool)->name))
            return command_check(job, tool, argc, argv);
    if (!strcmp(argv[0], "inspect"))
        return command_inspect(job, argc, argv);
    if (!strcmp(argv[0], "report"))
        return command_report(job, argc, argv);
    if (!strcmp(argv[0], "litmus"))
        return command_litmus(job, argc, argv);
    if (!strcmp(argv[0], "tune"))
        return command_tune(job, argc, argv);
    if (!strcmp(argv[0], "selftest"))
        return command_selftest(job, argc, argv);
    if (!strcmp(argv[0], "--version"))
        return puts("warpsan " WARPSAN_VERSION) < 0;
    if (!strcmp(argv[0], "--help") || !strcmp(argv[0], "-h") || !strcmp(argv[0], "help"))
        return fputs(usage, stdout) < 0;
    WRONG_CALL(job, "there is no command '%.100s'; see warpsan --help", argv[0]);
}

int main(int argc, char **argv)
{
    static Job job;
    streams_reserve_closed();
    if (argc < 2) {
        fputs(usage, stderr);
        return EXIT_WRONG_CALL;
    }
    return dispatch(&job, argc - 1, argv + 1);
}

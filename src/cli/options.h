/* The options that commands share, and how a command's words are read. */
#pragma once

#include "cli/device.h"
#include "cli/option.h"
#include "record/settings.h"

/* A command with options of its own starts a larger structure with this one. */
typedef struct {
    DeviceChoice device;
    bool strict;
    unsigned sm;              /* of --arch, or 0 */
    uint64_t multiprocessors; /* or 0 */
    const char *seed;
    const char *blocks; /* of a saved launch; null for all */
    const char *json, *html, *sarif, *log_file;
    uint64_t error_exitcode; /* 0 for none */
    uint64_t print_limit;
    double refresh; /* in seconds; 0 for never */
    double linger;  /* in seconds */
    bool show_notes, gen_suppressions;
    VEC(const char *) suppressions; /* paths */
    const char *dump_folder;        /* as given; null for none */
    const char *profile;            /* null for the user's own */
    const char *shell_command;      /* one that the tool runs beside the program, or null */
    Settings settings;
    VEC(const Option *) given;
    VEC(const char *) values; /* of those, or null */
    char **words, **command;  /* from the command's name on, and from the first after its options */
} Options;

#define AT(member) offsetof(Options, member)
#define AT_OWN(Type, member) (AT(settings.own) + offsetof(Type, member))

extern const Option common_options[];

/* Reads a seed as text, once it is known to be a number. */
OptionParser parse_seed;

typedef VEC(const Option *) OptionList;

/* Adds those of `options` whose names are new, and among `only` unless that is null. */
void option_list_add(Job *job, OptionList *list, const Option *options, const char *only);

Options options_default(void);

/* The next of the `known` options in `argv`, with its value in `optarg`, or null after the last.
   With `stop`, they end at the first other word. It answers --help, and exits. */
const Option *options_next(Job *job, const OptionList *known, int argc, char **argv, bool stop);

/* Stores the one that options_next() gave. */
void options_take(Job *job, Options *options, const Option *option);

/* The name of the last that was given with this mark, or null. */
const char *options_marked(const Options *options, unsigned mark);

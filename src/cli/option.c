#include "cli/option.h"

#include "cli/cli.h"

#include <errno.h>
#include <stdlib.h>

void parse_flag(Job *job, const Option *option, const char *text, void *field)
{
    (void)job, (void)option, (void)text;
    *(bool *)field = true;
}

void parse_text(Job *job, const Option *option, const char *text, void *field)
{
    (void)job, (void)option;
    *(const char **)field = text;
}

uint64_t option_number(Job *job, const char *name, const char *text, uint64_t largest)
{
    char *end;
    errno = 0;
    uint64_t value = strtoul(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || errno || value > largest)
        WRONG_CALL(job, "%s takes a number from 0 to %lu, not '%.100s'", name, largest, text);
    return value;
}

void parse_number(Job *job, const Option *option, const char *text, void *field)
{
    uint64_t value = option_number(job, option->name, text, option->largest);
    if (value < option->least)
        WRONG_CALL(job, "%s takes a number from %lu on, so %s cannot be %lu", option->name,
                   option->least, option->value, value);
    *(uint64_t *)field = value;
}

void parse_choice(Job *job, const Option *option, const char *text, void *field)
{
    const char *listed = "", *const *names = option->choices;
    unsigned i = 0;
    for (; names[i] && strcmp(text, names[i]) != 0; i++)
        listed = job_format(job, "%s%s%s", listed,
                            !i             ? ""
                            : names[i + 1] ? ", "
                                           : " or ",
                            names[i]);
    if (!names[i])
        WRONG_CALL(job, "%s takes %s, not '%.100s'", option->name, listed, text);
    *(unsigned *)field = i;
}

void parse_seconds(Job *job, const Option *option, const char *text, void *field)
{
    char *end;
    double seconds = strtod(text, &end);
    if (*end || !(seconds > 0 && seconds <= INT32_MAX))
        WRONG_CALL(job, "%s takes a number of seconds above 0, not '%.100s'", option->name, text);
    *(double *)field = seconds;
}

void parse_patience(Job *job, const Option *option, const char *text, void *field)
{
    *(double *)field = 0;
    if (strcmp(text, "0") != 0)
        parse_seconds(job, option, text, field);
}

void option_print(FILE *out, const Option *option)
{
    enum {
        COLUMN = 27
    };
    int used = fprintf(out, "  %s %s", option->name, option->value ? option->value : "");
    for (const char *line = option->help; *line; used = 0) {
        int length = (int)strcspn(line, "\n");
        fprintf(out, "%*s%.*s\n", COLUMN - used, "", length, line);
        line += length + (line[length] != 0);
    }
}

#include "report/render/terminal.h"

#include "base/inert.h"
#include "base/job.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    LONGEST_PROGRESS = 160,
    USUAL_COLUMNS = 80
};

static _Thread_local FILE *stand_in, *stood_for;
static int shown_columns;
static bool is_title_set;

static bool is_terminal(FILE *out)
{
    const char *name = getenv("TERM");
    return (out == stdout || out == stderr) && name && *name && strcmp(name, "dumb") != 0 &&
           isatty(fileno(out));
}

static bool takes_escapes(FILE *out)
{
    const char *refusal = getenv("NO_COLOR");
    return !(refusal && *refusal) && is_terminal(out);
}

void paint(FILE *out, Paint colour)
{
    static const char *const codes[] = {
        [PAINT_ERROR] = "1;31", [PAINT_WARNING] = "1;35", [PAINT_NOTE] = "1;36",
        [PAINT_GOOD] = "1;32",  [PAINT_STRONG] = "0;1",   [PAINT_SOURCE] = "36",
        [PAINT_PLAIN] = "0"};
    if (takes_escapes(out == stand_in ? stood_for : out))
        fprintf(out, "\033[%sm", codes[colour]);
}

void paint_on_behalf(FILE *buffer, FILE *target)
{
    stand_in = buffer;
    stood_for = target;
}

/* A job in the background leaves the terminal to the one in front. */
static bool shows_progress(void)
{
    pid_t front = is_terminal(stderr) ? tcgetpgrp(STDERR_FILENO) : 0;
    return front < 0 || front == getpgrp(); /* it need not be our controlling terminal */
}

/* Printable ASCII alone, so that each byte is one column. */
static void format_progress(char text[LONGEST_PROGRESS], const char *format, va_list arguments)
{
    vsnprintf(text, LONGEST_PROGRESS, format, arguments);
    for (; *text; text++)
        if (*text < ' ' || *text > '~')
            *text = '?';
}

#define FORMAT_PROGRESS(text, format)                                                              \
    char text[LONGEST_PROGRESS]; /* NOLINT(bugprone-macro-parentheses) */                          \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    format_progress(text, format, arguments);                                                      \
    va_end(arguments)

void progress_show(const char *format, ...)
{
    if (!shows_progress())
        return;
    FORMAT_PROGRESS(text, format);
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    int room = (size.ws_col ? size.ws_col : USUAL_COLUMNS) - 1; /* a full line would wrap */
    shown_columns = MIN(MAX((int)strlen(text), shown_columns), room);
    fflush(stdout);
    fprintf(stderr, "%-*.*s\r", shown_columns, shown_columns, text);
    fflush(stderr);
}

void progress_clear(void)
{
    if (shown_columns)
        fprintf(stderr, "%*s\r", shown_columns, "");
    fflush(stderr);
    shown_columns = 0;
}

void progress_say(const char *format, ...)
{
    FORMAT_PROGRESS(text, format);
    if (shows_progress())
        complain("%s", text);
}

bool progress_has_title(void)
{
    return shows_progress() && takes_escapes(stderr);
}

void progress_set_title(const char *format, ...)
{
    if (!progress_has_title())
        return;
    FORMAT_PROGRESS(text, format);
    dprintf(STDERR_FILENO, "%s\033]2;%s\a", is_title_set ? "" : "\033[22;2t", text); /* saves it */
    is_title_set = true;
}

void progress_restore_title(void)
{
    /* A terminal without a stack of titles is left with an empty one. */
    if (is_title_set)
        dprintf(STDERR_FILENO, "\033]2;\a\033[23;2t");
    is_title_set = false;
}

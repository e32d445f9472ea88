/* Colour and progress. Both appear only where stdout or stderr is a terminal that is not dumb, and
   under NO_COLOR no escape sequence is written at all. */
#pragma once

#include "record/severity.h"

#include <stdbool.h>
#include <stdio.h>

typedef enum {
    PAINT_ERROR = SEVERITY_ERROR,
    PAINT_WARNING = SEVERITY_WARNING,
    PAINT_NOTE = SEVERITY_NOTE,
    PAINT_GOOD,
    PAINT_SOURCE,
    PAINT_STRONG,
    PAINT_PLAIN
} Paint;

/* Sets the colour of what follows. A line must end in PAINT_PLAIN. */
void paint(FILE *out, Paint colour);

/* Paints this thread's `buffer` as if it were `target`, until the next call. Both may be null. */
void paint_on_behalf(FILE *buffer, FILE *target);

/* A line on stderr that progress_clear() takes away. Nothing else may be written meanwhile. */
void progress_show(const char *format, ...) __attribute__((format(printf, 1, 2)));
void progress_clear(void);

/* A line on stderr that stays, for the time between two runs of a program. */
void progress_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* While a program has the terminal, only the window's title is free. */
bool progress_has_title(void);
void progress_set_title(const char *format, ...) __attribute__((format(printf, 1, 2)));
void progress_restore_title(void);

/* Options as tables. Parsing and --help read them, and the man page and completion come from that.
 */
#pragma once

#include "base/vec.h"

#include <stdio.h>

typedef struct Option Option;

/* Stores what `text` says in `field`, or ends the launcher with a message. */
typedef void OptionParser(Job *job, const Option *option, const char *text, void *field);

struct Option {
    const char *name;
    const char *value; /* what --help calls it; null if it takes none */
    const char *help;
    OptionParser *parse;
    size_t offset;              /* of the field, from the start of the command's Options */
    uint64_t least, largest;    /* of a number */
    const char *const *choices; /* the words that it takes, ending with null */
    unsigned marks;
};

/* For options_marked(). A tool may have marks of its own. */
enum {
    NEEDS_CPU_DEVICE = 1,
    SHAPES_CODE = 2, /* so `inspect` takes it too */
    OWN_MARK = 4
};

typedef struct {
    const char *heading;   /* follows "options of" */
    const Option *options; /* ending with an empty one */
} OptionTable;

#define CHOICES(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})

/* By the type of their field. */
OptionParser parse_flag;     /* bool */
OptionParser parse_text;     /* const char * */
OptionParser parse_number;   /* uint64_t */
OptionParser parse_choice;   /* an enumeration, in the order of the choices */
OptionParser parse_seconds;  /* double, above 0 */
OptionParser parse_patience; /* double, 0 too */

/* `text` as a whole number up to `largest`. */
uint64_t option_number(Job *job, const char *name, const char *text, uint64_t largest);

/* Its line of --help. */
void option_print(FILE *out, const Option *option);

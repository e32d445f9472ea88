/* What the parts of the page are written with. */
#pragma once

#include "report/render/trail.h"

enum {
    MOST_ROWS = 2000 /* of a table */
};

typedef struct Page {
    Job *job;
    FILE *out;
    const json_t *document;
    const json_t *labels; /* from labels_apart(), or null */
} Page;

/* Writes markup as print_inert() does. Every %s is text, in an element or in double quotes, so
   nothing from a report becomes markup. */
void html(const Page *page, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* With commas between the thousands. */
const char *count_text(const Page *page, uint64_t count);

/* Such as "1 error" and "2 errors". */
const char *counted(const Page *page, uint64_t count, const char *noun);

/* A string, a number, a boolean or an array of them; null for anything else. */
const char *value_text(const Page *page, const json_t *value);

/* The object's file and line, without or with the folders; "" if it has no file. */
const char *short_place(const Page *page, const json_t *object);
const char *long_place(const Page *page, const json_t *object);

/* The class that gives a step its colour. */
const char *step_class(const Trail *trail, const TrailStep *step);

/* One term of a description list, unless `text` is null or empty. */
void html_fact(const Page *page, const char *term, const char *text);

/* A bar that is filled to `share`, from 0 to 1. */
void html_bar(const Page *page, double share);

/* `columns` are parted by `|`. Those that start with `#` hold numbers. */
void html_table_start(const Page *page, const char *columns);

/* Says so if the table had more than MOST_ROWS rows to show. */
void html_table_end(const Page *page, size_t rows);

/* Says so, unless `count` is 0. */
void html_left_out(const Page *page, size_t count);

/* Paths and files, for code that runs before the C library has started. */
#pragma once

#include <linux/limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One that would be too long is left empty, and stays so. */
typedef struct {
    char text[PATH_MAX];
    size_t size;
    bool is_spoiled;
} Path;

void path_set(Path *path, const char *text);
void path_add(Path *path, const char *text);
void path_add_part(Path *path, const char *text, const char *end);
void path_add_number(Path *path, uint64_t number);

/* Makes it the file `name` in the folder of `file`, and gives its text. */
const char *path_beside(Path *path, const char *file, const char *name);

/* What follows `start` in `text`, or null if it does not begin so. */
const char *text_after(const char *text, const char *start);
bool text_equals(const char *a, const char *b);
const char *base_name(const char *path);

/* The end of the first item of a list of paths. */
const char *item_end(const char *list);

/* All 0 for a file that is not there. */
typedef struct {
    uint64_t device, inode;
} FileId;

FileId file_id(const char *path);
bool file_is(FileId a, FileId b);

/* Whether the loader would take it: it passes over libraries for other machines. */
bool file_is_loadable(const char *path);

#define OWN_PROGRAM "/proc/self/exe"

/* Where that leads. */
void own_program(Path *path);

/* A system call with up to three arguments. */
long call_system(long number, const void *a, const void *b, const void *c);
